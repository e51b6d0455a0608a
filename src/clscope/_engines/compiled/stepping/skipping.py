"""Passes over whole groups with the ordinary engine, which is many times quicker than the stepping code."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache

from clscope._device.launch import Control, EngineOptions, Launch
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.execution import Execution

_WORTH_SKIPPING = 4  # groups; fewer do not repay loading more code
_LONG_ENOUGH = 0.02  # seconds


class Skipper:
    """Runs whole groups at full speed.

    Nothing can pause that, so it takes only the groups below `ending()`, which are known to end.
    """

    def __init__(self, launch: Launch, checks: frozenset[str], ending: Callable[[], int]) -> None:
        self._launch, self._ending = launch, ending
        self._checks = checks & {"mem", "uninit"}  # the others change nothing in memory
        self._stretch = 1

    def is_worth_it(self, first: int, end: int) -> bool:
        return min(end, self._ending()) - first >= _WORTH_SKIPPING

    def skip(self, first: int, end: int) -> int:
        """Run some of the groups from `first` up to `end`, and return the first that was not run."""
        end, began = min(end, self._ending(), first + self._stretch), time.perf_counter()

        def narrow(execution: Execution) -> None:
            execution.plan.next_turn, execution.plan.turns = first, end
            execution.control.groups_started.value = first

        _engine(self._checks).run(self._launch, Control(), narrow)
        if time.perf_counter() - began < _LONG_ENOUGH:
            self._stretch = max(self._stretch, 4 * (end - first))
        return end


@cache
def _engine(checks: frozenset[str]) -> CompiledEngine:
    return CompiledEngine(EngineOptions(checks))
