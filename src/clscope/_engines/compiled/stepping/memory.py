"""The debugger's own copy of a launch's buffers, and its views of memory."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clscope._device import copies
from clscope._device.launch import Launch
from clscope._device.memory import Allocation, Pages


class _AllocationCopy(Allocation):
    """A copy of an allocation, which the debugger can change freely."""

    def __init__(self, original: Allocation) -> None:
        original.settle()
        super().__init__(original.size, track_definedness=original.known is not None)
        for own, theirs in ((self.data, original.data), (self.known, original.known)):
            if own and theirs:
                own.expect_dense_use(0, self.size)
                ctypes.memmove(own.address, theirs.address, self.size)

    def settle(self) -> None:
        """Keep the definedness shadow, since going back makes bits undefined again."""


def with_copied_buffers(launch: Launch) -> Launch:
    return copies.with_copied_buffers(launch, _AllocationCopy)._replace(footprints=False)


def pages_of(launch: Launch) -> list[Pages]:
    """Return all the memory that one group hands on to the next."""
    return [pages for each in copies.allocations_of(launch) for pages in (each.data, each.known) if pages]


def bytes_at(address: int, size: int, rows: int = 1, stride: int = 0) -> NDArray[np.uint8]:
    """Return a view of native memory, as rows of bytes."""
    span = (ctypes.c_uint8 * (size + stride * (rows - 1))).from_address(address)
    return np.ndarray((rows, size), np.uint8, memoryview(span), strides=(stride, 1))


class Planes(NamedTuple):
    """An object's bytes and their defined bits: one row, or for a private variable one for each work-item."""

    data: NDArray[np.uint8]
    known: NDArray[np.uint8] | None
