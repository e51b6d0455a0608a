"""The accesses that one instruction has made to one span of bytes, and the search for one that races.

Nothing is forgotten, yet a search does not look at every access. Each access says where several runs that
end with it begin, and a search passes over a whole run at once: the accesses that are ordered before it,
those of its sub-group or its group, or those that wrote the same value.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from clscope._device.faults import Party
from clscope._engines.interpreter.checks.hand_offs import Clock, Period
from clscope._engines.interpreter.state import RunningGroup
from clscope._ir.memory_orders import MemoryScope


class Stamp(NamedTuple):
    """Who made an access, and when. A clock that has any of its periods orders it."""

    owners: tuple[Hashable, ...]  # by scope, as in `HappensBefore.owners`; an async copy has none
    own: Period  # the work-item's, or the copy's
    group: Period | None = None
    atomics: Period | None = None


class RecordedAccess(NamedTuple):
    """An access to the bytes from `start` to `end`."""

    start: int
    end: int
    written: bytes
    stamp: Stamp
    party: Party
    group: RunningGroup
    barriers: int  # how many its group had passed

    def written_within(self, other: RecordedAccess) -> bytes:
        """Return what it wrote to the bytes that another access touches too."""
        return self.written[max(other.start - self.start, 0) : other.end - self.start]


class _Runs(NamedTuple):
    """The indices at which the runs that end with an access begin."""

    ordered: int
    value: int
    owners: tuple[int, ...]  # by scope


class History:
    """Accesses by one instruction to the same bytes, oldest first."""

    def __init__(self) -> None:
        self._accesses: list[RecordedAccess] = []
        self._runs: list[_Runs] = []
        # For each span that was asked about: how many accesses are indexed, and their indices by value.
        self._by_value: dict[tuple[int, int], tuple[int, dict[bytes, list[int]]]] = {}

    @property
    def latest(self) -> RecordedAccess:
        return self._accesses[-1]

    def add(self, access: RecordedAccess, clock: Clock) -> None:
        """Record an access, before which `clock` is ordered."""
        index, owners = len(self._accesses), access.stamp.owners
        runs = _Runs(index, index, (index,) * len(owners))
        if index:
            last, before = self.latest, self._runs[-1]
            ordered = index
            # A copy is left out, since waiting for it need not order all that came before it.
            while (
                owners and ordered and (start := self._ordered_from(ordered - 1, access, clock)) is not None
            ):
                ordered = start
            sets = zip(owners, last.stamp.owners, before.owners, strict=True)
            runs = _Runs(
                ordered,
                before.value if last.written == access.written else index,
                tuple([start if ours == theirs else index for ours, theirs, start in sets]),
            )
        self._accesses.append(access)
        self._runs.append(runs)

    def unordered(
        self,
        access: RecordedAccess,
        clock: Clock,
        *,
        outside: MemoryScope | None = None,
        differing: bool = False,
    ) -> RecordedAccess | None:
        """Return the latest access that is not ordered before this one.

        If asked, it must be from `outside` this one's scope, or have written `differing` bytes.
        """
        index = len(self._accesses) - 1
        while index >= 0:
            other, runs = self._accesses[index], self._runs[index]
            if outside is not None and other.stamp.owners[outside] == access.stamp.owners[outside]:
                index = runs.owners[outside] - 1
            elif differing and other.written_within(access) == access.written_within(other):
                index = runs.value - 1
            elif (start := self._ordered_from(index, access, clock)) is not None:
                index = start - 1
            else:
                return other
        return None

    def unordered_alike(self, access: RecordedAccess, clock: Clock) -> RecordedAccess | None:
        """Return the latest write of the same bytes that is not ordered before this one."""
        indices = self._writes_like(access)
        place = len(indices)
        while place:
            if (start := self._ordered_from(indices[place - 1], access, clock)) is None:
                return self._accesses[indices[place - 1]]
            place = bisect_left(indices, start)
        return None

    def _writes_like(self, access: RecordedAccess) -> Sequence[int]:
        indexed, by_value = self._by_value.get((access.start, access.end)) or (0, defaultdict(list))
        for index in range(indexed, len(self._accesses)):
            by_value[self._accesses[index].written_within(access)].append(index)
        self._by_value[access.start, access.end] = len(self._accesses), by_value
        return by_value.get(access.written_within(self.latest), ())

    def _ordered_from(self, index: int, access: RecordedAccess, clock: Clock) -> int | None:
        """If the access at an index is ordered before another, return the start of a run that is too."""
        stamp, runs, ours = self._accesses[index].stamp, self._runs[index], access.stamp
        if stamp.group and stamp.group.is_in(clock):
            return min(runs.ordered, runs.owners[MemoryScope.WORK_GROUP])
        is_same_item = stamp.owners and stamp.owners[:1] == ours.owners[:1]
        if is_same_item or stamp.own is ours.own or stamp.own.is_in(clock):
            return runs.ordered
        if stamp.atomics and stamp.atomics.is_in(clock):
            return runs.owners[MemoryScope.WORK_ITEM]
        return None
