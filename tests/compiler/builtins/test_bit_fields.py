"""Bit fields and integer dot products, against Python's integers."""

import itertools

import numpy as np
import pytest

from clscope._base.scalars import SCALAR_TYPES
from tests.support import ROUTES, run

FIELDS = """kernel void k(global {0}2 *out, global const {0}2 *in, global const uint2 *fields) {{
  size_t i = get_global_id(0);
  out[4 * i] = bitfield_insert(in[i], in[i].yx, fields[i].x, fields[i].y);
  out[4 * i + 1] = as_{0}2(bitfield_extract_signed(in[i], fields[i].x, fields[i].y));
  out[4 * i + 2] = as_{0}2(bitfield_extract_unsigned(in[i], fields[i].x, fields[i].y));
  out[4 * i + 3] = bit_reverse(in[i]);
}}"""
DOTS = """kernel void k(global int *out, global const uint *in) {
  size_t i = get_global_id(0);
  uint a = in[3 * i], b = in[3 * i + 1], sum = in[3 * i + 2];
  out += 4 * i;
  out[0] = dot(as_{0}4(a), as_{1}4(b));
  out[1] = dot_4x8packed_{2}_{3}(a, b);
  out[2] = dot_acc_sat(as_{0}4(a), as_{1}4(b), ({3})sum);
  out[3] = dot_acc_sat_4x8packed_{2}_{3}(a, b, sum);
}"""


def expected_fields(base, other, offset, count, bits):
    mask = (1 << count) - 1
    field = base >> offset & mask
    extended = field - (field >> max(count - 1, 0) << count)
    inserted = base & ~(mask << offset) | (other & mask) << offset
    return [inserted, extended % (1 << bits), field, int(f"{base:0{bits}b}"[::-1], 2)]


@pytest.mark.parametrize("settings", ROUTES, ids=str)
@pytest.mark.parametrize("name", ["char", "ushort", "int", "ulong"])
def test_bit_fields_of_every_extent(name, settings):
    bits, code = SCALAR_TYPES[name].bits, f"u{SCALAR_TYPES[name].size}"
    edges = itertools.product((0, 1, 5, bits - 1, bits), repeat=2)
    fields = [(offset, count) for offset, count in edges if offset + count <= bits]
    given = np.random.default_rng(1).integers(0, 1 << bits, (len(fields), 2), code)
    out = np.zeros((len(fields), 4, 2), code)
    ran = run(FIELDS.format(name), out, given, np.uint32(fields), size=len(fields), **settings)
    assert not ran.findings + ran.summary.hazards
    for results, (x, y), field in zip(out, given.tolist(), fields, strict=True):
        assert results.T.tolist() == [expected_fields(*pair, *field, bits) for pair in ((x, y), (y, x))]


def test_a_field_past_the_width_is_a_hazard(engine):
    source = "kernel void k(global uint *v) { *v = bitfield_extract_unsigned(*v, 30, 3); }"
    (hazard,) = run(source, np.zeros(1, np.uint32), engine=engine).summary.hazards
    assert "3 bits from bit 30" in hazard.message


@pytest.mark.parametrize("settings", ROUTES, ids=str)
@pytest.mark.parametrize("signs", ["uu", "ss", "us", "su"])
def test_dot_products_are_exact_and_their_sums_saturate(signs, settings):
    words = np.random.default_rng(2).integers(0, 1 << 32, (24, 3), np.uint32)
    words[:18, 2] = [2**31 - 9, 2**31 + 9, 2**32 - 9] * 6
    result = np.uint32 if signs == "uu" else np.int32
    source = DOTS
    for place, word in enumerate([*({"u": "uchar", "s": "char"}[s] for s in signs), signs]):
        source = source.replace(f"{{{place}}}", word)
    out = np.zeros((24, 4), result)
    run(source.replace("{3}", "uint" if signs == "uu" else "int"), out, words, size=24, **settings)
    left, right = (
        words[:, [n]].copy().view({"u": "u1", "s": "i1"}[sign]).astype(int) for n, sign in enumerate(signs)
    )
    dots, limits = (left * right).sum(axis=1), np.iinfo(result)
    sums = np.clip(dots + words[:, 2].astype(result), limits.min, limits.max)
    assert out.tolist() == np.stack([dots, dots, sums, sums], axis=1).tolist()
