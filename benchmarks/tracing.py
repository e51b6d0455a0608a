"""Time the ten workloads, and single calls, on PoCL with and without `clscope trace -c`.

    python -m benchmarks.tracing [--scale N] [--rounds N]

Traced and untraced runs take turns, so that a busy machine slows them alike. Each time is the fastest seen.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.running import HERE, POCL, Bench, Device

LOGGED = POCL._replace(launcher=[sys.executable, "-m", "clscope", "trace", "-c", "--"])


def fastest(bench: Bench, rounds: int, *words: object) -> dict[tuple[str, str], list[float]]:
    """Return each figure that a program prints, by its kernel and its name: untraced, then traced."""
    figures: dict[tuple[str, str], list[float]] = {}
    devices: list[Device] = [POCL, LOGGED]
    for side in [0, 1] * rounds:
        for row in map(json.loads, bench.run(devices[side], *words).output.splitlines()):
            for name in row.keys() & {"launch_s", "loop_us", "query_us"}:
                pair = figures.setdefault((row.get("kernel", ""), name), [float("inf")] * 2)
                pair[side] = min(pair[side], row[name])
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=int, default=10, help="multiply the work by about this")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each kind, of five launches each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as out, Bench(Path(out)) as bench:
        workloads = sys.executable, HERE / "workloads.py", "--scale", options.scale, "--launches", 5
        launches = fastest(bench, options.rounds, *workloads)
        rows = [[name, f"{a * 1e3:.2f}", f"{b / a:.2f}"] for (name, _), (a, b) in launches.items()]
        rows.append(["geometric mean", "", f"{geometric_mean(b / a for a, b in launches.values()):.2f}"])
        bench.table(["workload", "untraced, ms", "logged"], rows)
        calls = fastest(bench, options.rounds, bench.compile("calls"))
        labels = {"query_us": "a query", "loop_us": "set an argument, launch and finish"}
        rows = [[label, *(f"{each:.1f}" for each in calls["", name])] for name, label in labels.items()]
        bench.table(["in a tight loop", "untraced, µs", "logged, µs"], rows)


if __name__ == "__main__":
    main()
