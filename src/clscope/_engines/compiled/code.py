"""Native code for kernels, kept in memory and on disk.

Code is first compiled without optimisation, which takes a fifth of the time and runs a few times slower. It
is compiled again, optimised, once it has shown that it will repay that. The two have one layout, so the
second can take over in the middle of a launch. The second also takes some ranges for granted (`ranges.py`).
A launch waits only for a short optimisation. A longer one goes on beside the launches (`background.py`).
"""

from __future__ import annotations

import threading
from functools import cache, partial
from typing import TYPE_CHECKING

from clscope._base import disk_cache
from clscope._device.launch import Launch
from clscope._engines.compiled.linking import LoadedCode, processor
from clscope._engines.compiled.objects import blank_rows
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges, ranges_around
from clscope._engines.compiled.variant import Variant
from clscope._engines.compiled.versions import CodeVersion, Order, make_version, stored_version

if TYPE_CHECKING:
    from clscope._engines.compiled.background import BackgroundOptimiser

_KEPT_IN_MEMORY = 512
_OPTIMISING_SECONDS = 0.01  # what optimising even the smallest kernel takes
_SECONDS_PER_LINE = 100e-6
_LINES_FOR_A_SECOND_MORE = 15_000
_MOST_SECONDS_IN_PLACE = 0.4
_LEAST_BUDGET, _BUDGET_PER_ESTIMATED_SECOND = 30, 4  # CPU seconds, for optimising in the background
# A kernel that is launched twice tends to be launched many times more.
_EXPECTED_REPEATS, _MOST_SECONDS_ON_A_GUESS = 16, 0.5

_compiling = threading.Lock()  # the threads that try other orders share their kernels


class CompiledKernel:
    """One variant of a kernel, ready to run. `seconds_per_item` is from its latest launch, if it had one."""

    def __init__(self, launch: Launch, variant: Variant) -> None:
        self._program, self._name, self.variant = launch.program, launch.kernel, variant
        self._key = repr((launch.program.digest, launch.kernel, variant, _toolchain()))
        self._loaded: list[LoadedCode] = []  # another thread may still be running an earlier version
        self._seconds = 0.0
        self.seconds_per_item: float | None = None
        self._background: BackgroundOptimiser | None = None  # one that has failed stays, and is not repeated
        self._ranges: Ranges | None  # of the latest version, or of the one that is being made
        first = Order(self._key, variant, NOTHING_KNOWN, optimise=False)
        self._take(stored_version(self._key) or make_version(self._program.kernel(self._name), first))
        self.rows = blank_rows(self.layout)

    @property
    def address(self) -> int:
        return self._loaded[-1].address

    def ran(self, items: int, seconds: float) -> None:
        """Record how long a launch took."""
        self._seconds += seconds
        self.seconds_per_item = seconds / max(items, 1)

    def admit(self, launch: Launch) -> None:
        """Give up the optimised code if a launch is outside its ranges. The next version will have none."""
        if self._ranges is not None and not self._ranges.hold_for(launch):
            self._ranges = None
            if self._background:
                self._background.cancel()
                self._background = None
            if self.is_optimised:
                self._compile(self._order(launch, optimise=False))

    def prepare_to_run_again(self, launch: Launch) -> None:
        guess = min(self._seconds * _EXPECTED_REPEATS, _MOST_SECONDS_ON_A_GUESS)
        self.prepare_to_run_for(self._seconds + guess, launch)

    def prepare_to_run_for(self, seconds: float, launch: Launch) -> None:
        """Optimise the code if that takes less time than it would otherwise still run."""
        with _compiling:
            if self.is_optimised:
                return
            if self._background:
                if self._background.result:
                    self._take(self._background.result)
            elif seconds > (estimate := _seconds_to_optimise(self._lines)):
                order = self._order(launch, optimise=True)
                if estimate <= _MOST_SECONDS_IN_PLACE:
                    self._compile(order)
                else:
                    self._compile_in_background(order, estimate)

    def _order(self, launch: Launch, *, optimise: bool) -> Order:
        takes_ranges = optimise and self._ranges is not None and "hazards" in self.variant.checks
        return Order(
            self._key, self.variant, ranges_around(launch) if takes_ranges else self._ranges, optimise
        )

    def _compile(self, order: Order) -> None:
        self._take(make_version(self._program.kernel(self._name), order))

    def _compile_in_background(self, order: Order, estimate: float) -> None:
        from clscope._engines.compiled import background

        if background.has_room():
            budget = _LEAST_BUDGET + _BUDGET_PER_ESTIMATED_SECOND * estimate
            fetch_kernel = partial(self._program.kernel, self._name)
            self._background = background.BackgroundOptimiser(fetch_kernel, order, budget)
            self._ranges = order.ranges

    def _take(self, version: CodeVersion) -> None:
        self._loaded.append(LoadedCode(version.code))
        self.is_optimised, self._lines, self.layout = version.is_optimised, version.lines, version.layout
        self._ranges = version.ranges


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
    return disk_cache.fingerprint("_engines/compiled", "_device", "_compiler", "_ir"), *processor()
