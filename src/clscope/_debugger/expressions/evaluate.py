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
from clscope._debugger.expressions.syntax import ExpressionNode, parse
from clscope._debugger.expressions.values import Array, EvaluationScope, ItemValues, Lvalue, from_numbers
from clscope._ir.details import WorkItemQuery
from clscope._ir.types import SourceType

_QUERIES = {f"get_{query}": query for query in get_args(WorkItemQuery)}
_UNARY_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs, "fabs": np.abs, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil,
}  # fmt: skip
_TESTS: dict[str, Callable[[Array], Array]] = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
_BINARY_FUNCTIONS = ("min", "max", "fmin", "fmax")
FUNCTIONS = (*_QUERIES, *_UNARY_FUNCTIONS, *_TESTS, *_BINARY_FUNCTIONS)

_CONSTANTS = {"true": "1", "false": "0", "NULL": "0"}
_INTEGER = re.compile(r"(0x[0-9a-f]+|0[0-7]*|[1-9][0-9]*)(u?l?|lu)")
_FLOAT = re.compile(r"((?:[0-9]*\.[0-9]*|[0-9]+(?=e))(?:e[+-]?[0-9]+)?)([fh]?)")
_FLOAT_SUFFIXES = {"": "double", "f": "float", "h": "half"}
_HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2)}


def evaluate(text: str, scope: EvaluationScope) -> Lvalue | ItemValues:
    with np.errstate(all="ignore"):
        return _Evaluator(scope).visit(parse(text))


def holds(text: str, scope: EvaluationScope) -> Array:
    """Say for each work-item whether a condition is true. One that is undefined or unreadable is not."""
    with np.errstate(all="ignore"):
        value = _Evaluator(scope).value(parse(text))
    return np.asarray((operators.truth(value) & value.defined)[:, 0] & value.readable)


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
            return self._pointer(types.element_of(result.type), result.address)
        return self._scope.load(result)

    def _pointer(self, target: SourceType, address: Array) -> ItemValues:
        return from_numbers(types.pointer_to(target), address[:, None], True, self._all)

    def _constant(self, type: SourceType, number: float) -> ItemValues:
        return from_numbers(type, np.array(number), True, self._all)

    def _number(self, text: str) -> ItemValues:
        if match := _FLOAT.fullmatch(text.lower()):
            return self._constant(types.SCALARS[_FLOAT_SUFFIXES[match[2]]], float(match[1]))
        if match := _INTEGER.fullmatch(text.lower()):
            digits, suffix = match.groups()
            base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
            number = int(digits, base)
            # As in C, a literal has the first type that its suffix and its base allow and that holds it.
            narrow = () if "l" in suffix else (types.INT, types.UINT)
            for type in (*narrow, types.LONG, types.ULONG):
                signed = type.kind == "signed"
                allowed = "u" not in suffix if signed else "u" in suffix or base != 10 or type.size == 8
                value_bits = 8 * type.size - signed
                if allowed and number < 1 << value_bits:
                    return self._constant(type, number)
        raise UserError(f"`{text}` is not a number of any OpenCL C type.")

    def _name(self, name: str) -> Lvalue | ItemValues:
        if (found := self._scope.lookup(name)) is not None:
            return found
        if name in _CONSTANTS:
            return self._number(_CONSTANTS[name])
        raise UserError(f"There is no variable `{name}` here.")

    def _call(self, name: str, *operands: ExpressionNode) -> ItemValues:
        if name not in FUNCTIONS:
            raise UserError(f"`{name}` cannot be called here. These can: {', '.join(FUNCTIONS)}.")
        wanted = 0 if name == "get_work_dim" else 2 if name in _BINARY_FUNCTIONS else 1
        if len(operands) != wanted:
            raise UserError(f"`{name}` takes {('no arguments', 'one argument', 'two arguments')[wanted]}.")
        values = [operators.numeric(self.value(operand), f"`{name}`") for operand in operands]
        if name in _BINARY_FUNCTIONS:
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
        return from_numbers(value.type, _UNARY_FUNCTIONS[name](value.numbers), value.defined, value.readable)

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
        return self._pointer(place.type, place.address)

    def _dereference(self, _: str, operand: ExpressionNode) -> Lvalue:
        return self._target(self.value(operand))

    def _target(self, pointer: ItemValues) -> Lvalue:
        if pointer.type.kind != "pointer":
            raise UserError(f"A `{pointer.type.name}` is not a pointer or an array.")
        address = np.where(pointer.defined[:, 0] & pointer.readable, pointer.numbers[:, 0], 0)
        return Lvalue(types.element_of(pointer.type), address)

    def _subscript(self, _: str, base: ExpressionNode, index: ExpressionNode) -> Lvalue:
        owner = self.visit(base)
        if isinstance(owner, Lvalue) and owner.type.kind == "vector":
            owner = self._pointer(types.element_of(owner.type), owner.address)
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
                return _part(owner, lane, lanes[0] * lane.size)
            whole = self._loaded(owner)
            type = types.vector_of(lane, len(lanes))
            return from_numbers(type, whole.numbers[:, lanes], whole.defined[:, lanes], whole.readable)
        if (found := _find_member(owner, name)) is None:
            hint = " It is a pointer: write `->`." if owner.type.kind == "pointer" else ""
            raise UserError(f"A `{owner.type.name}` has no member `{name}`.{hint}")
        return found


def _part(owner: Lvalue | ItemValues, type: SourceType, offset: int) -> Lvalue | ItemValues:
    return Lvalue(type, owner.address + offset) if isinstance(owner, Lvalue) else owner.part(type, offset)


def _find_member(owner: Lvalue | ItemValues, name: str) -> Lvalue | ItemValues | None:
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
