"""Verdicts that are easy to get wrong, on both engines. Each kernel runs as two groups of eight."""

import numpy as np
import pytest

from clscope._device.launch import BufferArgument
from clscope._device.memory import Allocation
from tests.support import Uninitialized, run

PREAMBLE = """
    #define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
    #define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
    typedef struct { int a, b; } Pair;
    typedef struct { int n, v[4]; } List;
"""


def launch(body, engine, types="", **settings):
    """`in` counts from 0 to 11, `zeros` is cleared, and nothing has written `out`."""
    source = f"""{PREAMBLE}{types}
        kernel void k(global int* in, global int* zeros, global int* out) {{
          int id = get_global_id(0), me = get_local_id(0), group = get_group_id(0);
          local int t[16];
          {body}
        }}"""
    arrays = np.arange(12, dtype=np.int32), np.zeros(128, np.int32), Uninitialized(np.zeros(64, np.int32))
    return run(source, *arrays, size=16, local=8, engine=engine, timeout=60, **settings)


def kinds(body, engine, types=""):
    return set(launch(body, engine, types).kinds)


COPY = "event_t e = async_work_group_copy({}, 0); wait_group_events(1, &e); out[id] = t[me];"
ONE_BUG = {
    "a bad read as an index": ("out[in[id]] = id;", "out-of-bounds"),
    "a bad read as a divisor": ("out[id] = 100 / in[id + 1];", "out-of-bounds"),
    "a wide write that is partly outside": (
        "if (!me) vstore4(1, 0, t + 13); LOCAL_BARRIER; out[id] = t[14];",
        "out-of-bounds",
    ),
    "a copy that is too long": (COPY.format("t, zeros, 17"), "out-of-bounds"),
    "a copy for each work-item": (COPY.format("t + me, zeros, 1"), "copy-mismatch"),
    "an index into the next row": (
        "local int m[2][8]; m[0][me + 1] = 1; m[1][me] = 2; LOCAL_BARRIER; out[id] = m[1][me];",
        "array-index",
    ),
    "an index into an unset member": (
        "struct { int v[2], n; } s; s.v[0] = s.v[1] = 1; out[id] = s.v[id % 3];",
        "array-index",
    ),
    "a value that many lines read too soon": (
        """if (me == 7) t[0] = 3;
        if (me == 0) out[id] = t[0]; else if (me == 1) out[id] = t[0] + 1;
        else if (me == 2) out[id] = t[0] + 2; else out[id] = t[0] - 1;""",
        "read-write",
    ),
    "a barrier with differing flags": (
        "t[me] = 1; barrier(me ? 1 : 2); out[id] = t[7 - me];",
        "barrier-flags",
    ),
    "an early return before a global write": (
        "if (id > 12) return; out[id] = 1; barrier(CLK_GLOBAL_MEM_FENCE); zeros[id] = out[group * 8 + 7];",
        "barrier-missed",
    ),
    "misaligned writes that overlap": ("*(global int4*)(zeros + id) = id;", "misaligned"),
    "a skipped barrier": ("t[me] = id; if (me < 4) LOCAL_BARRIER; out[id] = t[7 - me];", "barrier-missed"),
    "an early return": ("if (id > 12) return; t[me] = 1; LOCAL_BARRIER; out[id] = t[7];", "barrier-missed"),
    "a barrier in a reduction's guard": (
        """t[me] = id; LOCAL_BARRIER;
        for (int gap = 4; gap; gap /= 2)
          if (me < gap) { if (t[me + gap] > t[me]) t[me] = t[me + gap]; LOCAL_BARRIER; }
        out[id] = t[0];""",
        "barrier-missed",
    ),
    "a barrier in a loop of uneven length": (
        "for (int i = me; i < 12; i += 8) { t[i] = i; LOCAL_BARRIER; } LOCAL_BARRIER; out[id] = t[11 - me];",
        "barrier-mismatch",
    ),
    "a loop's flag that is reset too soon": (
        """int n = 0;
        do { if (me == 0) t[0] = 0; LOCAL_BARRIER; if (me == 3 && n++ < 2) t[0] = 1; LOCAL_BARRIER; }
        while (t[0]);""",
        "read-write",
    ),
    "a divisor that is read too soon": ("if (id == 7) zeros[0] = 5; out[id] = 10 / zeros[0];", "read-write"),
    "a struct that is copied too soon": (
        "local Pair p[8]; p[me].a = p[me].b = id; Pair own = p[7 - me]; out[id] = own.a;",
        "read-write",
    ),
    "a barrier under an undefined condition": ("int n; if (n + me > 3) LOCAL_BARRIER;", "undefined-branch"),
}


@pytest.mark.parametrize("name", ONE_BUG)
def test_what_follows_from_a_bug_is_no_finding_of_its_own(name, engine):
    body, kind = ONE_BUG[name]
    assert kinds(body, engine) == {kind}


@pytest.mark.parametrize("size", [8, 256])
@pytest.mark.parametrize(("shift", "expected"), [(0, {"races"}), (1, {"races", "uninit"})])
def test_a_race_explains_only_the_bytes_that_it_is_on(size, shift, expected, engine):
    source = f"""kernel void k(global int* out) {{
      local int t[{size} + 1];
      int me = get_local_id(0);
      t[me] = me;
      out[me] = t[{size - 1 + shift} - me];
    }}"""
    assert run(source, np.zeros(size, np.int32), size=size, local=size, engine=engine).checks == expected


def test_a_read_of_a_write_only_buffer_is_not_also_uninitialised(engine):
    fresh = BufferArgument(Allocation(4, track_definedness=True), 0, 4, readable=False)
    assert run("kernel void k(global int* sum) { *sum += 1; }", fresh, engine=engine).kinds == ["write-only"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out[in[id] / 2] = id;", {"out-of-bounds", "write-write"}),
        ("out[id] = 100 / in[id];", {"out-of-bounds", "divide-by-zero"}),
        ("if (me < 2) zeros[group] = id; if (me) LOCAL_BARRIER;", {"write-write", "barrier-missed"}),
        ("int n; if (me) LOCAL_BARRIER; out[id] = n;", {"undefined-store", "barrier-missed"}),
        # Other bytes of the same array
        ("t[me + 9] = id; LOCAL_BARRIER; out[id] = t[me + 8];", {"out-of-bounds", "undefined-store"}),
        ("out[id] = t[12]; t[me] = id; zeros[id] = t[7 - me];", {"undefined-store", "read-write"}),
        # The same bytes, but the racing write could not have defined them
        (
            "out[id] = t[me]; LOCAL_BARRIER; t[me] = 1; zeros[id] = t[7 - me];",
            {"undefined-store", "read-write"},
        ),
        ("out[id] = t[7 - me]; t[me] = 1;", {"undefined-store", "read-write"}),
        (
            "for (int i = 0; i < 2; i++) t[0]++; LOCAL_BARRIER; out[id] = t[0];",
            {"undefined-store", "read-write"},
        ),
        # A barrier that would not have helped
        (
            "zeros[id] = 1; if (me) LOCAL_BARRIER; if (!me) out[id] = zeros[id + 1];",
            {"barrier-missed", "read-write"},
        ),
        (
            "for (int i = me; i < 12; i += 8) { zeros[group]++; barrier(3); }",
            {"barrier-missed", "read-write"},
        ),
        (
            "if (id > 12) return; t[me] = 1; LOCAL_BARRIER; out[id] = t[9];",
            {"barrier-missed", "undefined-store"},
        ),
    ],
)
def test_a_second_bug_is_not_taken_for_a_consequence(body, expected, engine):
    assert kinds(body, engine) == expected


@pytest.mark.parametrize(
    "body",
    [
        "if (id == 15) zeros[0] = 1; if (id == 0) while (!zeros[0]) {}",
        "if (id == 7) zeros[0] = 1; if (id == 0) for (;;) { int seen = zeros[0]; FENCE; if (seen) break; }",
        "if (me == 0) t[0] = 0; LOCAL_BARRIER; if (me == 7) t[0] = 1; while (!t[0]) {}",
    ],
)
def test_a_spin_on_a_plain_flag_ends_as_a_race(body, engine):
    assert kinds(body, engine) == {"read-write"}


@pytest.mark.parametrize(("fence", "expected"), [("FENCE", set()), ("", {"read-write"})])
def test_the_last_group_is_handed_its_own_leaders_result_too(fence, expected, engine):
    body = f"""
        if (me == 0) {{ out[group] = id; FENCE; t[0] = atomic_inc(zeros) == 1; }}
        LOCAL_BARRIER;
        if (t[0] && me < 2) {{ {fence}; in[me] = out[me]; }}"""
    assert kinds(body, engine) == expected


def test_a_lock_without_fences_is_told_what_it_lacks(engine):
    text = launch("while (atomic_xchg(zeros, 1)) {} zeros[1]++; atomic_xchg(zeros, 0);", engine).text
    assert "only with mem_fence(CLK_GLOBAL_MEM_FENCE)" in text


@pytest.mark.parametrize(
    "body",
    [
        "if (me == 1) *(local int4*)&t[me] = 1;",
        "uchar bytes[8] = {0}; out[id] = *(uint*)(bytes + 1);",
        "out[id] = (*(global int4*)((global List*)in)->v).x;",
    ],
)
def test_a_cast_of_a_declared_array_must_be_aligned(body, engine):
    assert kinds(body, engine) == {"misaligned"}


@pytest.mark.parametrize(
    "types",
    [
        "typedef int2 __attribute__((aligned(1))) Loose;",
        "typedef struct __attribute__((packed)) { int x, y; } Loose;",
        "#pragma pack(push, 1)\ntypedef struct { int x, y; } Loose;\n#pragma pack(pop)",
    ],
)
def test_a_type_that_asks_for_less_alignment_gets_it(types):
    assert kinds("out[id] = ((global Loose*)((global char*)in + 1))->y;", "compiled", types) == set()


@pytest.mark.parametrize(
    ("value", "is_defined"),
    [
        ("(u & 0xff | id << 8) / 256", True),
        ("(u & 0xff | id << 8) / (128 << me % 2)", False),
        ("(u << 8 | id) % (256 >> me)", True),
        ("(u << 8 | id) % 255", False),
        ("(u << 8 | id) % 512", False),
        ("(u * 256 + id) & 0xff", True),
        ("(u * 384 + id) & 0xff", False),
        ("u * zeros[0]", True),
    ],
)
def test_powers_of_two_keep_bits_apart(value, is_defined, engine):
    assert kinds(f"uint u; out[id] = {value};", engine) == (set() if is_defined else {"undefined-store"})


@pytest.mark.parametrize(
    ("body", "use"),
    [
        ("event_t e; e = async_work_group_copy(t, in, 8, e); wait_group_events(1, &e);", "as its event"),
        ("uint flags; barrier(flags);", "as its flags"),
    ],
)
def test_events_and_flags_must_be_defined(body, use, engine):
    (finding,) = launch(body, engine).findings
    assert (finding.check, use in finding.message) == ("uninit", True)
