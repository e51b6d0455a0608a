"""Orders of events that generated kernels reach only once in hundreds, with their right verdicts."""

import numpy as np

from tests.support import run


def test_a_hand_off_does_not_cover_a_copy_that_begins_after_it(engine):
    source = """
        kernel void k(global uint *out, global uint *ticket) {
          local uint tile[2];
          tile[get_local_id(0)] = get_global_id(0);
          barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
          if (EARLY) out[2 + get_global_id(0)] = atomic_inc(ticket);
          else if (get_group_id(0)) while (!atomic_or(ticket, 0)) {}
          barrier(CLK_GLOBAL_MEM_FENCE);
          event_t copied = async_work_group_copy(out, tile, 2, 0);
          wait_group_events(1, &copied);
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          if (!EARLY && get_local_id(0) == 1) atomic_inc(ticket);
        }"""
    arrays = np.zeros(6, np.uint32), np.zeros(1, np.uint32)
    early, late = (
        run(source, *arrays, size=4, local=2, engine=engine, build_options=f"-DEARLY={n}") for n in (1, 0)
    )
    assert early.kinds == ["write-write"]
    assert late.kinds == []


def test_writes_that_agree_only_in_some_bytes_are_not_of_one_value(engine):
    source = """
        kernel void k(global uint *word, global uchar *out) {
          *word = get_global_id(0) + 1;
          barrier(CLK_GLOBAL_MEM_FENCE);
          out[get_global_id(0)] = ((global uchar *)word)[1];
        }"""
    arrays = np.zeros(1, np.uint32), np.zeros(2, np.uint8)
    assert run(source, *arrays, size=2, local=2, engine=engine, checks="uniform-writes").kinds == [
        "write-write"
    ]


def test_a_read_before_the_wait_gives_the_same_value_whatever_the_checks(engine):
    source = """
        kernel void k(global uint *data) {
          local uint tile[1];
          tile[0] = 5;
          event_t copied = async_work_group_copy(tile, data, 1, 0);
          data[1] = tile[0];
          wait_group_events(1, &copied);
        }"""
    for checks in ("none", "all"):
        data = np.array([7, 0], np.uint32)
        run(source, data, engine=engine, checks=checks)
        assert data.tolist() == [7, 7]


def test_only_an_exchange_that_happens_stores_its_undefined_value(engine):
    source = "kernel void k(global int *cell) { int unset; atomic_cmpxchg(cell, 1, unset); }"
    failed, made = (run(source, np.full(1, old, np.int32), engine=engine) for old in (0, 1))
    assert (failed.kinds, made.kinds) == ([], ["undefined-store"])
