"""Measure clscope against Oclgrind, PoCL and Intel's CPU runtime, and print the results as Markdown."""

import argparse
from pathlib import Path

from benchmarks import clients, cliffs, launches, memory, overheads, padding, running

SECTIONS = {
    "launches": launches.against_peers,
    "large": launches.against_intel,
    "scaling": launches.scaling,
    "memory": memory.peaks,
    "start-up": overheads.start_up,
    "padding": padding.against_no_padding,
    "calls": overheads.calls,
    "cliffs": cliffs.against_oclgrind,
    "clients": clients.whole_runs,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for the chart and the results")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    options.out.mkdir(parents=True, exist_ok=True)
    with running.Bench(options.out) as bench:
        bench.say(bench.versions())
        for name in options.sections or SECTIONS:
            bench.say(f"## {name.capitalize()}")
            SECTIONS[name](bench)


main()
