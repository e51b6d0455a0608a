"""Which bits of a result are undefined, given which bits of its arguments are.

A shadow has a bit set for each undefined bit. Each rule takes the type of the first argument, the arguments
and their shadows, of which at least one is not zero. With no rule, the whole result is undefined.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from clscope._engines.interpreter.arithmetic import on_bits, signed
from clscope._ir.types import PTR, Type

_ALL_UNDEFINED = -1
Rule = Callable[[Type, Sequence[int], Sequence[int]], int]


def _and(_: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """A defined zero on either side decides the bit."""
    return (shadows[0] | shadows[1]) & (args[0] | shadows[0]) & (args[1] | shadows[1])


def _or(type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """A defined one on either side decides the bit."""
    return _and(type, [~args[0], ~args[1]], shadows)


def _shift(op: str, type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    return _ALL_UNDEFINED if shadows[1] % type.bits else on_bits(op, type, shadows[0], args[1])


def _carry(_: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """A carry can spread from the lowest undefined bit to every bit above it."""
    either = shadows[0] | shadows[1]
    return either | -either  # negating keeps the lowest set bit, and flips every bit above it


def _multiply(type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """A factor's trailing zeros shift the other's undefined bits up. A defined zero defines the product."""
    return _carry(type, args, [shadows[0] * (args[1] | shadows[1]), shadows[1] * (args[0] | shadows[0])])


def _divide(op: str, type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """By a power of two, a quotient is a shift and a remainder is a mask."""
    return (
        _ALL_UNDEFINED if shadows[1] or args[1].bit_count() != 1 else on_bits(op, type, shadows[0], args[1])
    )


def _equality(_: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """The result is defined if the two sides differ in a bit that is defined in both."""
    return 0 if (args[0] ^ args[1]) & ~(shadows[0] | shadows[1]) else _ALL_UNDEFINED


def _select(_: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    if shadows[0]:
        return shadows[1] | shadows[2] | (args[1] ^ args[2])
    return shadows[1] if args[0] else shadows[2]


_RULES: dict[str, Rule] = {
    "and": _and,
    "or": _or,
    "xor": lambda _, args, shadows: shadows[0] | shadows[1],
    "add": _carry,
    "sub": _carry,
    "mul": _multiply,
    "eq": _equality,
    "ne": _equality,
    "select": _select,
    "sext": lambda type, _, shadows: signed(type, shadows[0]),
    **{op: partial(_shift, op) for op in ("shl", "lshr", "ashr")},
    **{op: partial(_divide, op) for op in ("udiv", "urem")},
    **dict.fromkeys(
        ("move", "trunc", "zext", "bitcast", "ptrtoint", "fneg", "fabs"), lambda _, args, shadows: shadows[0]
    ),
}


def fitted(type: Type, shadow: int) -> int:
    """Return a shadow as a register of this type holds it. A pointer is defined wholly or not at all."""
    shadow &= type.mask
    return type.mask if shadow and type is PTR else shadow


def result_shadow(op: str, type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """Return the shadow of an instruction's result. The caller cuts it to the result's type with `fitted`."""
    if not any(shadows):
        return 0
    return _RULES[op](type, args, shadows) if op in _RULES else _ALL_UNDEFINED


def atomic_shadow(operation: str, type: Type, args: Sequence[int], shadows: Sequence[int]) -> int:
    """Return the shadow that an atomic leaves in memory. Its first argument is the old value."""
    if operation in ("xchg", "store"):
        return shadows[1]
    return result_shadow(operation if operation in ("and", "or") else "", type, args, shadows) & type.mask
