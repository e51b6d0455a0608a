"""Accepts the shim's connections, and gives each host process a client and each host thread a thread."""

from __future__ import annotations

import contextlib
import errno
import os
import resource
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable

from clscope._host.shim.protocol import Disconnected, HostThread, ShimClient
from clscope._host.shim.wire import SEND_BUFFER_BYTES, ConnectionRole, Greeting

_NOTICING_SECONDS = 0.2


class ShimServer:
    """The socket to which the shim connects, at `address`.

    It accepts only the user's own processes, and they wait until `start` is called.
    """

    def __init__(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        self._folder: str | None = None
        if sys.platform == "linux":
            self.address = f"@clscope-{os.urandom(12).hex()}"
        else:
            import tempfile

            self._folder = tempfile.mkdtemp(prefix="clscope-")
            self.address = os.path.join(self._folder, "socket")
        self._listener.bind(self.address if self._folder else "\0" + self.address[1:])
        self._listener.listen(socket.SOMAXCONN)
        self._changed = threading.Condition()
        self._clients: dict[int, ShimClient] = {}
        self._lifeline: socket.socket | None = None
        self.processes = 0  # how many have connected
        self.said_goodbye = False  # whether the program that started this process has exited by itself

    def start(self, make_client: Callable[[Greeting], ShimClient]) -> None:
        """Serve in the background. Each host thread takes a descriptor, so their limit is raised."""
        with contextlib.suppress(ValueError, OSError):
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        threading.Thread(target=self._accept, args=(make_client,), daemon=True).start()

    def serve_while_held(self, lifeline: int) -> None:
        """Tell the shim that started this process the address, and return when its program has ended.

        That is when the program and its forked children have all let go of the socket `lifeline`. The last
        of them does not finish exiting before this process does.
        """
        self._lifeline = socket.socket(fileno=lifeline)
        self._lifeline.set_inheritable(False)
        with contextlib.suppress(OSError):
            self._lifeline.sendall(os.fsencode(self.address) + b"\n")
            self._lifeline.recv(1)

    def close(self) -> None:
        """Stop listening, and close every client. A process that has just ended gets time to be noticed."""
        with self._changed:
            self._changed.wait_for(lambda: not self._clients, _NOTICING_SECONDS)
            for process_key in list(self._clients):
                self._close_client(process_key)
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        if self._folder:
            os.unlink(self.address)
            os.rmdir(self._folder)

    def wait_for_clients(self, timeout: float | None = None) -> bool:
        """Wait until no process is connected, and return whether that is so."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._clients, timeout)

    def _accept(self, make_client: Callable[[Greeting], ShimClient]) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError as error:
                if error.errno not in (errno.EMFILE, errno.ENFILE, errno.ECONNABORTED):
                    return
                time.sleep(0.05)  # until some thread has ended
                continue
            pid, user = _peer(connection)
            if user != os.geteuid():  # an abstract address has no file permissions to keep other users out
                connection.close()
                continue
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
            host = HostThread(connection)
            try:
                role, greeting = host.receive_hello()
            except Disconnected:
                connection.close()
                continue
            # gVisor gives this process's own id for the peer's, and then a direct copy would go astray.
            host.introduce(greeting, ids_are_ours=pid == greeting.pid != os.getpid())
            # A process makes its own connection before its threads make theirs, so that is accepted first.
            process_key = greeting.process_key
            with self._changed:
                if role == ConnectionRole.PROCESS:
                    self._clients[process_key] = make_client(greeting)
                    self.processes += 1
                if process_key not in self._clients:
                    connection.close()
                    continue
                host.client = self._clients[process_key]
            threading.Thread(
                target=self._serve, args=(connection, host, role, process_key), daemon=True
            ).start()

    def _serve(self, connection: socket.socket, host: HostThread, role: int, process_key: int) -> None:
        with connection, contextlib.suppress(Disconnected):
            if role == ConnectionRole.CALLER:
                host.serve()
            elif role == ConnectionRole.SERVICE:
                host.client.attend(host)
            else:
                self._watch(host, process_key)

    def _watch(self, process: HostThread, process_key: int) -> None:
        """Wait for a process's goodbye, or for its end."""
        try:
            process.receive()
            self.said_goodbye = True
        finally:
            with self._changed:
                self._close_client(process_key)
        if self._lifeline_is_closed():
            threading.Event().wait()  # the connection closes when this process exits

    def _close_client(self, process_key: int) -> None:
        if client := self._clients.pop(process_key, None):
            client.close()
            self._changed.notify_all()

    def _lifeline_is_closed(self) -> bool:
        try:
            return self._lifeline is not None and not self._lifeline.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False


def _peer(connection: socket.socket) -> tuple[int, int]:
    """Return the id that the process at the other end has here, or 0, and its user."""
    if sys.platform != "linux":
        return 0, os.geteuid()
    pid, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, user
