"""Maths functions with exact results: those that pick, round, take apart or scale a float."""

from __future__ import annotations

import math

from clscope._compiler.builtins.lane import PRECISION, Lane, choose, minimum, pure
from clscope._ir.code import Libm
from clscope._ir.types import F16, F32, F64, I32


def libm(name: str, x: Lane, *rest: Lane) -> Lane:
    """Call the C function of this name for the type of `x`. A half goes through float."""
    if x.type is F16:
        return libm(name, *(lane.to(F32) for lane in (x, *rest))).to(F16)
    function = name + "f" * (x.type is F32)
    return x.code.emit(Libm, [x.type], [x, *map(x.like, rest)], function)[0]


def copysign(x: Lane, sign: Lane) -> Lane:
    magnitude = x.type.mask >> 1
    return (x.as_integer() & magnitude | sign.as_integer() & ~magnitude).as_float()


def fmax(x: Lane, y: Lane) -> Lane:
    return choose((x < y) | x.is_nan(), y, x)


def fmin(x: Lane, y: Lane) -> Lane:
    return choose((y < x) | x.is_nan(), y, x)


def maxmag(x: Lane, y: Lane) -> Lane:
    a, b = abs(x), abs(y)
    return choose(a > b, x, choose(b > a, y, fmax(x, y)))


def minmag(x: Lane, y: Lane) -> Lane:
    a, b = abs(x), abs(y)
    return choose(a < b, x, choose(b < a, y, fmin(x, y)))


def fma(x: Lane, y: Lane, z: Lane) -> Lane:
    if x.type is F16:  # a float would round twice
        return (x.to(F64) * y.to(F64) + z.to(F64)).to(F16)
    return x.apply("fma", y, z)


def round_away(x: Lane) -> Lane:
    """Adding a whole half would carry the float just below a half up to 1."""
    almost_half = x.like(0.5 - 2.0 ** -(PRECISION[x.type] + 1))
    return (x + copysign(almost_half, x)).apply("ftrunc")


def nan(code: Lane) -> Lane:
    quiet = code.as_float().like(math.nan).as_integer()
    return (code & code.type.mask >> 1 | quiet).as_float()


@pure
def nextafter(x: Lane, y: Lane) -> Lane:
    bits = x.as_integer()
    stepped = choose((x < y) ^ (x < 0), bits + 1, bits - 1).as_float()
    stepped = choose(x.eq(0), copysign(bits.like(1).as_float(), y), stepped)
    return choose(x.is_nan() | y.is_nan(), x + y, choose(x.eq(y), y, stepped))


def ldexp(x: Lane, exponent: Lane) -> Lane:
    return libm("scalb", x.to(F64), exponent.to(F64)).to(x.type)


def ilogb(x: Lane) -> Lane:
    """The conversion saturates, which makes FP_ILOGB0 INT_MIN. FP_ILOGBNAN is INT_MAX."""
    return choose(x.is_nan(), I32.mask >> 1, libm("logb", x).to(I32))


@pure
def frexp(x: Lane) -> tuple[Lane, Lane]:
    exponent = choose(x.is_finite() & x.ne(0), libm("logb", x).to(I32) + 1, 0)
    return ldexp(x, -exponent), exponent


def fract(x: Lane) -> tuple[Lane, Lane]:
    whole = x.apply("floor")
    part = minimum(x - whole, 1 - 2.0 ** -PRECISION[x.type])
    return choose(x.is_infinite() | x.eq(0), copysign(x.like(0), x), part), whole


def modf(x: Lane) -> tuple[Lane, Lane]:
    whole = x.apply("ftrunc")
    return copysign(choose(x.is_infinite(), 0, x - whole), x), whole


@pure
def remquo(x: Lane, y: Lane) -> tuple[Lane, Lane]:
    """OpenCL wants seven bits of the quotient, and C's remquo gives three. So reduce x to below 128 y."""
    divisor = abs(y.to(F64))
    reduced = libm("fmod", abs(x.to(F64)), divisor * 128)
    nearest = reduced / divisor - libm("remainder", reduced, divisor) / divisor
    quotient = nearest.apply("rint").to(I32) & 127
    return libm("remainder", x, y), choose(x.top_bit() ^ y.top_bit(), -quotient, quotient)
