"""NumPy arrays as shared virtual memory, so that a kernel can follow and store the addresses of them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clscope._device.launch import Argument, BufferArgument, SvmUse
from clscope._session.device import Device


class SharedArrays:
    """The arrays of a launch's `svm` keyword. Each is one allocation, at the array's own address."""

    def __init__(self, arrays: Sequence[object], device: Device) -> None:
        self._shared: list[tuple[NDArray[Any], BufferArgument]] = []
        for number, array in enumerate(arrays, 1):
            if not isinstance(array, np.ndarray) or array.dtype.hasobject:
                raise TypeError(f"`svm` takes a list of NumPy arrays, and has a {type(array).__name__}")
            if not (array.flags.c_contiguous and array.dtype.isnative and array.nbytes):
                raise ValueError("an array of `svm` must be contiguous, not empty, and in native byte order")
            allocation, size = device.allocate(array.nbytes), array.nbytes
            allocation.write(0, _bytes_of(array).data)
            device.events.host_wrote(allocation, 0, size)
            buffer = BufferArgument(allocation, 0, size, writable=array.flags.writeable)
            self._shared.append((array, buffer._replace(address=array.ctypes.data, svm=SvmUse(number, size))))
        spans = sorted((buffer.address, buffer.size) for _, buffer in self._shared)
        if any(start + size > later for (start, size), (later, _) in pairwise(spans)):
            raise ValueError("two arrays of `svm` overlap; list only the whole one")

    def pointer_to(self, array: NDArray[Any]) -> BufferArgument | None:
        """Return the pointer for an argument that is one of the arrays, or a part of one."""
        for _, buffer in self._shared:
            if 0 <= (lead := array.ctypes.data - buffer.address) < buffer.size:
                return buffer._replace(lead=lead)
        return None

    def besides(self, arguments: Sequence[Argument]) -> list[BufferArgument]:
        """Return the allocations that are none of these arguments."""
        return [buffer for _, buffer in self._shared if not any(map(buffer.is_same_buffer, arguments))]

    def download(self) -> None:
        for array, buffer in self._shared:
            if buffer.writable:
                _bytes_of(array)[:] = buffer.allocation.read(0, buffer.size)


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
