"""`--schedules` and `--schedule`: what they find and say, and that they work in every way of running."""

import json
import os
import subprocess
import sys

import numpy as np

import clscope
from tests.support import cli, run

# It is right only if work-item 0 takes the first ticket.
FIRST = "kernel void k(global int *t, global int *v) { v[atomic_inc(t) - get_global_id(0)] = 1; }"
APPEND = (
    "kernel void k(global int *t, global int *v) { int n = atomic_inc(t); v[n] = 10 * n * get_global_id(0); }"
)
HOST = f"""
import numpy as np, pyopencl as cl
def test_launch():
    queue = cl.CommandQueue(context := cl.create_some_context(False))
    t, v = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(2, "i4")) for _ in "tv")
    cl.Program(context, {FIRST!r}).build().k(queue, (2,), (1,), t, v)
    queue.finish()
if __name__ == "__main__": test_launch()
"""


def launch(source, **settings):
    arrays = np.zeros(1, np.int32), np.zeros(2, np.int32)
    return run(source, *arrays, size=2, local=1, **settings), arrays[1].tolist()


def test_a_finding_from_another_order_names_a_seed_that_repeats_it(engine):
    assert not launch(FIRST, engine=engine)[0].findings
    ran, results = launch(FIRST, engine=engine, schedules=10)
    (finding,) = ran.findings
    assert "in this order, work-item 1 reached `t[0]` on line 1 before work-item 0 did" in finding.notes
    assert results == [1, 0]  # those of the first order
    again, results = launch(FIRST, engine=engine, schedule=finding.schedule)
    assert ([each.message for each in again.findings], results) == ([finding.message], [0, 1])


def test_other_results_are_a_note_that_says_where_and_by_how_much(engine):
    ran, results = launch(APPEND, engine=engine, schedules=10)
    assert (ran.findings, results) == ((), [0, 10])
    assert "`v[1]`" in ran.text and "The largest difference is 10" in ran.text


def test_the_summary_says_how_far_the_verdict_reaches():
    counted = "kernel void k(global int *t, global int *v) { atomic_inc(t); }"
    assert tuple(launch(counted, schedules=10)[0].summary.reach) == (1, 0, 0)
    ran, _ = launch(APPEND, schedules=10)
    assert tuple(ran.summary.reach) == (0, 1, 11)
    assert "1 only sampled in 11 orders (--schedules 100 tries more)" in ran.text


def test_other_local_sizes_are_tried_only_where_the_host_leaves_the_choice():
    source = "kernel void k(global int *v) { v[get_global_id(0)] = 8 / (get_local_size(0) - 1); }"
    free, chosen = (
        run(source, np.zeros(8, np.int32), size=8, local=size, schedules=10) for size in (None, 8)
    )
    assert (free.kinds, chosen.kinds) == (["divide-by-zero"], [])
    assert "here it is (1, 1, 1), and by default (8, 1, 1)" in free.text


def test_an_order_in_which_all_only_wait_is_a_finding():
    source = """
        kernel void k(global int *t, global int *v) {
          if (atomic_inc(t) != get_global_id(0)) while (!atomic_or(v, 0)) {}
        }"""
    assert launch(source, schedules=1, timeout=0.5)[0].kinds == ["timeout"]


def test_the_python_api_searches():
    arrays = np.zeros(1, np.int32), np.zeros(2, np.int32)
    assert [each.kind for each in clscope.build(FIRST).launch("k", 2, 1, *arrays, schedules=10).findings] == [
        "out-of-bounds"
    ]


def test_a_program_and_a_pytest_suite_are_searched(tmp_path):
    (tmp_path / "test_host.py").write_text(HOST)
    done = cli("run", "--schedules", 10, "--", sys.executable, "test_host.py", cwd=tmp_path)
    assert done.returncode == 1 and "`--schedule 1` repeats" in done.stderr
    command = [sys.executable, "-m", "pytest", "--clscope", "-p", "no:hypothesispytest"]
    environment = {**os.environ, "CLSCOPE_SCHEDULES": "10"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "1 failed" in done.stdout and "`--schedule 1` repeats" in done.stdout


def test_a_batch_is_searched(tmp_path):
    (tmp_path / "k.cl").write_text(FIRST)
    (tmp_path / "k.sim").write_text("k.cl k 2 1 1 1 1 1 <size=4 int fill=0> <size=8 int fill=0>")
    cli("kernel", "--schedules", 10, "--results", "lines.jsonl", ".", cwd=tmp_path)
    (line,) = map(json.loads, (tmp_path / "lines.jsonl").read_text().splitlines())
    assert [each["schedule"] for each in line["findings"]] == [1]
