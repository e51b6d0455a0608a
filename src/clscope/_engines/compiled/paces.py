"""Keeps account of how fast a kernel's scalar code and its gangs have run, and chooses between them.

Gangs are usually many times faster. They can be slower, where members seldom keep together or each looks up
its own addresses, or where groups are mostly abandoned. That depends on the data, so it is measured.
"""

from __future__ import annotations

import ctypes
from math import inf

from clscope._engines.compiled.runtime.gang_structs import RunningTimes

_GAIN_FROM_OPTIMISING = 5  # gangs that gain this much over unoptimised code would beat optimised code too
_TRIAL_SHARE = 1 / 50  # of the time goes to the code that seems slower, in case that was chance


class Paces:
    """The times that the runtime adds to, at `address`. A pace is in nanoseconds for each work-item."""

    def __init__(self) -> None:
        self._times = RunningTimes()
        self.address = ctypes.addressof(self._times)
        self.unoptimised = inf  # the pace of unoptimised scalar code, from before there were gangs

    @property
    def scalar(self) -> float:
        return _pace(self._times.scalar_nanoseconds, self._times.scalar_items)

    @property
    def gangs(self) -> float:
        return _pace(self._times.gang_nanoseconds, self._times.gang_items)

    def forget_scalar_code(self) -> None:
        self._times.scalar_nanoseconds = self._times.scalar_items = 0

    def seconds_to_gain(self, items_to_come: int = 0) -> float:
        """Return the time in code that optimising might beat: so far or, if longer, for the items to come."""
        times = self._times
        spent: int = times.scalar_nanoseconds
        if times.gang_items and self.gangs * _GAIN_FROM_OPTIMISING > self.unoptimised:
            spent += times.gang_nanoseconds
        items: int = times.scalar_items + times.gang_items
        return spent * max(items_to_come / max(items, 1), 1) / 1e9

    def favour_gangs(self) -> bool:
        """Say whether gangs are to run next, rather than optimised scalar code."""
        times = self._times
        if times.scalar_nanoseconds < times.gang_nanoseconds * _TRIAL_SHARE:
            return False
        return (
            bool(times.gang_nanoseconds <= times.scalar_nanoseconds * _TRIAL_SHARE)
            or self.gangs < self.scalar
        )


def _pace(nanoseconds: int, items: int) -> float:
    return nanoseconds / items if items else inf
