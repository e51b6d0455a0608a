"""Evaluates an expression for all the work-items of a scope at once.

One pass over NumPy rows serves the three things that need a whole group's values: a breakpoint's condition,
the class of a value, and its spread. Nothing has side effects, so both sides of `&&`, `||` and `?:` are
evaluated, and the side that C would skip is ignored for that work-item.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.expressions import functions, literals, operators, types
from clscope._debugger.expressions.macros import expand
from clscope._debugger.expressions.syntax import ExpressionNode, check_length, parse_tokens
from clscope._debugger.expressions.values import (
    Array,
    EvaluationScope,
    ItemValues,
    Lvalue,
    constant,
    from_numbers,
)
from clscope._ir.types import SourceType

_CONSTANTS = {"true": "1", "false": "0", "NULL": "0"}
# What the macros `INFINITY`, `HUGE_VAL` and `NAN` stand for.
_SPECIAL_FLOATS = {
    "__builtin_inff": ("float", math.inf),
    "__builtin_huge_valf": ("float", math.inf),
    "__builtin_huge_val": ("double", math.inf),
    "__builtin_nanf": ("float", math.nan),
}
_HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2)}


def evaluate(text: str, scope: EvaluationScope) -> Lvalue | ItemValues:
    with np.errstate(all="ignore"):
        return _Evaluator(scope).visit(_parse_in(text, scope))


def holds(text: str, scope: EvaluationScope) -> Array:
    """Say for each work-item whether a condition is true. One that is undefined or unreadable is not."""
    with np.errstate(all="ignore"):
        value = _Evaluator(scope).value(_parse_in(text, scope))
    return np.asarray((operators.truth(value) & value.defined)[:, 0] & value.readable)


def may_hold(text: str, scope: EvaluationScope) -> bool:
    """Say whether a condition could be true if the scope's undefined values were known."""

    def may_be_true(node: ExpressionNode) -> bool:
        if node.kind == "logical":
            sides = [may_be_true(operand) for operand in node.operands]
            return all(sides) if node.text == "&&" else any(sides)
        value = _Evaluator(scope).value(node)
        return bool((operators.truth(value) | ~value.defined).any())

    with np.errstate(all="ignore"):
        return may_be_true(_parse_in(text, scope))


def _parse_in(text: str, scope: EvaluationScope) -> ExpressionNode:
    check_length(text)
    return parse_tokens(expand(text, scope.definition))


class _Evaluator:
    """Walks an expression. Each kind of node has a method of that name, such as `_cast`."""

    def __init__(self, scope: EvaluationScope) -> None:
        self._scope = scope
        self._all = np.ones(len(scope), bool)

    def visit(self, node: ExpressionNode) -> Lvalue | ItemValues:
        method: Callable[..., Lvalue | ItemValues] = getattr(self, f"_{node.kind}")
        return method(node.text, *node.operands)

    def value(self, node: ExpressionNode) -> ItemValues:
        return self._loaded(self.visit(node))

    def _loaded(self, result: Lvalue | ItemValues) -> ItemValues:
        if isinstance(result, ItemValues):
            return result
        if result.type.kind == "array":
            return self._pointer(types.element_of(result.type), result)
        return self._scope.load(result)

    def _pointer(self, target: SourceType, place: Lvalue) -> ItemValues:
        defined = (self._all & place.defined)[:, None]
        return from_numbers(types.pointer_to(target), place.address[:, None], defined, self._all)

    def _constant(self, type: SourceType, number: float) -> ItemValues:
        return constant(type, number, len(self._scope))

    def _number(self, text: str) -> ItemValues:
        return self._constant(*literals.number(text))

    def _character(self, text: str) -> ItemValues:
        return self._constant(types.INT, literals.character(text))

    def _vector(self, name: str, *operands: ExpressionNode) -> ItemValues:
        type = types.named_type(name)
        assert type is not None
        return operators.vector_literal(type, [self.value(operand) for operand in operands])

    def _name(self, name: str) -> Lvalue | ItemValues:
        if (found := self._scope.lookup(name)) is not None:
            return found
        if name in _CONSTANTS:
            return self._number(_CONSTANTS[name])
        raise UserError(f"There is no variable `{name}` here.")

    def _call(self, name: str, *operands: ExpressionNode) -> ItemValues:
        if name in _SPECIAL_FLOATS:
            type, number = _SPECIAL_FLOATS[name]
            return self._constant(types.SCALARS[type], number)
        return functions.call(name, [self.value(operand) for operand in operands], self._scope)

    def _binary(self, sign: str, left: ExpressionNode, right: ExpressionNode) -> ItemValues:
        return operators.binary(sign, self.value(left), self.value(right))

    def _negate(self, _: str, operand: ExpressionNode) -> ItemValues:
        return operators.binary("*", self.value(operand), self._constant(types.INT, -1))

    def _plus(self, _: str, operand: ExpressionNode) -> ItemValues:
        return operators.binary("*", self.value(operand), self._number("1"))

    def _not(self, _: str, operand: ExpressionNode) -> ItemValues:
        return operators.binary("==", self.value(operand), self._number("0"))

    def _invert(self, _: str, operand: ExpressionNode) -> ItemValues:
        return operators.binary("^", self.value(operand), self._constant(types.INT, -1))

    def _logical(self, sign: str, left: ExpressionNode, right: ExpressionNode) -> ItemValues:
        rest = ExpressionNode("binary", "!=", (right, ExpressionNode("number", "0")))
        sides = (
            (rest, ExpressionNode("number", "0")) if sign == "&&" else (ExpressionNode("number", "1"), rest)
        )
        return self._choose("", left, *sides)

    def _choose(self, _: str, *operands: ExpressionNode) -> ItemValues:
        condition, then, otherwise = (operators.numeric(self.value(o), "A condition") for o in operands)
        type = types.common_type(then.type, otherwise.type)
        then = operators.convert(then, type)
        otherwise = operators.convert(otherwise, type)
        taken = operators.truth(condition)
        return from_numbers(
            type,
            np.where(taken, then.numbers, otherwise.numbers),
            np.where(taken, then.defined, otherwise.defined) & condition.defined,
            np.where(taken[:, 0], then.readable, otherwise.readable) & condition.readable,
        )

    def _cast(self, name: str, operand: ExpressionNode) -> ItemValues:
        type = types.named_type(name)
        assert type is not None
        return operators.convert(self.value(operand), type)

    def _sizeof(self, name: str, *operands: ExpressionNode) -> ItemValues:
        type = types.named_type(name) or self.visit(operands[0]).type
        return self._constant(types.SCALARS["size_t"], type.size)

    def _address(self, _: str, operand: ExpressionNode) -> ItemValues:
        place = self.visit(operand)
        if not isinstance(place, Lvalue):
            raise UserError("`&` needs something that is in memory.")
        return self._pointer(place.type, place)

    def _dereference(self, _: str, operand: ExpressionNode) -> Lvalue:
        return self._target(self.value(operand))

    def _target(self, pointer: ItemValues) -> Lvalue:
        if pointer.type.kind != "pointer":
            raise UserError(f"A `{pointer.type.name}` is not a pointer or an array.")
        address = np.where(pointer.defined[:, 0] & pointer.readable, pointer.numbers[:, 0], 0)
        return Lvalue(types.element_of(pointer.type), address, pointer.defined[:, 0] | ~pointer.readable)

    def _subscript(self, _: str, base: ExpressionNode, index: ExpressionNode) -> Lvalue:
        owner = self.visit(base)
        if isinstance(owner, Lvalue) and owner.type.kind == "vector":
            owner = self._pointer(types.element_of(owner.type), owner)
        steps = operators.integer(self.value(index), "A subscript")
        pointer = self._loaded(owner)
        return self._target(
            operators.binary("+", pointer, steps) if pointer.type.kind == "pointer" else pointer
        )

    def _member(self, name: str, operand: ExpressionNode) -> Lvalue | ItemValues:
        owner = self.visit(operand)
        if owner.type.kind == "vector" and (lanes := _lanes(name, owner.type.count)):
            lane = types.element_of(owner.type)
            if len(lanes) == 1:
                return owner.part(lane, lanes[0] * lane.size)
            whole = self._loaded(owner)
            type = types.vector_of(lane, len(lanes))
            return from_numbers(type, whole.numbers[:, lanes], whole.defined[:, lanes], whole.readable)
        if (found := _find_member(owner, name)) is None:
            hint = " It is a pointer: write `->`." if owner.type.kind == "pointer" else ""
            raise UserError(f"A `{owner.type.name}` has no member `{name}`.{hint}")
        return found


def _find_member(owner: Lvalue | ItemValues, name: str) -> Lvalue | ItemValues | None:
    for member in owner.type.members:
        part = owner.part(member.type, member.offset)
        if member.name == name:
            return part
        if not member.name and (inner := _find_member(part, name)) is not None:
            return inner
    return None


def _lanes(name: str, count: int) -> list[int]:
    """Return the lanes that a swizzle picks from a vector, or none if it is not a swizzle of that vector."""
    half = (count + 1) // 2
    if picked := ({"lo": slice(half), "hi": slice(half, None)} | _HALVES).get(name):
        return list(range(count))[picked]
    digits, letters = ("0123456789abcdef", name[1:].lower()) if name[0] in "sS" else ("xyzw", name)
    lanes = [digits[:count].find(letter) for letter in letters]
    return lanes if -1 not in lanes and len(lanes) in (1, 2, 3, 4, 8, 16) else []
