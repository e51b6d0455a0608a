"""Evaluates an expression for all the work-items of a scope at once.

One pass over NumPy rows serves the three things that need a whole group's values: a breakpoint's condition,
the class of a value, and its spread. Nothing has side effects, so both sides of `&&`, `||` and `?:` are
evaluated, and the side that C would skip is ignored for that work-item.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import get_args

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.expressions import operators, types
from clscope._debugger.expressions.syntax import Node, parse
from clscope._debugger.expressions.values import Array, Place, Scope, Value, from_numbers
from clscope._ir.details import WorkItemQuery
from clscope._ir.types import SourceType

_QUERIES = {f"get_{query}": query for query in get_args(WorkItemQuery)}
_OF_ONE: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs, "fabs": np.abs, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil,
}  # fmt: skip
_TESTS: dict[str, Callable[[Array], Array]] = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
_OF_TWO = ("min", "max", "fmin", "fmax")
FUNCTIONS = (*_QUERIES, *_OF_ONE, *_TESTS, *_OF_TWO)

_CONSTANTS = {"true": "1", "false": "0", "NULL": "0"}
_INTEGER = re.compile(r"(0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*)(u?l?|lu)")
_FLOAT = re.compile(r"((?:[0-9]*\.[0-9]*|[0-9]+(?=e))(?:e[+-]?[0-9]+)?)([fh]?)")
_FLOAT_SUFFIXES = {"": "double", "f": "float", "h": "half"}
_HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2)}


def evaluate(text: str, scope: Scope) -> Place | Value:
    with np.errstate(all="ignore"):
        return _Evaluator(scope).visit(parse(text))


def holds(text: str, scope: Scope) -> Array:
    """Say for each work-item whether a condition is true. One that is undefined or unreadable is not."""
    with np.errstate(all="ignore"):
        value = _Evaluator(scope).value(parse(text))
    return np.asarray((operators.truth(value) & value.defined)[:, 0] & value.readable)


class _Evaluator:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._all = np.ones(len(scope), bool)

    def visit(self, node: Node) -> Place | Value:
        method: Callable[..., Place | Value] = getattr(self, f"_{node.kind}")
        return method(node.text, *node.operands)

    def value(self, node: Node) -> Value:
        return self._loaded(self.visit(node))

    def _loaded(self, result: Place | Value) -> Value:
        if isinstance(result, Value):
            return result
        if result.type.kind == "array":
            return self._pointer(types.element_of(result.type), result.address)
        return self._scope.load(result)

    def _pointer(self, target: SourceType, address: Array) -> Value:
        return from_numbers(types.pointer_to(target), address[:, None], True, self._all)

    def _constant(self, type: SourceType, number: float) -> Value:
        return from_numbers(type, np.array(number), True, self._all)

    def _number(self, text: str) -> Value:
        if match := _FLOAT.fullmatch(text.lower()):
            return self._constant(types.SCALARS[_FLOAT_SUFFIXES[match[2]]], float(match[1]))
        if match := _INTEGER.fullmatch(text.lower()):
            digits, suffix = match.groups()
            base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
            number = int(digits, base)
            for type in (types.INT, types.UINT, types.LONG, types.ULONG)[2 * ("l" in suffix) :]:
                signed = type.kind == "signed"
                allowed = "u" not in suffix if signed else "u" in suffix or base != 10 or type.size == 8
                if allowed and number < 1 << (8 * type.size - signed):
                    return self._constant(type, number)
        raise UserError(f"`{text}` is not a number of any OpenCL C type.")

    def _name(self, name: str) -> Place | Value:
        if (found := self._scope.lookup(name)) is not None:
            return found
        if name in _CONSTANTS:
            return self._number(_CONSTANTS[name])
        raise UserError(f"There is no variable `{name}` here.")

    def _call(self, name: str, *operands: Node) -> Value:
        if name not in FUNCTIONS:
            raise UserError(f"`{name}` cannot be called here. These can: {', '.join(FUNCTIONS)}.")
        wanted = 0 if name == "get_work_dim" else 2 if name in _OF_TWO else 1
        if len(operands) != wanted:
            raise UserError(f"`{name}` takes {('no arguments', 'one argument', 'two arguments')[wanted]}.")
        values = [operators.numeric(self.value(operand), f"`{name}`") for operand in operands]
        if name in _OF_TWO:
            return operators.binary(name, *values)
        if not values:
            return from_numbers(types.UINT, self._scope.query("work_dim", 0)[:, None], True, self._all)
        value = values[0]
        if name in _QUERIES:
            dimensions = np.minimum(operators.integer(value, f"`{name}`").numbers.astype(np.uint32), 3)
            answers = [self._scope.query(_QUERIES[name], dimension)[:, None] for dimension in range(4)]
            return from_numbers(
                types.SCALARS["size_t"], np.choose(dimensions, answers), value.defined, value.readable
            )
        if name in _TESTS:
            tested = from_numbers(value.type, _TESTS[name](value.numbers), value.defined, value.readable)
            return operators.binary("!=", tested, self._number("0"))
        return from_numbers(value.type, _OF_ONE[name](value.numbers), value.defined, value.readable)

    def _binary(self, sign: str, left: Node, right: Node) -> Value:
        return operators.binary(sign, self.value(left), self.value(right))

    def _negate(self, _: str, operand: Node) -> Value:
        return operators.binary("*", self.value(operand), self._constant(types.INT, -1))

    def _plus(self, _: str, operand: Node) -> Value:
        return operators.binary("*", self.value(operand), self._number("1"))

    def _not(self, _: str, operand: Node) -> Value:
        return operators.binary("==", self.value(operand), self._number("0"))

    def _invert(self, _: str, operand: Node) -> Value:
        return operators.binary("^", self.value(operand), self._constant(types.INT, -1))

    def _logical(self, sign: str, left: Node, right: Node) -> Value:
        rest = Node("binary", "!=", (right, Node("number", "0")))
        sides = (rest, Node("number", "0")) if sign == "&&" else (Node("number", "1"), rest)
        return self._choose("", left, *sides)

    def _choose(self, _: str, *operands: Node) -> Value:
        condition, then, otherwise = (operators.numeric(self.value(o), "A condition") for o in operands)
        type = types.common_type(then.type, otherwise.type)
        then, otherwise = operators.convert(then, type), operators.convert(otherwise, type)
        taken = operators.truth(condition)
        return from_numbers(
            type,
            np.where(taken, then.numbers, otherwise.numbers),
            np.where(taken, then.defined, otherwise.defined) & condition.defined,
            np.where(taken[:, 0], then.readable, otherwise.readable) & condition.readable,
        )

    def _cast(self, name: str, operand: Node) -> Value:
        type = types.named_type(name)
        assert type is not None
        return operators.convert(self.value(operand), type)

    def _sizeof(self, name: str, *operands: Node) -> Value:
        type = types.named_type(name) or self.visit(operands[0]).type
        return self._constant(types.SCALARS["size_t"], type.size)

    def _address(self, _: str, operand: Node) -> Value:
        place = self.visit(operand)
        if not isinstance(place, Place):
            raise UserError("`&` needs something that is in memory.")
        return self._pointer(place.type, place.address)

    def _dereference(self, _: str, operand: Node) -> Place:
        return self._target(self.value(operand))

    def _target(self, pointer: Value) -> Place:
        if pointer.type.kind != "pointer":
            raise UserError(f"A `{pointer.type.name}` is not a pointer or an array.")
        address = np.where(pointer.defined[:, 0] & pointer.readable, pointer.numbers[:, 0], 0)
        return Place(types.element_of(pointer.type), address)

    def _subscript(self, _: str, base: Node, index: Node) -> Place:
        owner = self.visit(base)
        if isinstance(owner, Place) and owner.type.kind == "vector":
            owner = self._pointer(types.element_of(owner.type), owner.address)
        steps = operators.integer(self.value(index), "A subscript")
        pointer = self._loaded(owner)
        return self._target(
            operators.binary("+", pointer, steps) if pointer.type.kind == "pointer" else pointer
        )

    def _member(self, name: str, operand: Node) -> Place | Value:
        owner = self.visit(operand)
        if owner.type.kind == "vector" and (lanes := _lanes(name, owner.type.count)):
            lane = types.element_of(owner.type)
            if len(lanes) == 1:
                return _part(owner, lane, lanes[0] * lane.size)
            whole = self._loaded(owner)
            type = types.vector_of(lane, len(lanes))
            return from_numbers(type, whole.numbers[:, lanes], whole.defined[:, lanes], whole.readable)
        if (found := _find_member(owner, name)) is None:
            hint = " It is a pointer: write `->`." if owner.type.kind == "pointer" else ""
            raise UserError(f"A `{owner.type.name}` has no member `{name}`.{hint}")
        return found


def _part(owner: Place | Value, type: SourceType, offset: int) -> Place | Value:
    return Place(type, owner.address + offset) if isinstance(owner, Place) else owner.part(type, offset)


def _find_member(owner: Place | Value, name: str) -> Place | Value | None:
    for member in owner.type.members:
        part = _part(owner, member.type, member.offset)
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
