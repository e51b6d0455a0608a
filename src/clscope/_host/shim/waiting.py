"""Waits for a host thread's next message. waiting.c does the same for the server's answer.

To put a core to sleep and wake it again costs about as much as a small call. So a thread that expects a
message soon keeps looking for it. What to expect depends on which function was called last: each look that is
in vain doubles the number of times that the thread then goes straight to sleep after that function.
"""

from __future__ import annotations

import select
import socket
from time import monotonic_ns

from clscope._host.shim.signatures import SIGNATURES
from clscope._host.shim.wire import MOST_SLEEPS, SPIN_NANOSECONDS


class MessageWaiter:
    """Waits on one socket. A wait in `recv` would also be woken, in vain, as the other side reads."""

    def __init__(self, connection: socket.socket) -> None:
        poller = select.poll()
        poller.register(connection, select.POLLIN)
        self._poll = poller.poll
        self._sleeps_left = [0] * len(SIGNATURES)
        self._penalties = [0] * len(SIGNATURES)

    def wait(self, slot: int) -> None:
        """Return when there is something to receive. `slot` is that of the last call."""
        if self._sleeps_left[slot]:
            self._sleeps_left[slot] -= 1
        else:
            deadline = monotonic_ns() + SPIN_NANOSECONDS
            while monotonic_ns() < deadline:
                if self._poll(0):
                    self._penalties[slot] //= 2
                    return
            self._sleeps_left[slot] = self._penalties[slot]
            self._penalties[slot] = min(2 * self._penalties[slot] + 1, MOST_SLEEPS)
        self._poll()
