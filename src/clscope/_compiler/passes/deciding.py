"""Marks the signed arithmetic that an address or a branch is computed from. Its overflow is a hazard.

Overflow elsewhere is left to the `overflow` check: hashes do it on purpose, and every device wraps them. It
is in indices and comparisons that optimisers assume that it never happens.
"""

from __future__ import annotations

from collections.abc import Sequence

from clscope._ir.code import Block, DecidingArithmetic, Instruction, SignedArithmetic
from clscope._ir.dependence import decisive_operands, sources_of


def mark_deciding(blocks: Sequence[Block]) -> tuple[Block, ...]:
    code = [instruction for block in blocks for instruction in block]
    deciding = sources_of((operand for each in code for operand in decisive_operands(each)), code)

    def marked(each: Instruction) -> Instruction:
        if type(each) is SignedArithmetic and each.results[0] in deciding:
            return DecidingArithmetic(each.results, each.args, each.detail, each.at)
        return each

    return tuple(tuple(map(marked, block)) for block in blocks)
