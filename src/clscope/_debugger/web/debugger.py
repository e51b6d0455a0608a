"""The debugger in a browser."""

from __future__ import annotations

import signal
import sys
import threading
from contextlib import suppress
from functools import partial

from clscope._base.settings import Settings
from clscope._debugger.session_thread import ThreadedDebugger
from clscope._debugger.web.commands import PageCommands, submit
from clscope._debugger.web.server import PageServer, listen
from clscope._debugger.web.state import PageState
from clscope._device.launch import EngineOptions

DEFAULT_ADDRESS = "127.0.0.1:8642"


class WebDebugger(ThreadedDebugger):
    """Serves the page, on which each launch has a tab."""

    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        listener = listen(settings.debug_address or DEFAULT_ADDRESS)
        self._state = state = PageState(settings)
        super().__init__(settings, options, state)
        self._dismissed = threading.Event()
        commands = PageCommands(state, self._on_detach)
        self._server = PageServer(listener, settings.debug_token, state, partial(submit, commands, state))
        print(f"clscope: the debugger is at {self._server.url}", file=sys.stderr, flush=True)

    def close(self, *, crashed: bool) -> None:
        session = self.session
        if crashed and (session.launches or session.reported):
            self._state.submit(partial(setattr, session, "program", "crashed"), runs_during_moves=True)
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
        session.program = "ended"
        self._state.close()
        self._server.close()

    def _on_detach(self) -> None:
        if self.session.program == "crashed":
            self._dismissed.set()
