"""Delivers events' callbacks on a thread of their own in the host.

On the thread that completes an event they would deadlock a host that holds a lock which the callback takes.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from clscope._host.opencl.call import Call

_GRACE = 0.25  # seconds


class Courier:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._due = deque[Callable[[Call], None]]()  # the first stays here while it is delivered
        self._started = self._closed = self._held_up = False
        self._thread: int | None = None

    def start(self, call: Call) -> None:
        with self._changed:
            if not self._started:
                self._started = True
                call.host.start_service_thread()

    def send(self, delivery: Callable[[Call], None]) -> None:
        with self._changed:
            self._due.append(delivery)
            self._changed.notify_all()

    def catch_up(self) -> None:
        """Give the callbacks that are due a moment. Many hosts count on them having run after a wait."""
        if self._due and not self._held_up and threading.get_ident() != self._thread:
            with self._changed:
                self._held_up = not self._changed.wait_for(lambda: self._closed or not self._due, _GRACE)

    def deliver(self, call: Call) -> None:
        self._thread = threading.get_ident()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._due)
                if self._closed:
                    return
            self._due[0](call)
            with self._changed:
                self._due.popleft()
                self._held_up = False
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
