"""Addresses that mean the same outside a launch: those of SVM allocations and of a program's variables.

Inside a launch a pointer is an object's number and an offset, and numbers differ from launch to launch. So a
pointer to an object that has an address becomes that address whenever it is stored or made an integer, and an
address becomes a pointer again whenever it is loaded or made from an integer.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from clscope._device.launch import BufferArgument, Launch
from clscope._ir.types import Space
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT

# How far outside an object an address still counts as a pointer to it, if no other object is nearer.
SLACK_BYTES = 1 << 20
_WORD = 1 << 64


class AddressRange(NamedTuple):
    """The addresses, from `low` up to and not including `high`, that lead to the object at `address`."""

    low: int
    high: int
    address: int
    object: int


class AddressMap:
    """Translates between one launch's pointers and addresses. `ranges` ascend, and do not overlap."""

    def __init__(self, launch: Launch) -> None:
        self._addresses: dict[int, int] = {}
        parameters = launch.program.module.kernels[launch.kernel].parameters
        objects: dict[int, tuple[int, int]] = {}  # each one's end and number, by its address
        for index, argument in enumerate(launch.arguments):
            if isinstance(argument, BufferArgument) and argument.address:
                number = launch.object_of(index)
                self._addresses[number] = argument.address
                # SVM that is also passed as `constant` is two objects, and a stored pointer is a global one.
                is_constant = index < len(parameters) and parameters[index].space is Space.CONSTANT
                if not (is_constant and argument.address in objects):
                    size = argument.svm.size if argument.svm else argument.size
                    objects[argument.address] = argument.address + size, number
        starts = sorted(objects)
        borders = [0, *((objects[one][0] + later + 1) // 2 for one, later in pairwise(starts)), _WORD - 1]
        self.ranges = [
            AddressRange(max(start - SLACK_BYTES, low), min(end + SLACK_BYTES, high), start, number)
            for start, (low, high) in zip(starts, pairwise(borders), strict=False)
            for end, number in [objects[start]]
        ]

    def to_address(self, pointer: int) -> int:
        """Return what a pointer is in memory and as an integer."""
        number, biased = divmod((pointer + OFFSET_LIMIT) % _WORD, 1 << OFFSET_BITS)
        if number not in self._addresses:
            return pointer
        return (self._addresses[number] + biased - OFFSET_LIMIT) % _WORD

    def to_pointer(self, address: int) -> int:
        """Return the pointer that a value from memory, or an integer, stands for."""
        place = bisect_right(self.ranges, address, key=lambda each: each.low) - 1
        if place < 0 or address >= (found := self.ranges[place]).high:
            return address
        return (found.object << OFFSET_BITS) + address - found.address
