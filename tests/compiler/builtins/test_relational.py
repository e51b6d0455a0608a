"""Relational functions and shuffles, against NumPy."""

import numpy as np
import pytest

from tests.compiler.builtins.applying import FLOATS, INTEGERS, TYPES, apply, integer_like, randoms, samples


@pytest.mark.parametrize("scalar", FLOATS)
@pytest.mark.parametrize("width", [1, 4])
def test_true_is_one_in_a_scalar_and_all_ones_in_a_vector(scalar, width, engine):
    x, y = samples(scalar, scalar, count=20)
    expected = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y),
        "isfinite(x)": np.isfinite(x),
        "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
        "isordered(x, y)": ~np.isnan(x) & ~np.isnan(y),
        "isunordered(x, y)": np.isnan(x) | np.isnan(y),
        "signbit(x)": np.signbit(x),
    }
    type, true = ("int", 1) if width == 1 else (integer_like(scalar), -1)
    for expression, got in apply(dict.fromkeys(expected, type), x, y, width=width, engine=engine).items():
        assert got.tolist() == (expected[expression] * true).tolist(), expression


@pytest.mark.parametrize("scalar", ["uchar", "half", "int", "double"])
@pytest.mark.parametrize("width", [1, 8])
def test_select_tests_a_scalar_whole_and_a_vector_by_its_top_bits(scalar, width, engine):
    x, y, z = randoms(scalar, 64, 0), randoms(scalar, 64, 1), randoms(integer_like(scalar), 64, 2)
    z[:2] = 0, 1
    mask = f"as_{scalar}{width if width > 1 else ''}(z)"
    expressions = dict.fromkeys(["select(x, y, z)", f"bitselect(x, y, {mask})"], scalar)
    selected, mixed = apply(expressions, x, y, z, width=width, engine=engine).values()
    assert selected.tolist() == np.where(z != 0 if width == 1 else z < 0, y, x).tolist()
    assert mixed.view(z.dtype).tolist() == (x.view(z.dtype) & ~z | y.view(z.dtype) & z).tolist()


@pytest.mark.parametrize(("scalar", "n"), [("char", "3"), ("short", ""), ("int", "2"), ("long", "4")])
def test_any_and_all_look_at_top_bits(scalar, n, engine):
    width = int(n or 1)
    x = randoms(scalar, 60 * width, 0)
    expressions = dict.fromkeys([f"(int{n})any(x)", f"(int{n})all(x)"], "int")
    some, every = apply(expressions, x, width=width, engine=engine).values()
    negative = (x < 0).reshape(-1, width)
    assert (some[::width].tolist(), every[::width].tolist()) == (list(negative.any(1)), list(negative.all(1)))


@pytest.mark.parametrize(("scalar", "width"), [("char", 16), ("half", 8), ("float", 4), ("ulong", 2)])
def test_shuffles_ignore_the_high_bits_of_the_mask(scalar, width, engine):
    x, y = np.arange(2 * 96).reshape(2, -1).astype(TYPES[scalar])
    z = randoms(integer_like(scalar, signed=False), 96, 0)
    expressions = dict.fromkeys(["shuffle(x, z)", "shuffle2(x, y, z)"], scalar)
    one, two = apply(expressions, x, y, z, width=width, engine=engine).values()
    both, mask = np.hstack([x.reshape(-1, width), y.reshape(-1, width)]), z.reshape(-1, width)
    for got, span in ((one, width), (two, 2 * width)):
        assert (
            got.tolist()
            == np.take_along_axis(both, (mask % span).astype(INTEGERS["int"]), 1).ravel().tolist()
        )
