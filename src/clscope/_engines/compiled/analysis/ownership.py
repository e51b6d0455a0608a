"""Recognises `array[id]` and `array[y * width + x]`, which select a different element for each work-item."""

from __future__ import annotations

from typing import NamedTuple

from clscope._engines.compiled.analysis.facts import Facts, is_argument_load
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import Instruction
from clscope._ir.types import Space
from clscope._ir.values import Constant, Operand, Variable

_QUERY_NAMES = {
    ("global_id", 0): "x",
    ("global_id", 1): "y",
    ("local_id", 0): "local x",
    ("global_size", 0): "width",
}
_MOST_TERMS = 2


class Elements(NamedTuple):
    """An object seen as an array of `size`-byte elements, one for each work-item.

    `formula` is the index that selects the element. Global and local ids can select different ones.
    """

    object: int
    size: int
    formula: str


def own_element(
    facts: Facts, variant: Variant, pointer: Operand, space: Space, extent: int
) -> Elements | None:
    """Return how the object is cut, if `extent` bytes from the pointer lie in the work-item's own element."""
    scales, distance = set(), 0
    indexes: list[Operand] = []
    while not isinstance(pointer, Variable):
        instruction = facts.definitions.get(pointer)
        if instruction is None or instruction.op not in ("move", "offset") or len(indexes) > _MOST_TERMS:
            return None
        if instruction.op == "offset":
            index, scale = instruction.args[1], instruction.detail.scale
            if isinstance(index, Constant):
                distance += index.signed * scale
            else:
                indexes.append(index)
                scales.add(scale)
        pointer = instruction.args[0]
    formula = _formula_of_sum(facts, variant, indexes)
    if len(scales) != 1 or formula not in _distinct_formulas(variant, space):
        return None
    size = scales.pop()
    is_inside = 0 <= distance <= size - extent and size < 1 << 31 and pointer.argument not in facts.leading
    return Elements(facts.numbers[pointer], size, formula) if is_inside else None


def _distinct_formulas(variant: Variant, space: Space) -> tuple[str, ...]:
    """Return the indexes that differ for all the work-items which share the space."""
    if variant.plain_dimensions == 1:
        return ("x", "local x") if space is Space.LOCAL else ("x",)
    return ("width * y + x",) if variant.plain_dimensions == 2 else ()


def _formula_of_sum(facts: Facts, variant: Variant, addends: list[Operand]) -> str:
    """Write a short sum of products in alphabetical order, with `?` for whatever else it has."""
    terms: list[str] = []
    waiting = list(addends)
    while waiting:
        if len(terms) + len(waiting) > _MOST_TERMS:
            return "?"
        maker = _maker_of(facts, waiting.pop())
        if maker and maker.op == "add":
            waiting += maker.args
        else:
            factors = (
                [_maker_of(facts, each) for each in maker.args] if maker and maker.op == "mul" else [maker]
            )
            terms.append(" * ".join(sorted(_name_of(each, variant) for each in factors)))
    return " + ".join(sorted(terms))


def _maker_of(facts: Facts, value: Operand) -> Instruction | None:
    """Return the instruction that computes a value, past the copies and casts that keep all of an `int`."""
    while (instruction := facts.definitions.get(value)) and value.type.bits >= 32:
        if instruction.op not in ("move", "trunc", "zext", "sext"):
            return instruction
        value = instruction.args[0]
    return None


def _name_of(maker: Instruction | None, variant: Variant) -> str:
    if maker and maker.op == "work_item" and isinstance(dimension := maker.args[0], Constant):
        return _QUERY_NAMES.get((maker.detail, dimension.bits), "?")
    if maker and is_argument_load(maker) and isinstance(argument := maker.args[0], Variable):
        is_whole = maker.results[0].type.size == argument.size
        return "width" if is_whole and argument.argument in variant.widths else "?"
    return "?"
