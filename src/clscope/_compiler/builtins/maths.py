"""Maths functions.

glibc's float and double functions are within OpenCL's ULP limits, except for the double `cbrt`. The functions
that C lacks are worked out in double, in ways that stay within the limits for doubles too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from clscope._compiler.builtins import floats
from clscope._compiler.builtins.call import BuiltinCall, Expansion, access, lanewise, padded
from clscope._compiler.builtins.floats import copysign, libm
from clscope._compiler.builtins.lane import Lane, choose, pure
from clscope._ir.code import Store
from clscope._ir.types import F16, F32, F64, I32

_IN_LIBM = (
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "exp10", "expm1", "fmod", "hypot", "lgamma", "log", "log2", "log10", "log1p", "logb", "pow", "remainder",
    "sin", "sinh", "tan", "tanh", "tgamma",
)  # fmt: skip
# These have `native_` and `half_` forms, which may be less accurate and here are not.
_RELAXED = ("cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan")


def _in_double(definition: Callable[..., Lane]) -> Callable[..., Lane]:
    def widened(*args: Lane) -> Lane:
        return definition(*(arg.to(F64) if arg.type.is_float else arg for arg in args)).to(args[0].type)

    return widened


def _over_pi(name: str) -> Callable[..., Lane]:
    return _in_double(lambda *args: libm(name, *args) / math.pi)


def _rsqrt(x: Lane) -> Lane:
    return _rsqrt(x.to(F32)).to(F16) if x.type is F16 else 1 / x.apply("sqrt")


def _within_one_turn(x: Lane) -> Lane:
    """Subtract the nearest even number, which is exact."""
    return x - (x * 0.5).apply("rint") * 2


@pure
def _sinpi(x: Lane) -> Lane:
    reduced = _within_one_turn(x)
    size = abs(reduced)
    sine = libm("sin", choose(size > 0.5, 1 - size, size) * math.pi)
    return copysign(sine, choose(sine.eq(0), x, reduced))


@pure
def _cospi(x: Lane) -> Lane:
    return libm("sin", (0.5 - abs(_within_one_turn(x))) * math.pi)


def _cbrt(x: Lane) -> Lane:
    return _refined_cbrt(x) if x.type is F64 else libm("cbrt", x)


@pure
def _refined_cbrt(x: Lane) -> Lane:
    root = libm("cbrt", x)
    return choose(x.is_finite() & x.ne(0), root - (root - x / (root * root)) / 3, root)


@pure
def _powr(x: Lane, y: Lane) -> Lane:
    """This is exp2(y * log2(x)), so it has no value where that product is 0 times infinity."""
    indeterminate = (x.eq(0) | x.is_infinite()) & y.eq(0) | x.eq(1) & y.is_infinite()
    return choose((x >= 0) & ~y.is_nan() & ~indeterminate, libm("pow", abs(x), y), math.nan)


@pure
def _rootn(x: Lane, n: Lane) -> Lane:
    size, degree, odd = abs(x), n.to(F64), n.has(1)
    power = 1 / degree
    root = libm("pow", size, power)
    # Rounding 1 / n alone can cost hundreds of ULPs, so put back what it lost.
    lost = (-power).apply("fma", degree, 1) / degree
    root = choose(root.is_finite() & root.ne(0), root + root * (lost * libm("log", size)), root)
    return choose(n.eq(0) | (x < 0) & ~odd, math.nan, choose(odd, copysign(root, x), root))


@pure
def _lgamma_r(x: Lane) -> tuple[Lane, Lane]:
    whole = x.apply("floor")
    negative = (x < 0) & _within_one_turn(whole).ne(0)
    sign = choose(negative, -1, x.code.constant(I32, 1))
    return libm("lgamma", x), choose((x <= 0) & x.eq(whole), 0, sign)


def _with_pointer(definition: Callable[..., Sequence[Lane]], call: BuiltinCall) -> Sequence[Lane]:
    """Return a function's first result, and store its second through the last argument."""
    returned, stored = zip(*(definition(*lanes) for lanes in call.by_lane(-1)), strict=True)
    detail = access(call.space(-1), stored[0].type, len(stored), padded(len(stored)))
    call.code.emit(Store, (), [*call.args[-1], *stored], detail)
    return returned


_DEFINITIONS: dict[str, Callable[..., Lane]] = {
    **{name: partial(libm, name) for name in _IN_LIBM},
    **{f"{name}pi": _over_pi(name) for name in ("acos", "asin", "atan", "atan2")},
    "cbrt": _cbrt,
    "ceil": lambda x: x.apply("ceil"),
    "copysign": copysign,
    "cospi": _in_double(_cospi),
    "fabs": abs,
    "fdim": lambda x, y: choose(x <= y, 0, x - y),
    "floor": lambda x: x.apply("floor"),
    "fma": floats.fma,
    "fmax": floats.fmax,
    "fmin": floats.fmin,
    "ilogb": floats.ilogb,
    "ldexp": floats.ldexp,
    "mad": lambda x, y, z: x * y + z,
    "maxmag": floats.maxmag,
    "minmag": floats.minmag,
    "nan": floats.nan,
    "nextafter": floats.nextafter,
    "pown": _in_double(lambda x, n: libm("pow", x, n.to(F64))),
    "powr": _powr,
    "rint": lambda x: x.apply("rint"),
    "rootn": _in_double(_rootn),
    "round": floats.round_away,
    "rsqrt": _rsqrt,
    "sinpi": _in_double(_sinpi),
    "sqrt": lambda x: x.apply("sqrt"),
    "tanpi": _in_double(lambda x: _sinpi(x) / _cospi(x)),
    "trunc": lambda x: x.apply("ftrunc"),
}
for _prefix in ("native", "half"):
    _DEFINITIONS |= {f"{_prefix}_{name}": _DEFINITIONS[name] for name in _RELAXED}
    _DEFINITIONS |= {f"{_prefix}_divide": lambda x, y: x / y, f"{_prefix}_recip": lambda x: 1 / x}

_TWO_RESULTS: dict[str, Callable[..., Sequence[Lane]]] = {
    "fract": floats.fract,
    "frexp": floats.frexp,
    "lgamma_r": _lgamma_r,
    "modf": floats.modf,
    "remquo": floats.remquo,
    "sincos": lambda x: (libm("sin", x), libm("cos", x)),
}

BUILTINS: dict[str, Expansion] = {
    **{name: lanewise(definition) for name, definition in _DEFINITIONS.items()},
    **{name: partial(_with_pointer, definition) for name, definition in _TWO_RESULTS.items()},
}
