"""Conversions, and loads and stores of halves, in every rounding mode."""

import math
from functools import partial

import numpy as np
import pytest

from tests.compiler.builtins.applying import FLOATS, INTEGERS, PRAGMAS, TYPES, apply, edges, mistakes, randoms
from tests.compiler.builtins.exact import TO_WHOLE, rounded
from tests.support import run


def awkward(scalar):
    """Return values on and beside each type's limits, and the ties of each rounding."""
    centres = [2**power for power in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64)]
    centres += [2049, 2051, 65504, 65520, 2**24 + 1, 2**24 + 3, 2**53 + 1, 2**60 + 2**36]
    centres += [-centre for centre in centres]
    if scalar in INTEGERS:
        info = np.iinfo(INTEGERS[scalar])
        near = [centre + step for centre in centres for step in (-1, 0, 1)]
        values = np.array([value for value in near if info.min <= value <= info.max], TYPES[scalar])
    else:
        with np.errstate(over="ignore"):
            middle = np.array([*map(float, centres), 0.5, -1.5, 2.0**-25, 2.0**-150, 2.0**128], TYPES[scalar])
            values = np.concatenate([middle, *(np.nextafter(middle, way) for way in (-np.inf, np.inf))])
    return np.concatenate([values, edges(scalar), randoms(scalar, 40, 0)])


def to_integer(x, info, mode, saturating):
    if isinstance(x, float):
        x = 0 if math.isnan(x) else TO_WHOLE[mode](x) if math.isfinite(x) else x
        if not saturating and not info.min <= x <= info.max:
            return None
    return min(max(x, info.min), info.max) if saturating else (x - info.min) % (1 << info.bits) + info.min


def conversions(n):
    """Return {expression: (its type, its value)}."""
    table = {}
    for mode in ("", *TO_WHOLE):
        suffix = f"_{mode}" if mode else ""
        for name, dtype in FLOATS.items():
            table[f"convert_{name}{n}{suffix}(x)"] = name, partial(rounded, dtype=dtype, mode=mode or "rte")
        for name, dtype in INTEGERS.items():
            for saturation in ("", "_sat"):
                value = partial(to_integer, info=np.iinfo(dtype), mode=mode or "rtz", saturating=saturation)
                table[f"convert_{name}{n}{saturation}{suffix}(x)"] = name, value
    return table


@pytest.mark.parametrize("scalar", TYPES)
@pytest.mark.parametrize(("engine", "n"), [("compiled", ""), ("interpreter", "3")])
def test_every_conversion_rounds_and_saturates_as_its_name_says(scalar, engine, n):
    table, values = conversions(n), awkward(scalar)
    results = apply({key: type for key, (type, _) in table.items()}, values, width=int(n or 1), engine=engine)
    assert mistakes(results, {key: value for key, (_, value) in table.items()}, values) == []


@pytest.mark.parametrize("scalar", ["float", "double"])
def test_stores_of_halves_round_once(scalar, engine):
    values = awkward(scalar)
    out = np.zeros((len(TO_WHOLE), len(values)), np.float16)
    stores = [f"vstore_half_{mode}(x[i], i, out + {row * len(values)});" for row, mode in enumerate(TO_WHOLE)]
    source = f"kernel void k(global {scalar} *x, global half *out) {{ int i = get_global_id(0);"
    run(source + "".join(stores) + "}", values, out, size=len(values), engine=engine)
    references = {mode: partial(rounded, dtype=np.float16, mode=mode) for mode in TO_WHOLE}
    assert mistakes(dict(zip(TO_WHOLE, out, strict=True)), references, values) == []


def test_every_half_loads_exactly():
    halves, out = np.arange(1 << 16, dtype=np.uint16).view(np.float16), np.zeros(1 << 16, np.float32)
    source = """kernel void k(global half *x, global float4 *out) {
        out[get_global_id(0)] = vload_half4(get_global_id(0), x); }"""
    run(source, halves, out, size=1 << 14)
    np.testing.assert_array_equal(out, halves.astype(np.float32))


def test_three_lanes_step_by_four_only_in_the_aligned_forms(engine):
    source = """kernel void k(global half *x, global half *packed, global half *aligned) {
        vstore_half3(vloada_half3(1, x), 1, packed);
        vstorea_half3(vload_half3(1, x), 1, aligned); }"""
    packed, aligned = np.zeros((2, 8), np.float16)
    ran = run(PRAGMAS + source, np.arange(8, dtype=np.float16), packed, aligned, engine=engine)
    assert not ran.findings
    assert (packed.tolist(), aligned.tolist()) == ([0, 0, 0, 4, 5, 6, 0, 0], [0, 0, 0, 0, 3, 4, 5, 0])
