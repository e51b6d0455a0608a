"""Decides when a launch first runs in the hope that it loads no undefined bits from buffers or local memory.

Local memory starts undefined, and padding that nothing touches makes a buffer partly so. Following
definedness through every value that is loaded from them can make a large kernel many times slower, to compile
and to run. So such a kernel runs with a plain test at each load instead. A test that fails stops the launch,
which is then repeated in full, from copies of its inputs.
"""

from __future__ import annotations

import ctypes
from math import prod

from clscope._device.copies import allocations_of, with_copied_buffers
from clscope._device.launch import BufferArgument, Control, Launch
from clscope._device.memory import Allocation
from clscope._engines.compiled.runtime.structs import HOPE_FAILED_BYTE
from clscope._engines.compiled.variant import Variant

CUT_SHORT = "the launch was stopped before the uninitialised values that it read were followed"
_LEAST_INSTRUCTIONS = 600  # a smaller kernel gains too little
_BYTES_PER_INSTRUCTION = 1 / 8  # copying this much costs little beside each instruction that runs
_BYTES_FOR_NOTHING = 1 << 20
_LARGEST_COPY_KEPT = 16 << 20


def withdraw_stop(control: Control) -> None:
    """Take back the stop that a failed test has asked for. Any other stays, as it is in another byte."""
    ctypes.c_uint8.from_buffer(control.stop, HOPE_FAILED_BYTE).value = 0


class Hopes:
    """Remembers the kernels that have read undefined bits, which are not tried again."""

    def __init__(self) -> None:
        self._given_up: set[tuple[str, str]] = set()
        self._copies: list[Allocation] = []  # the last launch's; filling new pages takes longer than copying

    def with_inputs_kept(self, launch: Launch) -> Launch:
        """Return the same launch, with a copy in place of each buffer that it can change.

        The next call may use those copies again.
        """
        written = {
            each.allocation
            for index, each in enumerate(launch.arguments)
            if isinstance(each, BufferArgument) and launch.program.may_write(launch.kernel, index)
        }
        spare, self._copies = self._copies, []

        def kept(original: Allocation) -> Allocation:
            if original not in written:
                return original
            original.expect_dense_use(0, original.size)
            if copy := next((each for each in spare if each.size == original.size), None):
                spare.remove(copy)
                copy.copy_from(0, original, 0, original.size)
            copy = copy or original.copy()
            if copy.size <= _LARGEST_COPY_KEPT:
                self._copies.append(copy)
            return copy

        return with_copied_buffers(launch, kept)

    def is_worth_trying(self, launch: Launch, variant: Variant) -> bool:
        program, name = launch.program, launch.kernel
        if "uninit" not in variant.checks or (size := program.instruction_count(name)) < _LEAST_INSTRUCTIONS:
            return False
        if (program.digest, name) in self._given_up:
            return False
        # A buffer that nothing has written yet is nearly always an output, whose values are never loaded.
        buffers = (launch.arguments[index] for index in variant.undefined)
        if program.computed_from_local(name) < _LEAST_INSTRUCTIONS and not any(
            isinstance(each, BufferArgument) and each.allocation.is_defined(each.offset, 1)
            for each in buffers
        ):
            return False
        affordable = _BYTES_FOR_NOTHING + _BYTES_PER_INSTRUCTION * size * prod(launch.range.global_size)
        return sum(each.size for each in allocations_of(launch)) <= affordable

    def give_up(self, launch: Launch) -> None:
        self._copies = []  # the launch now runs on them
        self._given_up.add((launch.program.digest, launch.kernel))
