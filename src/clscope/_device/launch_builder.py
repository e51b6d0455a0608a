"""Builds launches: chooses the group size, and refuses what does not fit the kernel or the device.

The OpenCL API, launch files, captures and the Python API all come here, so they accept the same launches.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.indices import Index
from clscope._base.status import Status
from clscope._base.words import counted
from clscope._device.launch import Argument, BufferArgument, Launch, LocalMemory, Range
from clscope._device.limits import DeviceLimits
from clscope._device.memory import Allocation
from clscope._device.program import LinkedProgram
from clscope._device.program_memory import address_of_variable
from clscope._ir.module import Parameter, Signature
from clscope._ir.types import Space

_SIZE_T_END = 1 << 64
_SLOT_COUNTS = tuple(8**power for power in range(1, 7))
MOST_SVM_ALLOCATIONS = _SLOT_COUNTS[-1]
_KEPT_RANGES = 64  # a host launches the same few ranges many times


class LaunchRefused(UserError):
    """A launch that cannot run. `status` is the error code that the OpenCL API gives for it."""

    def __init__(self, reason: str, status: Status = Status.OUT_OF_RESOURCES) -> None:
        super().__init__(reason)
        self.status = status


class _Common(NamedTuple):
    """What all the launches of one kernel share."""

    program: LinkedProgram
    kernel: str
    variables: Sequence[BufferArgument]
    local_bytes: int
    rooms: Sequence[int]  # for each parameter, the most bytes that a buffer may have
    sub_group_size: int


class LaunchBuilder:
    """Makes the launches of one kernel: first a range with `choose_range`, and then a launch with `build`."""

    def __init__(self, program: LinkedProgram, kernel: str, limits: DeviceLimits) -> None:
        kernels = program.module.kernels
        if kernel not in kernels:
            reason = f"there is no kernel `{kernel}`; the program has {', '.join(kernels) or 'none'}"
            raise LaunchRefused(reason, Status.INVALID_KERNEL_NAME)
        self.program, self.signature, self.limits = program, kernels[kernel], limits
        self._is_local_size_free = False
        self._ranges: dict[tuple[int | None, ...], Range] = {}
        self._common: _Common | None = None

    @property
    def sub_group_size(self) -> int:
        """The work-items in each of this kernel's sub-groups."""
        return self.signature.required_sub_group_size or self.limits.sub_group_size

    def choose_range(
        self, global_size: Sequence[int], local_size: Sequence[int] = (), offset: Sequence[int] = ()
    ) -> Range:
        """Return a valid range. With no local size, take the kernel's required one, or choose one."""
        required, sizes = self.signature.required_group_size, (*global_size, None, *local_size, None, *offset)
        self._is_local_size_free = not (local_size or required)
        if range := self._ranges.get(sizes):
            return range
        range = _choose_range(global_size, local_size, offset, required, self.limits)
        if self.program.module.needs_uniform_groups or not self.limits.has_non_uniform_groups:
            _check_uniform(range)
        if len(self._ranges) >= _KEPT_RANGES:
            self._ranges.clear()
        self._ranges[sizes] = range
        return range

    def build(
        self, range: Range, arguments: Sequence[Argument], other_svm: Sequence[BufferArgument] = ()
    ) -> Launch:
        """Return the launch, if the device has the constant and local memory that it needs.

        `other_svm` has the SVM allocations that are no `global` argument, to which stored pointers may lead.
        """
        program, name, variables, local_bytes, rooms, sub_group_size = self._common or self._check_kernel()
        if len(arguments) != len(rooms):
            raise ValueError(f"`{name}` takes {len(rooms)} arguments")
        for index, argument in enumerate(arguments):
            if isinstance(argument, BufferArgument):
                if argument.size > rooms[index] and (size := argument.size - argument.lead) > rooms[index]:
                    parameter = self.signature.parameters[index]
                    excess = _excess(parameter.space, size, self.limits)
                    raise LaunchRefused(f"argument {index} (`{parameter.name}`) of `{name}` needs {excess}")
            elif isinstance(argument, LocalMemory):
                local_bytes += argument.size
        if local_bytes > self.limits.local_memory:
            raise LaunchRefused(f"`{name}` needs {_excess(Space.LOCAL, local_bytes, self.limits)}")
        every = (*arguments, *variables)
        if other_svm:  # a kernel is compiled again for each number of slots, so that grows in large steps
            program = program.with_svm_slots(next(count for count in _SLOT_COUNTS if count >= len(other_svm)))
            every += (*other_svm, *[None] * (program.svm_slots - len(other_svm)))
        return Launch(program, name, range, every, False, sub_group_size, self._is_local_size_free)

    def _check_kernel(self) -> _Common:
        """Refuse a kernel that the device cannot run with any arguments."""
        _check_parameters(self.signature, self.limits)
        if complaint := sub_group_size_complaint(self.signature, self.limits.sub_group_sizes):
            raise LaunchRefused(complaint)
        self._common = _Common(
            self.program.in_lockstep if self.limits.lockstep else self.program,
            self.signature.name,
            variable_arguments(self.program.memory),
            self.program.local_bytes(self.signature.name),
            [_room(parameter.space, self.limits)[0] for parameter in self.signature.parameters],
            self.sub_group_size,
        )
        return self._common


def variable_arguments(memory: Sequence[Allocation]) -> list[BufferArgument]:
    """Return the arguments that follow a kernel's own: one for each of its program's variables."""
    return [
        BufferArgument(allocation, 0, allocation.size, address=address_of_variable(index))
        for index, allocation in enumerate(memory)
    ]


def check_argument_size(parameter: Parameter, size: int, limits: DeviceLimits) -> None:
    """Refuse a buffer or local memory that is empty or too large, before anything is allocated for it."""
    if size < 1:
        raise LaunchRefused("its size must be at least 1 byte", Status.INVALID_ARG_SIZE)
    if excess := _excess(parameter.space, size, limits):
        raise LaunchRefused(f"it needs {excess}")


def sub_group_size_complaint(signature: Signature, offered: Sequence[int]) -> str | None:
    """Describe a sub-group size that a kernel requires and the device does not have."""
    size = signature.required_sub_group_size
    if size is None or size in offered:
        return None
    return (
        f"`{signature.name}` requires sub-groups of {size}, and the device has {', '.join(map(str, offered))}"
    )


def _check_parameters(signature: Signature, limits: DeviceLimits) -> None:
    """Refuse a kernel that has more arguments of a kind, or more bytes of them, than the device takes."""
    kinds = [_limited_kind(parameter) for parameter in signature.parameters]
    for kind, most in limits.argument_counts:
        if (count := kinds.count(kind)) > most:
            needs = counted(count, f"{kind} argument")
            raise LaunchRefused(f"`{signature.name}` has {needs}, and the device's limit is {most:,}")
    if (size := sum(parameter.size for parameter in signature.parameters)) > limits.argument_bytes:
        limit = f"the device's limit is {limits.argument_bytes:,}"
        raise LaunchRefused(f"the arguments of `{signature.name}` take {size:,} bytes, and {limit}")


def _limited_kind(parameter: Parameter) -> str:
    if parameter.kind == "image":
        return f"{parameter.access} image"
    return "constant" if parameter.kind == "buffer" and parameter.space is Space.CONSTANT else parameter.kind


def _room(space: Space, limits: DeviceLimits) -> tuple[int, str]:
    """Return the most bytes that an argument may have in an address space, and the option that sets that."""
    if space is Space.LOCAL:
        return limits.local_memory, "--local-mem-size"
    if space is Space.CONSTANT:
        return limits.constant_buffer, "--constant-mem-size"
    return limits.global_memory, "--global-mem-size"


def _excess(space: Space, size: int, limits: DeviceLimits) -> str | None:
    """Describe a size that is more than the device has of an address space."""
    limit, flag = _room(space, limits)
    if size <= limit:
        return None
    return f"{size:,} bytes of {space} memory, and the limit is {limit:,} ({flag} changes it)"


def _choose_range(
    global_size: Sequence[int],
    local_size: Sequence[int],
    offset: Sequence[int],
    required: Index | None,
    limits: DeviceLimits,
) -> Range:
    dimensions = len(global_size)
    if not 1 <= dimensions <= 3:
        raise LaunchRefused("a size has one, two or three dimensions", Status.INVALID_WORK_DIMENSION)
    if len(local_size) not in (0, dimensions):
        reason = "the global and the local size must have the same number of dimensions"
        raise LaunchRefused(reason, Status.INVALID_WORK_DIMENSION)
    _check_global_size(global_size, offset, limits)
    whole = _in_three_dimensions(global_size, 1)
    group = _in_three_dimensions(local_size, 1) if local_size else required or _preferred_group(whole, limits)
    range = Range(dimensions, whole, group, _in_three_dimensions(offset, 0))
    _check_local_size(range, required, limits)
    return range


def _check_global_size(size: Sequence[int], offset: Sequence[int], limits: DeviceLimits) -> None:
    if min(size) < 1:
        reason = f"the global size {_shown(size)} must be at least 1 in each dimension"
        raise LaunchRefused(reason, Status.INVALID_GLOBAL_WORK_SIZE)
    if any(start + extent >= _SIZE_T_END for start, extent in zip(offset, size, strict=False)):
        reason = f"the offset {_shown(offset)} takes ids past a size_t"
        raise LaunchRefused(reason, Status.INVALID_GLOBAL_OFFSET)
    if prod(size) > limits.launch_size:
        reason = f"the launch has {prod(size):,} work-items, and the limit is {limits.launch_size:,}"
        raise LaunchRefused(reason, Status.INVALID_GLOBAL_WORK_SIZE)


def _check_local_size(range: Range, required: Index | None, limits: DeviceLimits) -> None:
    whole, group, most = range.global_size, range.local_size, limits.group_size
    status = Status.INVALID_WORK_GROUP_SIZE
    if required not in (None, group):
        complaint = f"is not the {required} that the kernel requires"
    elif min(group) < 1:
        complaint = f"does not divide the global size {_shown(whole[: range.dimensions])}"
    elif prod(group) > most:
        complaint = f"is past the limit of {most:,} work-items (--max-wgsize changes it)"
        if max(group) > most:
            status = Status.INVALID_WORK_ITEM_SIZE
    elif any(size > side for size, side in zip(group, limits.group_sides, strict=True)):
        complaint = f"is past the device's limits, {_shown(limits.group_sides)} (--max-wgsize changes them)"
        status = Status.INVALID_WORK_ITEM_SIZE
    else:
        return
    raise LaunchRefused(f"the local size {_shown(group[: range.dimensions])} {complaint}", status)


def _check_uniform(range: Range) -> None:
    (wide, tall, deep), (x, y, z) = range.global_size, range.local_size
    if wide % x or tall % y or deep % z:
        group, whole = (_shown(size[: range.dimensions]) for size in (range.local_size, range.global_size))
        reason = f"the local size {group} does not divide the global size {whole}"
        raise LaunchRefused(reason, Status.INVALID_WORK_GROUP_SIZE)


@lru_cache(256)
def _preferred_group(whole: Index, limits: DeviceLimits) -> Index:
    """Return a local size that divides the global size, and is as long as it can be in x, then y, then z."""
    sizes, room = [], min(limits.group_size, limits.preferred_group_size)
    for extent, side in zip(whole, limits.group_sides, strict=True):
        sizes.append(next(size for size in range(min(room, side, extent), 0, -1) if extent % size == 0))
        room //= sizes[-1]
    return sizes[0], sizes[1], sizes[2]


def _in_three_dimensions(sizes: Sequence[int], filler: int) -> Index:
    x, y, z = (*sizes, filler, filler, filler)[:3]
    return x, y, z


def _shown(sizes: Sequence[int]) -> str:
    return f"({', '.join(map(str, sizes))})"
