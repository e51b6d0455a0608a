"""What the interpreter does that generated kernels and the corpus do not reach."""

import numpy as np
import pytest

from tests.support import ENGINES, run


def interpret(source, *arguments, **options):
    return run(source, *arguments, engine="interpreter", **options)


@pytest.mark.parametrize("local", [1, 8])
def test_a_work_item_can_spin_until_a_later_one_has_run(local):
    source = """
        kernel void k(global int *turn, global int *order) {
          int me = get_global_size(0) - 1 - get_global_id(0);
          while (atomic_add(turn, 0) != me) {}
          order[me] = get_global_id(0);
          atomic_inc(turn);
        }"""
    order = np.zeros(8, np.int32)
    assert interpret(source, np.zeros(1, np.int32), order, size=8, local=local, timeout=60).kinds == []
    assert order.tolist() == list(range(7, -1, -1))


@pytest.mark.parametrize("loop", ["for (;;) {}", "while (!atomic_add(data, 0)) {}", "for (;;) barrier(0);"])
def test_an_endless_loop_is_stopped_at_its_line(loop):
    source = f"kernel void k(global int *data) {{\n{loop}\n}}"
    (finding,) = interpret(source, np.zeros(1, np.int32), size=4, local=2, timeout=0.2).findings
    assert finding.check == "timeout"
    assert 2 in {at.line for at in finding.locations}


def test_every_pair_of_racing_lines_is_listed():
    source = """
        kernel void k(global int *cell) {
          if (get_global_id(0) == 0) *cell = 1;
          if (get_global_id(0) == 1) *cell = 2;
          if (get_global_id(0) == 2) *cell = 3;
        }"""
    (finding,) = interpret(source, np.zeros(1, np.int32), size=3).findings
    findings = [finding, *(each.finding for each in finding.related)]
    assert sorted(sorted(at.line for at in each.locations) for each in findings) == [[2, 3], [2, 4], [3, 4]]


def test_quick_runs_the_first_group_and_the_last():
    out = np.zeros(8, np.int32)
    interpret(
        "kernel void k(global int *out) { out[get_global_id(0)] = 1; }", out, size=8, local=2, quick=True
    )
    assert np.flatnonzero(out).tolist() == [0, 1, 6, 7]


def test_both_engines_print_and_count_instructions_alike():
    source = """
        float twice(float x) { return 2 * x; }
        kernel void k(global float4 *data) {
          local float4 tile[4];
          tile[get_local_id(0)] = data[get_global_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          for (int i = 0; i < get_local_id(0); i++)
            data[get_global_id(0)] += twice(sin(tile[i].x));
          if (get_local_id(0) == 3) printf("%v4hlf\\n", data[get_global_id(0)]);
        }"""
    compiled, interpreted = (
        run(
            source, np.arange(32, dtype=np.float32), size=8, local=4, threads=2, engine=name, inst_counts=True
        )
        for name in ENGINES
    )
    assert compiled.output == interpreted.output
    assert compiled.summary.profiles == interpreted.summary.profiles
    assert compiled.summary.profiles[0].instructions["barrier"] == 8
