"""Makes the loads volatile in a loop that only another work-item can end, such as `while (!*flag);`.

Engines let other work-items run at a volatile load. So the write arrives, and the race with it is reported,
where the launch would otherwise never end.
"""

from __future__ import annotations

from clscope._ir import graph
from clscope._ir.code import Instruction
from clscope._ir.module import Function
from clscope._ir.types import Space
from clscope._ir.values import Operand

_CHANGING = frozenset({"store", "copy", "fill", "atomic", "call", "async_copy", "store_texel"})


def mark_spins(function: Function) -> Function:
    blocks, successors = list(function.blocks), [block[-1].detail for block in function.blocks]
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
    for op, results, args, detail, _ in code:
        inherited.update(arg for arg in args if arg not in assigned)
        if op in ("load", "store") and detail.space is Space.PRIVATE:
            is_progress = op == "load"  # a store alone may only mirror a variable for the debugger
        else:
            is_progress = op in _CHANGING
        if is_progress or not inherited.isdisjoint(results):
            return False
        assigned.update(results)
    return True


def _polling(instruction: Instruction) -> Instruction:
    if instruction.op == "load" and instruction.detail.space in (Space.GLOBAL, Space.LOCAL):
        return instruction._replace(detail=instruction.detail._replace(volatile=True))
    return instruction
