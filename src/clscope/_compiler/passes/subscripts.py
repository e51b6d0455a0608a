"""Marks each access that goes through an element of a declared array, for the `type` check.

Forming `&a[n]` is no bug, so the mark stands at the access and not at the index.
"""

from __future__ import annotations

from collections.abc import Iterator

from clscope._compiler.passes.addresses import Addresses
from clscope._ir.code import Instruction, Subscript
from clscope._ir.details import ArrayBound
from clscope._ir.module import Function
from clscope._ir.operations import memory_accesses
from clscope._ir.values import Constant, Variable


def mark_subscripts(function: Function) -> Function:
    addresses = Addresses(function)
    if all(step.detail.bound is None for step in addresses.steps.values()):
        return function
    blocks = (
        tuple(new for old in block for new in (*_marks(old, addresses), old)) for block in function.blocks
    )
    return function._replace(blocks=tuple(blocks))


def _marks(access: Instruction, addresses: Addresses) -> Iterator[Instruction]:
    for _, pointer, space, size, _ in memory_accesses(access):
        if size is None:
            continue
        for step in addresses.chain(pointer):
            stride = step.detail
            base, index = step.args
            if stride.bound is None:
                if not isinstance(index, Constant) or index.signed < 0:
                    break  # pointer arithmetic may lead back into the array
            elif not (isinstance(index, Constant) and index.bits < stride.bound):
                is_whole_object = isinstance(base, Variable) and base.size == stride.bound * stride.scale
                if not is_whole_object:
                    detail = ArrayBound(space, stride.bound, size)
                    yield Subscript((), (pointer, index), detail, access.at)
