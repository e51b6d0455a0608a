"""Recognises `array[id]`: an access that stays inside an element which no other work-item's id selects."""

from __future__ import annotations

from typing import NamedTuple

from clscope._engines.compiled.analysis.facts import Facts
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand, Variable


class Elements(NamedTuple):
    """An object seen as an array of `size`-byte elements, one for each work-item.

    `id` names the query that selects the element. Global and local ids can select different ones.
    """

    object: int
    size: int
    id: str


def own_element(facts: Facts, pointer: Operand, space: Space, extent: int) -> Elements | None:
    """Return how the object is cut, if `extent` bytes from the pointer lie in the work-item's own element.

    This holds only in a launch whose ids are one-dimensional and fit an `int`.
    """
    size, distance, own_id = 0, 0, ""
    while not isinstance(pointer, Variable):
        instruction = facts.definitions.get(pointer)
        if instruction is None or instruction.op not in ("move", "offset"):
            return None
        if instruction.op == "offset":
            index, scale = instruction.args[1], instruction.detail.scale
            if isinstance(index, Constant):
                distance += index.signed * scale
            elif size or not (own_id := _own_id(facts, index, space)):
                return None
            else:
                size = scale
        pointer = instruction.args[0]
    is_inside = 0 <= distance <= size - extent and size < 1 << 31 and pointer.argument not in facts.leading
    return Elements(facts.numbers[pointer], size, own_id) if is_inside else None


def _own_id(facts: Facts, index: Operand, space: Space) -> str:
    """Return the query that an index is the result of, if it differs for all that share the space."""
    while instruction := facts.steady.get(index):
        if instruction.op == "work_item":
            dimension, query = instruction.args[0], instruction.detail
            is_unique = query == "global_id" or (query == "local_id" and space is Space.LOCAL)
            return query if is_unique and isinstance(dimension, Constant) and dimension.bits == 0 else ""
        if instruction.op == "load" or instruction.results[0].type.bits < 32:
            break
        index = instruction.args[0]
    return ""
