"""Finds host memory that is changed or freed while a non-blocking write may still be reading it."""

from __future__ import annotations

import threading
import zlib
from typing import NamedTuple

from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion
from clscope._host.shim.protocol import BadPointer

_CHUNK = 1 << 20  # bytes that are fetched from the host at a time


class _PendingWrite(NamedTuple):
    event: Event
    source: ByteRegion
    checksum: int


class PendingWrites:
    """The host memory of non-blocking writes, which must stay as it is until the host knows of their end."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # held during a check, so that no other thread's wait returns before it
        self._pending: list[_PendingWrite] = []

    def watch(self, caller: Caller, event: Event, source: ByteRegion) -> None:
        with self._lock:
            self._pending.append(_PendingWrite(event, source, _checksum(caller, source)))

    def check_ended(self, caller: Caller) -> None:
        """Check the writes whose end the host has just learnt of."""
        if self._pending:
            with self._lock:
                self._check(caller, [each for each in self._pending if each.event.host_knows_ended()])

    def check_within(self, caller: Caller, start: int, end: int) -> None:
        """Check the writes from host memory that the driver itself is about to change or free."""
        if self._pending:
            with self._lock:
                self._check(
                    caller,
                    [each for each in self._pending if each.source.start < end and start < each.source.end],
                )

    def _check(self, caller: Caller, due: list[_PendingWrite]) -> None:
        for write in due:
            try:
                if _checksum(caller, write.source) != write.checksum:
                    caller.report(write.event.context.callback, _changed(caller, write, "changed"))
            except BadPointer:
                caller.report(write.event.context.callback, _changed(caller, write, "freed"))
        checked = set(map(id, due))
        self._pending = [each for each in self._pending if id(each) not in checked]


def _checksum(caller: Caller, region: ByteRegion) -> int:
    total, scratch = 0, memoryview(bytearray(min(region.size, _CHUNK)))
    for start, end in region.spans():
        for address in range(start, end, _CHUNK):
            caller.host.read_into(address, part := scratch[: end - address])
            total = zlib.crc32(part, total)
    return total


def _changed(caller: Caller, write: _PendingWrite, what_happened: str) -> FindingRecord:
    origin = write.event.origin
    message = f"host memory is {what_happened} while a non-blocking {origin.function} may still be reading it"
    notes = (
        f"the {write.source.size:,} bytes were {what_happened} between that call and {caller.name}",
        "help: wait for the write's event first, or make the write blocking",
        *origin.notes(),
    )
    places = origin.locations("the memory is this command's until it ends")
    return FindingRecord("races", "host-memory", message, locations=places, notes=notes)
