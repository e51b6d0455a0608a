"""The prompt: reads commands for as long as the user holds a launch."""

from __future__ import annotations

import re
import signal
import sys
import threading
from contextlib import suppress

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._debugger.debugger import Debugger
from clscope._debugger.expressions.functions import FUNCTIONS
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.session import DebugSession
from clscope._debugger.terminal.commands import COMMANDS, run_command
from clscope._debugger.terminal.console import Console
from clscope._device.launch import EngineOptions
from clscope._findings.record import FindingRecord

PROMPT = "(clscope) "


class TerminalDebugger(Debugger):
    """The debugger in a terminal.

    Ctrl-C pauses a move. Once the user has quit, it stops the launch, as it would with no debugger.
    """

    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        super().__init__(settings, options, DebugSession())
        self._is_terminal = sys.stdin.isatty()
        self._console = Console(self.session, self._ask)
        self.session.options.singly = True
        self.session.on_progress = self._console.warn
        self._is_holding = False
        self._is_reading = False
        self._old_handler = None
        if threading.current_thread() is threading.main_thread():
            self._old_handler = signal.signal(signal.SIGINT, self._interrupt)
        if self._is_terminal:
            with suppress(ImportError):  # a Python may be built without it
                import readline

                readline.set_completer(self._complete)
                readline.set_completer_delims(" ()[]+*/%&|^<>=!~?:,")
                readline.parse_and_bind(
                    "bind ^I rl_complete" if "libedit" in str(readline.__doc__) else "tab: complete"
                )

    def hold_launch(self, launch: DebuggedLaunch) -> None:
        self._is_holding = True
        try:
            self.session.pause.clear()
            self.session.admit(launch)
            if launch.is_held:
                self._console.where()
            while launch.is_held:
                self._take_command()
        finally:
            self._is_holding = False

    def _take_command(self) -> None:
        console = self._console
        try:
            line = self._ask(PROMPT)
            self.session.pause.clear()
            run_command(console, line)
        except UserError as error:
            console.say(str(error))
        except KeyboardInterrupt:
            console.say("")
        except (EOFError, BrokenPipeError):
            console.quit("")

    def report(self, finding: FindingRecord) -> None:
        self.session.reported.append(finding)

    def close(self, *, crashed: bool) -> None:
        self.session.detach()
        if self._old_handler and signal.getsignal(signal.SIGINT) == self._interrupt:
            signal.signal(signal.SIGINT, self._old_handler)

    def _ask(self, prompt: str) -> str:
        self._is_reading = threading.current_thread() is threading.main_thread()
        try:
            return input(prompt if self._is_terminal else "")
        except UnicodeDecodeError:
            raise UserError("That line is not text in this terminal's encoding.") from None
        finally:
            self._is_reading = False

    def _interrupt(self, *_: object) -> None:
        if self._is_holding and not self._is_reading:
            self.session.pause.set()
            return
        for launch in () if self._is_holding else list(self.session.launches.values())[-1:]:
            launch.reference_run.stop()
        raise KeyboardInterrupt

    def _complete(self, start: str, number: int) -> str | None:
        import readline

        before = readline.get_line_buffer()[: readline.get_begidx()]
        words = [command.name for command in COMMANDS]
        if self._is_holding and not re.fullmatch(r"\s*(h(elp)?\s+)?", before):
            words = [*self._console.replay.scope().variables, *FUNCTIONS]
        return dict(enumerate(word for word in words if word.startswith(start))).get(number)
