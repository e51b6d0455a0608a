"""OpenCL C means the same by either road into the IR."""

import numpy as np
import pytest

from tests.support import needs, run

ROADS = [
    pytest.param(False, id="llvm"),
    pytest.param(True, id="spirv", marks=needs("clang-15", "llvm-spirv-15")),
]
pytestmark = pytest.mark.parametrize("via_spirv", ROADS)


def launch(source, *arguments, via_spirv, **settings):
    return run(source, *arguments, via_spirv=via_spirv, engine="interpreter", **settings)


def results(statements, count, via_spirv, before=""):
    out = np.zeros(count, np.int64)
    ran = launch(f"{before}\nkernel void k(global long *out) {{ {statements} }}", out, via_spirv=via_spirv)
    assert not ran.findings, ran.text
    return out.tolist()


def lines(ran):
    return [(finding.check, finding.locations[0].line) for finding in ran.findings]


@pytest.mark.parametrize(
    "store",
    [
        "if (i == 0) v[0].x = 1; else v[0].y = 2;",
        "if (i == 0) v[0].xz = (float2)(1, 0); else v[0].yw = (float2)(2, 0);",
        "if (i == 0) v[0].lo.x = 1; else v[0].s1 = 2;",
        "if (i == 0) v[0].x += 1; else v[0].y += 2;",
        "if (i == 0) v[0].x++; else v[0].y = v[0].z + 2;",
        "v[0][i] = i + 1;",
        "v[0][i] += i + 1;",
        "global float3 *w = (global float3 *)v; if (i == 0) w->x = 1; else w->y = 2;",
        "if (i == 0) v[0].x = twice(0.5f); else v[0].y = twice(v[0].w + 1);",
    ],
)
def test_work_items_that_write_different_lanes_do_not_race(via_spirv, store):
    source = f"""
        float twice(float x) {{ return x + x; }}
        kernel void k(global float4 *v) {{ int i = get_global_id(0); {store} }}"""
    v = np.zeros(4, np.float32)
    ran = launch(source, v, size=2, via_spirv=via_spirv)
    assert not ran.findings, ran.text
    assert v.tolist() == [1, 2, 0, 0]


@pytest.mark.parametrize(
    "store",
    [
        "v[0].y = i;",
        "if (i) v[0].y = 1; else v[0] = v[0] + 1;",
        "v[0].y = v[0].y + 1;",
        "if (i) v[0].w = 1; else v[0] = (float4)(1, 2, 3, v[0].w);",
    ],
)
def test_work_items_that_write_one_lane_race(via_spirv, store):
    source = f"kernel void k(global float4 *v) {{ int i = get_global_id(0); {store} }}"
    assert launch(source, np.zeros(4, np.float32), size=2, via_spirv=via_spirv).checks == {"races"}


def test_a_whole_store_writes_the_lanes_that_it_only_puts_back(via_spirv):
    source = """
        kernel void k(global float2 *v, global float *out) {
            if (get_global_id(0)) *out = v[0].y; else v[0] = (float2)(1, v[0].y);
        }"""
    assert launch(
        source, np.zeros(2, np.float32), np.zeros(1, np.float32), size=2, via_spirv=via_spirv
    ).checks == {"races"}


def test_a_float3_leaves_its_fourth_lane_alone(via_spirv):
    v = np.full(8, 7, np.float32)
    source = "kernel void k(global float3 *v) { float3 a = (float3)(1, 2, 3); v[0] = a; v[1] = v[0].zyx; }"
    assert not launch(source, v, via_spirv=via_spirv).findings
    assert v.tolist() == [1, 2, 3, 7, 3, 2, 1, 7]


@pytest.mark.parametrize(("unset", "checks"), [("", set()), ("//", {"uninit"})])
def test_padding_is_never_uninitialised_but_members_are(via_spirv, unset, checks):
    source = f"""
        typedef struct {{ char tag; float3 at; union {{ char small; int large; }} u; short n[3]; }} Item;
        kernel void k(global Item *out) {{
            Item item;
            item.tag = 1; item.at = 2; item.u.small = 3; item.n[0] = item.n[1] = 4;
            {unset} item.n[2] = 5;
            out[0] = item;
        }}"""
    assert launch(source, np.zeros(48, np.uint8), via_spirv=via_spirv).checks == checks


def test_a_variable_is_undefined_again_when_its_block_is_entered(via_spirv):
    source = """
        kernel void k(global int *out) {
            for (int i = 0; i < 2; i++) {
                int carried;
                if (i == 0) carried = 5;
                out[i] = carried;
            }
        }"""
    assert lines(launch(source, np.zeros(2, np.int32), via_spirv=via_spirv)) == [("uninit", 5)]


def test_a_variable_is_dead_once_its_block_is_left(via_spirv):
    source = """
        kernel void k(global int *out) {
            int *p;
            { int inner = 1; p = &inner; }
            out[0] = *p;
        }"""
    assert lines(launch(source, np.zeros(1, np.int32), via_spirv=via_spirv)) == [("mem", 4)]


@pytest.mark.parametrize("expression", ["1 / 0", "7 % 0", "1 / (2 - 2)", "3 +\n 1L / 0"])
def test_a_division_of_constants_by_zero_is_reported(via_spirv, expression):
    source = f"kernel void k(global long *o) {{\n o[0] = {expression}; }}"
    ran = launch(source, np.zeros(1, np.int64), via_spirv=via_spirv)
    assert lines(ran) == [("arith", 2)]
    assert "zero" in ran.findings[0].message


def test_a_kernel_that_another_calls_has_one_frame(via_spirv):
    source = """
        kernel void inner(global int *out) { out[9] = 1; }
        kernel void outer(global int *out) { inner(out); }"""
    ran = launch(source, np.zeros(1, np.int32), kernel="outer", via_spirv=via_spirv)
    at = ran.findings[0].locations[0]
    assert [(frame.function, frame.line) for frame in (at, *at.stack)] == [("inner", 1), ("outer", 2)]
    assert "__clang" not in ran.text


def test_every_kind_of_control_flow(via_spirv):
    statements = """
        int n = 0, i = 0;
        do { if (++i % 2) continue; n += i; } while (i < 6);
        out[0] = n;
        for (long j = 0; j < 4; j++)
            switch (j << 32) {
                case 0: out[1] += 1;
                case 1L << 32: out[1] += 10; break;
                default: out[1] += 100; continue;
            }
        if (n < 0) __builtin_unreachable();
        again: if (--i > 2) goto again;
        out[2] = i;
        out[3] = (n > 0 && i++ == 2) || i++ ? i : -1;
        while (true) { if (n-- < 0) return; out[4]++; }"""
    assert results(statements, 5, via_spirv) == [12, 221, 2, 3, 13]


def test_structs_and_unions_pass_and_return_by_value(via_spirv):
    before = """
        typedef struct __attribute__((packed)) { char c; long l; } Packed;
        typedef struct { int a[3]; Packed p; } Outer;
        inline Outer changed(Outer o) { o.a[1] += 10; o.p.l = -o.p.l; return o; }
        static int __attribute__((overloadable)) size(int x) { return 4; }
        static int __attribute__((overloadable)) size(char x) { return 1; }"""
    statements = """
        Outer first = {{1, 2, 3}, {4, 5}}, second = changed(first);
        union { float f; uchar4 b; } u = {1.0f};
        out[0] = first.a[1]; out[1] = second.a[1]; out[2] = second.p.l; out[3] = sizeof(Outer);
        out[4] = u.b.w; out[5] = size(first.p.c) + size(1);"""
    assert results(statements, 6, via_spirv, before) == [2, 12, -5, 24, 0x3F, 5]


@pytest.mark.parametrize("packing", ["", "__attribute__((packed))"])
def test_members_lie_where_the_compiler_says(via_spirv, packing):
    types = [
        scalar + lanes for scalar in ("char", "short", "float", "long") for lanes in ("", "2", "3", "8", "16")
    ]
    before = "".join(f"typedef struct {packing} {{ char c[3]; {t} v[2]; short s; }} S{t};" for t in types)
    distance = "(global char *)&((global S{0} *)out)[1].{1} - (global char *)out"
    expected = "sizeof(S{0}) + __builtin_offsetof(S{0}, {1})"
    members = [(type, member) for type in types for member in ("v[1]", "s")]
    statements = "".join(
        f"out[{2 * n}] = {distance.format(*member)}; out[{2 * n + 1}] = {expected.format(*member)};"
        for n, member in enumerate(members)
    )
    found = results(statements, 2 * len(members), via_spirv, before)
    assert found[::2] == found[1::2]
    assert min(found) > 0


def test_constants_can_hold_strings_structs_and_addresses(via_spirv):
    before = r"""
        constant int table[2][2] = {{1, 2}, {3, 4}};
        constant struct { char c; constant int *p; double d; } record = {'x', &table[1][1], -2.0};
        constant char *constant words[] = {"a\"b, c", "\xff"};
        constant short sparse[100] = {[1] = 7};
        constant int3 triple = (int3)(5, 6, 7);"""
    statements = """
        int one = get_global_size(0);
        out[0] = record.p[-one]; out[1] = record.d; out[2] = words[one - 1][1]; out[3] = words[one][0];
        out[4] = sparse[one] + sparse[99 * one]; out[5] = triple.z;"""
    assert results(statements, 6, via_spirv, before) == [3, -2, ord('"'), -1, 7, 7]


def test_vectors_compare_select_and_reinterpret(via_spirv):
    statements = """
        int4 a = (int4)(1, 2, 3, 4) * (int)get_global_size(0);
        vstore4(convert_long4(a > 2 ? a.wzyx : -a), 0, out);
        out[4] = as_long(a.lo); out[5] = as_char16(a).sc; out[6] = (a << 33).y;
        out[7] = any(!a) + all(a && a);"""
    assert results(statements, 8, via_spirv) == [-1, -2, 2, 1, 2 << 32 | 1, 4, 4, 1]


def test_builtins_keep_their_signedness_rounding_and_saturation(via_spirv):
    statements = """
        int one = get_global_size(0), exponent;
        out[0] = max(-one, 1); out[1] = max((uint)-one, 1u); out[2] = convert_uchar_sat(-one);
        out[3] = convert_char_sat(200u * one); out[4] = convert_int_rtn(-0.5f * one);
        out[5] = convert_float_rtp(16777217 * one); out[6] = upsample((char)-one, (uchar)255);
        out[7] = abs_diff(-one, 5) + rotate(0x80000000u, (uint)one);
        frexp(8.0f * one, &exponent); out[8] = exponent;
        out[9] = get_global_size(one + 5) + get_global_id(one + 5) + get_work_dim();
        out[10] = isnan((float2)(NAN, one)).x + 2 * isnan(NAN * one);
        ushort bits[1]; vstore_half_rtz(65519.0f * one + 100, 0, (half *)bits);
        out[11] = vload_half(0, (half *)bits);"""
    assert results(statements, 12, via_spirv) == [1, 2**32 - 1, 0, 127, -1, 16777218, -1, 7, 4, 2, 1, 65504]


def test_atomics_return_the_old_value(via_spirv):
    statements = """
        local int i; local uint u; local float f;
        i = 5; u = 5; f = 1;
        out[0] = atomic_cmpxchg(&i, 5, 9); out[1] = atomic_min(&i, -1); out[2] = atomic_dec(&i); out[3] = i;
        atomic_min(&u, -1); out[4] = u; out[5] = atomic_xchg(&f, 3.0f) + f;"""
    assert results(statements, 6, via_spirv) == [5, 9, -1, -2, 5, 4]


def test_printf_takes_vectors_and_strings(via_spirv):
    source = r'kernel void k() { printf("%s %v2hld %.1f %c\n", "hi", (int2)(1, -2), 0.5f, 65); }'
    assert launch(source, via_spirv=via_spirv).output == "hi 1,-2 0.5 A\n"


def test_findings_name_members_and_follow_line_directives(via_spirv):
    source = """
        typedef struct { int id; float weights[2]; } Node;
        #line 100 "mesh.cl"
        kernel void k(global Node *nodes) { nodes[1].weights[1] = get_global_id(0); }"""
    ran = launch(source, np.zeros(6, np.int32), size=2, via_spirv=via_spirv)
    assert "`nodes[1].weights[1]`" in ran.text
    assert "mesh.cl:100:" in ran.text
    assert "100 | kernel void k(" in ran.text


def test_signed_overflow_is_told_from_unsigned_wrapping(via_spirv):
    source = """
        kernel void k(global int *v) {
            v[1] = (uint)v[0] + 1u;
            v[2] = v[0] + 1;
            v[3] = v[0] << 4;
        }"""
    ran = launch(source, np.full(4, 2**31 - 1, np.int32), checks="overflow", via_spirv=via_spirv)
    assert lines(ran) == [("overflow", 3)]
