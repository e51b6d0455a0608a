"""Turns NumPy arrays and Python numbers into a kernel's arguments, and brings the arrays back."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clscope._base.errors import UserError
from clscope._device import launch
from clscope._device.launch import Argument, BufferArgument, LocalMemory
from clscope._device.launch_builder import check_argument_size
from clscope._device.limits import limits_of
from clscope._device.memory import Allocation
from clscope._entry.python_api.images import Image, Sampler, layout_for, sampler_bytes
from clscope._entry.python_api.shared_arrays import SharedArrays
from clscope._ir.module import Parameter, Signature
from clscope._session.device import Device
from clscope._tools.launchfile.elements import element_of


@dataclass(frozen=True, slots=True)
class Local:
    """Local memory of `size` bytes, for a `local` pointer."""

    size: int


@dataclass(frozen=True, slots=True)
class Uninitialized:
    """An array that only receives results: to the kernel, its buffer has never been written."""

    array: NDArray[Any]


class _BoundArray(NamedTuple):
    """An array argument, and where it lies in the host's memory."""

    address: int
    number: int
    array: NDArray[Any]
    initialised: bool
    image: launch.Image | None = None


class BoundArguments:
    """The arguments of one launch. Arrays that share memory share a buffer, as sub-buffers do."""

    def __init__(
        self, signature: Signature, values: Sequence[object], device: Device, svm: Sequence[object] = ()
    ) -> None:
        parameters = signature.parameters
        if len(values) != len(parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            raise TypeError(f"{signature.name}({names}) takes {len(parameters)} arguments, not {len(values)}")
        self._device, self._limits = device, limits_of(device.settings)
        self._shared = SharedArrays(svm, device)
        self._arrays: list[_BoundArray] = []
        self.arguments: list[Argument] = []
        for number, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
            try:
                self.arguments.append(self._convert(number, parameter, value))
            except (UserError, TypeError, ValueError, OverflowError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"argument {number} (`{parameter.type_name} {parameter.name}`): {error}") from None
        self._upload()
        self.other_svm = self._shared.besides(self.arguments)

    def download(self) -> None:
        """Copy what the kernel left in its writable buffers back into the arrays."""
        self._shared.download()
        for each in self._arrays:
            buffer = self.arguments[each.number]
            if isinstance(buffer, BufferArgument) and buffer.writable:
                each.array.reshape(-1).view(np.uint8)[:] = buffer.allocation.read(buffer.offset, buffer.size)

    def _convert(self, number: int, parameter: Parameter, value: object) -> Argument:
        if isinstance(value, BufferArgument):
            return value
        if parameter.kind == "image":
            if not isinstance(value, Image):
                raise TypeError("it needs clscope.Image(array)")
            pixels = _checked_array(parameter, value.pixels)
            check_argument_size(parameter, pixels.nbytes, self._limits)
            self._arrays.append(
                _BoundArray(pixels.ctypes.data, number, pixels, True, layout_for(parameter, value))
            )
            return None
        if parameter.kind == "sampler" and isinstance(value, Sampler):
            return sampler_bytes(value)
        if parameter.kind == "local":
            if not isinstance(value, Local):
                raise TypeError("it needs clscope.Local(size in bytes)")
            check_argument_size(parameter, size := operator.index(value.size), self._limits)
            return LocalMemory(size)
        if parameter.kind != "buffer":
            return _by_value(parameter, value)
        if value is not None:
            array = _checked_array(parameter, value.array if isinstance(value, Uninitialized) else value)
            check_argument_size(parameter, array.nbytes, self._limits)
            if pointer := self._shared.pointer_to(array):
                return pointer
            self._arrays.append(_BoundArray(array.ctypes.data, number, array, array is value))
        return None

    def _upload(self) -> None:
        """Make a buffer for each array. Arrays that overlap form a cluster, which gets one allocation."""
        clusters: list[list[_BoundArray]] = []
        for each in sorted(self._arrays, key=lambda bound: bound.address):
            if not clusters or each.address >= _end(clusters[-1]):
                clusters.append([])
            clusters[-1].append(each)
        for cluster in clusters:
            start = cluster[0].address
            allocation = self._device.allocate(_end(cluster) - start)
            for each in cluster:
                self.arguments[each.number] = self._fill(allocation, each.address - start, each)

    def _fill(self, allocation: Allocation, offset: int, bound: _BoundArray) -> BufferArgument:
        array = bound.array
        if bound.initialised:
            allocation.write(offset, array.reshape(-1).view(np.uint8).data)
            self._device.events.host_wrote(allocation, offset, array.nbytes)
        return BufferArgument(
            allocation, offset, array.nbytes, writable=array.flags.writeable, image=bound.image
        )


def _end(cluster: Sequence[_BoundArray]) -> int:
    return max(each.address + each.array.nbytes for each in cluster)


def _checked_array(parameter: Parameter, value: object) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise TypeError(f"it needs a NumPy array of numbers or records, or None, not {type(value).__name__}")
    if not value.flags.c_contiguous or not value.dtype.isnative:
        raise ValueError("the array must be contiguous, in C order and in the machine's byte order")
    element = element_of(parameter)
    if element and element.size > 1 and value.dtype.kind in "biuf" and value.dtype != np.uint8:
        wanted = np.dtype(element.code)
        if (value.dtype.itemsize, value.dtype.kind == "f") != (wanted.itemsize, wanted.kind == "f"):
            raise TypeError(f"the array is {value.dtype}, not {wanted}; use .view() if its bytes are meant")
    return value


def _by_value(parameter: Parameter, value: object) -> bytes:
    """Return the bytes of a scalar, a vector, a struct or a sampler."""
    element = None if parameter.kind == "struct" else element_of(parameter)
    if isinstance(value, bytes):
        content = value
    elif isinstance(value, np.ndarray | np.generic) and (element is None or value.dtype.kind == "V"):
        content = value.tobytes()
    elif element is None:
        is_sampler = parameter.kind == "sampler"
        raise TypeError("it needs " + ("clscope.Sampler()" if is_sampler else "bytes or a NumPy record"))
    else:
        lanes = value if isinstance(value, Sequence) else np.ravel(np.asarray(value)).tolist()
        if len(lanes) != parameter.lanes:
            raise ValueError(f"it needs {parameter.lanes} value(s), not {len(lanes)}")
        numbers = [lane.item() if isinstance(lane, np.generic) else lane for lane in lanes]
        if not all(isinstance(n, (int, float) if element.is_float else int) for n in numbers):
            raise TypeError(f"{value!r} is not of that type")
        with np.errstate(over="ignore"):  # as in C, a float that is too large is infinite
            return np.array(numbers, element.code).tobytes().ljust(parameter.size, b"\0")
    if len(content) != parameter.size:
        raise ValueError(f"it has {parameter.size} bytes, not {len(content)}")
    return content
