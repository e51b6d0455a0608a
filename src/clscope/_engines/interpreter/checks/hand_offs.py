"""The memory model: which accesses happen before which, by OpenCL's rules for barriers, fences and atomics.

In a *hand-off* one work-item releases what it has done, an atomic write publishes that at a location, and
another work-item reads the location and acquires it. The release is the write itself or a fence before it,
and the acquisition is the read or a fence after it. Both must have a scope that holds both work-items. So a
location keeps what is published there apart for each sub-group, for each group and for the device.

A *period* is a stretch of accesses that are released together: those of a work-item between two of its
releases, of a group between two barriers, or of one async copy. A work-item's atomics also have periods of
their own, because a hand-off orders the atomics that come after its fence, up to the one that publishes.
A *clock* is a set of periods that have ended, with a bit for each. Each address space has its own periods
and clocks, because a fence orders only the spaces that it names.

In four places this orders more than the specification does, since every device does, and programs rely on it:

- a barrier with the device's scope releases for its whole group, and acquires for it;
- with 1.x atomics, any barrier lets one work-item finish the hand-off that another began;
- a fence that names one space may use an atomic of the other, in a kernel where some fence names both;
- a store that is weaker than an earlier release of its work-item ends no release sequence.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from operator import or_

from clscope._engines.interpreter.state import RunningGroup, RunningItem
from clscope._ir.details import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, AtomicUpdate
from clscope._ir.memory_orders import FenceOrder, MemoryScope

Clock = int
_SOMETHING: Clock = 1  # no period has this bit; it tells a release of nothing from no release


@dataclass(eq=False, slots=True)
class Period:
    """A stretch of accesses. It gets its number, which is its bit in clocks, when it ends."""

    number: int = 0

    def is_in(self, clock: Clock) -> bool:
        return bool(self.number and clock >> self.number & 1)


@dataclass(eq=False, slots=True)
class Timeline:
    """The periods of a work-item, of its atomics or of a group, in one space."""

    ordered: Clock = 0  # what happens before its next access, its own ended periods included
    present: Period | None = None

    def period(self) -> Period:
        """Return the period of an access that is made now."""
        self.present = self.present or Period()
        return self.present


@dataclass(eq=False, slots=True)
class ItemView:
    """A work-item's part in the ordering of one space. The lists have a clock for each scope."""

    accesses: Timeline = field(default_factory=Timeline)
    atomics: Timeline = field(default_factory=Timeline)
    released: list[Clock] = field(default_factory=lambda: [0] * len(MemoryScope))  # by its fences
    offered: list[Clock] = field(default_factory=lambda: [0] * len(MemoryScope))  # to its next fence


class HappensBefore:
    """The clocks of a launch. Each method that takes a `flag` works on the space of that fence flag."""

    def __init__(self, sub_group_size: int) -> None:
        self._sub_group_size = sub_group_size
        self._numbers = count(1)
        self.views: dict[tuple[RunningItem, int], ItemView] = defaultdict(ItemView)
        self.groups: dict[tuple[RunningGroup, int], Timeline] = defaultdict(Timeline)
        # For each scope, what tells a work-item's set of work-items from the other sets.
        self.owners: dict[RunningItem, tuple[Hashable, ...]] = {}
        self._atomic_releases: dict[RunningItem, set[tuple[int, MemoryScope]]] = defaultdict(set)
        # By location, and then by space and by the owner of the scope.
        self._published: dict[Hashable, dict[tuple[int, Hashable], Clock]] = defaultdict(dict)

    def begin_group(self, group: RunningGroup) -> None:
        for index, item in enumerate(group.items):
            sub_group = group.number, index // self._sub_group_size
            self.owners[item] = (*sub_group, index), sub_group, (group.number,), ()

    def end_group(self, group: RunningGroup) -> None:
        for flag in _FLAGS:
            self.groups.pop((group, flag), None)
            for item in group.items:
                self.views.pop((item, flag), None)

    def ordered_before(self, item: RunningItem, flag: int) -> Clock:
        """Return the periods that happen before a work-item's next access."""
        return self.views[item, flag].accesses.ordered | self.groups[item.group, flag].ordered

    def end_period(self, item: RunningItem, flag: int) -> Clock:
        """Return everything that a work-item has done, or that is ordered before it."""
        self._end(self.views[item, flag].accesses)
        return self.ordered_before(item, flag) | _SOMETHING

    def fence(self, item: RunningItem, flags: int, ordering: FenceOrder) -> None:
        scopes = _up_to(ordering.scope)
        for flag in _flags_in(flags):
            view = self.views[item, flag]
            if ordering.order.acquires:
                view.accesses.ordered |= _join(view.offered[scope] for scope in scopes)
            if ordering.order.releases:
                for scope in scopes:  # a barrier may have passed on the releases of others, which stay
                    view.released[scope] |= self.end_period(item, flag)

    def atomic_read(self, item: RunningItem, location: Hashable, update: AtomicUpdate, wrote: bool) -> None:
        """Acquire what is published at a location, or else keep it for the next fence."""
        if not (update.is_observed and (published := self._published.get(location))):
            return
        for flag in _flags_in(update.carries):
            view = self.views[item, flag]
            for scope in MemoryScope:
                clock = published.get((flag, self.owners[item][scope]), 0)
                view.offered[scope] |= clock
                if scope <= update.scope and update.acquired_spaces(wrote=wrote) & flag:
                    view.accesses.ordered |= clock

    def atomic_write(self, item: RunningItem, location: Hashable, update: AtomicUpdate) -> None:
        """Publish at a location. Any write but a store continues the release sequences that are there."""
        releases = {
            (flag, scope) for flag in _flags_in(update.released_spaces) for scope in _up_to(update.scope)
        }
        if update.operation == "store" and self._atomic_releases[item] <= releases:
            self._published.pop(location, None)
        self._atomic_releases[item] |= releases
        for flag in _flags_in(update.carries):
            view = self.views[item, flag]
            for scope in MemoryScope:
                if (
                    clock := self.end_period(item, flag)
                    if (flag, scope) in releases
                    else view.released[scope]
                ):
                    self._end(view.atomics)
                    published, key = self._published[location], (flag, self.owners[item][scope])
                    published[key] = published.get(key, 0) | clock | view.atomics.ordered
                    if update.is_observed:  # a barrier can pass its own release on to the rest of its group
                        view.offered[scope] |= published[key]

    def barrier(self, group: RunningGroup, flags: int, ordering: FenceOrder) -> None:
        is_wide = ordering.scope is MemoryScope.DEVICE
        for flag in _FLAGS:
            shared, views = self.groups[group, flag], [self.views[item, flag] for item in group.items]
            if flags & flag:
                self._end(shared)
                for view in views:
                    shared.ordered |= view.accesses.ordered | (_join(view.offered) if is_wide else 0)
                for view in views if is_wide else ():
                    view.released = [shared.ordered | _SOMETHING] * len(MemoryScope)
            elif is_wide and ordering.is_legacy:
                released = [_join(view.released[scope] for view in views) for scope in MemoryScope]
                offered = [_join(view.offered[scope] for view in views) for scope in MemoryScope]
                for view in views:
                    view.released, view.offered = released.copy(), offered.copy()

    def sub_group_barrier(self, members: Sequence[RunningItem], flags: int) -> None:
        for flag in _flags_in(flags):
            everything = _join(self.end_period(item, flag) for item in members)
            for item in members:
                self.views[item, flag].accesses.ordered = everything

    def end_copy(self, group: RunningGroup, copy: Period) -> None:
        """Order an async copy before all that its group does next."""
        copy.number = next(self._numbers)
        for flag in _FLAGS:
            self.groups[group, flag].ordered |= 1 << copy.number

    def _end(self, timeline: Timeline) -> None:
        if period := timeline.present:
            period.number, timeline.present = next(self._numbers), None
            timeline.ordered |= 1 << period.number


_FLAGS = (LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE)  # no atomic carries the last, so only barriers order images


def _flags_in(flags: int) -> list[int]:
    return [flag for flag in _FLAGS if flags & flag]


def _up_to(widest: MemoryScope) -> Sequence[MemoryScope]:
    return [scope for scope in MemoryScope if scope <= widest]


def _join(clocks: Iterable[Clock]) -> Clock:
    return reduce(or_, clocks, 0)
