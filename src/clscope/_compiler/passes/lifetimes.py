"""Gives every private variable a beginning and an end."""

from __future__ import annotations

from clscope._ir.code import Begin, Block, End
from clscope._ir.module import Function


def complete_lifetimes(function: Function) -> Function:
    """A variable that the reader gave no `begin` or no `end` has them where the function does."""
    marked = {(i.op, i.args[0]) for block in function.blocks for i in block if i.op in ("begin", "end")}
    endless = [variable for variable in function.variables if ("end", variable) not in marked]

    def with_ends(block: Block) -> Block:
        last = block[-1]
        if last.op != "return":
            return block
        return (*block[:-1], *(End((), (v,), None, last.at) for v in endless), last)

    entry, *rest = map(with_ends, function.blocks)
    beginnings = (
        Begin((), (variable,), None, entry[0].at)
        for variable in function.variables
        if ("begin", variable) not in marked
    )
    return function._replace(blocks=((*beginnings, *entry), *rest))
