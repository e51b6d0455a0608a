"""Correct programs whose cost is not in their kernels' own work, in CPU seconds of whole processes."""

from pathlib import Path

from benchmarks.running import HOSTS, OCLGRIND, OCLGRIND_KERNEL, Bench, Device, clscope

# Each case has its size, and a description in which that stands. These are the cases of `commands.c`.
_COMMANDS = {
    "tiny": (10_000, "{:,} small launches"),
    "strided": (50_000, "ten strided launches of {:,} work-items, beside a second queue"),
    "unordered": (1_500, "{:,} disjoint launches on an out-of-order queue"),
    "slices": (10_000, "{:,} small writes on two queues"),
    "rows": (200_000, "a rectangle of {:,} rows, written and read"),
}
# These are the kernels of `cliffs.cl`.
_KERNELS = {
    "prints": (102_400, "{:,} calls of `printf`"),
    "one_lock": (10_240, "{:,} work-items that take one lock"),
    "chain": (10_240, "{:,} work-items that each wait for the one before"),
    "listed": (1_024_000, "a launch file that lists {:,} values"),
}
_GROUP = 64
_TRIES = 3  # the best is taken, so the first fills the caches


def against_oclgrind(bench: Bench) -> None:
    program, ours = bench.compile("commands"), clscope()

    def seconds(device: Device, name: str, size: int) -> float:
        if name in _COMMANDS:
            return bench.run(device, program, name, size).cpu_seconds
        launch_file = _write_launch_file(program.with_name("cliff.sim"), name, size)
        if device is OCLGRIND:
            return bench.command([OCLGRIND_KERNEL, "--data-races", launch_file]).cpu_seconds
        return bench.kernel(launch_file).cpu_seconds

    rows = []
    for name, (size, description) in (_COMMANDS | _KERNELS).items():
        usual, oclgrind = (min(seconds(each, name, size) for _ in range(_TRIES)) for each in (ours, OCLGRIND))
        larger = seconds(ours, name, 10 * size)
        rows.append(
            [description.format(size), f"{usual:.2f}", f"{oclgrind / usual:.2f}", f"{larger / usual:.1f}"]
        )
    bench.table(["", "clscope, CPU s", "Oclgrind's over that", "growth at ten times the size"], rows)


def _write_launch_file(path: Path, kernel: str, size: int) -> Path:
    is_listed = kernel == "listed"
    items = _GROUP if is_listed else size
    first = f"<size={4 * size}>\n{'1 ' * size}" if is_listed else f"<size={4 * size} fill=0>"
    lines = [
        HOSTS / "cliffs.cl",
        kernel,
        f"{items} 1 1",
        f"{_GROUP} 1 1",
        first,
        f"<size={4 * items} fill=0>",
    ]
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
