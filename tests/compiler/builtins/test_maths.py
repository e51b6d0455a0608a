"""Maths and common functions, within the specification's limits."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from tests.compiler.builtins.applying import FLOATS, apply, integer_like, mistakes, randoms, same, samples
from tests.compiler.builtins.exact import rounded
from tests.compiler.builtins.maths_reference import APPROXIMATE, INTEGER_RESULTS, exact, ulps

OF_TWO_FLOATS, WITH_AN_INT = ("atan2", "atan2pi", "hypot", "pow", "powr"), ("pown", "rootn")
OF_ONE = [name for name in APPROXIMATE if name not in OF_TWO_FLOATS + WITH_AN_INT]
RELAXED = ("cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan")

pytestmark = [
    pytest.mark.parametrize("scalar", FLOATS),
    pytest.mark.parametrize(("engine", "width"), [("compiled", 1), ("interpreter", 3)]),
]


@cache
def reference(name):
    """Values are remembered by their text, which tells 0 from -0."""
    known = {}

    def value(*args):
        if repr(args) not in known:
            known[repr(args)] = APPROXIMATE[name][1](*args)
        return known[repr(args)]

    return value


def too_far(names, scalar, *arrays, **how):
    """`names` has the function that each expression is held to."""

    def agree(expression, got, expected):
        if isinstance(expected, float) and (expected == 0 or not math.isfinite(expected)):
            return same(got, expected)
        limit = APPROXIMATE[names[expression]][0]
        return ulps(got, expected, FLOATS[scalar]) <= (min(limit, 1) if scalar == "half" else limit)

    results = apply(dict.fromkeys(names, scalar), *arrays, **how)
    return mistakes(results, {key: reference(name) for key, name in names.items()}, *arrays, agree=agree)


def test_functions_of_one_float_are_within_their_limits(scalar, engine, width):
    names = {f"{name}(x)": name for name in OF_ONE}
    names |= {"sincos(x, &f)": "sin", "sincos(x, &f), f": "cos", "lgamma_r(x, &i)": "lgamma"}
    if scalar == "float":
        names |= {f"{prefix}_{name}(x)": name for prefix in ("half", "native") for name in RELAXED}
    assert too_far(names, scalar, *samples(scalar, count=120), width=width, engine=engine) == []


def test_functions_of_two_floats_are_within_their_limits(scalar, engine, width):
    names = {f"{name}(x, y)": name for name in OF_TWO_FLOATS}
    assert too_far(names, scalar, *samples(scalar, scalar, count=200), width=width, engine=engine) == []


def test_whole_powers_and_roots_are_within_their_limits(scalar, engine, width):
    names = {f"{name}(x, y)": name for name in WITH_AN_INT}
    assert too_far(names, scalar, *samples(scalar, "int", count=300), width=width, engine=engine) == []


def test_exact_functions_are_exact(scalar, engine, width):
    x, y = samples(scalar, scalar, count=200)
    x[-1] = np.nextafter(FLOATS[scalar](0.5), FLOATS[scalar](0))
    floats = exact(FLOATS[scalar])
    types = dict.fromkeys(floats, scalar) | dict.fromkeys(INTEGER_RESULTS, "int")
    assert mistakes(apply(types, x, y, width=width, engine=engine), floats | INTEGER_RESULTS, x, y) == []


def test_ldexp_rounds_once(scalar, engine, width):
    def ldexp(x, n):
        if x == 0 or not math.isfinite(x):
            return x
        return rounded(Fraction(x) * Fraction(2) ** min(max(n, -3000), 3000), FLOATS[scalar])

    arrays = samples(scalar, "int", count=200)
    results = apply({"ldexp(x, y)": scalar}, *arrays, width=width, engine=engine)
    assert mistakes(results, {"ldexp(x, y)": ldexp}, *arrays) == []


def test_fma_rounds_once(scalar, engine, width):
    def fma(*args):
        x, y, z = map(Fraction, args) if all(map(math.isfinite, args)) else args
        return rounded(x * y + z, FLOATS[scalar]) or None

    x, y, z = (randoms(scalar, 300, seed) for seed in range(3))
    with np.errstate(all="ignore"):
        z[::2] = np.nan_to_num(-x * y)[::2]
    results = apply({"fma(x, y, z)": scalar}, x, y, z, width=width, engine=engine)
    assert mistakes(results, {"fma(x, y, z)": fma}, x, y, z) == []


def test_blends_follow_their_formulas(scalar, engine, width):
    x, y, z = (np.random.default_rng(0).random((3, 60)) + np.array([[-2], [1], [0]])).astype(FLOATS[scalar])
    a, b, c = (array.astype(np.float64) for array in (x, y, z))
    t = np.clip((4 * c - 2 - a) / (b - a), 0, 1)
    expected = {
        "mix(x, y, z)": a + (b - a) * c,
        f"mix(x, y, ({scalar})0.25f)": a + (b - a) / 4,
        "smoothstep(x, y, 4 * z - 2)": t * t * (3 - 2 * t),
        "clamp(4 * z - 2, x, y)": np.clip(4 * c - 2, a, b),
        "mad(x, y, z)": a * b + c,
        "min(y, 2 * z)": np.minimum(b, 2 * c),
        "max(y, 2 * z)": np.maximum(b, 2 * c),
    }
    for expression, got in apply(
        dict.fromkeys(expected, scalar), x, y, z, width=width, engine=engine
    ).items():
        assert got == pytest.approx(expected[expression], abs=4 * float(np.finfo(x.dtype).eps)), expression


def test_every_nan_code_gives_a_nan(scalar, engine, width):
    (codes,) = samples(integer_like(scalar, signed=False))
    assert np.isnan(apply({"nan(x)": scalar}, codes, width=width, engine=engine)["nan(x)"]).all()
