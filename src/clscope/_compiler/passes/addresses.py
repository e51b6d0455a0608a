"""Finds how a function's pointers are formed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from clscope._ir.code import Offset
from clscope._ir.module import Function
from clscope._ir.values import Operand, Register


class Addresses:
    """The `offset` instructions of a function whose results nothing else assigns."""

    def __init__(self, function: Function) -> None:
        code = [instruction for block in function.blocks for instruction in block]
        assignments = Counter(result for instruction in code for result in instruction.results)
        self.steps: dict[Operand, Offset] = {
            instruction.results[0]: instruction
            for instruction in code
            if instruction.op == "offset" and assignments[instruction.results[0]] == 1
        }

    def chain(self, pointer: Operand) -> Iterator[Offset]:
        """Yield the steps that form a pointer, the last one first."""
        while isinstance(pointer, Register) and (step := self.steps.get(pointer)):
            yield step
            pointer = step.args[0]
