"""The `races` and `uniform-writes` checks, by vector clocks over the full history of accesses.

Nothing is forgotten, so every pair of sites that races in this run is listed. It can miss only what another
schedule would show, such as the race behind a hand-off that happened to arrive in time.

A *hand-off* is how one work-item orders its accesses before another's without a barrier: it runs a fence and
then an atomic write, and the other reads that location with an atomic and then runs a fence.

A *clock* maps each actor to a time: what the actor did before that time is ordered before the clock's holder.
There is a clock for each address space, because a fence orders only the spaces that it names. The actors are:

- a work-item, whose time is the number of its fences;
- a work-item's atomics, whose time is their number. They are counted apart because a hand-off also orders
  the atomics that come after its fence, up to the one that makes the hand-off;
- an async copy, whose time is 0;
- a whole group, whose time is the number of its barriers. So a barrier adds one entry to a clock, and not one
  for each work-item.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clscope._device.faults import Party
from clscope._engines.interpreter.checks.access import ACCESSES
from clscope._engines.interpreter.memory import ObjectRegion, Transfer
from clscope._engines.interpreter.state import (
    FaultLog,
    GroupCopy,
    ItemStep,
    Observer,
    RunningGroup,
    RunningItem,
)
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE
from clscope._ir.types import Space


class _AtomicsOf(NamedTuple):
    """The actor that stands for one work-item's atomics."""

    item: RunningItem


Actor = RunningItem | _AtomicsOf | GroupCopy | RunningGroup
Clock = Mapping[Actor, int]  # what an actor did before this time is ordered; never changed in place
Stamp = tuple[tuple[Actor, int], ...]  # an access's times: a clock that is past any one orders it

_FENCE_OF = {Space.LOCAL: LOCAL_FENCE, Space.GLOBAL: GLOBAL_FENCE, Space.CONSTANT: GLOBAL_FENCE}
_WORD = 4  # histories are filed by word only to find them quickly: overlap is judged by the byte


def _join(*clocks: Clock) -> Clock:
    """Return the latest time of each actor. The largest clock is reused if the others add nothing."""
    largest = max(clocks, key=len)
    joined = None
    for clock in clocks:
        for actor, time in () if clock is largest else clock.items():
            if time > (joined or largest).get(actor, 0):
                joined = joined or dict(largest)
                joined[actor] = time
    return joined or largest


@dataclass(slots=True)
class _SpaceClocks:
    """The clocks of a work-item or a group, for one address space."""

    ordered: Clock  # what comes before its next access
    released: Clock  # what its atomic writes publish, as of its last releasing fence
    offered: Clock  # what its atomic reads have seen, which its next acquiring fence orders
    time: int = 0


class _AccessKind(NamedTuple):
    """What the accesses that are filed together have in common."""

    site: int
    writes: bool
    atomic: bool


class _RecordedAccess(NamedTuple):
    """An access to the bytes from `start` to `end`, as a history keeps it."""

    start: int
    end: int
    written: bytes
    stamp: Stamp
    party: Party
    group: RunningGroup
    barriers: int  # how many its group had passed


_History = defaultdict[_AccessKind, defaultdict[Actor, list[_RecordedAccess]]]


class RaceCheck(Observer):
    """Compares each access to shared memory with the earlier ones that are not ordered before it."""

    ops = ACCESSES | {"fence"}

    def __init__(self, log: FaultLog) -> None:
        self._log = log
        self._clocks: dict[tuple[RunningItem | RunningGroup, int], _SpaceClocks] = defaultdict(
            lambda: _SpaceClocks({}, {}, {})
        )
        self._barriers: dict[RunningGroup, int] = defaultdict(int)
        self._atomics: dict[RunningItem, int] = defaultdict(int)
        # What atomics have published at each storage and offset. The clock for local memory is per group.
        self._published: dict[tuple[object, int, RunningGroup | None], Clock] = {}
        self._histories: dict[object, dict[int, _History]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        )

    def executed(self, step: ItemStep) -> None:
        instruction = step.operation.instruction
        op = instruction.op
        if instruction.op == "fence":
            self._fence(step.item, step.args[0], instruction.detail.acquires, instruction.detail.releases)
        for transfer in step.transfers:
            if transfer.region and (flag := _fence_of(transfer.region)):
                item, group = step.item, step.item.group
                own, shared = self._clocks[item, flag], self._clocks[group, flag]
                stamp: Stamp = ((item, own.time), (group, shared.time))
                if op == "atomic":
                    stamp += ((_AtomicsOf(item), self._atomics[item]),)
                clocks = (own.ordered, shared.ordered)
                self._access(transfer, transfer.region, group, stamp, clocks)
                if op == "atomic":
                    self._synchronise_atomic(item, transfer, transfer.region)

    def copy_began(self, copy: GroupCopy) -> None:
        item, group = copy.first.item, copy.first.item.group
        for transfer in copy.transfers:
            if transfer.region and (flag := _fence_of(transfer.region)):
                clock = (
                    self._clock_so_far(item, flag)
                    if len(group.items) == 1
                    else self._clocks[group, flag].ordered
                )
                self._access(transfer, transfer.region, group, ((copy, 0),), (clock,))

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        for flag in (LOCAL_FENCE, GLOBAL_FENCE):
            shared = self._clocks[copy.first.item.group, flag]
            shared.ordered = _join(shared.ordered, {copy: 1})

    def met(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        if arrivals[0].operation.instruction.op != "barrier":
            return
        self._barriers[group] += 1
        for flag in (LOCAL_FENCE, GLOBAL_FENCE):
            shared, members = self._clocks[group, flag], [self._clocks[item, flag] for item in group.items]
            # Whatever its flags, a barrier lets one work-item finish the hand-off that another began.
            released = _join(*(member.released for member in members))
            offered = _join(*(member.offered for member in members))
            if arrivals[0].args[0] & flag:
                shared.time += 1
                known = (member.ordered for member in members)
                shared.ordered = _join(shared.ordered, {group: shared.time}, offered, *known)
                released, offered = shared.ordered, {}
                for member in members:
                    member.ordered = {}
            for member in members:
                member.released, member.offered = released, offered

    def group_ended(self, group: RunningGroup) -> None:
        for region in group.regions.values():
            self._histories.pop(region, None)

    def _clock_so_far(self, item: RunningItem, flag: int) -> Clock:
        """Return everything that a work-item has done, or that is ordered before it."""
        own = self._clocks[item, flag]
        return _join(own.ordered, self._clocks[item.group, flag].ordered, {item: own.time + 1})

    def _fence(self, item: RunningItem, flags: int, acquires: bool, releases: bool) -> None:
        for flag in _fences_in(flags):
            own = self._clocks[item, flag]
            if acquires:
                own.ordered = _join(own.ordered, own.offered)
            if releases:
                own.released = self._clock_so_far(item, flag)
                own.time += 1

    def _synchronise_atomic(self, item: RunningItem, transfer: Transfer, region: ObjectRegion) -> None:
        """Do an atomic's part in a hand-off: publish a clock at its location, and see what is there."""
        self._atomics[item] += 1
        for flag, scope in ((LOCAL_FENCE, item.group), (GLOBAL_FENCE, None)):
            own, place = self._clocks[item, flag], (region.storage, region.start + transfer.starts[0], scope)
            published = self._published.get(place, {})
            if transfer.written is not None and own.released:
                published = _join(published, own.released, {_AtomicsOf(item): self._atomics[item]})
                self._published[place] = published
            # This includes what it has just published, which a barrier then passes to the rest of its group.
            own.offered = _join(own.offered, published)

    def _access(
        self,
        transfer: Transfer,
        region: ObjectRegion,
        group: RunningGroup,
        stamp: Stamp,
        clocks: Sequence[Clock],
    ) -> None:
        """Compare an access with every earlier one to its bytes, and then add it to their histories."""
        written = transfer.written
        if written is not None and not transfer.changes_memory:
            return
        kind = _AccessKind(transfer.site, written is not None, transfer.action == "atomic")
        (actor, _), party, races = stamp[0], transfer.party, dict[tuple[str, int], _RecordedAccess]()
        for index, offset in enumerate(transfer.starts):
            start, piece = region.start + offset, (written or b"")[index * transfer.width :][: transfer.width]
            access = _RecordedAccess(
                start, start + transfer.width, piece, stamp, party, group, self._barriers[group]
            )
            for word in range(access.start // _WORD, (access.end - 1) // _WORD + 1):
                history = self._histories[region.storage][word]
                for other_kind, other in _unordered_conflicts(history, kind, actor, access, clocks):
                    races.setdefault((_race_kind(kind, access, other_kind, other), other_kind.site), other)
                history[kind][actor].append(access)
        for (name, _), other in races.items():
            barrier_between = other.group is group and other.barriers < self._barriers[group]
            self._log.add(name, party, other.party, (int(barrier_between),))


def _unordered_conflicts(
    history: _History, kind: _AccessKind, actor: Actor, access: _RecordedAccess, clocks: Sequence[Clock]
) -> Iterator[tuple[_AccessKind, _RecordedAccess]]:
    for other_kind, by_actor in history.items():
        if not (kind.writes or other_kind.writes) or (kind.atomic and other_kind.atomic):
            continue
        for other_actor, accesses in by_actor.items():
            for other in () if other_actor is actor else reversed(accesses):
                if any(clock.get(who, 0) > time for who, time in other.stamp for clock in clocks):
                    break  # this access is ordered, and so are the actor's earlier ones
                if other.start < access.end and access.start < other.end:
                    yield other_kind, other


def _race_kind(
    kind: _AccessKind, access: _RecordedAccess, other_kind: _AccessKind, other: _RecordedAccess
) -> str:
    if kind.atomic or other_kind.atomic:
        return "atomic-plain"
    if not (kind.writes and other_kind.writes):
        return "read-write"
    start, end = max(access.start, other.start), min(access.end, other.end)
    ours, theirs = (each.written[start - each.start : end - each.start] for each in (access, other))
    return "same-value" if ours == theirs else "write-write"


def _fences_in(flags: int) -> list[int]:
    return [flag for flag in (LOCAL_FENCE, GLOBAL_FENCE) if flags & flag]


def _fence_of(region: ObjectRegion) -> int | None:
    """Return the flag that orders accesses to a region, or None if no other work-item can write to it."""
    return _FENCE_OF[region.space] if region.buffer or region.space is Space.LOCAL else None
