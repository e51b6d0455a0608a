"""Removes the moves that only give a value another name, which are about half of an unoptimised function.

A variable that is initialised where it is declared, and never assigned again, is just its initial value.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from clscope._ir.code import Block, Instruction
from clscope._ir.module import Function
from clscope._ir.values import Constant, Operand, Register, undefined


def forward_moves(function: Function) -> Function:
    blocks = [_without_overwritten(block) for block in function.blocks]
    assignments = Counter([result for block in blocks for each in block for result in each.results])
    assignments.update(function.parameters)
    moves = [each for block in blocks for each in block if each.op == "move"]
    # A read of a variable that was never set stays, to say where its undefined value came from.
    never_set = {each.results[0] for each in moves if each.args[0] == undefined(each.args[0].type)}

    def is_fixed(operand: Operand) -> bool:
        """A variable's address is not, because engines take it to be alive wherever it is named."""
        if isinstance(operand, Register):
            return assignments[operand] == 1 and operand not in never_set
        return isinstance(operand, Constant) and operand.defined

    sources: dict[Operand, Operand] = {
        move.results[0]: move.args[0]
        for move in moves
        if assignments[move.results[0]] == 1 and is_fixed(move.args[0])
    }
    for register in sources:
        chain = {register: None}  # code that cannot be reached may go in a circle
        while (source := sources[register]) in sources and source not in chain:
            chain[source] = None
            sources[register] = sources[source]

    def forwarded(block: list[Instruction]) -> Iterator[Instruction]:
        for each in block:
            if each.op == "move" and each.results[0] in sources:
                continue
            if sources.keys().isdisjoint(each.args):
                yield each
            else:
                args = tuple([sources.get(arg, arg) for arg in each.args])
                yield each.rewritten(each.results, args, each.at)

    return function._replace(blocks=tuple(tuple(forwarded(block)) for block in blocks))


def _without_overwritten(block: Block) -> list[Instruction]:
    """Drop each move whose register the block assigns again before reading it."""
    overwritten: set[Operand] = set()
    kept = []
    for instruction in reversed(block):
        if instruction.op != "move" or instruction.results[0] not in overwritten:
            kept.append(instruction)
            overwritten.update(instruction.results)
            overwritten.difference_update(instruction.args)
    return kept[::-1]
