"""The device of one pytest process.

It needs a process of its own, because a test's OpenCL calls hold the interpreter's lock while they wait. It
lasts as long as that process, which still releases objects while it exits.
"""

from __future__ import annotations

import os
import pickle
import signal
import socket
import sys
from contextlib import suppress
from typing import Any

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._findings.reports.summary import Summary

_ALL_FINDINGS = 1 << 62


class DeviceProcess:
    """Raises UserError if the settings cannot be used, or if the process has ended."""

    def __init__(self, settings: Settings) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__]
            actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
            os.posix_spawn(sys.executable, command, os.environ, file_actions=actions)
        self._link = ours.detach()  # never closed: the end of this process is the device's cue to end
        self.address: str = self._ask(settings._replace(reports=(), log=None, max_errors=_ALL_FINDINGS))

    def drain(self) -> Summary:
        """Return what has happened since the last time. A command has run by the time its enqueue returns."""
        summary: Summary = self._ask(None)
        return summary

    def _ask(self, request: object) -> Any:
        try:
            _send(self._link, request)
            answer = _receive(self._link)
        except (OSError, EOFError):
            raise UserError("the device's process has ended") from None
        if isinstance(answer, UserError):
            raise answer
        return answer


def _send(link: int, message: object) -> None:
    with open(link, "wb", closefd=False) as file:
        pickle.dump(message, file)


def _receive(link: int) -> Any:
    with open(link, "rb", closefd=False) as file:  # each side waits for an answer, so none is read ahead
        return pickle.load(file)


def _serve(link: int) -> None:
    from clscope._host.opencl.driver import Driver
    from clscope._host.shim.server import Server
    from clscope._session.session import Session

    with open(os.devnull, "w") as nowhere:
        try:
            session = Session(_receive(link), nowhere)
        except UserError as error:
            _send(link, UserError(str(error)))
            return
        signal.signal(signal.SIGINT, lambda *_: session.device.interrupt())
        server = Server()
        server.start(Driver(session.device).connect)
        with suppress(OSError, EOFError):
            _send(link, server.address)
            while True:
                _receive(link)
                _send(link, session.reporter.drain()._replace(used=server.processes > 0))
        server.close()
        session.close()


if __name__ == "__main__":
    _serve(0)
