"""The driver: one device, served to every process of a program."""

from __future__ import annotations

import threading
import time
from collections import Counter

from clscope._device.launch import Launch
from clscope._findings.record import FindingRecord
from clscope._host.opencl.origins import Origin
from clscope._host.opencl.process import Process
from clscope._host.shim import server
from clscope._session.device import Device, Outcome


class Driver:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._launching = threading.Lock()
        self._launcher: Process | None = None
        self._leaks = Counter[tuple[str, Origin]]()

    def connect(self, facts: server.Process) -> Process:
        return Process(self, facts)

    def run(self, process: Process, launch: Launch) -> Outcome:
        with self._launching:
            self._launcher = process
            try:
                process.check_alive()
                return self.device.run(launch)
            finally:
                self._launcher = None

    def disconnect(self, process: Process) -> None:
        """Stop the launch of a process that has ended, which then reports what it has found so far."""
        while self._launcher is process:
            self.device.interrupt()
            time.sleep(0.01)
        self._leaks.update((each.noun, each.made_by) for each in process.objects.unreleased() if each.made_by)

    def report_leaks(self) -> None:
        """Report what the processes that have ended never released. It is not worth saying after a crash."""
        for (noun, origin), count in self._leaks.items():
            message = f"the {noun} that {origin.call} made is never released"
            places = origin.locations("made here")
            self.device.report(FindingRecord("api", "leak", message, None, count, places, origin.notes()))
