"""The undefined bytes of a buffer, as they go to the host and come back.

The host is shown a mark in them, since zeros would make a wrong program look right. The driver cannot see the
host's stores to a mapped region, so a word that comes back with the mark is taken to be still undefined.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from clscope._base.words import counted
from clscope._device.memory import Allocation, Pages
from clscope._device.spans import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.objects.memory import KernelUse, MemoryObject
from clscope._host.opencl.poison import UNWRITTEN
from clscope._host.opencl.regions import ByteRegion, copy_rows

_MARK_BYTES = np.frombuffer(UNWRITTEN.to_bytes(4, "little"), np.uint8)
_BY_CHANCE = 1 << 20  # fewer marks than one in so many words may be the host's own data
_ELEMENTS_AT_ONCE = 1 << 20


def marked(allocation: Allocation, start: int, size: int) -> memoryview:
    """Return a copy of some bytes, with the mark in those that are undefined."""
    marks = np.tile(np.roll(_MARK_BYTES, -start), size // 4 + 1)[:size]
    data = np.frombuffer(allocation.read(start, size), np.uint8)
    return np.where(_known(allocation, start, size), data, marks).data


def marked_rows(allocation: Allocation, region: ByteRegion) -> memoryview:
    """Do the same for a region, and leave out its gaps."""
    assert allocation.known
    # Which byte of the mark belongs in a place depends only on that place modulo 4.
    phases = region.with_pitches(region.start % 4, region.row_pitch % 4, region.slice_pitch % 4)
    pattern, marks = Pages(phases.end + 4), Pages(region.size)
    np.frombuffer(pattern.view(), np.uint32, pattern.size // 4)[:] = UNWRITTEN
    copy_rows(marks, region.packed_at(0), pattern, phases)
    known, data = (np.asarray(region.taken_from(each)) for each in (allocation.known, allocation.data))
    return np.where(known, data, np.asarray(marks.view())).data


def undefined_spans(allocation: Allocation, start: int, size: int, most: int) -> list[Span]:
    is_undefined = _known(allocation, start, size) == 0
    edges = np.flatnonzero(np.diff(is_undefined, prepend=False, append=False))[: 2 * most] + start
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def define_written(allocation: Allocation, region: ByteRegion) -> None:
    """Define what has come back from the host, but for the words that still have the mark."""
    for start, end in region.spans():
        if allocation.known is None:
            return
        first, last = (start + 3) // 4, end // 4
        planes = (allocation.data, allocation.known)
        data, known = (np.frombuffer(each.map, np.uint32, last)[first:] for each in planes)
        unwritten = (known == 0) & (data == UNWRITTEN)
        if np.count_nonzero(unwritten) * _BY_CHANCE <= len(data):
            allocation.define(start, end - start)
            continue
        data[unwritten] = 0
        known[~unwritten] = 0xFFFF_FFFF
        # The bytes at either end that are no whole word count as written.
        allocation.define(start, min(-start % 4, end - start))
        allocation.define(max(end - end % 4, start), min(end % 4, end - start))


class UnwrittenElements:
    """The elements in a region of a memory object in which no byte has been written.

    An element is what the last kernel took the buffer to hold, so padding and a `float3`'s fourth lane are
    never counted. Without a kernel, it is a pixel or a byte.
    """

    def __init__(self, memory: MemoryObject, region: ByteRegion) -> None:
        self._use: KernelUse | None = memory.storage.last_use
        self._noun = memory.storage.history.noun
        element = self._use and self._use.parameter.source_type
        self._unit, size = "byte", 1
        if memory.layout:
            self._unit, size = "pixel", memory.layout.pixel_size
        elif element and element.size:
            self._unit, size = "element", element.size
        self.count = self._total = self._first = 0
        known = memory.storage.allocation.known
        if known and region.has_many_rows and not (region.row_pitch % size or region.slice_pitch % size):
            self._count_rows(known, region, memory.offset, size)
            return
        for start, end in region.spans():
            first, last = -((memory.offset - start) // size), (end - memory.offset) // size
            self._total += max(last - first, 0)
            for index in range(first, last, _ELEMENTS_AT_ONCE):
                length = min(last - index, _ELEMENTS_AT_ONCE)
                bits = _known(memory.storage.allocation, memory.offset + index * size, length * size)
                is_unwritten = ~bits.reshape(length, size).any(axis=1)
                if not self.count:
                    self._first = index + int(is_unwritten.argmax())
                self.count += int(np.count_nonzero(is_unwritten))

    def _count_rows(self, known: Pages, region: ByteRegion, offset: int, size: int) -> None:
        """Count in a region whose rows all begin at the same place in an element."""
        lead = (offset - region.start) % size
        if (in_row := (region.width - lead) // size) <= 0:
            return
        elements = region._replace(start=region.start + lead, width=in_row * size)
        is_unwritten = ~np.asarray(elements.taken_from(known)).reshape(-1, size).any(axis=1)
        self.count, self._total = int(np.count_nonzero(is_unwritten)), is_unwritten.size
        row, column = divmod(int(is_unwritten.argmax()), in_row)
        self._first = (elements.spans()[row][0] - offset) // size + column

    def hazard(self, origin: CallSite) -> FindingRecord:
        share = f"{self.count:,} of its {counted(self._total, self._unit)}"
        message = f"{origin.function} gives the host memory that nothing has written: {share}"
        first = f"the first is {self._unit} {self._first:,} of the {self._noun}"
        if self._use:
            first += f", which kernel `{self._use.kernel}` had as `{self._use.parameter.name}`"
        notes = (
            f"{first}; the host gets NaNs or large negative numbers there",
            f"help: write every {self._unit}, fill the {self._noun} first, or read only what was written",
            *origin.notes(),
        )
        kernel, places = self._use.kernel if self._use else None, origin.locations("read here")
        return FindingRecord("hazards", "unwritten-output", message, kernel, 1, places, notes)


def _known(allocation: Allocation, start: int, size: int) -> NDArray[np.uint8]:
    if allocation.known is None:
        return np.full(size, 0xFF, np.uint8)
    return np.frombuffer(allocation.known.view(start, size), np.uint8)
