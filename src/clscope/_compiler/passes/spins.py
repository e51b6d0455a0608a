"""Makes the loads volatile in a loop that only another work-item can end, such as `while (!*flag);`.

Engines let other work-items run at a volatile load. So the write arrives, and the race with it is reported,
where the launch would otherwise never end.
"""

from __future__ import annotations

from clscope._ir import graph
from clscope._ir.code import Instruction, Load, Store, successors_of
from clscope._ir.module import Function
from clscope._ir.operations import OPERATIONS
from clscope._ir.types import Space
from clscope._ir.values import Operand


def mark_spins(function: Function) -> Function:
    blocks, successors = list(function.blocks), successors_of(function.blocks)
    rank = {number: place for place, number in enumerate(graph.reverse_postorder(successors))}
    for body in graph.loops(successors).values():
        if _is_idle([each for number in sorted(body, key=rank.__getitem__) for each in blocks[number]]):
            for number in body:
                blocks[number] = tuple(map(_polling, blocks[number]))
    return function._replace(blocks=tuple(blocks))


def _is_idle(code: list[Instruction]) -> bool:
    """Say whether an iteration leaves nothing to the next, in memory or in registers."""
    inherited: set[Operand] = set()
    assigned: set[Operand] = set()
    for instruction in code:
        inherited.update(arg for arg in instruction.args if arg not in assigned)
        if _makes_progress(instruction) or not inherited.isdisjoint(instruction.results):
            return False
        assigned.update(instruction.results)
    return True


def _makes_progress(instruction: Instruction) -> bool:
    """Say whether an instruction can make the next iteration differ, by way of memory."""
    if isinstance(instruction, (Load, Store)) and instruction.detail.space is Space.PRIVATE:
        return instruction.op == "load"  # a store alone may only mirror a variable for the debugger
    return OPERATIONS[instruction.op].changes_memory and instruction.op not in ("begin", "end")


def _polling(instruction: Instruction) -> Instruction:
    if instruction.op == "load" and instruction.detail.space in (Space.GLOBAL, Space.LOCAL, Space.GENERIC):
        return instruction.with_detail(instruction.detail._replace(volatile=True))
    return instruction
