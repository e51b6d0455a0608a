"""Where a compiled kernel expects things to be: all that a launch needs to know besides the code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clscope._engines.compiled.runtime.structs import SPACES
from clscope._ir.module import Kernel
from clscope._ir.ordering import Ordering
from clscope._ir.types import Space


class ObjectPlacement(NamedTuple):
    """Where one object lies in memory.

    `distance` is into the frame, the group's local memory or the launch's constants, by space. It means
    nothing for a buffer or a local argument, whose `size` is None. `alive` is the distance to
    the byte that says whether a private variable is alive.
    """

    space: int
    size: int | None
    distance: int
    alive: int = 0


class RaceWatch(NamedTuple):
    """How an object is watched for races. The fields are those of its `ObjectRow`."""

    classes: int
    granule: int  # the bytes for each cell
    is_handed_off: bool
    carries: int
    narrow_scopes: int
    has_image_fence: bool = False


class KernelLayout(NamedTuple):
    """All that a launch needs to know about a kernel's code. It is cached with the code."""

    placements: Sequence[ObjectPlacement]  # in the order of `Kernel.objects`
    constants: bytes
    local_bytes: int
    frame_size: int
    site_count: int
    yields: bool  # whether a work-item can pause, and so needs a frame of its own
    ordering: Ordering
    has_copies: bool
    exchange: int | None  # the distance into a frame of what a work-item brings to a collective
    orders_sub_groups: bool  # whether the race check must follow barriers of sub-groups
    watches: Mapping[int, RaceWatch]  # by object number; aliases have equal ones
    hands_off: int  # the fence flags of the spaces in which atomics can order one work-item after another
    objects_by_site: Mapping[int, int]  # for accesses to aliased buffers, to name the other party of a race
    counted_sites: Sequence[Sequence[int]]  # for each counter


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def place_objects(kernel: Kernel) -> tuple[list[ObjectPlacement], dict[Space, int]]:
    """Return each object's placement, and the bytes that each space's objects take."""
    used = dict.fromkeys(Space, 0)
    placements = []
    for variable in kernel.objects:
        space, size = variable.space, variable.size
        distance = round_up(used[space], min(variable.align, 16))
        if size is not None:
            alive_flag_bytes = 1 if space is Space.PRIVATE else 0
            used[space] = distance + size + alive_flag_bytes
        placements.append(ObjectPlacement(SPACES[space], size, distance, distance + (size or 0)))
    return placements, used


def gather_constants(
    kernel: Kernel, placements: Sequence[ObjectPlacement], size: int, addresses: Mapping[object, int]
) -> bytes:
    """Return the launch's constant memory, with room for the arguments that are passed by value."""
    memory = bytearray(size)
    for variable, placement in zip(kernel.objects, placements, strict=True):
        if variable.space is Space.CONSTANT and variable.initial is not None:
            memory[placement.distance : placement.distance + len(variable.initial)] = variable.initial
            for offset, target, addend in variable.pointers:
                start = placement.distance + offset
                memory[start : start + 8] = ((addresses[target] + addend) % (1 << 64)).to_bytes(8, "little")
    return bytes(memory)
