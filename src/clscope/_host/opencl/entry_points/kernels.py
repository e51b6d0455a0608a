"""Kernels and their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from typing import Any

from clscope._base.constants import (
    ArgumentAccessQualifier,
    ArgumentAddressQualifier,
    ArgumentInfo,
    ArgumentTypeFlag,
    ChannelOrder,
    KernelInfo,
    Status,
)
from clscope._device.launch import LocalMemory
from clscope._host.opencl.answers import string, uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.checks.zero_sizes import check_zero_size
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.image_layouts import IMAGE_TYPES
from clscope._host.opencl.objects.memory import READ_ONLY, WRITE_ONLY, MemoryObject
from clscope._host.opencl.objects.programs import ArgumentValue, KernelObject, ProgramObject
from clscope._host.opencl.objects.samplers import SamplerObject
from clscope._host.opencl.process import HostProcess
from clscope._host.shim.protocol import HostThread
from clscope._ir.types import Space

_SPACES = {
    Space.GLOBAL: ArgumentAddressQualifier.KERNEL_ARG_ADDRESS_GLOBAL,
    Space.LOCAL: ArgumentAddressQualifier.KERNEL_ARG_ADDRESS_LOCAL,
    Space.CONSTANT: ArgumentAddressQualifier.KERNEL_ARG_ADDRESS_CONSTANT,
    Space.PRIVATE: ArgumentAddressQualifier.KERNEL_ARG_ADDRESS_PRIVATE,
}
_ACCESSES = {
    "read_only": ArgumentAccessQualifier.KERNEL_ARG_ACCESS_READ_ONLY,
    "write_only": ArgumentAccessQualifier.KERNEL_ARG_ACCESS_WRITE_ONLY,
    "read_write": ArgumentAccessQualifier.KERNEL_ARG_ACCESS_READ_WRITE,
    "none": ArgumentAccessQualifier.KERNEL_ARG_ACCESS_NONE,
}
_QUALIFIERS = {
    "const": ArgumentTypeFlag.KERNEL_ARG_TYPE_CONST,
    "restrict": ArgumentTypeFlag.KERNEL_ARG_TYPE_RESTRICT,
    "volatile": ArgumentTypeFlag.KERNEL_ARG_TYPE_VOLATILE,
}
# For an image argument's access qualifier, the flag that the image must not have been made with.
_FORBIDDEN_FLAGS = {"read_only": WRITE_ONLY, "write_only": READ_ONLY, "read_write": READ_ONLY | WRITE_ONLY}
_IMAGE_TYPE_NAMES = {shape.name for shape in IMAGE_TYPES.values()}


@entry_point
def clCreateKernel(call: ApiCall, program: ProgramObject, address: int) -> KernelObject:
    names = program.need_executable().module.kernels
    if not address:
        raise InvalidValue("`kernel_name` is NULL")
    if (name := call.text(address)) not in names:
        reason = f"there is no kernel `{name}`; the program has {', '.join(names) or 'none'}"
        raise ApiError(Status.INVALID_KERNEL_NAME, reason)
    return call.add(KernelObject(program, name))


@entry_point
def clCreateKernelsInProgram(
    call: ApiCall, program: ProgramObject, capacity: int, kernels: int, count: int
) -> None:
    names = program.need_executable().module.kernels
    if kernels:
        if capacity < len(names):
            raise InvalidValue(f"`num_kernels` is {capacity}, and the program has {len(names)}")
        call.put(kernels, words(*(call.add(KernelObject(program, name)).handle for name in names)))
    call.put(count, uint(len(names)))


@entry_point
def clCloneKernel(call: ApiCall, kernel: KernelObject) -> KernelObject:
    clone = copy(kernel)
    clone.values, clone.holders = dict(kernel.values), 0
    return call.add(clone)


@entry_point
def clSetKernelArg(call: ApiCall, kernel: KernelObject, index: int, size: int, address: int) -> None:
    parameter = kernel.parameter(index)
    kind, handle = parameter.kind, None
    if kind == "local":
        if address:
            raise ApiError(
                Status.INVALID_ARG_VALUE, f"{kernel.describe(index)} is local, and takes only a size"
            )
        if not size:
            check_zero_size(
                call, f"{kernel.describe(index)} is given 0 bytes", (3, 1), Status.INVALID_ARG_SIZE
            )
        kernel.values[index] = LocalMemory(size)
    elif not address and kind not in ("buffer", "sampler"):
        raise ApiError(Status.INVALID_ARG_VALUE, f"{kernel.describe(index)} is given NULL")
    elif size != parameter.size:
        reason = f"{kernel.describe(index)} takes {parameter.size} bytes, and `arg_size` is {size:,}"
        raise ApiError(Status.INVALID_ARG_SIZE, reason)
    elif kind in ("value", "struct"):
        kernel.values[index] = call.host.read(address, size)
    else:
        handle = call.host.words(address, 1)[0] if address else 0
        kernel.values[index] = _object_argument(call, kernel, index, handle)
    call.process.shared_kernels.argument_set(call, kernel, index)
    if size:
        call.process.promises.argument_set(call, kernel, index, size, address, handle)


def set_argument_as_promised(
    process: HostProcess, host: HostThread, args: Sequence[int], array: bytes
) -> None:
    """Carry out a clSetKernelArg that the shim has held. One like it has passed every test."""
    handle, index, size, _ = args
    live = process.objects.live
    kernel: Any = live[handle]
    if isinstance(earlier := kernel.values[index], bytes):
        kernel.values[index] = array
    elif isinstance(earlier, LocalMemory):
        kernel.values[index] = LocalMemory(size)
    else:
        kernel.values[index] = live.get(int.from_bytes(array, "little"))
    process.shared_kernels.note_setter(host, kernel, index)


def _object_argument(call: ApiCall, kernel: KernelObject, index: int, handle: int) -> ArgumentValue:
    parameter = kernel.signature.parameters[index]
    if parameter.kind == "sampler":
        return words(call.process.objects.find(handle, SamplerObject, parameter.name).bits)
    if parameter.kind == "buffer" and not handle:
        return None
    memory = call.process.objects.find(handle, MemoryObject, parameter.name)
    if parameter.kind == "buffer" and not memory.layout and memory.context is kernel.context:
        return memory
    given = IMAGE_TYPES[memory.type].name if memory.layout else "buffer"
    wanted = "buffer" if parameter.kind == "buffer" else parameter.type_name.replace("_depth", "")
    if (given == "buffer") != (wanted == "buffer") or (wanted in _IMAGE_TYPE_NAMES and wanted != given):
        raise ApiError(Status.INVALID_MEM_OBJECT, f"{kernel.describe(index)} is given a `{given}`")
    if memory.layout and "_depth" in parameter.type_name and memory.layout.order != ChannelOrder.DEPTH:
        raise ApiError(Status.INVALID_MEM_OBJECT, f"{kernel.describe(index)} needs an image of CL_DEPTH")
    if memory.context is not kernel.context:
        raise ApiError(
            Status.INVALID_MEM_OBJECT, f"{kernel.describe(index)} is given memory of another context"
        )
    if memory.layout and memory.flags & _FORBIDDEN_FLAGS.get(parameter.access, 0):
        reason = f"{kernel.describe(index)} is {parameter.access}, and the image's flags forbid that"
        raise ApiError(Status.INVALID_ARG_VALUE, reason)
    return memory


@entry_point
def clGetKernelInfo(call: ApiCall, kernel: KernelObject, *query: int) -> None:
    answers: dict[int, bytes] = {
        KernelInfo.KERNEL_FUNCTION_NAME: string(kernel.signature.name),
        KernelInfo.KERNEL_NUM_ARGS: uint(len(kernel.signature.parameters)),
        KernelInfo.KERNEL_REFERENCE_COUNT: uint(kernel.references),
        KernelInfo.KERNEL_CONTEXT: words(kernel.context.handle),
        KernelInfo.KERNEL_PROGRAM: words(kernel.program.handle),
        KernelInfo.KERNEL_ATTRIBUTES: string(kernel.signature.attributes),
    }
    call.answer(answers, *query)


@entry_point
def clGetKernelArgInfo(call: ApiCall, kernel: KernelObject, index: int, *query: int) -> None:
    parameter = kernel.parameter(index)
    by_value = parameter.kind in ("value", "struct", "sampler")
    answers: dict[int, bytes] = {
        ArgumentInfo.KERNEL_ARG_ADDRESS_QUALIFIER: uint(
            _SPACES[Space.PRIVATE if by_value else parameter.space]
        ),
        ArgumentInfo.KERNEL_ARG_ACCESS_QUALIFIER: uint(_ACCESSES[parameter.access]),
        ArgumentInfo.KERNEL_ARG_TYPE_NAME: string(parameter.type_name),
        ArgumentInfo.KERNEL_ARG_TYPE_QUALIFIER: words(
            sum(_QUALIFIERS.get(q, 0) for q in parameter.qualifiers)
        ),
        ArgumentInfo.KERNEL_ARG_NAME: string(parameter.name),
    }
    call.answer(answers, *query)
