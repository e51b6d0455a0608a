"""Native code for kernels, kept in memory and on disk.

Code is first compiled without optimisation, which takes a fifth of the time and runs a few times slower. Once
it has shown that it will repay that, it is compiled again: for gangs if the kernel suits them, and otherwise
as optimised scalar code. Groups that gangs leave to the scalar code can later earn it its optimisation too.
New code can take over in the middle of a launch. Optimised scalar code takes some ranges for granted
(`ranges.py`). A launch waits only for a short optimisation. A longer one goes on beside the launches
(`background.py`).
"""

from __future__ import annotations

import ctypes
import threading
from functools import cache, partial
from typing import TYPE_CHECKING

from clscope._base import disk_cache
from clscope._device.launch import Launch
from clscope._engines.compiled.gangs.shape import LEAST_WIDTH
from clscope._engines.compiled.linking import LoadedCode, ObjectCode, processor
from clscope._engines.compiled.objects import blank_rows
from clscope._engines.compiled.paces import Paces
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges, ranges_around
from clscope._engines.compiled.runtime.gang_structs import GangCode
from clscope._engines.compiled.runtime.structs import LaunchPlan
from clscope._engines.compiled.variant import Variant
from clscope._engines.compiled.versions import CodeVersion, GangOrder, Order, make_version, stored_version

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
        self._version: CodeVersion
        self._address = 0  # of the latest scalar code
        self._gang_code: GangCode | None = None
        self._paces = Paces()
        self.seconds_per_item: float | None = None
        self._background: BackgroundOptimiser | None = None  # one that has failed stays, and is not repeated
        self._ranges: Ranges | None  # of the latest version, or of the one that is being made
        first = Order(self._key, variant, NOTHING_KNOWN, optimise=False)
        self._take(stored_version(self._key) or make_version(self._program.kernel(self._name), first))
        self.rows = blank_rows(self.layout)

    def give_to(self, plan: LaunchPlan) -> None:
        """Have a launch run the latest code from its next group on."""
        plan.body, plan.times = self._address, self._paces.address
        if self._gang_code:
            uses_gangs = not self.is_optimised or self._paces.favour_gangs()
            plan.gang_code = ctypes.addressof(self._gang_code) if uses_gangs else 0

    def ran(self, items: int, seconds: float) -> None:
        """Record how long a launch took."""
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
        if self.is_optimised:
            return
        seconds = self._paces.seconds_to_gain()
        self.prepare_to_run_for(seconds + min(seconds * _EXPECTED_REPEATS, _MOST_SECONDS_ON_A_GUESS), launch)

    def prepare_to_go_on(self, launch: Launch, items_left: int) -> None:
        self.prepare_to_run_for(self._paces.seconds_to_gain(items_left), launch)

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
        ranges = ranges_around(launch) if takes_ranges else self._ranges
        wants_gangs = optimise and not self._gang_code
        gangs = GangOrder(launch.range.local_size[0], launch.sub_group_size, self._paces.scalar)
        return Order(self._key, self.variant, ranges, optimise, self._version, gangs if wants_gangs else None)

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
        if version.gangs and not self._gang_code:
            shape, frame_size, code, self._paces.unoptimised = version.gangs
            self._gang_code = GangCode(
                self._load(code), shape.width, frame_size, shape.is_sub_group, LEAST_WIDTH
            )
            self._background = None
        if not self._address or version.code != self._version.code:
            self._address = self._load(version.code)
        self._paces.forget_scalar_code()
        self._version, self._ranges = version, version.ranges
        self.is_optimised, self._lines, self.layout = version.is_optimised, version.lines, version.layout

    def _load(self, code: ObjectCode) -> int:
        self._loaded.append(LoadedCode(code))
        return self._loaded[-1].address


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
