"""Integer functions, against Python's unbounded integers."""

import numpy as np
import pytest

from tests.compiler.builtins.applying import INTEGERS, NAMES, apply, integer_like, mistakes, samples

WIDTHS = dict(zip(INTEGERS, (16, 3, 8, 2, 4, 3, 2, 4), strict=True))


def definitions(scalar):
    """Return {expression: (its type, its value)}."""
    info, unsigned = np.iinfo(INTEGERS[scalar]), integer_like(scalar, signed=False)
    bits, mask = info.bits, (1 << info.bits) - 1

    def saturated(value):
        return min(max(value, info.min), info.max)

    def wrapped(value):
        return (value - info.min & mask) + info.min

    def in_24_bits(*values):
        return all(info.min >> 8 <= value <= info.max >> 8 for value in values)

    own = {
        "add_sat(x, y)": lambda x, y, z: saturated(x + y),
        "sub_sat(x, y)": lambda x, y, z: saturated(x - y),
        "mad_sat(x, y, z)": lambda x, y, z: saturated(x * y + z),
        "hadd(x, y)": lambda x, y, z: x + y >> 1,
        "rhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
        "mul_hi(x, y)": lambda x, y, z: x * y >> bits,
        "mad_hi(x, y, z)": lambda x, y, z: wrapped((x * y >> bits) + z),
        "clz(x)": lambda x, y, z: bits - (x & mask).bit_length(),
        "popcount(x)": lambda x, y, z: (x & mask).bit_count(),
        "rotate(x, y)": lambda x, y, z: wrapped(x << y % bits | (x & mask) >> bits - y % bits),
        "min(x, y)": lambda x, y, z: min(x, y),
        "max(x, y)": lambda x, y, z: max(x, y),
        f"max(x, ({scalar})7)": lambda x, y, z: max(x, 7),
        "clamp(x, y, z)": lambda x, y, z: sorted((x, y, z))[1] if y <= z else None,
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
    }
    if bits == 32:
        own["mul24(x, y)"] = lambda x, y, z: wrapped(x * y) if in_24_bits(x, y) else None
        own["mad24(x, y, z)"] = lambda x, y, z: wrapped(x * y + z) if in_24_bits(x, y) else None
    table = {expression: (scalar, value) for expression, value in own.items()}
    table["abs(x)"] = unsigned, lambda x, y, z: abs(x)
    table["abs_diff(x, y)"] = unsigned, lambda x, y, z: abs(x - y)
    if bits < 64:
        twice = NAMES[np.dtype(f"{info.kind}{bits // 4}")]
        table["upsample(x, abs(y))"] = twice, lambda x, y, z: x << bits | abs(y)
    return table


@pytest.mark.parametrize("scalar", INTEGERS)
@pytest.mark.parametrize(("engine", "vector"), [("compiled", False), ("interpreter", True)])
def test_integer_functions_are_exact(scalar, engine, vector):
    table, arrays = definitions(scalar), samples(scalar, scalar, scalar, count=200)
    types = {expression: type for expression, (type, _) in table.items()}
    results = apply(types, *arrays, width=WIDTHS[scalar] if vector else 1, engine=engine)
    assert mistakes(results, {expression: value for expression, (_, value) in table.items()}, *arrays) == []
