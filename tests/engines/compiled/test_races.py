"""The shortcuts of the race check, each with the races that it must not hide."""

import numpy as np
import pytest

from clscope._base.errors import UserError
from clscope._device.launch import Control, Launch, Range
from clscope._engines.compiled import race_shadow
from tests.engines.compiled.launching import buffer_of, engine_with, launch
from tests.support import Local, build, run


def kinds(body, size=512, local=64, threads=1, checks="all"):
    source = f"""
        typedef struct {{ int a, b; }} Pair;
        kernel void k(global int* data, local int* tile) {{
          int id = get_global_id(0), me = get_local_id(0);
          {body}
        }}"""
    data = np.zeros(4096, np.int32)
    return set(run(source, data, Local(4096), size=size, local=local, threads=threads, checks=checks).kinds)


@pytest.mark.parametrize(
    "body",
    [
        "data[(uchar)id] = id;",
        "data[me] = id;",
        "data[get_global_id(1)] = id;",
        "data[get_group_id(0)] = id;",
        "data[id] = id; (data + id)[1] = -1;",
        "data[id] = id; (data + 1)[id] = -1;",
        "data[id] = id; ((global Pair*)data)[id].b = -1;",
        "vstore2((int2)(id, -1), 0, data + id);",
        "*(global Pair*)(data + id) = (Pair){id, -1};",
        "if (id == 5) id = 6; data[id] = me;",
        "global int* p = data + id; if (id == 3) p--; *p = id;",
        "tile[me] = me; tile[0] = -1;",
    ],
)
def test_an_index_that_only_resembles_the_own_id_is_watched(body):
    assert "write-write" in kinds(body)


def test_the_own_id_is_shared_in_a_launch_of_two_dimensions():
    assert kinds("data[id] = get_global_id(1);", size=(8, 2), local=(4, 1)) == {"write-write"}
    assert kinds("tile[me] = get_local_id(1);", size=(4, 2), local=(4, 2)) == {"write-write"}


def test_global_and_local_ids_select_different_elements_under_an_offset():
    source = """
        kernel void k(global int* out) {
          local int tile[16];
          tile[get_global_id(0)] = 1;
          if (get_local_id(0)) out[get_global_id(0)] = tile[get_local_id(0)];
        }"""
    shifted = Launch(build(source), "k", Range(1, (8, 1, 1), (8, 1, 1), (1, 0, 0)), (buffer_of([0] * 9),))
    assert [fault.kind for fault in engine_with().run(shifted, Control()).faults] == ["read-write"]


def test_the_own_id_is_shared_between_arguments_that_overlap():
    source = "kernel void k(global int* a, global int* b) { a[get_global_id(0)] = b[get_global_id(0)]; }"
    whole = np.zeros(256, np.int32)
    assert run(source, whole[:128], whole[32:160], size=128).kinds == ["read-write"]
    assert run(source, whole, whole, size=128).kinds == []


def test_a_buffer_that_work_items_keep_to_their_own_elements_of_has_no_shadow(monkeypatch):
    monkeypatch.delattr(race_shadow.ShadowPool, "lend")
    assert kinds("global Pair* p = (global Pair*)data + id; p->a += p->b;") == set()


def grid_launch(body, width=300, *, size=(300, 4, 1), offset=(0, 0, 0), checks="all", engine=None):
    """Run a body over a grid, with `width` in the argument `n`, and return the kinds of fault."""
    source = f"""
        kernel void k(global int* data, int n, long wide, int less, short2 pair) {{
          int x = get_global_id(0), y = get_global_id(1), mine = get_global_id(2) << 20 | y << 10 | x;
          {body}
        }}"""
    values = [np.int32(width), np.int64(width), np.int32(width - 1), np.int32(width)]
    arguments = (buffer_of([0] * 4096), *(each.tobytes() for each in values))
    made = Launch(build(source), "k", Range(3, size, (4, 1, 1), offset), arguments)
    return {fault.kind for fault in (engine or engine_with(checks)).run(made, Control()).faults}


@pytest.mark.parametrize(
    "element",
    [
        "data[y * n + x]",
        "data[x + wide * y]",
        "(data + y * n)[x]",
        "data[mad24(y, n, x)]",
        "data[get_global_id(1) * get_global_size(0) + get_global_id(0)]",
    ],
)
def test_a_grid_that_work_items_keep_to_their_own_elements_of_has_no_shadow(element, monkeypatch):
    monkeypatch.delattr(race_shadow.ShadowPool, "lend")
    assert grid_launch(f"{element} += mine;", offset=(3, 2, 0)) == set()


@pytest.mark.parametrize(
    "body",
    [
        "data[y * less + x] = mine;",
        "data[y * (uchar)n + x] = mine;",
        "data[(uchar)(y * n) + x] = mine;",
        "data[(uchar)(y * n + x)] = mine;",
        "data[y * pair.y + x] = mine;",
        "data[y * n + get_local_id(0)] = mine;",
        "data[y * get_global_size(1) + x] = mine;",
        "data[y * get_local_size(0) + x] = mine;",
        "data[y * n + y] = mine;",
        "data[y + n + x] = mine;",
        "data[y * n] = mine;",
        "data[y * n + x + (x == 7)] = mine;",
        "((global int*)((global short*)data + y * n))[x] = mine;",
        "data[y * n + x] = mine; (data + 1)[y * n + x] = -1;",
        "if (y == 2) n--; data[y * n + x] = mine;",
        "if (y) goto store; int i = y * n + x; store: data[i] = mine;",
    ],
)
def test_an_index_that_only_resembles_a_place_in_the_grid_is_watched(body):
    assert "write-write" in grid_launch(body, checks="races")


def test_places_in_the_grid_are_shared_between_its_layers():
    assert grid_launch("data[y * n + x] = mine;", size=(300, 4, 2)) == {"write-write"}


def test_places_in_the_grid_are_shared_once_the_width_argument_is_too_small():
    engine, body = engine_with(), "data[y * n + x] = mine;"
    verdicts = [grid_launch(body, width, engine=engine) for width in (300, 299, 300, 301)]
    assert verdicts == [set(), {"write-write"}, set(), set()]
    assert grid_launch(body, size=(304, 4, 1), engine=engine) == {"write-write"}


@pytest.mark.parametrize("array", ["tile", "data"])
@pytest.mark.parametrize("writer", [0, 1, 2, 63])
def test_a_write_races_with_many_readers_whichever_of_them_makes_it(array, writer):
    body = f"""
        if (me == 0) {array}[7] = 1;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        int seen = {array}[7];
        barrier(0);
        if (me == {writer}) {array}[7] = seen + 1;"""
    assert kinds(body, size=64) == {"read-write"}


@pytest.mark.parametrize("array", ["tile", "data"])
@pytest.mark.parametrize("lane", [0, 3])
def test_a_wide_access_races_in_any_of_its_lanes(array, lane):
    body = f"if (me == 0) {array}[{4 + lane}] = 1; if (me == 1) vstore4((int4)(2), 1, {array});"
    assert kinds(body, size=64) == {"write-write"}


@pytest.mark.parametrize("array", ["tile", "data"])
@pytest.mark.parametrize("repeats", [1, 2])
def test_a_value_that_its_writer_replaced_still_conflicts(array, repeats):
    source = f"""
        kernel void k(global int* data, local int* tile) {{
          int me = get_local_id(0);
          if (me == 0) {array}[0] = 1;
          for (int i = 0; i < {repeats}; i++) if (me == 0) {array}[0] = 2;
          barrier(0);
          if (me == 1) {array}[0] = 2;
        }}"""
    (finding,) = run(source, np.zeros(1, np.int32), Local(4), size=2, local=2).findings
    assert finding.kind == "write-write"
    assert {3, 6} <= {at.line for at in finding.locations}


@pytest.mark.parametrize("threads", [1, 2])
def test_a_million_racing_work_items_make_one_finding(threads):
    source = "kernel void k(global int* data) { data[0] = get_global_id(0) + 1; }"
    (finding,) = run(source, np.zeros(1, np.int32), size=1 << 20, local=256, threads=threads).findings
    assert finding.count == (1 << 20) - 1
    assert len(finding.occurrences) <= 64


MIRROR = """
    kernel void k(global int* data, int flip) {
      local int tile[8];
      tile[get_local_id(0) ^ flip] = 1;
      data[get_global_id(0) ^ flip] += tile[get_local_id(0) ^ flip];
    }
    kernel void racy(global int* data) { data[get_global_id(0) / 2] = get_global_id(0) + 100; }"""


@pytest.mark.parametrize("last_stamp", [1 << 63, (1 << 32) + (1 << 17)])
def test_launches_that_use_one_shadow_in_turn_do_not_race(monkeypatch, last_stamp):
    monkeypatch.setattr(race_shadow, "_LAST_STAMP", last_stamp)
    engine, program, data = engine_with(), build(MIRROR), buffer_of([0] * 64)
    for flip in range(16):
        assert not launch(engine, program, data, np.int32(flip % 8).tobytes(), size=64, local=8).faults
        (fault,) = launch(engine, program, data, size=64, local=8, kernel="racy").faults
        assert fault.happened == 32


def test_a_launch_too_large_to_stamp_is_refused():
    with pytest.raises(UserError, match="too large to check for races"):
        launch(engine_with(), build(MIRROR), buffer_of([0]), size=1 << 60, kernel="racy")
