"""The debugger in a browser, as the device and the session see it."""

from __future__ import annotations

import signal
import sys
import threading
from contextlib import suppress
from functools import partial

from clscope._base.settings import Settings
from clscope._debugger.debugger import Debugger, Recording
from clscope._debugger.timeline import Paused
from clscope._debugger.web.commands import Commands, submit
from clscope._debugger.web.desk import Desk
from clscope._debugger.web.server import Server, listen
from clscope._debugger.web.tab import Tab
from clscope._device.launch import EngineOptions
from clscope._findings.record import FindingRecord

DEFAULT_ADDRESS = "127.0.0.1:8642"
_LOOK_EVERY = 0.1  # seconds


class WebDebugger(Debugger):
    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        super().__init__(settings, options)
        listener = listen(settings.debug_address or DEFAULT_ADDRESS)
        self._desk, self._dismissed = Desk(), threading.Event()
        commands = Commands(self._desk, self, self._on_detach)
        self._server = Server(
            listener, settings.debug_token, self._desk, partial(submit, commands, self._desk)
        )
        print(f"clscope: the debugger is at {self._server.url}", file=sys.stderr, flush=True)

    def attend(self, recording: Recording) -> None:
        tab = Tab(recording, self._desk.pause, self._desk.on_progress)
        self._desk.submit(partial(self._arrive, tab), is_awaited=self._desk.options["stopAtLaunches"])
        try:
            while not (tab.released.wait(_LOOK_EVERY) or tab.scout.is_stopped or self.detached):
                pass
        finally:
            tab.released.set()

    def report(self, finding: FindingRecord) -> None:
        self._desk.submit(partial(self._desk.reported.append, finding), is_light=True, is_awaited=False)

    def close(self, *, crashed: bool) -> None:
        desk, self.detached = self._desk, True
        if crashed and (desk.tabs or desk.reported):
            desk.submit(partial(setattr, desk, "program", "crashed"), is_light=True)
            print(
                f"clscope: the program crashed. Its launches and findings are still at {self._server.url}\n"
                "clscope: press Ctrl-C, or Quit on the page, to end",
                file=sys.stderr,
                flush=True,
            )
            for number in (signal.SIGTERM, signal.SIGHUP):  # there is no program left to pass them to
                signal.signal(number, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                self._dismissed.wait()
        desk.submit(partial(setattr, desk, "program", "ended"))
        desk.close()
        self._server.close()

    def _on_detach(self) -> None:
        if self._desk.program == "crashed":
            self._dismissed.set()
        else:
            self._desk.program = "detached"

    def _arrive(self, tab: Tab) -> None:
        desk, options = self._desk, self._desk.options
        desk.add(tab)
        if not options["stopAtLaunches"] and self._is_uneventful(tab):
            tab.released.set()
            return
        desk.tab = tab
        if not options["stopAtLaunches"] and not desk.pause.is_set():
            tab.replay.stops_at_findings = options["stopAtFindings"]
            tab.replay.resume(singly=options["singly"], unseen=True)
            tab.follow()
            if tab.replay.stop.reason == "end":
                tab.released.set()

    def _is_uneventful(self, tab: Tab) -> bool:
        """Say, without replaying it, whether a launch is sure to have no stop."""

        def heed_pause() -> None:
            self._desk.on_progress()
            if self._desk.pause.is_set():
                raise Paused

        if self.breakpoints.of_program(tab.launch.program.digest):
            return False
        try:
            tab.scout.wait_for(sys.maxsize, heed_pause, patient=True)
        except Paused:
            return False
        return not (self._desk.options["stopAtFindings"] and tab.scout.incidents())
