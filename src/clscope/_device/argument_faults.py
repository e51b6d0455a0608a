"""What can be wrong with a launch's arguments themselves. Every launch is tested, so the tests are quick."""

from __future__ import annotations

from itertools import combinations
from math import prod

from clscope._device.launch import BufferArgument, Launch
from clscope._ir.types import SourceType


def may_have_faults(launch: Launch) -> bool:
    """Say whether the tests below could find anything."""
    parameters = launch.program.module.kernels[launch.kernel].parameters
    for parameter, argument in zip(parameters, launch.arguments):  # noqa: B905 (a keyword slows `zip`)
        if isinstance(argument, BufferArgument):
            element = parameter.source_type
            if argument.image or (element and argument.size % element.size):
                return True
    return False


def ill_fitting_buffers(launch: Launch) -> list[int]:
    """Return the indices of the buffers that hold no whole number of their structs or vectors."""
    parameters = launch.program.module.kernels[launch.kernel].parameters
    return [
        index
        for index, (parameter, argument) in enumerate(zip(parameters, launch.arguments, strict=False))
        if isinstance(argument, BufferArgument)
        and (element := parameter.source_type)
        and argument.size % element.size
        and not argument.lead  # a pointer into the middle of shared virtual memory says nothing of the whole
        and _rest_matters(element, argument.size, launch)
    ]


def _rest_matters(element: SourceType, size: int, launch: Launch) -> bool:
    """Say whether the bytes past a buffer's last whole element suggest a mistake.

    Libraries view part of an array of scalars as vectors. There the rest matters only if the launch shares
    out all the whole vectors, and so seems meant to cover the buffer.
    """
    if element.kind == "vector" and element.element and element.count != 3:
        return bool(size % element.element.size) or size // element.size % prod(launch.range.global_size) == 0
    last = element.members[-1].type if element.members else None
    if last and last.kind == "array" and last.count <= 1:  # a header, with an array that goes on after it
        return False
    return element.kind in ("struct", "union", "vector")


def aliased_images(launch: Launch) -> list[tuple[int, int]]:
    """Return each pair of arguments that share memory, of which one at least is an image.

    One image may be given twice if both parameters have the same access qualifier.
    """
    buffers = [(n, each) for n, each in enumerate(launch.arguments) if isinstance(each, BufferArgument)]
    if not any(buffer.image for _, buffer in buffers):
        return []
    parameters = launch.program.module.kernels[launch.kernel].parameters
    return [
        (first, second)
        for (first, one), (second, other) in combinations(buffers, 2)
        if one.allocation is other.allocation
        and (one.image or other.image)
        and (one.offset < other.offset + other.size and other.offset < one.offset + one.size)
        and (one != other or parameters[first].access != parameters[second].access)
    ]
