"""C's operators on values. An undefined operand makes an undefined result."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from clscope._base.errors import UserError
from clscope._base.scalars import SCALAR_NAMES
from clscope._debugger.expressions import types
from clscope._debugger.expressions.values import Array, ItemValues, from_numbers
from clscope._ir.types import SourceType
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT


def _divide(left: Array, right: Array) -> Array:
    quotient = left / right if left.dtype.kind == "f" else (left - np.fmod(left, right)) // right
    return np.asarray(quotient)


_Operator = Callable[[Array, Array], Array]
_COMPARISONS: dict[str, _Operator] = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, ">": np.greater,
    "<=": np.less_equal, ">=": np.greater_equal,
}  # fmt: skip
_ON_INTEGERS: dict[str, _Operator] = {
    "%": np.fmod, "&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor,
    "<<": np.left_shift, ">>": np.right_shift,
}  # fmt: skip
_ON_NUMBERS: dict[str, _Operator] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": _divide,
    "min": np.minimum, "max": np.maximum, "fmin": np.fmin, "fmax": np.fmax, "pow": np.power,
}  # fmt: skip


def numeric(value: ItemValues, use: str) -> ItemValues:
    if not types.is_scalar(types.lane_of(value.type)):
        raise UserError(f"{use} needs a number, not a `{value.type.name}`.")
    return value


def integer(value: ItemValues, use: str) -> ItemValues:
    if value.type.kind not in ("bool", "signed", "unsigned"):
        raise UserError(f"{use} needs an integer, not a `{value.type.name}`.")
    return value


def truth(value: ItemValues) -> Array:
    """Return a column that says whether each work-item's scalar is other than zero."""
    if not types.is_scalar(value.type):
        raise UserError(f"A condition needs a scalar, not a `{value.type.name}`.")
    return np.asarray(value.numbers != 0)


def convert(value: ItemValues, type: SourceType) -> ItemValues:
    numeric(value, f"A conversion to `{type.name}`")
    if value.type.kind == "vector" and (type.kind != "vector" or type.count != value.type.count):
        raise UserError(f"A `{value.type.name}` cannot be converted to `{type.name}`.")
    return from_numbers(type, value.numbers, value.defined, value.readable)


def vector_literal(type: SourceType, parts: list[ItemValues]) -> ItemValues:
    """Return a vector whose lanes are those of some scalars and shorter vectors, in order."""
    lane = types.lane_of(type)
    lanes = [convert(part, types.vector_of(lane, part.type.count or 1)) for part in parts]
    numbers = np.hstack([each.numbers for each in lanes])
    if type.kind != "vector" or numbers.shape[1] != type.count:
        raise UserError(f"A `{type.name}` cannot be made from {numbers.shape[1]} values.")
    readable = np.logical_and.reduce([each.readable for each in lanes])
    return from_numbers(type, numbers, np.hstack([each.defined for each in lanes]), readable)


def advance(address: Array, steps: Array, size: int) -> Array:
    """Move pointers by whole elements. As on the device, a wild index keeps the pointer's object."""
    # Round to the object's start. The offset in the low bits is signed, so it is made positive first.
    start = (address + OFFSET_LIMIT) >> OFFSET_BITS << OFFSET_BITS
    offset = (address - start) + steps.astype(np.int64).astype(np.float64) * size
    return np.asarray(start + np.clip(offset, -OFFSET_LIMIT, OFFSET_LIMIT - 1).astype(np.int64))


def binary(sign: str, left: ItemValues, right: ItemValues) -> ItemValues:
    readable = numeric(left, f"`{sign}`").readable & numeric(right, f"`{sign}`").readable
    if "pointer" in (left.type.kind, right.type.kind) and sign not in _COMPARISONS:
        return _on_pointers(sign, left, right, readable)
    shifts = sign in ("<<", ">>")
    type = types.promoted(left.type) if shifts else types.common_type(left.type, right.type)
    left = convert(left, type)
    right = convert(right, type)
    first = left.numbers
    second = right.numbers
    defined = left.defined & right.defined
    if sign in _COMPARISONS:
        holds = _COMPARISONS[sign](first, second).astype(np.int8)
        if type.kind != "vector":
            return from_numbers(types.INT, holds, defined, readable)
        lane = types.SCALARS[SCALAR_NAMES["signed", 8 * first.itemsize]]
        return from_numbers(types.vector_of(lane, type.count), -holds, defined, readable)
    if first.dtype.kind == "f":
        if sign in _ON_INTEGERS:
            raise UserError(f"`{sign}` needs integers, not a `{type.name}`.")
    elif shifts:
        second = second & (8 * first.itemsize - 1)  # OpenCL C takes the count modulo the width
    elif sign in ("/", "%"):
        defined = defined & (second != 0)
    return from_numbers(type, (_ON_NUMBERS | _ON_INTEGERS)[sign](first, second), defined, readable)


def _on_pointers(sign: str, left: ItemValues, right: ItemValues, readable: Array) -> ItemValues:
    if sign == "+" and right.type.kind == "pointer":
        left, right = right, left
    if sign not in ("+", "-") or left.type.kind != "pointer":
        raise UserError(f"`{sign}` cannot be applied to `{left.type.name}` and `{right.type.name}`.")
    size = types.element_of(left.type).size
    defined = left.defined & right.defined
    if sign == "-" and right.type.kind == "pointer":
        return from_numbers(types.LONG, (left.numbers - right.numbers) // size, defined, readable)
    steps = integer(right, "Pointer arithmetic").numbers
    moved = advance(left.numbers, steps, size if sign == "+" else -size)
    return from_numbers(left.type, moved, defined, readable)
