"""What clscope costs besides running kernels: starting up, and answering calls."""

import json
from statistics import geometric_mean

from benchmarks.launches import measure
from benchmarks.running import HOSTS, OCLGRIND_KERNEL, POCL, Bench, clscope

_TRIES = 7


def start_up(bench: Bench) -> None:
    launch_file = HOSTS / "small.sim"
    ours = min(bench.kernel(launch_file).seconds for _ in range(_TRIES))
    oclgrind = min(bench.command([OCLGRIND_KERNEL, launch_file]).seconds for _ in range(_TRIES))
    bench.forget_caches()
    cold, pocl = (measure(bench, device, launches=0).first for device in (clscope(), POCL))
    first = next(iter(cold))
    rows = {
        "a small launch file, cached, against Oclgrind": (ours, oclgrind),
        "a process's first build and launch, cold, against PoCL": (cold[first], pocl[first]),
        "the same, geometric mean of the ten": (geometric_mean(cold.values()), geometric_mean(pocl.values())),
    }
    bench.table(
        ["", "clscope, s", "peer, s", "ratio"],
        (
            [name, f"{mine:.3f}", f"{theirs:.3f}", f"{mine / theirs:.2f}"]
            for name, (mine, theirs) in rows.items()
        ),
    )


def calls(bench: Bench) -> None:
    program = bench.compile("calls")
    ours, pocl = (json.loads(bench.run(device, program).output) for device in (clscope(), POCL))
    bench.table(
        ["", "clscope, µs", "PoCL, µs"],
        (
            [name, f"{ours[key]:.1f}", f"{pocl[key]:.1f}"]
            for name, key in (("set an argument, launch, finish", "loop_us"), ("one query", "query_us"))
        ),
    )
