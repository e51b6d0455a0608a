"""Marks each access that goes through an element of a declared array, for the `type` check.

Forming `&a[n]` is no bug, so the mark stands at the access and not at the index.
"""

from __future__ import annotations

from collections.abc import Iterator

from clscope._compiler.passes.addresses import Addresses
from clscope._ir.code import Instruction, Stride, Subscript
from clscope._ir.module import Function
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand, Variable


def mark_subscripts(function: Function) -> Function:
    addresses = Addresses(function)
    if all(step.detail.bound is None for step in addresses.steps.values()):
        return function
    blocks = (
        tuple(new for old in block for new in (*_marks(old, addresses), old)) for block in function.blocks
    )
    return function._replace(blocks=tuple(blocks))


def _marks(access: Instruction, addresses: Addresses) -> Iterator[Instruction]:
    for pointer, space, size in _accessed(access):
        for step in addresses.chain(pointer):
            stride: Stride = step.detail
            base, index = step.args
            if stride.bound is None:
                if not isinstance(index, Constant) or index.signed < 0:
                    break  # pointer arithmetic may lead back into the array
            elif not (isinstance(index, Constant) and index.bits < stride.bound):
                is_whole_object = isinstance(base, Variable) and base.size == stride.bound * stride.scale
                if not is_whole_object:
                    detail = Subscript(space, stride.bound, size)
                    yield Instruction("subscript", (), (pointer, index), detail, access.at)


def _accessed(access: Instruction) -> list[tuple[Operand, Space, int]]:
    """Return the pointer, space and size of each access that an instruction makes."""
    args, detail = access.args, access.detail
    match access.op:
        case "load" | "store":
            last = (access.results or args)[-1]
            return [(args[0], detail.space, detail.offsets[-1] + last.type.size)]
        case "atomic":
            return [(args[0], detail.space, args[1].type.size)]
        case "copy" if isinstance(size := args[2], Constant):
            return [(args[0], detail.to.space, size.bits), (args[1], detail.source.space, size.bits)]
    return []
