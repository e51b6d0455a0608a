"""Geometric functions, against mpmath."""

import math

import numpy as np
import pytest

from tests.compiler.builtins.applying import FLOATS, apply, randoms, same
from tests.compiler.builtins.maths_reference import mp, ulps


def rows(results, width):
    return [values.reshape(-1, width).tolist() for values in results.values()]


@pytest.mark.parametrize("scalar", FLOATS)
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_lengths_and_directions_neither_overflow_nor_underflow(scalar, width, engine):
    dtype, info = FLOATS[scalar], np.finfo(FLOATS[scalar])
    x = randoms(scalar, 60 * width, width)
    x[:width], x[width : 2 * width] = info.smallest_subnormal, info.max
    x[2 * width : 3 * width] = [info.max**0.6, info.max**-0.3, 1, -1][:width]
    type = f"{scalar}{width if width > 1 else ''}"
    expressions = dict.fromkeys(
        [f"({type})length(x)", f"({type})distance(({type})0, x)", "normalize(x)"], scalar
    )
    results = rows(apply(expressions, x, width=width, engine=engine), width)
    for p, length, distance, direction in zip(x.reshape(-1, width).tolist(), *results, strict=True):
        size = mp.norm(p)
        assert max(ulps(length[0], size, dtype), ulps(distance[0], size, dtype)) <= 2, p
        assert all(
            ulps(got, lane / (size or 1), dtype) <= 2 for got, lane in zip(direction, p, strict=True)
        ), p


@pytest.mark.parametrize("scalar", FLOATS)
def test_normalize_has_rules_for_zero_infinity_and_nan(scalar, engine):
    x = np.array([0, -0.0, -math.inf, 5, 3, math.nan, math.inf, math.nan], FLOATS[scalar])
    got = apply({"normalize(x)": scalar}, x, width=2, engine=engine)["normalize(x)"].tolist()
    assert all(map(same, got, [0.0, -0.0, -1.0, 0.0, *[math.nan] * 4])), got


@pytest.mark.parametrize(("scalar", "width"), [("half", 4), ("float", 3), ("float", 4), ("double", 3)])
def test_products_of_small_whole_numbers_are_exact(scalar, width, engine):
    p, q = np.random.default_rng(0).integers(-9, 9, (2, 20, width)).astype(FLOATS[scalar])
    expressions = dict.fromkeys([f"({scalar}{width})dot(x, y)", "cross(x, y)"], scalar)
    dot, cross = rows(apply(expressions, p.ravel(), q.ravel(), width=width, engine=engine), width)
    assert [row[0] for row in dot] == (p * q).sum(axis=1).tolist()
    assert cross == np.pad(np.cross(p[:, :3], q[:, :3]), [(0, 0), (0, width - 3)]).tolist()


def test_fast_forms_agree_on_everyday_values(engine):
    expressions = ["(float2)fast_length(x)", "(float2)fast_distance(x, -x)", "fast_normalize(x)"]
    results = apply(dict.fromkeys(expressions, "float"), np.float32([3, -4, 0, 0]), width=2, engine=engine)
    np.testing.assert_allclose(
        list(results.values()), [[5, 5, 0, 0], [10, 10, 0, 0], [0.6, -0.8, 0, 0]], 1e-6
    )
