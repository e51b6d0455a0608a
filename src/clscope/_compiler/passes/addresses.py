"""Finds how a function's pointers are formed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from clscope._ir.code import Instruction, Offset
from clscope._ir.details import Slot
from clscope._ir.module import Function
from clscope._ir.uses import follow_pointers
from clscope._ir.values import Constant, Operand, Register, Variable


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


def origins_of_pointers(code: Sequence[Instruction]) -> dict[Operand, Slot]:
    """Return the variable that each pointer is formed from, where there is only one.

    The offset is that of one way to form it, with 0 for each index that is not a constant.
    """
    origins: dict[Operand, Slot | None] = {
        arg: Slot(arg, 0) for each in code for arg in each.args if isinstance(arg, Variable)
    }  # None stands for a pointer that has several origins, or one that is not known

    def learn(step: Instruction) -> bool:
        has_learnt = False
        for origin in _origins_given(step, origins):
            for result in step.results:
                if result not in origins:
                    origins[result], has_learnt = origin, True
                elif (known := origins[result]) and not (origin and origin.variable is known.variable):
                    origins[result], has_learnt = None, True
        return has_learnt

    follow_pointers(code, learn)
    return {pointer: origin for pointer, origin in origins.items() if origin}


def _origins_given(step: Instruction, origins: Mapping[Operand, Slot | None]) -> list[Slot | None]:
    """Return the origins that an instruction gives its result, as far as those of its arguments are known."""
    if step.op not in ("move", "offset", "select"):
        return [None]
    given = [origins[arg] for arg in step.args if arg in origins]
    if step.op == "offset" and isinstance(index := step.args[1], Constant):
        distance = index.signed * step.detail.scale
        return [origin and origin._replace(offset=origin.offset + distance) for origin in given]
    return given
