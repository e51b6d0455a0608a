"""The ten workloads: against the peers, over threads, and at ten times the size."""

import json
import sys
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.chart import bar_chart
from benchmarks.running import HERE, OCLGRIND, POCL, Bench, Device, clscope

_LAUNCHES = 10


class Times(NamedTuple):
    """Seconds by workload: for the build with the first launch, and for the fastest later launch."""

    first: dict[str, float]
    launch: dict[str, float]
    peak_bytes: int


def measure(bench: Bench, device: Device, scale: int = 1, launches: int = _LAUNCHES) -> Times:
    done = bench.run(device, sys.executable, HERE / "workloads.py", "--scale", scale, "--launches", launches)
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


def scaling(bench: Bench) -> None:
    one, two = (clscope("all", "--threads", count) for count in "12")
    small, large = measure(bench, two), measure(bench, two, 10)
    columns = [
        ratios(measure(bench, one).launch, small.launch),
        ratios(measure(bench, one, 10).launch, large.launch),
        ratios(large.launch, small.launch),
    ]
    bench.table(
        ["workload", "one thread / two", "the same at scale 10", "scale 10 / scale 1"],
        ([name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]),
    )
    bench.say(f"Peak memory is {small.peak_bytes >> 20} MiB, and {large.peak_bytes >> 20} MiB at scale 10.")
