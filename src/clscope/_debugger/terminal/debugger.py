"""The prompt: reads commands for as long as the user holds a launch."""

from __future__ import annotations

import re
import signal
import sys
import threading
from contextlib import suppress

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._debugger.debugger import Debugger, Recording
from clscope._debugger.expressions.functions import FUNCTIONS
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
        super().__init__(settings, options)
        self._pause = threading.Event()
        self._is_terminal = sys.stdin.isatty()
        self._console: Console | None = None
        self._recording: Recording | None = None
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

    def hold_launch(self, recording: Recording) -> None:
        self._recording = recording
        self._console = console = Console(recording.replay(self._pause), self._ask)
        console.announce_launch()
        while not console.is_done:
            try:
                line = self._ask(PROMPT)
                self._pause.clear()
                run_command(console, line)
            except UserError as error:
                console.say(str(error))
            except KeyboardInterrupt:
                console.say("")
            except (EOFError, BrokenPipeError):
                console.quit("")
        self.detached = console.has_quit
        self._console = None

    def report(self, finding: FindingRecord) -> None:
        """Do nothing, because findings are already printed in the terminal."""

    def close(self, *, crashed: bool) -> None:
        self.detached = True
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
        if self._console and not self._is_reading:
            self._pause.set()
            return
        if self._recording and not self._console:
            self._recording.reference_run.stop()
        raise KeyboardInterrupt

    def _complete(self, start: str, number: int) -> str | None:
        import readline

        before = readline.get_line_buffer()[: readline.get_begidx()]
        words = [command.name for command in COMMANDS]
        if self._console and not re.fullmatch(r"\s*(h(elp)?\s+)?", before):
            words = [*self._console.replay.scope().variables, *FUNCTIONS]
        return dict(enumerate(word for word in words if word.startswith(start))).get(number)
