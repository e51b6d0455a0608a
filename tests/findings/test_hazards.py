"""Which kernels have a hazard, and which have none. Each line of a kernel is a case of its own."""

import math

import numpy as np
import pytest

from tests.support import ROUTES, Local, run

HEAD = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { float weight; int owner; } Point;
kernel void k(global int *v, global float *f, local uchar *scratch, int big, int one, float nan) {
"""
LINES = {
    "v[0] = mul24(one << 23, 3);": "mul24-range",
    "v[0] = mul24((one << 23) - 1, -(one << 23));": None,
    "v[0] = mad24(3, -(one << 23) - 1, 0);": "mul24-range",
    "v[0] = mad24(3, one, big);": None,
    "v[0] = mul24((uint)(one << 24) - 1, 3u);": None,
    "v[0] = mul24((uint2)(1, -one), (uint2)3).x;": "mul24-range",
    "v[0] = (int)(2147483648.0f * one);": "conversion-range",
    "v[0] = (int)(-2147483648.0f * one) ^ (int)(2147483520.0f * one);": None,
    "v[0] = (int)(-2147483648.9 * one) ^ (int)(2147483647.9 * one);": None,
    "v[0] = (int)nan;": "conversion-range",
    "v[0] = (uint)(-0.9f * one) ^ (uchar)(255.9f * one) ^ (char)(-128.9f * one);": None,
    "v[0] = (uint)(-1.0f * one);": "conversion-range",
    "v[0] = convert_uchar_rte(255.5f * one);": "conversion-range",
    "v[0] = convert_uchar_sat_rte(255.5f * one) + convert_int_sat(nan);": None,
    "v[0] = (int)(half)(-65504.0f * one) ^ (short)(half)(-32768.0f * one);": None,
    "v[0] = (int)(half)(1e9f * one);": "conversion-range",
    "v[(big + one) & 1] = 1;": "deciding-overflow",
    "if (big * 2 + big * 3 > 0) v[0] = 1;": "deciding-overflow",
    "v[0] = big * 31 + one;": None,
    "v[((uint)big + one) & 1] = 1;": None,
    "v[0] = clamp(1, one, 0);": "builtin-domain",
    "v[0] = clamp(1u, 0u, (uint)-one) + clamp(1, one, one);": None,
    "f[0] = max(nan, 0.0f);": "builtin-domain",
    "f[0] = fmax(nan, 0.0f) + min(INFINITY, (float)one);": None,
    "f[0] = smoothstep(1.0f, one, 0.5f);": "builtin-domain",
    "{ float x = one; v[0] = *(int *)&x; }": "type-punning",
    "{ uint w[2] = {0}; for (int n = 0; n < 4; n++) ((ushort *)w)[n] = n; v[0] = w[0]; }": "type-punning",
    "{ union { int i[2]; float x[2]; } u; u.x[one] = 1; v[0] = u.i[one]; }": None,
    "{ int w[2]; w[one] = 1; v[0] = ((uchar *)w)[4] + ((uint *)w)[one]; }": None,
    "{ Point p[2]; p[one].weight = p[one].owner = 1; v[0] = p[one].owner + p[one].weight; }": None,
    "{ float w[4]; vstore4((float4)one, 0, w); v[0] = vload2(one, w).x; }": None,
    "{ ushort h[2]; vstore_half(1.0f, one, (half *)h); v[0] = h[one]; }": None,
    "{ local float *x = (local float *)scratch; x[0] = 1; ((local int *)x)[1] = 2; v[0] = x[0]; }": None,
    "{ local int *n = (local int *)scratch; n[0] = 1; v[0] = n[0]; }": None,
    "v[0] = *(local short *)scratch;": "type-punning",
    "barrier(CLK_LOCAL_MEM_FENCE); v[0] = *(local short *)scratch;": None,
}


def launch(lines, **settings):
    arrays = np.zeros(2, np.int32), np.zeros(2, np.float32)
    return run(HEAD + "\n".join(lines) + "}", *arrays, Local(16), 2**31 - 1, 1, math.nan, **settings)


@pytest.mark.parametrize("settings", ROUTES, ids=str)
def test_just_the_lines_on_which_devices_differ_are_hazards(settings):
    ran = launch(LINES, **settings)
    found = [(each.locations[0].source, each.kind) for each in ran.summary.hazards]
    lost = {"f[0] = max(nan, 0.0f);"} if "via_spirv" in settings else set()  # the translator writes `fmax`
    assert sorted(found) == sorted((line, kind) for line, kind in LINES.items() if kind and line not in lost)
    assert not ran.findings


def test_no_hazard_is_reported_with_the_check_off(engine):
    assert not launch(LINES, checks="all,-hazards", engine=engine).hazards


def test_the_overflow_check_takes_the_place_of_the_hazard(engine):
    ran = launch(["v[(big + one) & 1] = 1;"], checks="all,overflow", engine=engine)
    assert (ran.kinds, ran.hazards) == (["signed-overflow"], [])


def test_an_uninitialised_value_is_no_hazard(engine):
    assert not launch(
        ["float x; int n; int y = (uint)(x - 1) + mul24(~n >> 4 ^ big, 3);"], engine=engine
    ).hazards


def test_the_tests_for_hazards_are_not_counted_as_the_kernels_instructions(engine):
    (profile,) = launch(["v[0] = mul24(big, one);"], inst_counts=True, engine=engine).summary.profiles
    assert {name.split()[0] for name in profile.instructions} <= {"load", "mul", "offset", "store", "return"}


@pytest.mark.parametrize(
    ("element", "size", "body", "hazards"),
    [
        ("float4", 40, "v[0].x = 1;", ["buffer-size"]),
        ("float4", 48, "v[0].x = 1;", []),
        ("float4", 4, "", []),
        ("struct Header { int count; char text[]; }", 7, "v->text[2] = 1;", []),
        ("float", 6, "v[0] = 1;", []),
    ],
)
def test_a_buffer_that_is_used_must_hold_whole_structs_or_vectors(element, size, body, hazards):
    assert (
        run(f"kernel void k(global {element} *v) {{ {body} }}", np.zeros(size, np.uint8)).hazards == hazards
    )


@pytest.mark.parametrize(("items", "hazards"), [(5, ["buffer-size"]), (3, [])])
def test_floats_after_the_last_vector_matter_only_to_a_launch_over_all_the_vectors(items, hazards):
    source = "kernel void k(global float4 *v) { v[get_global_id(0)] = 1; }"
    assert run(source, np.zeros(22, np.float32), size=items).hazards == hazards
