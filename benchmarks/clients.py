"""Two real libraries, timed as whole processes with empty caches."""

import sys

from benchmarks.running import HOSTS, OCLGRIND, Bench, clscope

# Oclgrind takes about a minute for each.
_MATRIX_SIZE, _KEYS = 288, 50_000


def whole_runs(bench: Bench) -> None:
    clients = {
        f"CLBlast SGEMM, {_MATRIX_SIZE} square": (bench.compile("sgemm", "clblast"), _MATRIX_SIZE),
        f"pyopencl radix sort, {_KEYS:,} keys": (sys.executable, HOSTS / "radix_sort.py", _KEYS),
    }
    rows = []
    for name, words in clients.items():
        seconds = []
        for device in (clscope("all", "--error-exitcode", "0"), OCLGRIND):  # pyopencl's scan has a race
            bench.forget_caches()
            seconds.append(bench.run(device, *words).seconds)
        rows.append([name, *(f"{each:.1f}" for each in (*seconds, seconds[1] / seconds[0]))])
    bench.table(["", "clscope, s", "Oclgrind, s", "ratio"], rows)
