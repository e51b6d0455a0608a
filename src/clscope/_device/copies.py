"""Copies of a launch's buffers, on which it can be run again without the program noticing."""

from __future__ import annotations

from collections.abc import Callable

from clscope._device.launch import BufferArgument, Launch
from clscope._device.memory import Allocation


def allocations_of(launch: Launch) -> list[Allocation]:
    return list(
        dict.fromkeys(each.allocation for each in launch.arguments if isinstance(each, BufferArgument))
    )


def with_copied_buffers(launch: Launch, copy: Callable[[Allocation], Allocation] = Allocation.copy) -> Launch:
    """Return the same launch on memory of its own. Arguments that share memory still do."""
    copies = {allocation: copy(allocation) for allocation in allocations_of(launch)}
    arguments = (
        each._replace(allocation=copies[each.allocation]) if isinstance(each, BufferArgument) else each
        for each in launch.arguments
    )
    return launch._replace(arguments=tuple(arguments))


def copy_contents(source: Launch, to: Launch) -> None:
    """Give a copy of a launch the contents of another's buffers."""
    for theirs, own in zip(allocations_of(source), allocations_of(to), strict=True):
        own.copy_from(0, theirs, 0, own.size)
