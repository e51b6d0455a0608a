"""Runs the host program for a launcher, as if the shell had run it."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Mapping, Sequence

from clscope._base.errors import UserError

_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


class HostProgram:
    """A running program, which gets the signals that are sent to the launcher. Make it on the main thread.

    What SIGINT does is the launcher's choice. A program that is not `interruptible` never sees it.
    `variables` are added to its environment, and one that is None is taken out.
    """

    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str | None], *, interruptible: bool = True
    ) -> None:
        environment = {**os.environ, **variables}
        try:
            self.pid = os.posix_spawnp(
                command[0],
                list(command),
                {name: value for name, value in environment.items() if value is not None},
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
                setsigmask=() if interruptible else (signal.SIGINT,),
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            is_here = "/" not in command[0] and os.path.isfile(command[0])
            hint = f"; a program in this folder is named `./{command[0]}`" if is_here else ""
            raise UserError(f"cannot run `{command[0]}`: {reason}{hint}") from None
        self._status: int | None = None
        self.signalled = False
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, _: self.send(number))

    def send(self, number: int) -> None:
        """Send the program a signal, unless it has ended."""
        self.signalled = True
        if self._status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def interrupt(self) -> None:
        """Pass SIGINT on, unless the terminal has sent it to the program too."""
        self.signalled = True
        with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                return
        self.send(signal.SIGINT)

    def wait(self) -> int:
        """Return the program's exit status, which is 128 + N if signal N ended it."""
        if self._status is None:
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self._status = code if code >= 0 else 128 - code
        return self._status
