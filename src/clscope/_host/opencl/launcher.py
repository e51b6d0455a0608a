"""Shares the one device between the processes of a program."""

from __future__ import annotations

import threading
import time

from clscope._device.launch import Launch
from clscope._host.shim.protocol import Disconnected
from clscope._session.device import Device, Outcome


class Launcher:
    """Runs launches one at a time, and stops a launch whose process has ended.

    A process is known by its `ended`, which it sets as it ends.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._running_for: threading.Event | None = None

    def run(self, launch: Launch, ended: threading.Event) -> Outcome:
        with self._lock:
            self._running_for = ended
            try:
                if ended.is_set():
                    raise Disconnected
                return self._device.run(launch)
            finally:
                self._running_for = None

    def stop(self, ended: threading.Event) -> None:
        """Stop the launch of a process that has ended, which then reports what it has found so far."""
        while self._running_for is ended:
            self._device.interrupt()
            time.sleep(0.01)
