"""What the features know of one traced process."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path

from clscope._tools.trace.controls import Controls
from clscope._tools.trace.files import REPORT, TraceFiles, print_error
from clscope._tools.trace.objects import TracedObjects


class TracedProcess:
    """One traced process: its controls, its files and its objects, which all features share."""

    def __init__(self, pid: int, controls: Controls, claimed: set[Path]) -> None:
        self.pid, self.controls = pid, controls
        self.name = os.path.basename(os.path.realpath(f"/proc/{pid}/exe"))
        self.started = time.monotonic_ns()
        self.files = TraceFiles(controls, self.name, pid, claimed)
        self.objects = TracedObjects()
        self.enqueues = 0
        self.context_callback = 0  # the address of the layer's own callback for contexts
        self._threads: dict[int, int] = {}
        self.report_sections: list[Callable[[], list[str]]] = []  # each gives one feature's lines

    def thread_number(self, thread: int) -> int:
        return self._threads.setdefault(thread, len(self._threads))

    def report(self) -> None:
        """Write the report, if a feature has anything to put in it."""
        lines = [line for section in self.report_sections for line in section()]
        if lines:
            text = "\n".join([f"Total Enqueues: {self.enqueues}", "", *lines, ""])
            self.files.flush()
            if self.controls.ReportToStderr:
                print_error(text)
            if self.controls.ReportToFile:
                self.files.append(REPORT, text)
