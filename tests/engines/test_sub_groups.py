"""Sub-groups and collective functions: their results, who is active in them, their checks, and lockstep."""

import json

import numpy as np
import pytest

from clscope._base.errors import BuildError, UserError
from tests.support import ROUTES, build, run

routes = pytest.mark.parametrize("route", ROUTES)
ITEMS, LANES = 20, 8  # the last sub-group is short
V = np.array([(7 * i * i + 3 * i) % 23 - 9 for i in range(ITEMS)], np.int32)
SUB_GROUPS = [range(first, min(first + LANES, ITEMS)) for first in range(0, ITEMS, LANES)]


def launch(body, route, rows=1, type="int", before="", items=ITEMS, **settings):
    """Run statements that set `r(0)`, `r(1)` and so on from `v`, and return those rows and the verdict."""
    out = np.zeros((rows, items), {"int": np.int32, "float": np.float32, "long": np.int64}[type])
    source = f"""
        #define r(row) out[(row) * {items} + me]
        {before}
        kernel void k(global const int *in, global {type} *out) {{
          int me = get_local_linear_id(), v = in[me], lane = get_sub_group_local_id();
          local int t[{items}];
          {body}
        }}"""
    settings = {"size": items, "local": items, "sub_group_size": LANES, **route, **settings}
    ran = run(source, np.resize(V, items), out, build_options="-cl-std=CL3.0", **settings)
    return out.tolist(), ran


def each_item(function):
    """Return `function(sub_group, item)` for every work-item."""
    return [function(members, item) for members in SUB_GROUPS for item in members]


def check_results(expected, route, **settings):
    body = "".join(f"r({row}) = {call};\n" for row, call in enumerate(expected))
    rows, ran = launch(body, route, len(expected), **settings)
    assert not ran.findings, ran.text
    assert dict(zip(expected, rows, strict=True)) == {call: each_item(f) for call, f in expected.items()}


@routes
def test_the_queries_describe_runs_of_linear_ids(route):
    expected = {
        "get_sub_group_id()": lambda g, i: i // LANES,
        "get_sub_group_local_id()": lambda g, i: i % LANES,
        "get_sub_group_size()": lambda g, i: len(g),
        "get_max_sub_group_size()": lambda g, i: LANES,
        "get_num_sub_groups()": lambda g, i: 3,
        "get_enqueued_num_sub_groups()": lambda g, i: 3,
        "get_sub_group_ge_mask().x": lambda g, i: 0xFF >> i % LANES << i % LANES,
        "get_sub_group_lt_mask().x": lambda g, i: (1 << i % LANES) - 1,
    }
    check_results(expected, route, size=(5, 4), local=(5, 4))


@routes
def test_reductions_scans_and_votes(route):
    expected = {
        "sub_group_reduce_add(v)": lambda g, i: V[g].sum(),
        "sub_group_reduce_min(v)": lambda g, i: V[g].min(),
        "sub_group_reduce_max((uchar)v)": lambda g, i: V[g].astype(np.uint8).max(),
        "sub_group_reduce_add((char)(v * 20))": lambda g, i: (V[g] * 20).sum().astype(np.int8),
        "sub_group_scan_inclusive_add(v)": lambda g, i: V[g[0] : i + 1].sum(),
        "sub_group_scan_exclusive_min((short)v)": lambda g, i: V[g[0] : i].min(initial=32767),
        "sub_group_non_uniform_scan_exclusive_and(v)": lambda g, i: np.bitwise_and.reduce(V[g[0] : i]),
        "sub_group_non_uniform_scan_exclusive_logical_and(v > -9)": lambda g, i: all(V[g[0] : i] > -9),
        "sub_group_clustered_reduce_mul(v, 2)": lambda g, i: V[i] * V[i ^ 1],
        "sub_group_reduce_max(v * 0.5f) * 2": lambda g, i: V[g].max(),
        "sub_group_non_uniform_reduce_mul(v < 0 ? 2.0 : 1.0)": lambda g, i: 2 ** (V[g] < 0).sum(),
        "!!sub_group_any(v == 1)": lambda g, i: 1 in V[g],
        "!!sub_group_all(v > -9)": lambda g, i: all(V[g] > -9),
        "!!sub_group_non_uniform_all_equal(me / 10)": lambda g, i: g[0] // 10 == g[-1] // 10,
        "work_group_reduce_add(v)": lambda g, i: V.sum(),
        "work_group_scan_exclusive_max(v)": lambda g, i: V[:i].max(initial=-(2**31)),
        "!!work_group_any(me == 19)": lambda g, i: True,
        "work_group_broadcast(v, 17)": lambda g, i: V[17],
    }
    check_results(expected, route)


@routes
def test_shuffles_and_ballots(route):
    def mask(members):
        return sum(1 << each % LANES for each in members if V[each] > 0)

    expected = {
        "sub_group_broadcast((int3)(0, 1, v), 2).z": lambda g, i: V[g[2]],
        "sub_group_shuffle(v, 3 - lane % 4)": lambda g, i: V[g[3 - i % 4]],
        "sub_group_shuffle_xor(v, 1)": lambda g, i: V[i ^ 1],
        "select(0, sub_group_shuffle_up(v, 2), lane >= 2)": lambda g, i: V[i - 2] * (i - 2 in g),
        "intel_sub_group_shuffle_up(-v, v, lane % 4)": lambda g, i: V[i - i % 4],
        "intel_sub_group_shuffle_down(v, -v, 8)": lambda g, i: -V[i],
        "sub_group_ballot(v > 0).x": lambda g, i: mask(g),
        "sub_group_ballot_exclusive_scan(sub_group_ballot(v > 0))": lambda g, i: (V[g[0] : i] > 0).sum(),
        "sub_group_ballot_find_msb(sub_group_ballot(v > 0))": lambda g, i: mask(g).bit_length() - 1,
        "!!sub_group_inverse_ballot(sub_group_ballot(v > 0))": lambda g, i: V[i] > 0,
    }
    check_results(expected, route)


def test_vectors_of_half_can_be_shuffled(engine):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half2 *v) { v[get_local_id(0)] = intel_sub_group_shuffle(v[get_local_id(0)], 1); }"""
    values = np.arange(8, dtype=np.float16)
    assert not run(source, values, size=4, local=4, engine=engine).findings
    assert values.tolist() == [2, 3] * 4


def test_rotations_and_the_further_group_arithmetic(engine, tmp_path):
    extensions = ["cl_khr_subgroup_rotate", "cl_khr_work_group_uniform_arithmetic"]
    (profile := tmp_path / "device.json").write_text(json.dumps({"format": 1, "extensions": extensions}))
    expected = {
        "sub_group_clustered_rotate(v, -1, 4)": lambda g, i: V[i - i % 4 + (i - 1) % 4],
        "work_group_scan_inclusive_xor(v)": lambda g, i: np.bitwise_xor.reduce(V[: i + 1]),
        "work_group_reduce_mul(v < 0 ? -1 : 1)": lambda g, i: (-1) ** (V < 0).sum(),
    }
    check_results(expected, {"engine": engine}, device=str(profile))


def test_a_ballot_has_room_for_128_lanes(engine):
    body = "uint4 b = sub_group_ballot(me % 33 == 0); r(0) = b.x; r(1) = b.y; r(2) = b.z; r(3) = b.w;"
    rows, _ = launch(body, {"engine": engine}, 4, items=128, sub_group_size=128)
    assert [row[0] for row in rows] == [1, 2, 4, 8]


@routes
def test_blocks_are_read_and_written_with_the_sub_groups_stride(route):
    body = """
        uint2 pair = intel_sub_group_block_read2((global const uint *)in);
        if (me < 8) intel_sub_group_block_write2((global uint *)out, pair.yx);"""
    (row,), ran = launch(body, route, items=16)
    assert (row, ran.kinds) == ([*V[8:16], *V[:8]], [])


ACTIVE = {
    "each side of a branch, and all after it": (
        "if (v > 0) r(0) = COUNT; else r(0) = -COUNT; r(0) += 100 * COUNT;",
        lambda g, i: 100 * len(g) + ((V[g] > 0).sum() if V[i] > 0 else -(V[g] <= 0).sum()),
    ),
    "a loop that they leave one by one": (
        "for (int k = 0; k < lane; k++) r(0) += COUNT; r(0) += 100 * COUNT;",
        lambda g, i: 100 * len(g) + sum(len(g) - k - 1 for k in range(i % LANES)),
    ),
    "nobody starts the next iteration early": (
        "for (int k = 0; k < 3; k++) { r(0) += COUNT; if (lane != k) continue; r(0) += 100 * COUNT; }",
        lambda g, i: 3 * len(g) + 100 * (i % LANES < 3),
    ),
    "an inner loop that some skip": (
        "for (int k = 0; k < 2; k++) { r(0) += COUNT; for (int n = lane; n < 2; n++) r(0) += 100 * COUNT; }",
        lambda g, i: 2 * len(g) + [600, 400, 0][min(i % LANES, 2)],
    ),
    "those that have ended": (
        "if (lane == 1) return; r(0) = COUNT;",
        lambda g, i: (len(g) - 1) * (i % LANES != 1),
    ),
}


@routes
@pytest.mark.parametrize("name", ACTIVE)
def test_the_active_work_items_are_those_of_a_gpu(name, route):
    body, expected = ACTIVE[name]
    before = "int count(void) { return sub_group_non_uniform_reduce_add(1); }\n#define COUNT count()"
    for schedule in (0, 7):
        (row,), ran = launch(body, route, before=before, schedule=schedule)
        assert (row, ran.kinds) == (each_item(expected), [])


LOCAL = "sub_group_barrier(CLK_LOCAL_MEM_FENCE);"
VERDICTS = {
    "if (v > 0) r(0) = sub_group_reduce_add(v);": ["collective-missed"],
    "if (me < 8) r(0) = sub_group_reduce_add(v);": [],
    "if (v > 0) { r(0) = sub_group_reduce_add(v); r(0) += sub_group_reduce_max(v); }": ["collective-missed"],
    "if (me < 8) r(0) = work_group_reduce_add(v);": ["barrier-missed"],
    "r(0) = sub_group_broadcast(v, lane / 2);": ["collective-argument"],
    "r(0) = work_group_broadcast(v, me / 8);": ["collective-argument"],
    "r(0) = sub_group_broadcast(v, 5);": ["undefined-store"],
    "r(0) = work_group_broadcast(v, 20);": ["undefined-store"],
    "if (lane) r(0) = sub_group_shuffle(v, 0);": ["undefined-store"],
    "int x; if (lane) x = 1; r(0) = sub_group_reduce_add(x);": ["undefined-store"],
    "int x; if (lane) x = 1; r(0) = sub_group_broadcast(x, 1);": [],
    "int x; if (lane < 2) x = 1; int y = sub_group_scan_inclusive_add(x); if (lane < 2) r(0) = y;": [],
    f"t[me] = v; {LOCAL} r(0) = t[me ^ 1];": [],
    f"t[me] = v; {LOCAL} r(0) = t[19 - me];": ["read-write"],
    "t[me] = v; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); r(0) = t[me ^ 1];": ["read-write"],
    "t[me] = v; sub_group_any(v); r(0) = t[me ^ 1];": ["read-write"],
    # Of the many reads, only those of the first sub-group race with the write.
    "t[me] = v; barrier(CLK_LOCAL_MEM_FENCE);"
    f"if (!me || me > 15) r(0) = t[1]; {LOCAL} if (me == 19) t[1] = 0;": ["read-write"],
}


@routes
@pytest.mark.parametrize("body", VERDICTS)
def test_the_verdict_on_a_collective(body, route):
    _, ran = launch(body, route)
    assert ran.kinds == VERDICTS[body], ran.text


def test_a_sub_group_must_agree_on_a_barriers_flags(engine):
    _, ran = launch("sub_group_barrier(me == 1 ? CLK_LOCAL_MEM_FENCE : 0);", {"engine": engine})
    assert ran.kinds == ["collective-argument"]


@pytest.mark.parametrize(
    ("barrier", "kinds"), [("sub_group_barrier(CLK_GLOBAL_MEM_FENCE);", []), ("", ["read-write"])]
)
def test_one_lane_can_publish_what_its_sub_group_wrote(barrier, kinds, engine):
    source = f"""
        kernel void k(global int *data, global atomic_int *flag, global int *out) {{
          int lane = get_sub_group_local_id();
          if (get_group_id(0) == 0) data[lane] = lane;
          else while (sub_group_any(!lane && !atomic_load(flag))) {{}}
          {barrier}
          if (get_group_id(0)) out[lane] = data[lane];
          else if (!lane) atomic_store(flag, 1);
        }}"""
    arrays = [np.zeros(8, np.int32) for _ in range(3)]
    ran = run(source, *arrays, size=16, local=8, engine=engine, build_options="-cl-std=CL3.0")
    assert ran.kinds == kinds, ran.text


WARP_SUM = """
    volatile local int *s = t;
    s[me] = v;
    for (int gap = 4; gap; gap /= 2)
      if (lane < gap) s[me] += s[me + gap];
    r(0) = s[me - lane];"""


@routes
def test_lockstep_orders_a_sub_groups_accesses(route):
    (row,), ran = launch(WARP_SUM, route, items=16, lockstep=True)
    assert (row, ran.kinds) == ([V[:8].sum()] * 8 + [V[8:16].sum()] * 8, [])
    assert launch(WARP_SUM, route, items=16)[1].checks == {"races"}


@pytest.mark.parametrize(
    ("body", "settings", "kind"),
    [(WARP_SUM, {"sub_group_size": 4}, "read-write"), ("t[0] = me;", {"items": 8}, "write-write")],
)
def test_lockstep_orders_neither_two_sub_groups_nor_the_lanes_of_one_store(body, settings, kind, engine):
    body = body.replace("lane", "me % 8")
    assert kind in launch(body, {"engine": engine}, lockstep=True, **{"items": 16, **settings})[1].kinds


@routes
def test_a_kernel_gets_the_size_that_it_requires(route):
    attribute = "__attribute__((intel_reqd_sub_group_size(16)))"
    assert launch("r(0) = get_max_sub_group_size();", route, before=attribute)[0] == [[16] * ITEMS]


def test_a_required_size_that_the_device_lacks_is_refused():
    program = build("__attribute__((intel_reqd_sub_group_size(12))) kernel void k() {}")
    with pytest.raises(UserError, match="requires sub-groups of 12, and the device has 8, 16, 32, 64"):
        run(program)


def test_a_device_without_sub_groups_does_not_declare_their_functions():
    with pytest.raises(BuildError, match="get_sub_group_id"):
        build("kernel void k(global int *v) { *v = get_sub_group_id(); }", device="nvidia")
