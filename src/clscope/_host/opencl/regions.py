"""Boxes of bytes in a buffer, an image or host memory."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from clscope._device.memory import Pages
from clscope._device.spans import MOST_UNPACKED, PackedSpans, Span, room_for_spans

_WIDE_ROW = 4096  # bytes; beside moving so many, Python's work for the row is little
_END = itemgetter(1)


class ByteRegion(NamedTuple):
    """`slices` of `rows` of `width` bytes. The pitches are large enough that no two rows overlap."""

    start: int
    width: int
    rows: int = 1
    slices: int = 1
    row_pitch: int = 0
    slice_pitch: int = 0

    @property
    def size(self) -> int:
        return self.width * self.rows * self.slices

    @property
    def end(self) -> int:
        return (
            self.start + (self.slices - 1) * self.slice_pitch + (self.rows - 1) * self.row_pitch + self.width
        )

    @property
    def is_whole(self) -> bool:
        """Whether it has no gaps."""
        return self.end - self.start == self.size

    @property
    def has_many_rows(self) -> bool:
        """Whether its rows are better moved all together than one at a time."""
        return self.rows * self.slices > MOST_UNPACKED and self.width < _WIDE_ROW and not self.is_whole

    def moved(self, distance: int) -> ByteRegion:
        return ByteRegion(self.start + distance, *self[1:])

    def packed_at(self, start: int) -> ByteRegion:
        """Return a region of the same shape, with no gaps."""
        return self.with_pitches(start, self.width, self.width * self.rows)

    def with_pitches(self, start: int, row_pitch: int, slice_pitch: int) -> ByteRegion:
        return ByteRegion(start, self.width, self.rows, self.slices, row_pitch, slice_pitch)

    def spans(self) -> Sequence[Span]:
        start, width, rows, slices, _, _ = self
        if rows == slices == 1 or self.is_whole:
            return ((start, start + width * rows * slices),)
        if rows * slices <= MOST_UNPACKED or self.end >> 64:  # a wild region does not fit in words
            return tuple((each, each + width) for each in self.row_starts())
        from clscope._engines.compiled.runtime import library

        box, edges = _as_box(self), room_for_spans(rows * slices)
        library.list_rows(_address(box), _address(edges))
        return PackedSpans(edges)

    def row_starts(self) -> Iterator[int]:
        step = self.row_pitch or 1  # a single row may have none
        firsts = (self.start + z * self.slice_pitch for z in range(self.slices))
        return chain.from_iterable(range(first, first + self.rows * step, step) for first in firsts)

    def taken_from(self, pages: Pages) -> memoryview:
        """Return the region's bytes with no gaps, which are a copy unless it is whole."""
        if self.is_whole:
            return pages.view(self.start, self.size)
        copy_rows(packed := Pages(self.size), self.packed_at(0), pages, self)
        return packed.view()

    def fill(self, pages: Pages, row: bytes) -> None:
        """Give each of the region's rows these bytes."""
        (source := Pages(self.width)).view()[:] = row
        copy_rows(pages, self, source, self.with_pitches(0, 0, 0))


def copy_rows(target: Pages, destination: ByteRegion, source: Pages, origin: ByteRegion) -> None:
    """Copy between two regions of one shape."""
    from clscope._engines.compiled.runtime import library

    assert destination.end <= target.size
    assert origin.end <= source.size
    to, start = _as_box(destination.moved(target.address)), _as_box(origin.moved(source.address))
    library.copy_rows(_address(to), _address(start))


def matching_stretches(one: ByteRegion, other: ByteRegion) -> list[tuple[int, int, int]]:
    """Return the stretches that match in two regions of one shape: the start in each, and the size."""
    if one.is_whole and other.is_whole:
        return [(one.start, other.start, one.size)]
    return [(a, b, one.width) for a, b in zip(one.row_starts(), other.row_starts(), strict=True)]


def overlap(one: Sequence[Span], other: Sequence[Span]) -> Span | None:
    """Return the first bytes that two ascending lists of spans share."""
    if isinstance(one, PackedSpans) and isinstance(other, PackedSpans):
        from clscope._engines.compiled.runtime import library

        shared = room_for_spans(1)
        lists = _address(one.edges), len(one), _address(other.edges), len(other)
        return (shared[0], shared[1]) if library.first_shared(*lists, _address(shared)) else None
    if isinstance(one, PackedSpans) or isinstance(other, PackedSpans):
        few, many = (other, one) if isinstance(one, PackedSpans) else (one, other)
        for span in few:
            place = bisect_right(many, span[0], key=_END)
            if place < len(many) and (found := overlap((span,), (many[place],))):
                return found
        return None
    i = j = 0
    while i < len(one) and j < len(other):
        start, end = max(one[i][0], other[j][0]), min(one[i][1], other[j][1])
        if start < end:
            return start, end
        if one[i][1] <= other[j][1]:
            i += 1
        else:
            j += 1
    return None


def _as_box(region: ByteRegion) -> array[int]:
    """Return a region as the runtime reads it. The pitch of a single row or slice may not fit a word."""
    return array("Q", (number % (1 << 64) for number in region))


def _address(words: array[int]) -> int:
    return words.buffer_info()[0]
