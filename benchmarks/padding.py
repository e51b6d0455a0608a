"""What it costs that a buffer has bytes which nothing touches, as OpenCV's buffers have."""

import json
import sys
from importlib.util import find_spec

from benchmarks.running import HOSTS, POCL, Bench, Device, clscope

_SPARE_BYTES = 64
_SECONDS = 5  # of launches, which is long enough for code that is optimised in the background to arrive
_SETTLED = 2  # a launch that takes at most this many times as long as the best has had the final code


def against_no_padding(bench: Bench) -> None:
    padded, plain = (_times(bench, clscope(), "network.py", spare) for spare in (_SPARE_BYTES, 0))
    rows = {
        f"{_SPARE_BYTES} spare bytes against none, from the build to the first fast launch": (
            _until_fast(padded),
            _until_fast(plain),
        ),
        "the same, one launch": (min(padded), min(plain)),
    }
    if has_opencv := find_spec("cv2"):
        ours, pocl = (min(_times(bench, device, "median.py")) for device in (clscope(), POCL))
        rows["OpenCV's 5x5 median at 1080p, against PoCL"] = ours, pocl
    bench.table(
        ["", "clscope, ms", "against, ms", "ratio"],
        ([name, f"{a * 1e3:,.1f}", f"{b * 1e3:,.1f}", f"{a / b:.2f}"] for name, (a, b) in rows.items()),
    )
    if not has_opencv:
        bench.say(
            "OpenCV's median is left out, as `cv2` cannot be imported; it is in opencv-python-headless."
        )


def _times(bench: Bench, device: Device, host: str, *arguments: object) -> list[float]:
    """Return the seconds of each of a host's launches, from empty caches."""
    bench.forget_caches()
    return list(
        json.loads(bench.run(device, sys.executable, HOSTS / host, *arguments, _SECONDS).output)["seconds"]
    )


def _until_fast(times: list[float]) -> float:
    fast = _SETTLED * min(times)
    return sum(times[: next(number for number, each in enumerate(times) if each <= fast)])
