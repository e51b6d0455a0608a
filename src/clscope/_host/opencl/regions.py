"""Boxes of bytes in a buffer, an image or host memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clscope._device.launch import Span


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

    def moved(self, distance: int) -> ByteRegion:
        return self._replace(start=self.start + distance)

    def packed_at(self, start: int) -> ByteRegion:
        """Return a region of the same shape, with no gaps."""
        return self._replace(start=start, row_pitch=self.width, slice_pitch=self.width * self.rows)

    def spans(self) -> tuple[Span, ...]:
        return tuple((start, start + size) for start, _, size in matching_stretches(self, self))

    def row_starts(self) -> Iterator[int]:
        for z in range(self.slices):
            for y in range(self.rows):
                yield self.start + z * self.slice_pitch + y * self.row_pitch


def matching_stretches(one: ByteRegion, other: ByteRegion) -> list[tuple[int, int, int]]:
    """Return the stretches that match in two regions of one shape: the start in each, and the size."""
    if one.end - one.start == other.end - other.start == one.size:
        return [(one.start, other.start, one.size)]
    return [(a, b, one.width) for a, b in zip(one.row_starts(), other.row_starts(), strict=True)]


def overlap(one: Sequence[Span], other: Sequence[Span]) -> Span | None:
    """Return the first bytes that two ascending lists of spans share."""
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
