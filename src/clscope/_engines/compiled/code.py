"""Native code for kernels, kept in memory and on disk.

Code is first compiled without optimisation, which takes a fifth of the time and runs a few times slower. It
is compiled again, optimised, once it has shown that it will repay that. The two have one layout, so the
second can take over in the middle of a launch. The second also takes some ranges for granted (`ranges.py`).
"""

from __future__ import annotations

import pickle
import threading
from functools import cache

from clscope._base import disk_cache
from clscope._device.launch import Launch
from clscope._engines.compiled import jit
from clscope._engines.compiled.layout import KernelLayout
from clscope._engines.compiled.objects import blank_rows
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges, ranges_around
from clscope._engines.compiled.variant import Variant

_KEPT_IN_MEMORY = 512
_OPTIMISING_SECONDS = 0.01  # what optimising even the smallest kernel takes
_SECONDS_PER_LINE = 100e-6
_LINES_FOR_A_SECOND_MORE = 15_000
# A kernel that is launched twice tends to be launched many times more.
_EXPECTED_REPEATS, _MOST_SECONDS_ON_A_GUESS = 16, 0.5

_compiling = threading.Lock()  # the threads that try other orders share their kernels


class CompiledKernel:
    """One variant of a kernel, ready to run. `seconds_per_item` is from its latest launch, if it had one."""

    def __init__(self, launch: Launch, variant: Variant) -> None:
        self._program, self._name, self.variant = launch.program, launch.kernel, variant
        self._key = repr((launch.program.digest, launch.kernel, variant, _toolchain()))
        self._versions: list[jit.LoadedCode] = []  # another thread may still be running an earlier one
        self._seconds = 0.0
        self.seconds_per_item: float | None = None
        self.layout: KernelLayout
        # What the latest version takes for granted. It is None once a launch has fallen outside that.
        self._ranges: Ranges | None = NOTHING_KNOWN
        if stored := disk_cache.load("code", self._key):
            self.is_optimised, self._ranges, self._lines, self.layout, compiled = pickle.loads(stored)
            self._versions.append(jit.load(compiled))
        else:
            self._compile(optimise=False)
        self.rows = blank_rows(self.layout)

    @property
    def address(self) -> int:
        return self._versions[-1].address

    def ran(self, items: int, seconds: float) -> None:
        """Record how long a launch took."""
        self._seconds += seconds
        self.seconds_per_item = seconds / max(items, 1)

    def admit(self, launch: Launch) -> None:
        """Give up the optimised code if a launch is outside its ranges. The next version will have none."""
        if self._ranges is not None and not self._ranges.hold_for(launch):
            self._ranges = None
            self._compile(optimise=False)

    def prepare_to_run_again(self, launch: Launch) -> None:
        guess = min(self._seconds * _EXPECTED_REPEATS, _MOST_SECONDS_ON_A_GUESS)
        self.prepare_to_run_for(self._seconds + guess, launch)

    def prepare_to_run_for(self, seconds: float, launch: Launch) -> None:
        """Optimise the code if that takes less time than it would otherwise still run."""
        with _compiling:
            if not self.is_optimised and seconds > _seconds_to_optimise(self._lines):
                if self._ranges is not None and "hazards" in self.variant.checks:
                    self._ranges = ranges_around(launch)
                self._compile(optimise=True)

    def _compile(self, *, optimise: bool) -> None:
        from clscope._engines.compiled.emit import emit  # a launch whose code is cached never needs this

        variant = self.variant._replace(ranges=self._ranges or NOTHING_KNOWN)
        text, self.layout = emit(self._program.kernel(self._name), variant)
        compiled = jit.compile_text(text, optimise=optimise)
        self._versions.append(jit.load(compiled))
        self.is_optimised, self._lines = optimise, text.count("\n")
        stored = optimise, self._ranges, self._lines, self.layout, compiled
        disk_cache.store("code", self._key, pickle.dumps(stored))


class KernelCache:
    """The compiled kernels that were used most recently, kept in memory."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str, str, Variant], CompiledKernel] = {}

    def code_for(self, launch: Launch, variant: Variant) -> CompiledKernel:
        key = launch.program.digest, launch.kernel, variant
        with _compiling:
            code = self._codes.pop(key) if key in self._codes else CompiledKernel(launch, variant)
            self._codes[key] = code
            if len(self._codes) > _KEPT_IN_MEMORY:
                del self._codes[next(iter(self._codes))]
            code.admit(launch)
        code.prepare_to_run_again(launch)
        return code


def _seconds_to_optimise(lines: int) -> float:
    """Estimate the time to optimise. The square is for allocating registers in one huge function."""
    return _OPTIMISING_SECONDS + lines * _SECONDS_PER_LINE + (lines / _LINES_FOR_A_SECOND_MORE) ** 2


@cache
def _toolchain() -> tuple[str, ...]:
    return disk_cache.fingerprint("_engines/compiled", "_device", "_compiler", "_ir"), *jit.processor()
