"""What each maths function should give, from mpmath and the specification's rules for special values."""

import math
from fractions import Fraction
from math import copysign, inf, isfinite, isinf, isnan, nan

import mpmath
import numpy as np

from tests.compiler.builtins.exact import rounded

mp = mpmath.mp.clone()
mp.prec = 120


def _ordinary(x):
    return x != 0 and isfinite(x)


def _with(precise, special):
    """Use mpmath, except at zeros, infinities and poles and outside the domain, where C's rules hold."""

    def reference(*args):
        if all(map(_ordinary, args)):
            value = precise(*map(mp.mpf, args))
            if isinstance(value, mp.mpf) and mp.isfinite(value) and value:
                return value
        with np.errstate(all="ignore"):
            return float(special(*args))

    return reference


def _over_pi(reference):
    return lambda *args: value if (value := reference(*args)) == 0 or value != value else value / mp.pi


def _is_pole(x):
    return x <= 0 and isfinite(x) and x == int(x)


def _tgamma(x):
    if x == 0 or _is_pole(x) or not isfinite(x):
        return copysign(inf, x) if x == 0 else x if x == inf else nan
    return inf if x > 200 else mp.gamma(x)


def _sinpi(x):
    return nan if not isfinite(x) else mp.sinpi(x) or copysign(0, x)


def _cospi(x):
    return nan if not isfinite(x) else mp.cospi(x) or 0.0


def _tanpi(x):
    if not isfinite(x):
        return nan
    sine, cosine = _sinpi(x), _cospi(x)
    return copysign(inf, sine) if cosine == 0 else sine * float(cosine) if sine == 0 else sine / cosine


def _power(x, y):
    """mpmath would work out all the digits of a huge whole power."""
    if x < 0 and y != int(y):
        return None
    return mp.exp(y * mp.log(abs(x))) * (-1 if x < 0 and int(y) % 2 else 1)


_pow = _with(_power, lambda x, y: np.float64(x) ** np.float64(y))


def _powr(x, y):
    if isnan(x) or isnan(y) or x < 0 or (y == 0 and (x == 0 or isinf(x))) or (x == 1 and isinf(y)):
        return nan
    return _pow(abs(x), y)


def _rootn(x, n):
    if n == 0 or isnan(x) or (x < 0 and n % 2 == 0):
        return nan
    sign = copysign(1, x) if n % 2 else 1.0
    if _ordinary(x):
        return sign * mp.exp(mp.log(abs(x)) / n)
    return sign * (inf if (x == 0) == (n < 0) else 0.0)


def _remainder(x, y):
    return nan if isinf(x) or y == 0 else math.remainder(x, y)


def _quotient(x, y):
    if isnan(_remainder(x, y)) or isinf(y):
        return 0
    quotient = round(Fraction(x) / Fraction(y))
    return abs(quotient) % 128 * (-1 if quotient < 0 else 1)


def _fmax(x, y):
    return None if x == y == 0 else float(np.fmax(x, y))


def _fmin(x, y):
    return None if x == y == 0 else float(np.fmin(x, y))


def _whole(function):
    return lambda x: copysign(function(x), x) if isfinite(x) else x


_INVERSES = {
    name: _with(getattr(mp, name), getattr(np, f"arc{name[1:]}"))
    for name in ("acos", "asin", "atan", "atan2", "acosh", "asinh", "atanh")
}
_SAME_NAME = (
    "cos",
    "cosh",
    "exp",
    "expm1",
    "hypot",
    "log",
    "log10",
    "log1p",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
)

# Each with its limit in ULPs, which is the least that the specification gives for any type but half.
_LIMITS = {
    "acos": 4, "asin": 4, "atan": 5, "atan2": 6, "acosh": 4, "asinh": 4, "atanh": 5, "cos": 4, "cosh": 4,
    "exp": 3, "expm1": 3, "hypot": 4, "log": 3, "log10": 3, "log1p": 2, "sin": 4, "sinh": 4, "sqrt": 0.5,
    "tan": 5, "tanh": 5,
}  # fmt: skip
APPROXIMATE = {
    **{name: (_LIMITS[name], reference) for name, reference in _INVERSES.items()},
    **{name: (_LIMITS[name], _with(getattr(mp, name), getattr(np, name))) for name in _SAME_NAME},
    **{f"{name}pi": (5, _over_pi(_INVERSES[name])) for name in ("acos", "asin", "atan", "atan2")},
    "cbrt": (2, _with(lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt)),
    "cospi": (4, _cospi),
    "erf": (16, _with(mp.erf, math.erf)),
    "erfc": (16, _with(lambda x: mp.erfc(min(max(x, -40), 40)), math.erfc)),
    "exp2": (3, _with(lambda x: _power(2, x), np.exp2)),
    "exp10": (3, _with(lambda x: _power(10, x), np.exp2)),
    "log2": (3, _with(lambda x: mp.log(x, 2), np.log2)),
    "pow": (16, _pow),
    "pown": (16, _pow),
    "powr": (16, _powr),
    "rootn": (16, _rootn),
    "rsqrt": (2, _with(lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x))),
    "sinpi": (4, _sinpi),
    "tanpi": (6, _tanpi),
    "tgamma": (16, _tgamma),
    # The specification gives this one no limit.
    "lgamma": (
        16,
        lambda x: abs(x) if not isfinite(x) else inf if _is_pole(x) else mp.loggamma(x).real or 0.0,
    ),
    "degrees": (2, _with(mp.degrees, np.degrees)),
    "radians": (2, _with(mp.radians, np.radians)),
}


def exact(dtype):
    """Return {expression: value} for the functions of x and y that have one right result."""
    below_one = float(np.nextafter(dtype(1), dtype(0)))

    def fract(x):
        if not _ordinary(x):
            return x if isnan(x) else copysign(0, x)
        return min(rounded(Fraction(x) % 1, dtype), below_one)

    def quietly(function):
        return lambda x, y: float(np.errstate(all="ignore")(function)(dtype(x), dtype(y)))

    of_x = {
        "ceil(x)": _whole(math.ceil),
        "floor(x)": _whole(math.floor),
        "trunc(x)": _whole(math.trunc),
        "rint(x)": _whole(round),
        "round(x)": _whole(lambda x: math.floor(abs(Fraction(x)) + Fraction(1, 2))),
        "fabs(x)": abs,
        "logb(x)": lambda x: float(math.frexp(x)[1] - 1) if _ordinary(x) else abs(x) or -inf,
        "sign(x)": lambda x: 0.0 if isnan(x) else x and copysign(1, x),
        "fract(x, &f)": fract,
        "fract(x, &f), f": _whole(math.floor),
        "modf(x, &f)": lambda x: math.modf(x)[0],
        "modf(x, &f), f": lambda x: math.modf(x)[1],
        "frexp(x, &i)": lambda x: math.frexp(x)[0],
    }
    return {expression: lambda x, y, value=value: value(x) for expression, value in of_x.items()} | {
        "copysign(x, y)": copysign,
        "fdim(x, y)": quietly(lambda x, y: 0 if x <= y else x - y),
        "fmax(x, y)": _fmax,
        "fmin(x, y)": _fmin,
        "maxmag(x, y)": lambda x, y: x if abs(x) > abs(y) else y if abs(y) > abs(x) else _fmax(x, y),
        "minmag(x, y)": lambda x, y: x if abs(x) < abs(y) else y if abs(y) < abs(x) else _fmin(x, y),
        "fmod(x, y)": quietly(np.fmod),
        "remainder(x, y)": _remainder,
        "remquo(x, y, &i)": _remainder,
        "nextafter(x, y)": quietly(lambda x, y: y if x == y else np.nextafter(x, y)),
        "x / y": quietly(np.divide),
        "step(x, y)": lambda x, y: float(not y < x),
    }


INTEGER_RESULTS = {
    "ilogb(x)": lambda x, y: math.frexp(x)[1] - 1 if _ordinary(x) else 2**31 - 1 if x else -(2**31),
    "frexp(x, &i), i": lambda x, y: math.frexp(x)[1],
    "remquo(x, y, &i), i": _quotient,
    "lgamma_r(x, &i), i": lambda x, y: (
        None if not isfinite(x) else 0 if _is_pole(x) else -1 if x < 0 and math.floor(x) % 2 else 1
    ),
}


def ulps(got, expected, dtype):
    """Return the error in units of the last place. Beyond the greatest float, infinity is next."""
    info = np.finfo(dtype)
    beyond = mp.ldexp(1, info.maxexp)
    if isnan(got):
        return inf
    got, expected = (min(max(mp.mpf(value), -beyond), beyond) for value in (got, expected))
    exponent = min(max(mp.frexp(expected)[1] - 1, info.minexp), info.maxexp - 1)
    return abs(got - expected) / mp.ldexp(1, exponent - info.nmant)
