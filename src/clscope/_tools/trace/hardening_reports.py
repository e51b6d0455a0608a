"""Reads what hardened launches have recorded, and makes findings of it.

Each launch has a report buffer to itself. It is read through a queue of the tracer's own, and only once the
launch has ended, so the traced program never waits for anything that it did not ask to wait for.
"""

from __future__ import annotations

import linecache
import threading
from collections import defaultdict
from typing import NamedTuple

from clscope._base.constants import EventInfo, ExecutionStatus, MemFlag
from clscope._base.words import counted
from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.reporter import Reporter
from clscope._host.shim.signatures import SIGNATURES
from clscope._tools.harden.result import BadAccess
from clscope._tools.harden.runtime import RECORD_BYTES
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import RealDriver
from clscope._tools.trace.hardening_programs import HardenedProgram
from clscope._tools.trace.hooks import Feature, after, before
from clscope._tools.trace.objects import TracedQueue
from clscope._tools.trace.process import TracedProcess

_MAY_BLOCK = [s.name for s in SIGNATURES if s.position("blocking") >= 0]
_LOOK_EVERY = 256  # launches, in a program that does not wait


class HardenedLaunch(NamedTuple):
    """A launch whose `report` buffer is to be read once its `event` has ended."""

    twin: HardenedProgram
    kernel: str
    context: int
    queue: int
    event: int
    report: int


class BadAccessReports(Feature):
    """Gives each hardened launch a report buffer, and turns what it records into findings."""

    def __init__(self, process: TracedProcess, reporter: Reporter) -> None:
        super().__init__(process)
        self._reporter, self._lock, self._launches = reporter, threading.Lock(), 0
        self._unread: list[tuple[int, int, HardenedLaunch]] = []  # each with its number and its device
        self._queues: dict[tuple[int, int], int] = {}  # by context and device
        self._clean: defaultdict[tuple[int, int], list[int]] = defaultdict(list)  # by context and size

    def clean_buffer(self, driver: RealDriver, context: int, size: int) -> int:
        """Return a buffer full of zeros."""
        with self._lock:
            if spare := self._clean[context, size]:
                return spare.pop()
        return driver.call("clCreateBuffer", context, MemFlag.MEM_COPY_HOST_PTR, size, bytes(size))

    def expect(self, driver: RealDriver, launch: HardenedLaunch) -> None:
        queue = self.objects.find(launch.queue, TracedQueue)
        self._reporter.launched(launch.kernel, checked=True)
        with self._lock:
            self._launches += 1
            self._unread.append((number := self._launches, queue.device if queue else 0, launch))
        if number % _LOOK_EVERY == 0:
            self._read_ended(driver)

    @after("clFinish", "clWaitForEvents", *_MAY_BLOCK)
    def waited(self, call: TracedCall) -> None:
        if "blocking" not in call or call["blocking"]:
            self._read_ended(call.driver)

    @before("clReleaseCommandQueue", "clReleaseContext")
    def release(self, call: TracedCall) -> None:
        released = self.objects.by_handle.get(call.args[0])
        if not released or released.references != 1:
            return
        self._read_ended(call.driver)
        with self._lock:
            queues = [self._queues.pop(key) for key in list(self._queues) if key[0] == released.handle]
            buffers = [
                b for key in list(self._clean) if key[0] == released.handle for b in self._clean.pop(key)
            ]
        for function, handles in (("clReleaseCommandQueue", queues), ("clReleaseMemObject", buffers)):
            for handle in handles:
                call.driver.call(function, handle)

    def finish(self) -> None:
        if self._unread:
            launches = counted(len(self._unread), "launch", "launches")
            self._reporter.notice(f"the program never waited for {launches}, whose bad accesses are unknown")

    def _read_ended(self, driver: RealDriver) -> None:
        with self._lock:
            taken, self._unread = self._unread, []
        for number, device, launch in taken:
            state = driver.info(EventInfo.EVENT_COMMAND_EXECUTION_STATUS, launch.event)
            if int.from_bytes(state, "little", signed=True) > ExecutionStatus.COMPLETE:
                with self._lock:
                    self._unread.append((number, device, launch))
                continue
            driver.call("clReleaseEvent", launch.event)
            hardened = launch.twin.hardened
            if not any(self._contents(driver, device, launch, RECORD_BYTES)):
                with self._lock:
                    self._clean[launch.context, hardened.report_bytes].append(launch.report)
                continue
            for access in hardened.bad_accesses(
                self._contents(driver, device, launch, hardened.report_bytes)
            ):
                self._reporter.report(_finding(access, launch, number))
            driver.call("clReleaseMemObject", launch.report)

    def _contents(self, driver: RealDriver, device: int, launch: HardenedLaunch, size: int) -> bytearray:
        key, contents = (launch.context, device), bytearray(size)
        if key not in self._queues:
            self._queues[key] = driver.call("clCreateCommandQueue", *key, 0)
        driver.call("clEnqueueReadBuffer", self._queues[key], launch.report, 1, 0, size, contents, 0, 0, 0)
        return contents


def _finding(access: BadAccess, launch: HardenedLaunch, number: int) -> FindingRecord:
    lines = launch.twin.sources.get(access.file, "").split("\n")
    source = (
        "".join(lines[access.line - 1 : access.line]) or linecache.getline(access.file, access.line).rstrip()
    )
    # Macros in the access are expanded, so its start may be all that the line has of it.
    spellings = (access.text, "".join(access.text.partition("[")[:2]))
    column = next((source.encode().find(s.encode()) + 1 for s in spellings if s in source), 0)
    label = f"work-item {access.work_item}"
    where = LocationRecord(access.file, access.line, column, label, access.work_item, source, access.function)
    outcome = "the read gave zero" if access.access.endswith("read") else "hardening left the access out"
    return FindingRecord(
        "mem",
        access.kind,
        access.message,
        launch.kernel,
        access.times,
        (where,),
        (outcome,),
        launch.twin.digest,
        number,
        variable=access.variable,
    )
