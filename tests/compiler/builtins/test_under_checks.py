"""An expansion is checked like the author's own code, so it must add no finding and hide none."""

import numpy as np
import pytest

from tests.support import run

PARTLY_SET = "float4 v; v.xy = in[0]; int4 n; n.xy = (int2)(INT_MAX, INT_MIN); float4 f; int4 i;"


def kinds(statements, engine):
    source = f"kernel void k(global float *in, global float *out) {{ {PARTLY_SET} {statements} }}"
    arrays = np.ones(4, np.float32), np.zeros(4, np.float32)
    return run(source, *arrays, checks="all,overflow", engine=engine).kinds


def test_lanes_that_are_not_set_and_not_used_are_no_finding(engine):
    unary = ["sinpi", "cbrt", "sign", "round", "native_sqrt", "ilogb", "isnan"]
    values = [f"{name}(v).x" for name in unary] + [
        "fract(v, &f).x + f.y",
        "frexp(v, &i).x + i.y",
        "remquo(v, v, &i).x + i.y",
        "clamp(v, 0.0f, 1.0f).y",
        "fmax(v, 0.0f).x",
        "select(v, (float4)1, (int4)(0, 0, -1, -1)).w",
        "bitselect(v, (float4)1, as_float4((int4)-1)).z",
        "shuffle(v, (uint2)(1, 4)).y",
        "shuffle2(v, (float4)2, (uint2)(0, 7)).y",
        "length(v.xy)",
        "any(n)",
        "convert_char4_sat(v).x",
        "convert_float4_rtz(n).y",
        "add_sat(n, n).x",
        "mad_sat(n, n, n).y",
        "abs(n).y",
        "abs_diff(n, n.yxzw).x",
        "rhadd(n, n).x",
        "mad_hi(n, n, n).x",
    ]
    assert kinds("\n".join(f"out[0] = {value};" for value in values), engine) == []


@pytest.mark.parametrize(
    ("statements", "kind"),
    [
        ("out[0] = sinpi(v).z;", "undefined-store"),
        ("out[0] = length(v);", "undefined-store"),
        ("out[0] = shuffle(v, (uint2)(1, 6)).y;", "undefined-store"),
        ("fract(v, &f); vstore_half(f.w, 0, (global half *)out);", "undefined-store"),
        ("out[0] = vload3(1, in).x;", "out-of-bounds"),
        ("sincos(v.x, out + 4);", "out-of-bounds"),
        ("out[0] = vloada_half4(0, (global half *)(in + 1)).x;", "misaligned"),
    ],
)
def test_a_fault_inside_a_builtin_is_found(statements, kind, engine):
    assert kinds(statements, engine) == [kind]
