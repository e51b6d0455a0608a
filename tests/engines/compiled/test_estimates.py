"""The runtime's estimates of maths functions, against their definition: the C library on doubles, rounded."""

import ctypes

import numpy as np
import pytest

from clscope._engines.compiled.gangs.shape import INSTRUCTION_SETS
from clscope._engines.compiled.linking import processor
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.gang_structs import USUAL_MEMBERS
from clscope._ir.details import ROUNDED_FROM_DOUBLE

COUNT = 4096
_PRESENT = set(processor()[-1].split(","))
_EDGES = [
    0,
    -0.0,
    1,
    -1,
    2,
    0.5,
    1e-45,
    1e-38,
    3e38,
    87.3,
    88.7,
    -87.3,
    -103,
    126,
    -126,
    32768,
    np.pi,
    np.inf,
    np.nan,
]


def arguments(seed):
    """Return edge cases, any bit patterns, and then ordinary positive numbers."""
    random = np.random.default_rng(seed)
    patterns = random.integers(1 << 32, size=COUNT // 2, dtype=np.uint32).view(np.float32)
    edges = random.choice(np.float32(_EDGES), COUNT // 4)
    return np.concatenate([edges, patterns, random.uniform(0, 10, COUNT // 4).astype(np.float32)])


def called(function, type, name, xs, ys):
    arity = 2 if name == "powf" else 1
    typed = ctypes.CFUNCTYPE(type, *[type] * arity)(function)
    with np.errstate(over="ignore"):
        return np.float32([typed(*pair[:arity]) for pair in zip(xs.tolist(), ys.tolist(), strict=True)])


def defined(name, xs, ys):
    results = called((name.removesuffix("f"), ctypes.CDLL(None)), ctypes.c_double, name, xs, ys)
    return np.where(np.isnan(results), np.float32(np.nan), results)


@pytest.mark.parametrize("name", sorted(ROUNDED_FROM_DOUBLE))
def test_the_scalar_function_is_the_rounded_double_one(name):
    xs, ys = arguments(1), arguments(2)
    results = called(library.address_of(f"rounded_{name}"), ctypes.c_float, name, xs, ys)
    assert results.tobytes() == defined(name, xs, ys).tobytes()


@pytest.mark.parametrize("version", [name for name, needed in INSTRUCTION_SETS.items() if needed <= _PRESENT])
@pytest.mark.parametrize("name", sorted(ROUNDED_FROM_DOUBLE))
def test_an_estimate_is_exact_or_declines_and_seldom_declines_an_ordinary_number(name, version):
    xs, ys, results = arguments(1), arguments(2), np.zeros(COUNT, np.float32)
    estimate = library.function(f"estimate_{name}_{version}", 3)
    for first in range(0, COUNT, USUAL_MEMBERS):
        estimate(*(each.ctypes.data + 4 * first for each in (results, xs, ys)))
    is_sure = ~np.isnan(results)
    assert results[is_sure].tobytes() == defined(name, xs, ys)[is_sure].tobytes()
    assert is_sure[-COUNT // 4 :].mean() > 0.99
