"""Makes up a launch for each kernel of a bare program: one that comes with no launch file.

Nothing says what the host would pass, so the arguments are those that most kernels can use without fault: an
integer is the launch's width, buffers are much longer than that, and the integers in them index it safely.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from fnmatch import fnmatchcase
from math import prod
from random import Random
from typing import BinaryIO

from clscope._base.constants import ChannelOrder, ChannelType
from clscope._base.errors import UserError
from clscope._base.indices import Index
from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._compiler.builtins.image_formats import PIXEL_SIZES
from clscope._compiler.passes.addresses import origins_of_pointers
from clscope._device.launch import Image, LocalMemory, Range
from clscope._device.launch_builder import LaunchBuilder, check_argument_size
from clscope._device.limits import DeviceLimits, limits_of
from clscope._device.program import LinkedProgram
from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS
from clscope._ir.module import Kernel, Parameter
from clscope._ir.types import SourceType, Space
from clscope._ir.values import Constant
from clscope._session.device import Device
from clscope._tools.launchfile.elements import element_of
from clscope._tools.launchfile.plan import PlannedBuffer, PlannedLaunch, perform

# The local size and the number of groups, by how many dimensions the kernel asks about.
_SHAPES: dict[int, tuple[Index, Index]] = {
    1: ((16, 1, 1), (4, 1, 1)),
    2: ((4, 4, 1), (4, 4, 1)),
    3: ((4, 4, 4), (2, 2, 2)),
}
_ELEMENTS, _LOCAL_ELEMENTS_PER_ITEM = 1 << 14, 16
_RANDOM_BYTES = 1 << 14  # after so many, the contents repeat
_MOST_BYTES = 64 << 20
_DEPTH_FORMAT = ChannelOrder.DEPTH, ChannelType.UNORM_INT16
# By the end of the name of the function that reads or writes an image. Floats get CL_UNORM_INT8.
_INTEGER_DATA_TYPES = {
    "i": ChannelType.SIGNED_INT8,
    "ui": ChannelType.UNSIGNED_INT8,
    "_integer": ChannelType.UNSIGNED_INT8,
}


def run_bare(
    path: str, program: LinkedProgram, device: Device, output: BinaryIO, seed: int, *, dump_memory: bool
) -> None:
    """Launch each kernel, or each that `--kernel` names, until one is stopped."""
    patterns = device.settings.kernels or ("*",)
    names = [name for name in program.module.kernels if any(fnmatchcase(name, each) for each in patterns)]
    if not names:
        raise UserError(f"{path} has no kernel" + " that --kernel names" * bool(program.module.kernels))
    while names:
        name = names.pop(0)
        plan = _invent_plan(LaunchBuilder(program, name, limits_of(device.settings)), seed)
        whole, group = (
            "x".join(map(str, size[: plan.range.dimensions]))
            for size in (plan.range.global_size, plan.range.local_size)
        )
        output.write(f"Kernel '{name}': {whole} work-items in groups of {group}, seed {seed}\n".encode())
        output.flush()
        if perform(plan, device, output, dump_memory=dump_memory).failure and names:
            device.notice(f"{path}: `{name}` did not finish, so these did not run: {', '.join(names)}")
            return


def _invent_plan(builder: LaunchBuilder, seed: int) -> PlannedLaunch:
    name, limits = builder.signature.name, builder.limits
    kernel = builder.program.kernel(name)
    range = builder.choose_range(*_sizes_for(kernel, limits))
    parameters = kernel.signature.parameters
    local_share = limits.local_memory // (1 + sum(each.kind == "local" for each in parameters))
    arguments = (
        _image(kernel, index, range, random)
        if each.kind == "image"
        else _argument(each, range, limits, local_share, random)
        for index, each in enumerate(parameters)
        for random in [Random(f"{seed} {name} {index}")]
    )
    return PlannedLaunch(builder, range, tuple(arguments))


def _sizes_for(kernel: Kernel, limits: DeviceLimits) -> tuple[Sequence[int], Sequence[int]]:
    """Return a global and a local size, with as many dimensions as the kernel uses."""
    asked = [
        each.args[0].bits
        for each in kernel.instructions()
        if each.op == "work_item" and each.detail.endswith("_id") and isinstance(each.args[0], Constant)
    ]
    required = kernel.signature.required_group_size
    asked += [axis for axis, size in enumerate(required or ()) if size > 1]
    dimensions = 1 + max((axis for axis in asked if axis < 3), default=0)
    local, groups = _SHAPES[dimensions]
    local = required or (local if prod(local) <= limits.group_size else (limits.group_size, 1, 1))
    whole = [size * count for size, count in zip(local, groups, strict=True)]
    return whole[:dimensions], local[:dimensions]


def _argument(
    parameter: Parameter, range: Range, limits: DeviceLimits, local_share: int, random: Random
) -> PlannedBuffer | LocalMemory | bytes:
    width, type = range.global_size[0], _type_of(parameter)
    match parameter.kind:
        case "sampler":
            return (SAMPLER_ADDRESSING["clamp_to_edge"] + SAMPLER_FILTERS["nearest"]).to_bytes(8, "little")
        case "local":
            wanted = prod(range.local_size) * _LOCAL_ELEMENTS_PER_ITEM * type.size
            return LocalMemory(max(min(wanted, local_share), 1))
        case "buffer":
            is_constant = parameter.space is Space.CONSTANT
            room = limits.constant_buffer if is_constant else min(limits.global_memory, _MOST_BYTES)
            count = max(min(max(_ELEMENTS, 16 * prod(range.global_size)), room // type.size), 1)
            check_argument_size(parameter, count * type.size, limits)
            drawn = min(count, _RANDOM_BYTES // type.size + 1)
            data = _values(SourceType("array", "", drawn * type.size, type, drawn), (0, width), random)
            return PlannedBuffer(
                count * type.size, data, checksum=not is_constant and "const" not in parameter.qualifiers
            )
    return _values(type, (width, width + 1), random)[: parameter.size].ljust(parameter.size, b"\0")


def _type_of(parameter: Parameter) -> SourceType:
    """Return the type of a value or of a buffer's element, as well as the program tells it."""
    if parameter.source_type and parameter.source_type.size:
        return parameter.source_type
    element = element_of(parameter)
    lane = SourceType(
        "float" if element and element.is_float else "unsigned", "", element.size if element else 4
    )
    lanes = parameter.size // lane.size if parameter.kind in ("value", "struct") else 1
    return SourceType("array", "", lanes * lane.size, lane, lanes)


def _values(type: SourceType, integers: tuple[int, int], random: Random, room: int = _RANDOM_BYTES) -> bytes:
    """Return one value: integers from a range, floats from -1 to 1, null pointers, and zeros past `room`."""
    content = bytearray()
    if type.kind == "float":
        scalar = SCALAR_TYPES[SCALAR_NAMES["float", 8 * type.size]]
        content += struct.pack(f"<{scalar.code}", random.uniform(-1, 1))
    elif type.kind in ("signed", "unsigned", "bool"):
        low, high = (0, 2) if type.kind == "bool" else integers
        number = min(low + int(random.random() * (high - low)), (1 << 8 * type.size - 1) - 1)
        content += number.to_bytes(type.size, "little")
    elif type.kind in ("vector", "array") and type.element and type.element.size:
        count = min(type.count, room // type.element.size + 1)
        content += b"".join([_values(type.element, integers, random, room) for _ in range(count)])
    for member in type.members[:1] if type.kind == "union" else type.members:
        if member.offset <= room:
            content = content.ljust(member.offset, b"\0")
            content += _values(member.type, integers, random, room - member.offset)
    return bytes(content[: type.size].ljust(type.size, b"\0"))


def _image(kernel: Kernel, index: int, range: Range, random: Random) -> PlannedBuffer:
    parameter = kernel.signature.parameters[index]
    name, (width, height, depth) = parameter.type_name, (max(size, 16) for size in range.global_size)
    height = 1 if "1d" in name else height
    depth = depth if "3d" in name or "array" in name else 1
    format = _DEPTH_FORMAT if "_depth" in name else (ChannelOrder.RGBA, _data_type_for(kernel, index))
    pixel = PIXEL_SIZES[format]
    image = Image(width, height, depth, *format, pixel, pixel * width, pixel * width * height)
    size = image.slice_pitch * depth
    data = random.randbytes(min(size, _RANDOM_BYTES))
    return PlannedBuffer(size, data, checksum=parameter.access != "read_only", image=image)


def _data_type_for(kernel: Kernel, index: int) -> int:
    """Return a data type that suits the first function that is applied to an image parameter."""
    code = list(kernel.instructions())
    origins = origins_of_pointers(code)
    for each in code:
        if each.op == "fault_if" and each.detail.kind == "image-format":
            origin = origins.get(each.args[1])
            if origin is None or origin.variable.argument == index:
                suffix = each.detail.subject.partition("image")[2]
                return _INTEGER_DATA_TYPES.get(suffix, ChannelType.UNORM_INT8)
    return ChannelType.UNORM_INT8
