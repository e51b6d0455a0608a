"""The groups that one thread keeps resident, and the loop in which it runs them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from clscope._device.schedule import MOST_RESIDENT
from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.runtime import library, structs
from clscope._engines.compiled.runtime.structs import Progress

_FIRST_SLICE, _SLICE = 1_000_000, 50_000_000  # nanoseconds


class ResidentGroups:
    """One thread's share of a launch: the state of `runtime/turns.c`, and the workers that it may use."""

    def __init__(self, execution: Execution) -> None:
        self._execution, plan = execution, execution.plan
        self.state = structs.Residents(plan=ctypes.addressof(plan), chance=plan.schedule.state)
        self.address = ctypes.addressof(self.state)

    def add(self, worker: int) -> None:
        """Take the worker with this address."""
        self.state.workers[self.state.worker_count] = worker
        self.state.worker_count += 1

    def split_off(self, shares: int) -> ResidentGroups:
        """Return the share of one more thread, where `shares` threads are to divide the running groups."""
        share, state = ResidentGroups(self._execution), self.state
        kept = state.running - state.running // shares
        for worker in state.workers[kept : state.running]:
            share.add(worker)
        share.state.running, share.state.switches = share.state.worker_count, state.switches
        left = state.workers[:kept] + state.workers[state.running : state.worker_count]
        state.workers[: len(left)], state.worker_count, state.running = left, len(left), kept
        return share

    def run(self, after_slice: Callable[[], None] | None = None) -> bool:
        """Run groups until there are no more, and return whether the launch was stopped instead."""
        execution, state, length = self._execution, self.state, _FIRST_SLICE
        if not state.worker_count:
            self.add(execution.add_worker().address)
        while (progress := library.run_groups(self.address, length)) not in (Progress.DONE, Progress.STOPPED):
            if progress == Progress.SLICE_OVER:
                length = min(2 * length, _SLICE)
                if after_slice:
                    after_slice()
            elif len(execution.workers) < MOST_RESIDENT or state.worker_count < execution.plan.schedule.wave:
                self.add(execution.add_worker().address)
            else:
                state.wanted = 0
        return bool(progress == Progress.STOPPED)
