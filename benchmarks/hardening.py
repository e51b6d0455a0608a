"""Time the ten workloads plain, hardened, and hardened with reporting, on a real OpenCL driver.

    python benchmarks/hardening.py [--platform NAME] [--scale N] [--launches N] [NAME ...]

Each time is the fastest of the launches, by the driver's own profiling. The three versions take turns, so
that a busy machine slows them alike, and every launch's results are verified.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyopencl as cl
from workloads import WORKLOADS, Launch, verify

import clscope


class Version:
    """The program of all the workloads, as it is or hardened."""

    def __init__(self, queue: cl.CommandQueue, source: str, hardened: clscope.Hardened | None) -> None:
        self._queue, self._hardened = queue, hardened
        self._program = cl.Program(queue.context, hardened.source if hardened else source).build()

    def seconds(self, name: str, launch: Launch) -> float:
        arguments = [self._buffer(a) if isinstance(a, np.ndarray) else a for a in launch.arguments]
        if hardened := self._hardened:
            reports = "report" in hardened.description
            report = self._buffer(np.zeros(hardened.report_bytes, np.uint8)) if reports else None
            arguments = hardened.arguments(name, *arguments, report=report)
        kernel = cl.Kernel(self._program, name)
        kernel.set_args(*arguments)
        self._queue.finish()
        event = cl.enqueue_nd_range_kernel(self._queue, kernel, launch.global_size, launch.local_size)
        result = np.empty_like(launch.arguments[0])
        cl.enqueue_copy(self._queue, result, arguments[0])
        verify(result, launch.expected)
        return float(event.profile.end - event.profile.start) / 1e9

    def _buffer(self, contents: np.ndarray) -> cl.Buffer:
        buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, contents.nbytes)
        cl.enqueue_copy(self._queue, buffer, contents)
        return buffer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--platform", default="", help="part of the platform's name")
    parser.add_argument("--scale", type=int, default=8, help="multiply the work by about this")
    parser.add_argument("--launches", type=int, default=15)
    options = parser.parse_args()

    platforms = [each for each in cl.get_platforms() if options.platform.lower() in each.name.lower()]
    if not platforms:
        parser.error(f"no platform has `{options.platform}` in its name")
    device = platforms[0].get_devices()[0]
    queue = cl.CommandQueue(cl.Context([device]), properties=cl.command_queue_properties.PROFILING_ENABLE)
    source = Path(__file__).with_name("kernels.cl").read_text(encoding="utf-8")
    forms = (None, clscope.harden(source), clscope.harden(source, report=True))
    versions = [Version(queue, source, form) for form in forms]

    print(f"{device.name}, driver {device.driver_version}\n")
    print("| workload | plain, ms | hardened | with reporting |\n| --- | ---: | ---: | ---: |")
    ratios = []
    for name in options.names:
        launch = WORKLOADS[name](options.scale)
        rounds = [[version.seconds(name, launch) for version in versions] for _ in range(options.launches)]
        plain, hardened, reporting = np.min(rounds, axis=0)
        ratios.append((hardened / plain, reporting / plain))
        print(
            f"| {name} | {plain * 1e3:.3f} | {hardened / plain:.2f} | {reporting / plain:.2f} |", flush=True
        )
    hardened, reporting = (geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"| geometric mean | | {hardened:.2f} | {reporting:.2f} |")


if __name__ == "__main__":
    main()
