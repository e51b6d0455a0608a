"""The device of one pytest process.

It needs a process of its own, because a test's OpenCL calls hold the interpreter's lock while they wait. It
lasts as long as that process, which still releases objects while it exits.
"""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._findings.reports.summary import Summary

_ALL_FINDINGS = 1 << 62


class DeviceProcess:
    """The process that serves the device, as pytest sees it.

    Raises UserError if the settings cannot be used, or if the process has ended.
    """

    def __init__(self, settings: Settings) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__]
            actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)]
            os.posix_spawn(sys.executable, command, os.environ, file_actions=actions)
        # The device ends when the pipe closes. Python closes a connection early in its exit, before pyopencl
        # releases its objects, so a copy is left for the system to close.
        os.dup(self._connection.fileno())
        self.address: str = self._ask(
            settings._replace(reports=(), write_suppressions="", log=None, max_errors=_ALL_FINDINGS)
        )

    def drain(self, *, begins_test: bool = False) -> Summary:
        """Return what has happened since the last time. A command has run by the time its enqueue returns."""
        summary: Summary = self._ask(begins_test)
        return summary

    def _ask(self, request: object) -> Any:
        try:
            self._connection.send(request)
            answer = self._connection.recv()
        except (OSError, EOFError):
            raise UserError("the device's process has ended") from None
        if isinstance(answer, UserError):
            raise answer
        return answer


def _serve(connection: Connection) -> None:
    """Be the device: take the settings, give the address, and then answer each request with a summary."""
    from clscope._host.device_server import DeviceServer  # pytest's own process has no need of it

    with open(os.devnull, "w") as nowhere:
        try:
            served = DeviceServer(connection.recv(), nowhere)
        except UserError as error:
            connection.send(UserError(str(error)))
            return
        signal.signal(signal.SIGINT, lambda *_: served.session.device.interrupt())
        served.start()
        with suppress(OSError, EOFError):
            connection.send(served.server.address)
            while True:
                if connection.recv():
                    served.session.device.begin_program()
                connection.send(served.session.reporter.drain()._replace(used=served.used))
        served.close()


if __name__ == "__main__":
    _serve(Connection(sys.stdin.fileno()))
