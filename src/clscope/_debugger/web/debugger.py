"""The debugger in a browser."""

from __future__ import annotations

import signal
import sys
import threading
from contextlib import suppress
from functools import partial

from clscope._base.settings import Settings
from clscope._debugger.debugger import Debugger, Recording
from clscope._debugger.timeline import Paused
from clscope._debugger.web.commands import PageCommands, submit
from clscope._debugger.web.server import PageServer, listen
from clscope._debugger.web.session import DebugSession
from clscope._debugger.web.tab import LaunchTab
from clscope._device.launch import EngineOptions
from clscope._findings.record import FindingRecord

DEFAULT_ADDRESS = "127.0.0.1:8642"
_POLL_EVERY = 0.1  # seconds


class WebDebugger(Debugger):
    """Serves the page, and gives each launch a tab there."""

    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        super().__init__(settings, options)
        listener = listen(settings.debug_address or DEFAULT_ADDRESS)
        self._session = DebugSession()
        self._dismissed = threading.Event()
        commands = PageCommands(self._session, self, self._on_detach)
        self._server = PageServer(
            listener, settings.debug_token, self._session, partial(submit, commands, self._session)
        )
        print(f"clscope: the debugger is at {self._server.url}", file=sys.stderr, flush=True)

    def hold_launch(self, recording: Recording) -> None:
        tab = LaunchTab(recording, self._session.pause, self._session.on_progress)
        self._session.submit(partial(self._open_tab, tab), is_awaited=self._session.options["stopAtLaunches"])
        try:
            while not (tab.released.wait(_POLL_EVERY) or tab.reference_run.is_stopped or self.detached):
                pass
        finally:
            tab.released.set()

    def report(self, finding: FindingRecord) -> None:
        self._session.submit(
            partial(self._session.reported.append, finding), runs_during_moves=True, is_awaited=False
        )

    def close(self, *, crashed: bool) -> None:
        session = self._session
        self.detached = True
        if crashed and (session.tabs or session.reported):
            session.submit(partial(setattr, session, "program", "crashed"), runs_during_moves=True)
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
        session.submit(partial(setattr, session, "program", "ended"))
        session.close()
        self._server.close()

    def _on_detach(self) -> None:
        if self._session.program == "crashed":
            self._dismissed.set()
        else:
            self._session.program = "detached"

    def _open_tab(self, tab: LaunchTab) -> None:
        session = self._session
        options = self._session.options
        session.add(tab)
        if not options["stopAtLaunches"] and self._has_no_stops(tab):
            tab.released.set()
            return
        session.tab = tab
        if not options["stopAtLaunches"] and not session.pause.is_set():
            tab.replay.stops_at_findings = options["stopAtFindings"]
            tab.replay.resume(single_item=options["singly"], unseen=True)
            tab.follow()
            if tab.replay.stop.reason == "end":
                tab.released.set()

    def _has_no_stops(self, tab: LaunchTab) -> bool:
        """Say, without replaying it, whether a launch is sure to have no stop."""

        def check_for_pause() -> None:
            self._session.on_progress()
            if self._session.pause.is_set():
                raise Paused

        if self.breakpoints.of_program(tab.launch.program.digest):
            return False
        try:
            tab.reference_run.wait_for(sys.maxsize, check_for_pause, no_deadline=True)
        except Paused:
            return False
        return not (self._session.options["stopAtFindings"] and tab.reference_run.stopping_findings())
