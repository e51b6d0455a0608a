"""What each instruction on registers computes.

Every value is its unsigned bit pattern. A pointer's 64 bits hold an object's number above an offset, and an
offset that does not fit is clamped, so that it cannot spill into the number. In a register, a pointer has a
further 64 bits above those, which hold what the clamping took off. So `p + huge - huge` is `p` again, and
masking to 64 bits gives the form that is stored in memory.
"""

from __future__ import annotations

import ctypes
import math
import operator
import struct
from collections.abc import Callable
from functools import cache, partial

from clscope._ir.code import Instruction
from clscope._ir.details import ROUNDED_FROM_DOUBLE
from clscope._ir.types import F16, F32, F64, I64, PTR, Type
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT

_FORMATS = {F16: struct.Struct("<e"), F32: struct.Struct("<f"), F64: struct.Struct("<d")}
_PRECISION = {F16: 11, F32: 24, F64: 53}


def signed(type: Type, bits: int) -> int:
    """Read bits as two's complement: if the top bit is set, subtract 2 to the power of the width."""
    return bits - (bits >> (type.bits - 1) << type.bits)


def to_float(type: Type, bits: int) -> float:
    number: float = _FORMATS[type].unpack(bits.to_bytes(type.size, "little"))[0]
    return number


def from_float(type: Type, number: float) -> int:
    """Round to the nearest value of the type, ties to even."""
    try:
        return int.from_bytes(_FORMATS[type].pack(number), "little")
    except OverflowError:
        return from_float(type, math.copysign(math.inf, number))


def split_pointer(pointer: int) -> tuple[int, int]:
    """Return a pointer's object number and its signed offset."""
    # A negative offset borrows from the number. Adding the limit first makes every offset positive.
    number, biased = divmod((pointer + OFFSET_LIMIT) & I64.mask, 1 << OFFSET_BITS)
    return number, signed(I64, (biased - OFFSET_LIMIT + (pointer >> 64)) & I64.mask)


def _add_offset(pointer: int, distance: int) -> int:
    """Move a pointer by some bytes. What its offset cannot hold goes above bit 63."""
    number, offset = split_pointer(pointer)
    offset = signed(I64, (offset + distance) & I64.mask)
    kept = max(-OFFSET_LIMIT, min(offset, OFFSET_LIMIT - 1))
    return ((offset - kept) & I64.mask) << 64 | ((number << OFFSET_BITS) + kept) & I64.mask


def _quotient(a: int, b: int) -> int:
    """Divide as C does, rounding to zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _integer_to_float(type: Type, number: int) -> int:
    """Round in whole numbers first, because going through a double would round twice."""
    unit = 1 << max(abs(number).bit_length() - _PRECISION[type], 0)
    kept, lost = divmod(number, unit)
    rounds_up = 2 * lost + (kept & 1) > unit  # a tie goes to the even neighbour
    return from_float(type, float((kept + rounds_up) * unit))


def _float_to_integer(number: float, lowest: int, highest: int) -> int:
    return 0 if math.isnan(number) else int(max(lowest, min(number, highest)))


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


@cache
def _libm(name: str, type: Type, arity: int) -> Callable[..., float]:
    number = ctypes.c_float if type is F32 else ctypes.c_double
    function: Callable[..., float] = ctypes.CFUNCTYPE(number, *[number] * arity)((name, ctypes.CDLL(None)))
    return function


def _with_plain_nan(function: Callable[..., float], *args: float) -> float:
    return math.nan if math.isnan(result := function(*args)) else result


# Each takes the type of its operands, and then their bits.
_ON_BITS: dict[str, Callable[..., int]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "udiv": lambda _, a, b: a // b if b else 0,
    "urem": lambda _, a, b: a % b if b else 0,
    "sdiv": lambda t, a, b: _quotient(signed(t, a), signed(t, b)) if b else 0,
    "srem": lambda t, a, b: a - _quotient(signed(t, a), signed(t, b)) * b if b else 0,
    "umulh": lambda t, a, b: a * b >> t.bits,
    "smulh": lambda t, a, b: signed(t, a) * signed(t, b) >> t.bits,
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "shl": lambda t, a, b: a << b % t.bits,
    "lshr": lambda t, a, b: a >> b % t.bits,
    "ashr": lambda t, a, b: signed(t, a) >> b % t.bits,
    "clz": lambda t, a: t.bits - a.bit_length(),
    "popcount": lambda _, a: a.bit_count(),
    "eq": lambda _, a, b: a == b,
    "ne": lambda _, a, b: a != b,
    "ult": lambda _, a, b: a < b,
    "ule": lambda _, a, b: a <= b,
    "slt": lambda t, a, b: signed(t, a) < signed(t, b),
    "sle": lambda t, a, b: signed(t, a) <= signed(t, b),
    "feq": lambda t, a, b: to_float(t, a) == to_float(t, b),
    "fne": lambda t, a, b: to_float(t, a) != to_float(t, b),
    "flt": lambda t, a, b: to_float(t, a) < to_float(t, b),
    "fle": lambda t, a, b: to_float(t, a) <= to_float(t, b),
    "fneg": lambda t, a: a ^ 1 << t.bits - 1,
    "fabs": lambda t, a: a & t.mask >> 1,
    "sext": signed,
    "select": lambda _, condition, a, b: a if condition else b,
    **dict.fromkeys(("move", "trunc", "zext", "bitcast", "ptrtoint", "inttoptr"), lambda _, a: a),
}
# Each takes the type that it converts from, the type that it converts to, and the bits.
_CONVERSIONS: dict[str, Callable[[Type, Type, int], int]] = {
    "fconvert": lambda old, new, a: from_float(new, to_float(old, a)),
    "sitofp": lambda old, new, a: _integer_to_float(new, signed(old, a)),
    "uitofp": lambda _, new, a: _integer_to_float(new, a),
    "fptosi": lambda old, new, a: _float_to_integer(to_float(old, a), ~(new.mask >> 1), new.mask >> 1),
    "fptoui": lambda old, new, a: _float_to_integer(to_float(old, a), 0, new.mask),
}
# These are computed as doubles and then rounded again. That is exact, because a double has more than twice
# a float's precision.
_ON_DOUBLES: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
}
_IN_LIBM = {"fma": "fma", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "ftrunc": "trunc", "rint": "rint"}


def on_bits(op: str, type: Type, *args: int) -> int:
    """Apply an operation whose result is no wider than its operands."""
    return _ON_BITS[op](type, *args) & type.mask


def function_of(instruction: Instruction) -> Callable[..., int] | None:
    """Return the function from an instruction's arguments to its result, or None if it has effects."""
    op, results, args = instruction.op, instruction.results, instruction.args
    if not (results and args):
        return None
    old, new = args[0].type, results[0].type
    if op in _ON_BITS:
        function = _ON_BITS[op]
        if new is PTR:
            return partial(function, old)
        if old is PTR:
            return lambda *pointers: function(old, *[each & old.mask for each in pointers]) & new.mask
        return lambda *bits: function(old, *bits) & new.mask
    if op in _CONVERSIONS:
        return lambda bits: _CONVERSIONS[op](old, new, bits) & new.mask
    if instruction.op == "offset":
        scale = instruction.detail.scale
        return lambda pointer, index: _add_offset(pointer, signed(I64, index) * scale)
    if op in _ON_DOUBLES:
        maths = _ON_DOUBLES[op]
    elif op in _IN_LIBM:
        maths = _libm(_IN_LIBM[op] + ("f" if new is F32 else ""), new, len(args))
    elif instruction.op == "libm" and instruction.detail in ROUNDED_FROM_DOUBLE:
        maths = partial(_with_plain_nan, _libm(instruction.detail.removesuffix("f"), F64, len(args)))
    elif instruction.op == "libm":
        maths = _libm(instruction.detail, new, len(args))
    else:
        return None
    return lambda *bits: from_float(new, maths(*[to_float(new, each) for each in bits]))
