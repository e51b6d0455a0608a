"""Boxes of bytes in a buffer, an image or host memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from clscope._device.launch import Span

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MANY_ROWS = 4096  # importing NumPy costs about as much as copying this many one at a time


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
        """Whether its rows are better copied by NumPy than one at a time."""
        return self.rows * self.slices >= _MANY_ROWS and not self.is_whole

    def moved(self, distance: int) -> ByteRegion:
        return self._replace(start=self.start + distance)

    def packed_at(self, start: int) -> ByteRegion:
        """Return a region of the same shape, with no gaps."""
        return self._replace(start=start, row_pitch=self.width, slice_pitch=self.width * self.rows)

    def spans(self) -> tuple[Span, ...]:
        if self.is_whole:
            return ((self.start, self.start + self.size),)
        return tuple(zip(self.row_starts(), self.moved(self.width).row_starts(), strict=True))

    def row_starts(self) -> Iterator[int]:
        step = self.row_pitch or 1  # a single row may have none
        firsts = (self.start + z * self.slice_pitch for z in range(self.slices))
        return chain.from_iterable(range(first, first + self.rows * step, step) for first in firsts)

    def rows_in(self, memory: memoryview) -> NDArray[np.uint8]:
        """Return the region as an array of slices, rows and bytes, in memory that begins at address 0."""
        import numpy as np

        shape, strides = (self.slices, self.rows, self.width), (self.slice_pitch, self.row_pitch, 1)
        return np.ndarray(shape, np.uint8, memory, self.start, strides)


def matching_stretches(one: ByteRegion, other: ByteRegion) -> list[tuple[int, int, int]]:
    """Return the stretches that match in two regions of one shape: the start in each, and the size."""
    if one.is_whole and other.is_whole:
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
