"""Refuses a launch that does not fit its kernel or the device, for callers that are not the OpenCL API."""

from __future__ import annotations

from math import prod

from clscope._base.errors import UserError
from clscope._base.indices import Index
from clscope._base.settings import Settings
from clscope._device.launch import Launch, LocalMemory, Range
from clscope._ir.module import Module, Parameter, Signature
from clscope._ir.types import Space

MOST_WORK_ITEMS = 1 << 40
_USUAL_GROUP = 256


def find_kernel(module: Module, name: str) -> Signature:
    if name not in module.kernels:
        raise UserError(f"there is no kernel `{name}`; the program has {', '.join(module.kernels) or 'none'}")
    return module.kernels[name]


def usual_group(whole: Index, most: int) -> Index:
    """Return the local size that the device chooses, with at most `most` work-items, if it is given none."""
    sizes, room = [], min(most, _USUAL_GROUP)
    for extent in whole:
        sizes.append(next(size for size in range(room, 0, -1) if extent % size == 0))
        room //= sizes[-1]
    return sizes[0], sizes[1], sizes[2]


def check_range(range: Range, signature: Signature, settings: Settings) -> None:
    whole, group = range.global_size, range.local_size
    if min(*whole, *group) < 1:
        raise UserError("every global and local size must be at least 1")
    if prod(whole) > MOST_WORK_ITEMS:
        raise UserError(f"the launch has {prod(whole):,} work-items, and the limit is {MOST_WORK_ITEMS:,}")
    if any(total % part for total, part in zip(whole, group, strict=True)):
        raise UserError(f"the local size {group} does not divide the global size {whole}")
    if prod(group) > settings.max_wgsize:
        limit = f"the limit is {settings.max_wgsize:,} (--max-wgsize changes it)"
        raise UserError(f"a group has {prod(group):,} work-items, and {limit}")
    if signature.required_group_size not in (None, group):
        raise UserError(
            f"`{signature.name}` requires the local size {signature.required_group_size}, not {group}"
        )


def check_local_memory(launch: Launch, settings: Settings) -> None:
    given = sum(argument.size for argument in launch.arguments if isinstance(argument, LocalMemory))
    if (needed := given + launch.program.local_bytes(launch.kernel)) > settings.local_mem_size:
        limit = f"the limit is {settings.local_mem_size:,} (--local-mem-size changes it)"
        raise UserError(f"`{launch.kernel}` needs {needed:,} bytes of local memory, and {limit}")


def check_size(parameter: Parameter, size: int, settings: Settings) -> None:
    """Refuse a buffer or local memory that is empty or too large."""
    limit, flag = {
        Space.LOCAL: (settings.local_mem_size, "--local-mem-size"),
        Space.CONSTANT: (settings.constant_mem_size, "--constant-mem-size"),
    }.get(parameter.space, (settings.global_mem_size, "--global-mem-size"))
    if size < 1:
        raise UserError("its size must be at least 1 byte")
    if size > limit:
        raise UserError(
            f"{size:,} bytes of {parameter.space} memory is past the limit of {limit:,} ({flag} changes it)"
        )
