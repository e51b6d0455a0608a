import numpy as np
import pytest

from tests.support import run

threads = pytest.mark.parametrize("threads", [1, 2])


@threads
def test_a_work_item_can_spin_until_a_later_one_has_run(threads):
    source = """
        kernel void k(global int* turn, global int* order) {
          int me = get_local_size(0) - 1 - get_local_id(0);
          while (atomic_add(turn, 0) != me) {}
          order[me] = get_local_id(0);
          atomic_inc(turn);
        }"""
    order = np.zeros(16, np.int32)
    ran = run(source, np.zeros(1, np.int32), order, size=16, local=16, threads=threads, timeout=20)
    assert ran.kinds == []
    assert order.tolist() == list(range(15, -1, -1))


@threads
def test_a_group_can_spin_until_every_later_group_has_run(threads):
    source = """
        kernel void k(global int* arrived, global int* seen) {
          if (get_local_id(0) == 0) {
            atomic_inc(arrived);
            while (atomic_add(arrived, 0) < get_num_groups(0)) {}
          }
          barrier(CLK_LOCAL_MEM_FENCE);
          seen[get_global_id(0)] = atomic_add(arrived, 0);
        }"""
    seen = np.zeros(400, np.int32)
    ran = run(source, np.zeros(1, np.int32), seen, size=400, local=4, threads=threads, timeout=20)
    assert ran.kinds == []
    assert set(seen) == {100}


@threads
def test_printf_comes_in_the_order_of_the_groups(threads):
    source = """
        kernel void k(global uint* out, int delay) {
          uint x = get_global_id(0);
          for (int i = 0; i < delay; i++) x = x * x + 1;
          out[get_global_id(0)] = x;
          printf("%d ", (int)get_global_id(0));
        }"""
    ran = run(source, np.zeros(128, np.uint32), 50_000, size=128, local=2, threads=threads)
    assert ran.output.split() == [str(number) for number in range(128)]


def test_quick_runs_the_first_group_and_the_last():
    out = np.zeros((6, 4), np.int32)
    source = "kernel void k(global int* out) { out[get_global_id(1) * 4 + get_global_id(0)] = 1; }"
    run(source, out, size=(4, 6), local=(2, 2), quick=True)
    assert np.flatnonzero(out).tolist() == [0, 1, 4, 5, 18, 19, 22, 23]


@threads
@pytest.mark.parametrize(
    "loop",
    [
        "while (data[0] == 0) {}",
        "for (;;) {}",
        "while (atomic_add(data, 0) == 0) {}",
        "while (data[0] == 0) barrier(CLK_LOCAL_MEM_FENCE);",
        "again: if (data[0] == 0) goto again;",
    ],
)
def test_every_kind_of_endless_loop_is_stopped_at_its_line(loop, threads):
    source = f"kernel void k(global int* data) {{\n  {loop}\n}}"
    ran = run(source, np.zeros(1, np.int32), size=64, local=8, threads=threads, timeout=0.1)
    assert ran.kinds == ["timeout"]
    assert ran.findings[0].locations[0].line == 2


def test_a_launch_without_loops_is_stopped_between_groups():
    source = "kernel void k(global int* data) { atomic_inc(data); }"
    assert run(source, np.zeros(1, np.int32), size=1 << 40, local=1, timeout=0.1).kinds == ["timeout"]


def test_private_arrays_survive_barriers():
    source = """
        kernel void k(global int* out) {
          int mine[3000];
          for (int i = 0; i < 3000; i++) mine[i] = i * get_global_id(0);
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_global_id(0)] = mine[2999 - get_local_id(0)];
        }"""
    out = np.zeros(128, np.int32)
    assert run(source, out, size=128, local=64).kinds == []
    assert out.tolist() == [(2999 - item % 64) * item for item in range(128)]
