"""Each row is a kernel's body. It runs hardened, with `far` an index that lies outside every object."""

import numpy as np
import pytest

from clscope import BuildError
from tests.support import Local
from tests.tools.harden.running import harden, ints, launch

KERNEL = """\
typedef struct {{ int tag; int part[3]; float4 v; }} Record;
typedef struct {{ global int *to; int *own; }} Holder;
constant int table[3] = {{7, 8, 9}};
constant int *constant tables[2] = {{table, table + 1}};
int at(global const int *p, int i) {{ return p[i]; }}
global int *pick(global int *a, global int *b, int first) {{ return first ? a : b; }}
int *dangling(void) {{ int gone[2] = {{5, 6}}; int *p = gone; return p; }}
Record made(int tag) {{ Record r = {{tag, {{1, 2, 3}}}}; return r; }}
int part_of(Record r, int i) {{ return r.part[i]; }}
kernel void k(global int *out, global int *in, constant int *fixed, local int *shared, int one, int far) {{
  {body}
}}
"""

# name: (body, `out` afterwards, the number of places that report). `in` and `fixed` hold 10, 11, 12, 13.
ROWS = {
    "subscripts": ("out[0] = in[far]; out[1] = in[-one]; out[2] = one[in]; out[far] = 1;", [0, 0, 11, -1], 3),
    "star": ("*(out + 4) = 1; *out = *(in + far); *(out + one) = *(in + 3);", [0, 13, -1, -1], 2),
    "constant argument": ("out[0] = fixed[far]; out[1] = fixed[3];", [0, 13, -1, -1], 1),
    "constant table": ("out[0] = table[far]; out[1] = table[one]; out[2] = table[3];", [0, 8, 0, -1], 2),
    "table of pointers": (
        "out[0] = tables[one][one]; out[1] = tables[one][2]; out[2] = tables[far][0];",
        [9, 0, 0, -1],
        3,
    ),
    "string": ('constant char *s = "ab"; out[0] = s[one]; out[1] = "cd"[far];', [98, 0, -1, -1], 1),
    "local": (
        "local int a[2], b[2]; a[one + 1] = 5; shared[far] = 5; out[0] = b[0]; out[1] = shared[3];",
        [0, 0, -1, -1],
        2,
    ),
    "private": ("int a[2], b[2]; a[one + 1] = 5; b[-one] = 5; out[0] = a[one] + b[0];", [0, -1, -1, -1], 2),
    "two dimensions": (
        "int a[2][2] = {1, 2, 3, 4}; out[0] = a[one][one]; out[1] = a[2][one];",
        [4, 0, -1, -1],
        1,
    ),
    "into the next row or member": (
        "int a[2][2] = {0}; a[0][one + 1] = 5; Record r = made(1); out[0] = a[1][0]; out[1] = r.part[-one];",
        [0, 0, -1, -1],
        2,
    ),
    "pointer to rows": (
        """int own[2][2] = {1, 2, 3, 4}, (*row)[2] = own; global int (*rows)[2] = (global int (*)[2])in;
        row++; out[0] = (*row)[one]; out[1] = rows[one][one]; out[2] = rows[2][0] + row[one][0];""",
        [4, 13, 0, -1],
        2,
    ),
    "array of events": (
        """event_t e[2]; e[far] = async_work_group_copy(shared, in, 4, 0); wait_group_events(2, e);
        out[0] = shared[3];""",
        [13, -1, -1, -1],
        1,
    ),
    "index that wraps": ("out[0] = (in + 1)[(long)one << 62];", [0, -1, -1, -1], 1),
    "arrow": (
        "Record r = made(4), *p = &r; out[0] = p->tag; out[1] = (p + one)->tag; p->part[far] = 1;",
        [4, 0, -1, -1],
        2,
    ),
    "struct copy": (
        "Record a[1] = {made(4)}; Record r = a[far]; a[one] = r; out[0] = r.part[1]; out[1] = a[0].tag;",
        [0, 4, -1, -1],
        2,
    ),
    "struct by value": (
        "out[0] = part_of(made(1), far); out[1] = made(1).part[one]; out[2] = made(1).part[far];",
        [0, 2, 0, -1],
        2,
    ),
    "struct wider than the buffer": ("out[0] = ((global Record *)in)->v.x;", [0, -1, -1, -1], 1),
    "lanes": (
        "int4 v = (int4)(1, 2, 3, 4); v[far] = 9; out[0] = v[far]; out[1] = v[one]; out[2] = (v + v)[one];",
        [0, 2, 4, -1],
        2,
    ),
    "swizzle": (
        "global int2 *p = (global int2 *)out; p[one].yx = (int2)(1, 2);"
        " p[2].x = 3; p->x = (4 - (int2)(1)).y;",
        [3, -1, 2, 1],
        1,
    ),
    "misaligned": ("out[0] = *(global int *)((global char *)in + one);", [0, -1, -1, -1], 1),
    "null": ("global int *p = 0; *p = 1; out[0] = p[one];", [0, -1, -1, -1], 2),
    "unset pointer": ("global int *p; out[0] = *p;", [0, -1, -1, -1], 1),
    "updates run once": (
        "int i = 0; out[i++] += 5; out[i++]++; out[far] *= 2; out[2] = i; out[3] = in[one]--;",
        [4, 0, 2, 11],
        1,
    ),
    "walking pointer": ("global int *p = out; for (int i = 0; i < 9; i++) *p++ = i;", [0, 1, 2, 3], 1),
    "one past the end": ("for (global int *p = &out[4]; p != out;) *--p = 2;", [2, 2, 2, 2], 0),
    "changing object": (
        "global int *p = in; out[0] = p[1]; p = out; p[1] = 5; (one ? p : in)[far] = 1;",
        [11, 5, -1, -1],
        1,
    ),
    "helpers": (
        "out[0] = at(in, far); out[1] = at(in + 1, 2); pick(in, out, 0)[2] = 4; pick(in, out, 1)[4] = 4;",
        [0, 13, 4, -1],
        2,
    ),
    "pointer in memory": (
        "int own[2] = {3, 4}; Holder h = {out, own}; h.to[0] = h.own[one]; h.to[far] = 1; h.own[far] = 1;",
        [4, -1, -1, -1],
        2,
    ),
    "pointer to pointer": (
        "global int *p = in, **q = &p; *q = out; p[1] = 6; (*q)[4] = 6;",
        [-1, 6, -1, -1],
        1,
    ),
    "through an integer": (
        "size_t a = (size_t)in; out[0] = *(global int *)(a + 4); out[1] = *(global int *)(size_t)far;",
        [11, 0, -1, -1],
        1,
    ),
    "dead frame": ("out[0] = dangling()[one];", [0, -1, -1, -1], 1),
    "closed block": ("int *p; { int a[1] = {3}; p = a; out[0] = *p; } out[1] = *p;", [3, 0, -1, -1], 1),
    "compound literal": ("out[0] = (int[]){5, 6}[one]; out[1] = (int[]){5, 6}[far];", [6, 0, -1, -1], 1),
    "vload and vstore": (
        "vstore3(vload3(0, in + 1), 0, out); vstore2((int2)5, 2, out); out[3] = vload3(1, in).x;",
        [11, 12, 13, 0],
        2,
    ),
    "half": (
        "vstore_half(1.0f, 8, (global half *)out); out[0] = vloada_half4(2, (global half *)in).x;",
        [0, -1, -1, -1],
        2,
    ),
    "atomics": (
        "out[0] = atomic_inc(in + far); atomic_add(&out[1], 3); out[2] = atomic_cmpxchg(shared - 1, 0, 1);",
        [0, 2, 0, -1],
        2,
    ),
    "second results": (
        "frexp(8.0f, out); out[1] = 4 * frexp(8.0f, out + far); float w; out[2] = modf(2.5f, &w + one) + w;",
        [4, 2, 0, -1],
        2,
    ),
    "async copy": (
        """event_t e = async_work_group_copy(shared, in + 2, 400, 0); wait_group_events(1, &e);
        e = async_work_group_strided_copy(out, shared, 4, 3, 0); wait_group_events(far, &e);
        prefetch(in, far);""",
        [12, -1, -1, 13],
        2,
    ),
    "division": (
        "int z = one - 1; out[0] = 5 / z; out[1] = INT_MIN / -one; out[2] %= z; out[3] = 7 / (one + 1);",
        [0, -(2**31), 0, 3],
        0,
    ),
    "vector division": (
        "vstore4((int4)(6, 6, INT_MIN, -7) / (int4)(0, 2, -one, 2), 0, out);",
        [0, 3, -(2**31), -3],
        0,
    ),
    "private starts as zero": (
        "int x; float4 v; Record r; union { char c; int i; } u; out[0] = x + v.z + r.part[one] + u.i;",
        [0, -1, -1, -1],
        0,
    ),
    "zero each time": ("for (int i = 0; i < 4; i++) { int x; out[i] = x; x = 5; }", [0, 0, 0, 0], 0),
    "jumps past declarations": (
        """goto on; int x = 3; on: out[0] = x;
        switch (one) { int y[2]; case 0: y[1] = 2; case 1: out[1] = y[one]; }""",
        [0, 0, -1, -1],
        0,
    ),
    "filled initialiser": (
        "volatile int4 a[8] = {one, far}; out[0] = a[one - 1].x + a[7].y;",
        [1, -1, -1, -1],
        0,
    ),
    "sizeof": ("out[0] = sizeof in[far / 0] + sizeof(Record);", [36, -1, -1, -1], 0),
    "hidden typedef": (
        "Record r = made(3); { typedef struct { char c; } Record; out[0] = (&r)->part[one]; }",
        [2, -1, -1, -1],
        0,
    ),
    "macros of the driver": ("out[0] = as_int(as_float(in[one])); out[1] = M_PI_F;", [11, 3, -1, -1], 0),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_stray_read_gives_zero_and_a_stray_write_is_dropped(name):
    body, expected, places = ROWS[name]
    out, given = ints(-1, -1, -1, -1), ints(10, 11, 12, 13)
    bad = launch(KERNEL.format(body=body), out, given, given.copy(), Local(16), 1, 1000)
    assert out.tolist() == expected
    assert len(bad) == places, "\n".join(map(str, bad))


def test_a_buffer_cannot_reach_its_neighbour_in_one_allocation():
    whole = ints(1, 2, 3, 4)
    launch("kernel void k(global int *a, global int *b) { a[2] = 9; b[-1] = 9; }", whole[:2], whole[2:])
    assert whole.tolist() == [1, 2, 3, 4]


def test_a_null_buffer_reads_as_zero():
    out = ints(5)
    (bad,) = launch("kernel void k(global int *out, global int *bias) { out[0] = bias[0]; }", out, None)
    assert (out[0], bad.kind, bad.variable) == (0, "null-pointer", "bias")


def test_barriers_stay_uniform_when_only_some_work_items_stray():
    source = """
        kernel void k(global int *out) {
          local int tile[2];
          int me = get_local_id(0);
          tile[me] = me + 1;
          barrier(CLK_LOCAL_MEM_FENCE);
          out[me] = tile[3 - me];
        }"""
    out = np.full(4, -1, np.int32)
    launch(source, out, size=4, local=4, checks="all")
    assert out.tolist() == [0, 0, 2, 1]


def test_a_kernel_that_another_calls_keeps_the_callers_bounds():
    source = """
        kernel void inner(global int *p) { p[1] = 1; p[2] = 2; }
        kernel void outer(global int *p) { inner(p + 1); }"""
    out = ints(0, 0, 0)
    (bad,) = launch(source, out)
    assert (out.tolist(), bad.function) == ([0, 0, 1], "inner")


def test_the_drivers_extension_takes_over_the_clearing_of_local_memory():
    source = "kernel void k(global int *out) { local int a[2]; out[0] = a[out[0]]; }"
    assert "barrier" in harden(source).source
    left = harden(source, options="-Dcl_khr_initialize_memory").source
    assert "barrier" not in left
    assert "#pragma OPENCL EXTENSION cl_khr_initialize_memory : enable" in left


def test_source_with_no_spare_spaces_keeps_its_words_apart():
    source = (
        "int get(global int*p){return*p;}"
        "kernel void k(global int*out){union{int i;uint u;}a,b;a.i=get(out);b.u=4;"
        "if(a.i)out[1]=a.i;else*out=0;do*(out+2)=b.i;while(0);}"
    )
    assert launch(source, out := ints(7, 0, 0)) == []
    assert out.tolist() == [7, 7, 4]


def test_spaces_copied_from_a_web_page_are_spaces_except_in_literals():
    source = 'kernel void k(global int *out) { out[0] = sizeof "~"; out[5] = 1; }'
    pasted = source.replace(" ", "\N{NO-BREAK SPACE}").replace("~", "\N{NO-BREAK SPACE}")
    assert len(launch(pasted, out := ints(0))) == 1
    assert out[0] == 3


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}", "\\u00a0"])
def test_no_kind_of_space_hides_a_reserved_name(space):
    with pytest.raises(BuildError, match=r"reserved prefix|is not allowed"):
        harden(f"kernel void k(void) {{ int{space}_cls_mine = 1; }}")
