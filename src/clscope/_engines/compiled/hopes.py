"""Decides when a launch first runs in the hope that it reads no undefined bits from its buffers.

Padding that nothing touches makes a buffer partly undefined. Following definedness through every value that
is loaded from it can make a large kernel many times slower, to compile and to run. So such a kernel runs with
a plain test at each load instead. If a test fails, the launch is repeated in full, from copies of its inputs.
"""

from __future__ import annotations

from math import prod

from clscope._device.copies import allocations_of, with_copied_buffers
from clscope._device.launch import BufferArgument, Launch
from clscope._engines.compiled.variant import Variant

CUT_SHORT = "the launch was stopped before the uninitialised values that it read were followed"
_LEAST_INSTRUCTIONS = 600  # a smaller kernel gains too little
_BYTES_PER_INSTRUCTION = 1 / 8  # copying this much costs little beside each instruction that runs
_BYTES_FOR_NOTHING = 1 << 20


def with_inputs_kept(launch: Launch) -> Launch:
    """Return the same launch, with a copy in place of each buffer that it can change."""
    written = {
        each.allocation
        for index, each in enumerate(launch.arguments)
        if isinstance(each, BufferArgument) and launch.program.may_write(launch.kernel, index)
    }
    return with_copied_buffers(launch, lambda each: each.copy() if each in written else each)


class Hopes:
    """Remembers the kernels that have read undefined bits, which are not tried again."""

    def __init__(self) -> None:
        self._given_up: set[tuple[str, str]] = set()

    def is_worth_trying(self, launch: Launch, variant: Variant) -> bool:
        if (launch.program.digest, launch.kernel) in self._given_up:
            return False
        # A buffer that nothing has written yet is nearly always an output, whose values are never loaded.
        buffers = (launch.arguments[index] for index in variant.undefined)
        if not any(
            isinstance(each, BufferArgument) and each.allocation.is_defined(each.offset, 1)
            for each in buffers
        ):
            return False
        size = launch.program.instruction_count(launch.kernel)
        affordable = _BYTES_FOR_NOTHING + _BYTES_PER_INSTRUCTION * size * prod(launch.range.global_size)
        return size >= _LEAST_INSTRUCTIONS and sum(each.size for each in allocations_of(launch)) <= affordable

    def give_up(self, launch: Launch) -> None:
        self._given_up.add((launch.program.digest, launch.kernel))
