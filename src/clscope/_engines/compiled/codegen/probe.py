"""The hooks through which a check, or the debugger, adds its own code to a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clscope._engines.compiled.analysis.flow import Segment
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import runs_of
from clscope._engines.compiled.codegen.text import LlvmValue
from clscope._ir.code import Atomic, Instruction
from clscope._ir.operations import Action
from clscope._ir.types import Space
from clscope._ir.values import Operand


class AccessedBytes(NamedTuple):
    """The bytes of a load, a store or an atomic: `size` of them, from `offset` in the pointer's object.

    Each of `lanes` is a distance from the first byte and a size. `address` is that of the first byte.
    """

    operand: Operand
    pointer: LlvmValue
    space: Space
    action: Action
    offset: str
    size: int
    lanes: Sequence[tuple[int, int]]
    address: str

    def runs(self) -> list[tuple[int, int]]:
        return runs_of(self.lanes)


class Probe:
    """Adds code to a kernel. Each hook writes with `self.write`, for the instruction at `context.site`."""

    def __init__(self, context: KernelContext) -> None:
        self.context, self.write = context, context.write

    def entering(self, segment: Segment) -> None:
        """A segment begins."""

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        """An instruction is about to run. One whose results are unused or never change may be left out."""

    def computed(self, instruction: Instruction, args: Sequence[LlvmValue], result: LlvmValue) -> LlvmValue:
        """Return a result of an instruction that works on registers, with whatever is to be added to it."""
        return result

    def loaded(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        """Return the lanes of a load that was inside its object, with whatever is to be added to them."""
        return lanes

    def storing(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> None:
        """A store is inside its object, and about to be made."""

    def updating(self, place: AccessedBytes) -> None:
        """An atomic is inside its object, and about to be made."""

    def updated(
        self,
        place: AccessedBytes,
        instruction: Atomic,
        args: Sequence[LlvmValue],
        old: LlvmValue,
        wrote: str,
    ) -> LlvmValue:
        """Return the result of an atomic that has been made. `wrote` is false if it only read."""
        return old

    def beginning(self, address: str, size: int) -> None:
        """A private variable comes alive."""

    def should_pause(self, site: int) -> str:
        """Return whether the work-item is to pause before one of the sites that were asked for."""
        return "false"
