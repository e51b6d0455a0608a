"""What a kernel's native code is specialised for, besides the kernel."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from clscope._device.launch import BufferArgument, EngineOptions, Launch
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges


class Variant(NamedTuple):
    """The facts about a launch that its code depends on. Launches with equal variants share their code."""

    checks: tuple[str, ...]
    objects: tuple[int, ...]  # each argument's object number, or 0 if it is null
    aliases: tuple[int, ...]  # for each argument, the first one that shares its storage
    undefined: tuple[int, ...]  # the arguments whose storage has undefined bits; no other needs a shadow
    footprints: bool  # whether to record which bytes of buffers are touched
    counts: bool  # whether to count instructions
    plain_dimensions: int  # of the range in effect, if 1 or 2 and `y * width + x` fits an `int`; or else 0
    widths: tuple[int, ...]  # the arguments whose value is the width of a range of two such dimensions
    has_addresses: bool = False  # whether some object has an address, so that stored pointers are translated
    leading: tuple[int, ...] = ()  # the arguments that point into their buffer, and not to its start
    svm_slots: int = 0  # the last arguments, of which `objects` and `aliases` say nothing
    lockstep: bool = False  # whether the kernel is in its form for lockstep
    hopes_defined: bool = False  # whether a load of undefined bits from shared memory ends the attempt
    ranges: Ranges = NOTHING_KNOWN  # only optimised code has any; they do not change its layout


def form_of(launch: Launch) -> Hashable:
    """Return a launch's *form*: all but its buffers' addresses, its exact values and its exact ids.

    Launches of one form have one variant, and one `Execution` can run them in turn.
    """
    program, kernel, extent, arguments = launch[:4]
    width, height, depth = extent.global_size
    scale = (width * height * depth).bit_length()
    form: list[Hashable] = [program.digest, program.lockstep, kernel, launch[4:]]
    form += extent.local_size, scale, _grid_of(launch)
    first_users: dict[object, int] = {}
    for argument in arguments:
        if isinstance(argument, BufferArgument):
            allocation = argument.allocation
            if allocation.known is not None:
                allocation.settle()
            alias = first_users.setdefault(allocation, len(form))
            svm = argument.svm and argument.svm[:-1]  # its history would keep its memory alive
            form.append((alias, allocation.size, allocation.known is None, argument[1:-1], svm))
        else:
            form.append(len(argument) if isinstance(argument, bytes) else argument)
    return tuple(form)


def variant_for(launch: Launch, options: EngineOptions) -> Variant:
    objects, aliases, undefined = [], [], []
    first_users: dict[object, int] = {}
    has_addresses, leading = False, []
    for index, argument in enumerate(launch.arguments):
        number, alias = 0 if argument is None else index + 1, index
        if isinstance(argument, BufferArgument):
            allocation = argument.allocation
            has_addresses |= argument.address != 0
            leading += [index] if argument.lead else []
            alias = first_users.setdefault(allocation, index)
            if alias != index:
                number = launch.object_of(index)
            if allocation.known is not None and "uninit" in options.checks:
                allocation.settle()
                if allocation.known is not None:
                    undefined.append(index)
        objects.append(number)
        aliases.append(alias)
    slots = launch.program.svm_slots
    first_slot = len(objects) - slots
    if (
        undefined and undefined[-1] >= first_slot
    ):  # the slots count as one, or each launch would need new code
        undefined = sorted({*undefined, *range(first_slot, len(objects))})
    checks = tuple(sorted(options.checks - {"api"}))
    return Variant(
        checks,
        tuple(objects[:first_slot]),
        tuple(aliases[:first_slot]),
        tuple(undefined),
        launch.footprints,
        options.count_instructions,
        *_grid_of(launch),
        has_addresses=has_addresses,
        leading=tuple(leading),
        svm_slots=slots,
        lockstep=launch.program.lockstep,
    )


def _grid_of(launch: Launch) -> tuple[int, tuple[int, ...]]:
    """Return a variant's `plain_dimensions` and `widths`."""
    _, (width, height, depth), _, (first_x, first_y, _) = launch.range
    if height == depth == 1:
        return int(first_x + width <= 1 << 31), ()
    if depth > 1 or first_x + (first_y + height) * width > 1 << 31:
        return 0, ()
    as_bytes = width.to_bytes(4, "little"), width.to_bytes(8, "little")
    return 2, tuple(index for index, argument in enumerate(launch.arguments) if argument in as_bytes)
