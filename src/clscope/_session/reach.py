"""Decides whether one launch is settled for every order, or was only sampled."""

from __future__ import annotations

from clscope._base.settings import Settings
from clscope._device.copies import allocations_of
from clscope._device.faults import CHECK_OF_KIND
from clscope._device.launch import BufferArgument, Launch, Run
from clscope._findings.reach import NO_REACH, Reach

_SETTLED = Reach(settled=1)


def reach_of(launch: Launch, run: Run, orders: int, settings: Settings) -> Reach:
    """Return the counts for a launch that was run in so many `orders`, of which `run` was the first.

    Where atomics cannot tell orders apart, only a race can. So to be settled takes a whole check for races.
    """
    if run.ordering.matters or orders > 1:
        return Reach(sampled=1, orders=orders) if settings.checks else NO_REACH
    if "races" not in settings.checks or settings.quick or run.unchecked or run.stopped is not None:
        return NO_REACH
    if run.faults and any(CHECK_OF_KIND[fault.kind] == "races" for fault in run.faults):
        return NO_REACH
    return NO_REACH if run.ordering.mixes_updates and _shares_memory(launch) else _SETTLED


def _shares_memory(launch: Launch) -> bool:
    return len(allocations_of(launch)) < sum(isinstance(each, BufferArgument) for each in launch.arguments)
