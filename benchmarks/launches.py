"""The workloads: against the peers, over threads, at ten times the size, and in OpenCL C 3.0."""

import json
import sys
from collections.abc import Iterable
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.chart import bar_chart
from benchmarks.running import HERE, INTEL, OCLGRIND, POCL, Bench, Device, clscope
from benchmarks.workloads import WORKLOADS, WORKLOADS_3

_LAUNCHES, _ROUNDS = 10, 4


class Times(NamedTuple):
    """Seconds by workload: for the build with the first launch, and for the fastest later launch."""

    first: dict[str, float]
    launch: dict[str, float]
    peak_bytes: int


def measure(
    bench: Bench, device: Device, scale: int = 1, launches: int = _LAUNCHES, names: Iterable[str] = ()
) -> Times:
    done = bench.run(
        device, sys.executable, HERE / "workloads.py", "--scale", scale, "--launches", launches, *names
    )
    rows = [json.loads(line) for line in done.output.splitlines()]
    first, launch = ({row["kernel"]: row[key] for row in rows} for key in ("first_s", "launch_s"))
    return Times(first, launch, done.peak_bytes)


def ratios(slower: dict[str, float], faster: dict[str, float]) -> dict[str, float]:
    each = {name: slower[name] / faster[name] for name in slower}
    return each | {"geometric mean": geometric_mean(each.values())}


def against_peers(bench: Bench) -> None:
    ours = {checks: measure(bench, clscope(checks)).launch for checks in ("all", "races", "none")}
    oclgrind, pocl = measure(bench, OCLGRIND, launches=2).launch, measure(bench, POCL).launch
    everything, races = (ratios(oclgrind, ours[checks]) for checks in ("all", "races"))
    unchecked = ratios(ours["none"], pocl)
    bench.table(
        ["workload", "`all`, ms", "Oclgrind / `all`", "Oclgrind / `races`", "`none` / PoCL"],
        (
            [
                name,
                f"{ours['all'].get(name, geometric_mean(ours['all'].values())) * 1e3:.1f}",
                f"{everything[name]:,.0f}",
                f"{races[name]:,.0f}",
                f"{unchecked[name]:.2f}",
            ]
            for name in everything
        ),
    )
    chart = bar_chart("Times faster than Oclgrind with --data-races, with all checks on", everything)
    (bench.out / "speed.svg").write_text(chart, encoding="utf-8")


def against_intel(bench: Bench) -> None:
    """At scale 10, and with the workloads in OpenCL C 3.0, whose features the other peers lack."""
    names = [*WORKLOADS, *WORKLOADS_3]
    ours = measure(bench, clscope(), 10, names=names).launch
    columns = {"`all`, ms": {name: 1e3 * ours[name] for name in names}}
    if INTEL:
        native = measure(bench, INTEL, 10, names=names).launch
        columns["`all` / Intel"] = {name: ours[name] / native[name] for name in names}
    mean = "geometric mean of the first ten"
    for column in columns.values():
        column[mean] = geometric_mean(column[name] for name in WORKLOADS)
    rows = ([name, *(f"{column[name]:.1f}" for column in columns.values())] for name in (*names, mean))
    bench.table(["workload", *columns], rows)


def scaling(bench: Bench) -> None:
    """These ratios are small beside a shared machine's moods, so the four cases take turns."""
    cases = [(threads, scale) for scale in (1, 10) for threads in "12"]
    rounds = [
        [measure(bench, clscope("all", "--threads", threads), scale) for threads, scale in cases]
        for _ in range(_ROUNDS)
    ]
    one, two, one_large, two_large = (
        {name: min(each.launch[name] for each in runs) for name in runs[0].launch}
        for runs in zip(*rounds, strict=True)
    )
    columns = [ratios(one, two), ratios(one_large, two_large), ratios(two_large, two)]
    bench.table(
        ["workload", "one thread / two", "the same at scale 10", "scale 10 / scale 1"],
        ([name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]),
    )
    small, large = (each.peak_bytes >> 20 for each in rounds[-1][1::2])
    bench.say(f"Peak memory is {small} MiB, and {large} MiB at scale 10.")
