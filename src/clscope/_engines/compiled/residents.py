"""The groups that one thread keeps resident, and the loop in which it runs them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from clscope._device.schedule import MOST_RESIDENT
from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.runtime import library, structs
from clscope._engines.compiled.runtime.structs import Progress

_FIRST_SLICE, _SLICE = 1_000_000, 50_000_000  # nanoseconds
_DONE, _STOPPED, _SLICE_OVER = map(int, (Progress.DONE, Progress.STOPPED, Progress.SLICE_OVER))
_BLANK_STATE = bytes(structs.Residents.workers.offset)


class ResidentGroups:
    """One thread's share of a launch: the state of `runtime/turns.c`, and the workers that it may use."""

    def __init__(self, execution: Execution) -> None:
        self.state = structs.Residents()
        self.address, self._workers = ctypes.addressof(self.state), self.state.workers
        self._all_but_workers = memoryview(self.state).cast("B")[: len(_BLANK_STATE)]
        self.begin(execution)

    def begin(self, execution: Execution) -> None:
        """Start on another launch, with no groups and no workers."""
        self._execution, self._all_but_workers[:] = execution, _BLANK_STATE
        self.state.plan, self.state.chance = execution.plan_address, execution.schedule.state

    def add(self, worker: int) -> None:
        """Take the worker with this address."""
        self._workers[self.state.worker_count] = worker
        self.state.worker_count += 1

    def split_off(self, share: ResidentGroups, shares: int) -> None:
        """Begin the share of one more thread, where `shares` threads are to divide the running groups."""
        share.begin(self._execution)
        state, workers = self.state, self._workers
        share.state.switches = state.switches
        if not (given := state.running // shares):
            share.add(self._execution.add_worker().address)
            return
        kept = state.running - given
        for worker in workers[kept : state.running]:
            share.add(worker)
        share.state.running = given
        left = workers[:kept] + workers[state.running : state.worker_count]
        workers[: len(left)], state.worker_count, state.running = left, len(left), kept

    def grow(self) -> None:
        """Provide the worker that the runtime has asked for, or tell it to do without."""
        execution, state = self._execution, self.state
        if len(execution.workers) < MOST_RESIDENT or state.worker_count < execution.plan.schedule.wave:
            self.add(execution.add_worker().address)
        else:
            state.wanted = 0

    def abandon(self) -> None:
        """Stop the launch, without the worker that the runtime has asked for."""
        self._execution.control.stop.value, self.state.wanted = 1, 0
        self._execution.plan.schedule.wave = 1

    def run(self, after_slice: Callable[[], None] | None = None) -> bool:
        """Run groups until there are no more, and return whether the launch was stopped instead."""
        length = _FIRST_SLICE
        if not self.state.worker_count:
            self._workers[0], self.state.worker_count = self._execution.add_worker().address, 1
        while (progress := library.run_groups(self.address, length)) != _DONE:
            if progress == _STOPPED:
                return True
            if progress == _SLICE_OVER:
                length = min(2 * length, _SLICE)
                if after_slice:
                    after_slice()
            else:
                self.grow()
        return False
