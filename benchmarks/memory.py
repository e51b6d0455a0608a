"""How much memory checking takes, as the growth of the device's peak resident size."""

import sys

from benchmarks.running import HOSTS, OCLGRIND, Bench, Device, clscope

_MIB, _GIB = 1 << 20, 1 << 30


def peaks(bench: Bench) -> None:
    def peak(device: Device, kernel: str, size: int, words: int) -> int:
        return bench.run(device, sys.executable, HOSTS / "touch.py", kernel, size, words).peak_bytes

    def growth(device: Device, kernel: str, size: int, words: int) -> int:
        peak(device, kernel, 4096, 64)  # fills the caches, so that no compiler is the largest process
        return peak(device, kernel, size, words) - peak(device, kernel, 4096, 64)

    def shadow(device: Device, size: int) -> str:
        return f"{growth(device, 'update', size, size // 4) / size - 1:.1f}"

    ours = clscope()
    bench.table(
        ["", "clscope", "Oclgrind"],
        [
            [
                "shadow bytes for each byte written and read",
                shadow(ours, 256 * _MIB),
                shadow(OCLGRIND, 8 * _MIB),
            ],
            ["1 GiB buffer, 64 words written: MiB added", f"{growth(ours, 'fill', _GIB, 64) / _MIB:.0f}", ""],
            [
                "1 GiB buffer, all written: GiB in all",
                f"{peak(ours, 'fill', _GIB, _GIB // 4) / _GIB:.1f}",
                "",
            ],
        ],
    )
