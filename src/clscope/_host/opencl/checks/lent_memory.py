"""Finds the misuse of the memory that the host lends to a buffer or an image with CL_MEM_USE_HOST_PTR.

Some devices use that memory itself and others a copy, so a host that frees it, changes it without a map, or
lends it twice gets different results on each. It is the program's own and cannot be protected. So it is
compared with a copy, whenever a command depends on it. A change that no command could see is harmless.
"""

from __future__ import annotations

import threading
from collections import deque
from functools import partial
from itertools import count, islice

from clscope._device.spans import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.pending import PendingCommands
from clscope._host.opencl.objects.memory import MemoryObject, Storage
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, overlap
from clscope._host.opencl.span_index import SpanIndex
from clscope._host.shim.protocol import BadPointer

_CHUNK = 1 << 20
# A launch may be much quicker than a comparison. So past this size, only launches 1, 2, 4, 8... compare all.
_ALWAYS_COMPARED = 16 << 10
_MOST_NEIGHBOURS = 8
_ALLOCATORS_BYTES = 16  # `free` overwrites the start of a block


class Loan:
    """The memory that one storage has from the host, and the `copy` of what it should hold.

    `neighbours` are other loans of some of the same bytes. The two times count the events of all loans.
    """

    def __init__(self, memory: MemoryObject, region: ByteRegion, origin: CallSite, now: int) -> None:
        self.storage, self.noun = memory.storage, memory.storage.history.noun
        self.start, self.end, self.rows = region.start, region.end, region.spans()
        self.origin, self.made_at, self.written_at = origin, now, 0
        self.copy = bytearray(self.end - self.start)
        self.neighbours = deque[Loan](maxlen=_MOST_NEIGHBOURS)
        self.launches = 0
        self.is_over = False  # released, or reported and so of no more interest


class LentMemory:
    """The loans of one host process."""

    def __init__(self, pending: PendingCommands) -> None:
        self._pending = pending
        self._lock = threading.Lock()
        self._index = SpanIndex[Loan]()
        self._clock = count(1)
        self.loans: dict[Storage, Loan] = {}

    def lend(self, caller: Caller, memory: MemoryObject, region: ByteRegion) -> None:
        loan = Loan(memory, region, caller.origin(), next(self._clock))
        self._remember(caller, loan, loan.start, loan.end)
        with self._lock:
            for other in islice(self._index.overlapping(loan.start, loan.end), _MOST_NEIGHBOURS):
                if overlap(loan.rows, other.rows):
                    loan.neighbours.append(other)
                    other.neighbours.append(loan)
            self._index.add(loan)
            self.loans[memory.storage] = loan

    def take_back(self, storage: Storage) -> None:
        with self._lock:
            if loan := self.loans.pop(storage, None):
                self._index.remove(loan)
                loan.is_over, loan.copy = True, bytearray()
                loan.neighbours.clear()
                del loan.storage  # a neighbour may remember the loan for a long time yet

    def is_shared(self, storage: Storage) -> bool:
        loan = self.loans.get(storage)
        return bool(loan) and any(not other.is_over for other in self.loans[storage].neighbours)

    def lends(self, storage: Storage, region: ByteRegion) -> bool:
        """Say whether some of a region of host memory is lent to a storage."""
        loan = self.loans.get(storage)
        return loan is not None and loan.start < region.end and region.start < loan.end

    def would_accept(self, storage: Storage, region: ByteRegion) -> bool:
        """Say whether host memory is lent to this storage, or to one that is mapped as pinned memory."""
        return self.lends(storage, region) or any(loan.storage.mapped for loan in self._loans_of(region))

    def accept(self, caller: Caller, storage: Storage, region: ByteRegion) -> None:
        """Take what host memory now holds to be right, for the loans that `would_accept` it."""
        own = [self.loans[storage]] if self.lends(storage, region) else []
        for loan in {*own, *(each for each in self._loans_of(region) if each.storage.mapped)}:
            self._remember(caller, loan, max(region.start, loan.start), min(region.end, loan.end))

    def check_unchanged(
        self, caller: Caller, event: Event, memory: MemoryObject, inside: ByteRegion, *, launch: bool = False
    ) -> None:
        """Compare the memory behind a region of the storage, which a command is about to use."""
        loan = self.loans.get(memory.storage)
        if not loan or loan.is_over:
            return
        held = sorted((each.start, each.end) for each in memory.storage.mapped)
        if held and (memory.layout or overlap(held, [(inside.start, inside.end)])):
            return
        start, end = loan.start + inside.start, loan.start + inside.end
        if memory.layout and not memory.parent:  # its rows lie differently in the host
            start, end = loan.start, loan.end
        if launch:
            loan.launches += 1
            if loan.launches & (loan.launches - 1):
                end = min(end, start + _ALWAYS_COMPARED)
        self.check_span(caller, event, memory.storage, (start, end))

    def check_span(
        self, caller: Caller, event: Event, storage: Storage, span: Span, *, read_map: bool = False
    ) -> None:
        """Compare some host memory. With `read_map`, it has been mapped for reading until now."""
        loan = self.loans.get(storage)
        if not loan or loan.is_over:
            return
        self._pending.end_overlapping(caller, ByteRegion(span[0], span[1] - span[0]), writes=False)
        try:
            if (changed := _first_change(caller, loan, *span)) is None:
                return
        except BadPointer:
            changed = None
        loan.is_over = True
        event.report(caller, partial(_changed, loan, changed, read_map))

    def check_unshared(self, caller: Caller, event: Event, storage: Storage, *, writes: bool) -> None:
        """Report the use of a storage whose memory a command has since written through another."""
        loan = self.loans.get(storage)
        if not loan or loan.is_over:
            return
        if writes:
            loan.written_at = next(self._clock)
        for other in tuple(loan.neighbours):
            if not other.is_over and other.written_at > loan.made_at:
                loan.is_over = other.is_over = True
                event.report(caller, partial(_shared, loan, other))
                return

    def _loans_of(self, region: ByteRegion) -> list[Loan]:
        if not self.loans:
            return []
        with self._lock:
            return list(islice(self._index.overlapping(region.start, region.end), _MOST_NEIGHBOURS))

    def _remember(self, caller: Caller, loan: Loan, start: int, end: int) -> None:
        if not loan.is_over:
            caller.host.read_into(start, memoryview(loan.copy)[start - loan.start : end - loan.start])


def _first_change(caller: Caller, loan: Loan, start: int, end: int) -> int | None:
    """Return the offset in a loan of the first byte of a span that has changed, but not between its rows."""
    for address in range(start, end, _CHUNK):
        current = bytearray(min(end - address, _CHUNK))
        caller.host.read_into(address, memoryview(current))
        if loan.copy.startswith(current, address - loan.start):
            continue
        for row_start, row_end in loan.rows:
            first, last = max(row_start, address), min(row_end, address + len(current))
            row = current[first - address : max(last - address, 0)]
            if row and not loan.copy.startswith(row, first - loan.start):
                return next(at for at, byte in enumerate(row, first - loan.start) if byte != loan.copy[at])
    return None


def _changed(loan: Loan, offset: int | None, read_map: bool, origin: CallSite) -> FindingRecord:
    subject = f"the host memory of a CL_MEM_USE_HOST_PTR {loan.noun}"
    keep = f"help: keep the memory until the {loan.noun} is released, or make that with CL_MEM_COPY_HOST_PTR"
    remap = "help: change the memory only between a map with CL_MAP_WRITE and its unmap"
    where = f"byte {offset or 0:,} of its {loan.end - loan.start:,} is the first that differs"
    notes: tuple[str, ...]
    if offset is None:
        message, notes = f"{subject} has been freed", (keep,)
    elif read_map:
        message, notes = f"{subject} is written while it is mapped only for reading", (where, remap)
    elif offset < _ALLOCATORS_BYTES:
        message, notes = f"{subject} has been freed, or changed without a map", (where, remap, keep)
    else:
        message, notes = f"{subject} has been changed without a map", (where, remap)
    places = (
        *origin.locations("a device may use that memory here, or its own earlier copy"),
        *loan.origin.locations(f"the memory belongs to the {loan.noun} from here on"),
    )
    notes += (*origin.notes(), *loan.origin.notes())
    kind = "write-to-read-map" if read_map and offset is not None else "host-ptr-changed"
    return FindingRecord("mem", kind, message, locations=places, notes=notes)


def _shared(loan: Loan, other: Loan, origin: CallSite) -> FindingRecord:
    message = "two CL_MEM_USE_HOST_PTR objects share host memory, and one is used after the other is written"
    places = (
        *origin.locations("a device with a copy of each does not see the write here"),
        *loan.origin.locations(f"the {loan.noun} that is used"),
        *other.origin.locations(f"the {other.noun} that was written"),
    )
    notes = (
        f"they share {min(loan.end, other.end) - max(loan.start, other.start):,} bytes",
        "help: make one buffer for the memory, and pass it twice or make sub-buffers of it",
        *origin.notes(),
    )
    return FindingRecord("mem", "host-ptr-shared", message, locations=places, notes=notes)
