"""Runs one launch in many orders, on copies of its inputs and on several threads."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

from clscope._device.copies import allocations_of, copy_contents, with_copied_buffers
from clscope._device.launch import Control, Engine, Launch, Run
from clscope._session.search.seeds import LaunchSeeds

_LOOK_EVERY = 0.05  # seconds
_MOST_UNFINISHED = 2  # orders that reach their time limit; the others would probably do so too
_MOST_COPIED_BYTES = 2 << 30  # for all threads together


class Trial(NamedTuple):
    """One order that has been run. The buffers of `launch` are soon used again for another."""

    launch: Launch
    run: Run


class Trials:
    """The runs of one launch in other orders. `inputs` is the launch with its buffers as they were before.

    `judge` is given each trial as it ends, on the thread that ran it, and one at a time.
    """

    def __init__(
        self, inputs: Launch, seeds: LaunchSeeds, wanted: range, judge: Callable[[Trial], None]
    ) -> None:
        self._inputs, self._seeds, self._judge = inputs, seeds, judge
        self._wanted, self._waiting = wanted, iter(wanted)
        self._lock = threading.Lock()
        self._running: dict[Control, float | None] = {}  # when each began, once its code was compiled
        self._unfinished = self.finished = 0
        self._cancelled = False

    def run(
        self,
        engines: Sequence[Engine],
        pool: ThreadPoolExecutor,
        time_limit: float,
        outer: Control,
        show_stage: Callable[[str], None],
    ) -> None:
        """Run them all, unless `outer` is stopped first."""
        size = sum(each.size for each in allocations_of(self._inputs))
        threads = min(len(self._wanted), max(_MOST_COPIED_BYTES // max(size, 1), 1))
        futures = [pool.submit(self._work, engine) for engine in engines[:threads]]
        try:
            while wait(futures, _LOOK_EVERY).not_done and not outer.stop.value:
                show_stage(f"schedule {min(self.finished + 1, len(self._wanted)):,} of {len(self._wanted):,}")
                self._stop_those_past(time_limit)
        finally:
            self._cancelled = True
            for control in list(self._running):
                control.stop.value = 1
            wait(futures)
        for future in futures:
            future.result()

    def _stop_those_past(self, time_limit: float) -> None:
        with self._lock:
            for control, began in self._running.items():
                if began is None:
                    self._running[control] = time.monotonic() if control.groups_started.value else None
                elif time.monotonic() - began > time_limit:
                    control.stop.value = 1

    def _work(self, engine: Engine) -> None:
        own: Launch | None = None
        while True:
            control = Control()
            with self._lock:
                self._running[control] = None
                seed = next(self._waiting, None)
                if seed is None or self._cancelled or self._unfinished >= _MOST_UNFINISHED:
                    return
            if own:
                copy_contents(self._inputs, own)
            own = own or with_copied_buffers(self._inputs)
            launch = self._seeds.applied(own, seed)
            run = engine.run(launch, control)
            with self._lock:
                del self._running[control]
                if run.stopped is None or not self._cancelled:
                    self._unfinished += run.stopped is not None
                    self.finished += run.stopped is None
                    self._judge(Trial(launch, run))
