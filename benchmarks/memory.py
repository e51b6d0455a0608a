"""How much memory checking takes, as the growth of the device's peak resident size."""

import sys

from benchmarks.running import HOSTS, OCLGRIND, Bench, Device, clscope

_MIB, _GIB = 1 << 20, 1 << 30
_USES = {
    "fill": "uninitialised, and written",
    "update": "initialised, and updated in place",
    "rewrite": "uninitialised, written, and then updated",
}


def peaks(bench: Bench) -> None:
    def peak(device: Device, kernel: str, size: int, words: int) -> int:
        return bench.run(device, sys.executable, HOSTS / "touch.py", kernel, size, words).peak_bytes

    def growth(device: Device, kernel: str, size: int, words: int) -> int:
        peak(device, kernel, 4096, 64)  # fills the caches, so that no compiler is the largest process
        return peak(device, kernel, size, words) - peak(device, kernel, 4096, 64)

    def shadow(device: Device, kernel: str, size: int) -> str:
        return f"{growth(device, kernel, size, size // 4) / size - 1:.1f}"

    ours = clscope()
    bench.table(
        ["shadow bytes for each byte, when each word is", "clscope", "Oclgrind"],
        (
            [name, shadow(ours, kernel, 256 * _MIB), shadow(OCLGRIND, kernel, 4 * _MIB)]
            for kernel, name in _USES.items()
        ),
    )
    sparse, full = growth(ours, "fill", _GIB, 64), peak(ours, "fill", _GIB, _GIB // 4)
    bench.say(
        f"Writing 64 words of a 1 GiB buffer adds {max(sparse, 0) / _MIB:.1f} MiB. "
        f"Writing all of it takes {full / _GIB:.1f} GiB in all."
    )
