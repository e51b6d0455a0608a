"""Runs a program on one of the devices, and collects what the sections have to say."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
HOSTS = HERE / "hosts"
_CLSCOPE = [sys.executable, "-m", "clscope"]


class Device(NamedTuple):
    """`platform` is a part of the name that a program should see, so that no device is bypassed unnoticed."""

    platform: str
    launcher: Sequence[str] = ()
    environment: Mapping[str, str] = {}


POCL = Device("Portable", environment={"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"})
# BENCH_OCLGRIND is the folder with another Oclgrind's commands, and BENCH_INTEL the library of Intel's CPU
# runtime.
_OCLGRIND_FOLDER, _INTEL_LIBRARY = os.environ.get("BENCH_OCLGRIND", ""), os.environ.get("BENCH_INTEL")
OCLGRIND = Device("Oclgrind", [os.path.join(_OCLGRIND_FOLDER, "oclgrind"), "--data-races"])
OCLGRIND_KERNEL = os.path.join(_OCLGRIND_FOLDER, "oclgrind-kernel")
INTEL = Device("Intel", environment={"OCL_ICD_VENDORS": _INTEL_LIBRARY}) if _INTEL_LIBRARY else None


def clscope(checks: str = "all", *options: str) -> Device:
    return Device("clscope", [*_CLSCOPE, "run", "--check", checks, *options, "--"])


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int  # of the largest process
    cpu_seconds: float  # of all its processes


class Bench:
    """One run of the benchmarks. It has caches of its own, which start empty."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._scratch = tempfile.TemporaryDirectory()
        self._caches = Path(self._scratch.name, "caches")
        self._said: list[str] = []

    def __enter__(self) -> Bench:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()
        (self.out / "results.md").write_text("\n\n".join(self._said) + "\n", encoding="utf-8")

    def say(self, text: str) -> None:
        self._said.append(text)
        print(text, end="\n\n", flush=True)

    def table(self, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [heads, ["---", *["---:"] * (len(heads) - 1)], *rows]
        self.say("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def versions(self) -> str:
        ours = self.command([*_CLSCOPE, "--version"]).output.strip()
        oclgrind = self.command([OCLGRIND.launcher[0], "--version"]).output.strip().splitlines()[0]
        script = "import pyopencl; print(pyopencl.get_platforms()[0].version.split()[3])"
        pocl = self.command([sys.executable, "-c", script], POCL.environment).output.strip()
        text = f"{ours}, {oclgrind} and PoCL {pocl}, on {len(os.sched_getaffinity(0))} cores."
        if not _OCLGRIND_FOLDER:
            text += " That is the Oclgrind on the PATH; BENCH_OCLGRIND names the folder of a newer one."
        return text if INTEL else f"{text} Intel's runtime is left out, as BENCH_INTEL does not name it."

    def forget_caches(self) -> None:
        self._caches = Path(tempfile.mkdtemp(dir=self._scratch.name))

    def compile(self, name: str, *libraries: str) -> Path:
        program = Path(self._scratch.name, name)
        flags = ["-O2", "-DCL_TARGET_OPENCL_VERSION=120", *(f"-l{each}" for each in (*libraries, "OpenCL"))]
        subprocess.run(["cc", HOSTS / f"{name}.c", "-o", program, *flags], check=True)
        return program

    def kernel(self, launch_file: Path) -> Finished:
        return self.command([*_CLSCOPE, "kernel", launch_file])

    def run(self, device: Device, *words: object) -> Finished:
        """Run a host program, which must print its platform's name. A finding is a failure."""
        finished = self.command([*device.launcher, *words], device.environment)
        if device.platform not in finished.output:
            raise SystemExit(f"{words} did not run on {device.platform}:\n{finished.output}")
        return finished

    def command(self, words: Sequence[object], environment: Mapping[str, str] = {}) -> Finished:
        caches = {"XDG_CACHE_HOME": str(self._caches), "CLSCOPE_CACHE_DIR": str(self._caches / "clscope")}
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                [*map(str, words)],
                cwd=HOSTS,
                env={**os.environ, **caches, **environment},
                stdout=output,
                stderr=errors,
            )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise SystemExit(f"{' '.join(map(str, words))} failed:\n{errors.read()}")
            return Finished(output.read(), seconds, usage.ru_maxrss << 10, usage.ru_utime + usage.ru_stime)
