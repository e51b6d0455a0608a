"""Delivers events' callbacks on a thread of their own in the host.

On the thread that completes an event they would deadlock a host that holds a lock which the callback takes.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from clscope._host.opencl.caller import Caller
from clscope._host.opencl.service_threads import ServiceThreads

_CATCH_UP_SECONDS = 0.25


class CallbackThread:
    """The callbacks of one host process that are due, and the host thread that runs them in order."""

    def __init__(self, threads: ServiceThreads) -> None:
        self._threads = threads
        self._changed = threading.Condition()
        self._due = deque[Callable[[Caller], None]]()  # the first stays here while it runs
        self._started = self._closed = False
        self._held_up = False  # a callback has outlasted one `catch_up`, so later ones do not wait for it
        self._thread: int | None = None

    def start(self, caller: Caller) -> None:
        with self._changed:
            if not self._started:
                self._started = True
                self._threads.start(caller, self._deliver)

    def send(self, delivery: Callable[[Caller], None]) -> None:
        with self._changed:
            self._due.append(delivery)
            self._changed.notify_all()

    def catch_up(self) -> None:
        """Give the callbacks that are due a moment. Many hosts count on them having run after a wait."""
        if self._due and not self._held_up and threading.get_ident() != self._thread:
            with self._changed:
                self._held_up = not self._changed.wait_for(
                    lambda: self._closed or not self._due, _CATCH_UP_SECONDS
                )

    def _deliver(self, caller: Caller) -> None:
        """Run callbacks as they fall due, until `close`. `caller` is the thread that `start` asked for."""
        self._thread = threading.get_ident()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._due)
                if self._closed:
                    return
            self._due[0](caller)
            with self._changed:
                self._due.popleft()
                self._held_up = False
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
