"""Tells which undefined words of a buffer the host leaves as they are while it has them mapped for writing.

The driver cannot see the host's stores, and a zero that was written looks like one that was not. So the host
is shown a mark in each undefined word, and a word that comes back with the mark is still undefined.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from clscope._device.memory import Allocation
from clscope._host.opencl.regions import ByteRegion

_MARK = 0xFFC5_9E37  # as a float, a NaN that no arithmetic makes
_BY_CHANCE = 1 << 20  # fewer marks than one in so many words may be the host's own data

_Words = NDArray[np.uint32]


def mark(allocation: Allocation, region: ByteRegion) -> None:
    for _, _, data, known in _words(allocation, region):
        data[known == 0] = _MARK


def define_written(allocation: Allocation, region: ByteRegion) -> None:
    """Define what has come back from the host, but for the words that still have the mark."""
    for start, end, data, known in _words(allocation, region):
        unwritten = (known == 0) & (data == _MARK)
        if np.count_nonzero(unwritten) * _BY_CHANCE <= len(data):
            allocation.define(start, end - start)
            continue
        data[unwritten] = 0
        known[~unwritten] = 0xFFFF_FFFF
        # The bytes at either end that are no whole word had no mark, so they count as written.
        allocation.define(start, -start % 4)
        allocation.define(end - end % 4, end % 4)


def _words(allocation: Allocation, region: ByteRegion) -> Iterator[tuple[int, int, _Words, _Words]]:
    """Yield each span, with the data and the definedness of the whole words in it."""
    for start, end in region.spans():
        if allocation.known is not None:
            first, last = (start + 3) // 4, end // 4
            planes = (allocation.data, allocation.known)
            data, known = (np.frombuffer(each.map, np.uint32, last)[first:] for each in planes)
            yield start, end, data, known
