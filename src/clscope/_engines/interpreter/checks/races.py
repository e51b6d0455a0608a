"""The `races` and `uniform-writes` checks, by vector clocks over the full history of accesses.

Nothing is forgotten, so every pair of sites that races in this run is listed. It can miss only what another
schedule would show, such as the race behind a hand-off that happened to arrive in time.

A clock says how much of each actor's past is ordered before its holder. There is one for each address space,
because a fence orders only the spaces that it names. An actor is a work-item, whose time is the number of its
fences; its atomics, counted apart because a hand-off covers them up to the one that makes it; an async copy,
whose time is 0; or a whole group, whose time is the number of its barriers, so that a barrier costs one entry
and not one for each work-item.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clscope._device.faults import Party
from clscope._engines.interpreter.checks.access import ACCESSES
from clscope._engines.interpreter.memory import Region, Transfer
from clscope._engines.interpreter.state import FaultLog, Group, GroupCopy, Item, Observer, Step
from clscope._ir.code import GLOBAL_FENCE, LOCAL_FENCE
from clscope._ir.types import Space


class _AtomicsOf(NamedTuple):
    item: Item


Actor = Item | _AtomicsOf | GroupCopy | Group
Clock = Mapping[Actor, int]  # what an actor did before this time is ordered; never changed in place
Stamp = tuple[tuple[Actor, int], ...]  # any one of these times places an access

_FENCE_OF = {Space.LOCAL: LOCAL_FENCE, Space.GLOBAL: GLOBAL_FENCE, Space.CONSTANT: GLOBAL_FENCE}
_WORD = 4  # histories are filed by word only to find them quickly: overlap is judged by the byte


def _join(*clocks: Clock) -> Clock:
    largest = max(clocks, key=len)
    joined = None
    for clock in clocks:
        for actor, time in () if clock is largest else clock.items():
            if time > (joined or largest).get(actor, 0):
                joined = joined or dict(largest)
                joined[actor] = time
    return joined or largest


@dataclass(slots=True)
class _View:
    """What a work-item or a group knows of one address space."""

    ordered: Clock  # what comes before its next access
    released: Clock  # what its atomic writes hand on
    offered: Clock  # what its atomic reads have been handed, and the next acquire takes
    time: int = 0


class _Kind(NamedTuple):
    site: int
    writes: bool
    atomic: bool


class _Touch(NamedTuple):
    """An access to a run of bytes."""

    start: int
    end: int
    written: bytes
    stamp: Stamp
    party: Party
    group: Group
    barriers: int


_History = defaultdict[_Kind, defaultdict[Actor, list[_Touch]]]


class RaceCheck(Observer):
    ops = ACCESSES | {"fence"}

    def __init__(self, log: FaultLog) -> None:
        self._log = log
        self._views: dict[tuple[Item | Group, int], _View] = defaultdict(lambda: _View({}, {}, {}))
        self._barriers: dict[Group, int] = defaultdict(int)
        self._atomics: dict[Item, int] = defaultdict(int)
        self._handed: dict[tuple[object, int, Group | None], Clock] = {}  # a group's is for local memory
        self._histories: dict[object, dict[int, _History]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        )

    def executed(self, step: Step) -> None:
        op, _, _, detail, _ = step.operation.instruction
        if op == "fence":
            self._fence(step.item, step.args[0], detail.acquires, detail.releases)
        for transfer in step.transfers:
            if transfer.region and (flag := _fence_of(transfer.region)):
                item, group = step.item, step.item.group
                own, shared = self._views[item, flag], self._views[group, flag]
                stamp: Stamp = ((item, own.time), (group, shared.time))
                if op == "atomic":
                    stamp += ((_AtomicsOf(item), self._atomics[item]),)
                clocks = (own.ordered, shared.ordered)
                self._access(transfer, transfer.region, group, stamp, clocks)
                if op == "atomic":
                    self._hand_off(item, transfer, transfer.region)

    def copy_began(self, copy: GroupCopy) -> None:
        item, group = copy.first.item, copy.first.item.group
        for transfer in copy.transfers:
            if transfer.region and (flag := _fence_of(transfer.region)):
                clock = self._past(item, flag) if len(group.items) == 1 else self._views[group, flag].ordered
                self._access(transfer, transfer.region, group, ((copy, 0),), (clock,))

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        for flag in (LOCAL_FENCE, GLOBAL_FENCE):
            view = self._views[copy.first.item.group, flag]
            view.ordered = _join(view.ordered, {copy: 1})

    def met(self, group: Group, arrivals: Sequence[Step]) -> None:
        if arrivals[0].operation.instruction.op != "barrier":
            return
        self._barriers[group] += 1
        for flag in (LOCAL_FENCE, GLOBAL_FENCE):
            shared, views = self._views[group, flag], [self._views[item, flag] for item in group.items]
            # Whatever its flags, a barrier lets one work-item finish the hand-off that another began.
            released = _join(*(view.released for view in views))
            offered = _join(*(view.offered for view in views))
            if arrivals[0].args[0] & flag:
                shared.time += 1
                known = (view.ordered for view in views)
                shared.ordered = _join(shared.ordered, {group: shared.time}, offered, *known)
                released, offered = shared.ordered, {}
                for view in views:
                    view.ordered = {}
            for view in views:
                view.released, view.offered = released, offered

    def group_ended(self, group: Group) -> None:
        for region in group.regions.values():
            self._histories.pop(region, None)

    def _past(self, item: Item, flag: int) -> Clock:
        """Return everything that a work-item has done, or that is ordered before it."""
        view = self._views[item, flag]
        return _join(view.ordered, self._views[item.group, flag].ordered, {item: view.time + 1})

    def _fence(self, item: Item, flags: int, acquires: bool, releases: bool) -> None:
        for flag in _named(flags):
            view = self._views[item, flag]
            if acquires:
                view.ordered = _join(view.ordered, view.offered)
            if releases:
                view.released = self._past(item, flag)
                view.time += 1

    def _hand_off(self, item: Item, transfer: Transfer, region: Region) -> None:
        self._atomics[item] += 1
        for flag, scope in ((LOCAL_FENCE, item.group), (GLOBAL_FENCE, None)):
            view, place = self._views[item, flag], (region.storage, region.start + transfer.starts[0], scope)
            handed = self._handed.get(place, {})
            if transfer.written is not None and view.released:
                handed = _join(handed, view.released, {_AtomicsOf(item): self._atomics[item]})
                self._handed[place] = handed
            view.offered = _join(view.offered, handed)  # its own part too, for the rest of its group

    def _access(
        self,
        transfer: Transfer,
        region: Region,
        group: Group,
        stamp: Stamp,
        clocks: Sequence[Clock],
    ) -> None:
        """Compare an access with every earlier one to its bytes, and then add it to their histories."""
        written = transfer.written
        if written is not None and not transfer.changes_memory:
            return
        kind = _Kind(transfer.site, written is not None, transfer.action == "atomic")
        (actor, _), party, races = stamp[0], transfer.party, dict[tuple[str, int], _Touch]()
        for index, offset in enumerate(transfer.starts):
            start, piece = region.start + offset, (written or b"")[index * transfer.width :][: transfer.width]
            touch = _Touch(start, start + transfer.width, piece, stamp, party, group, self._barriers[group])
            for word in range(touch.start // _WORD, (touch.end - 1) // _WORD + 1):
                history = self._histories[region.storage][word]
                for other_kind, other in _unordered_conflicts(history, kind, actor, touch, clocks):
                    races.setdefault((_name(kind, touch, other_kind, other), other_kind.site), other)
                history[kind][actor].append(touch)
        for (name, _), other in races.items():
            barrier_between = other.group is group and other.barriers < self._barriers[group]
            self._log.add(name, party, other.party, (int(barrier_between),))


def _unordered_conflicts(
    history: _History, kind: _Kind, actor: Actor, touch: _Touch, clocks: Sequence[Clock]
) -> Iterator[tuple[_Kind, _Touch]]:
    for other_kind, by_actor in history.items():
        if not (kind.writes or other_kind.writes) or (kind.atomic and other_kind.atomic):
            continue
        for other_actor, touches in by_actor.items():
            for other in () if other_actor is actor else reversed(touches):
                if any(clock.get(who, 0) > time for who, time in other.stamp for clock in clocks):
                    break  # and so is all that this actor did earlier
                if other.start < touch.end and touch.start < other.end:
                    yield other_kind, other


def _name(kind: _Kind, touch: _Touch, other_kind: _Kind, other: _Touch) -> str:
    if kind.atomic or other_kind.atomic:
        return "atomic-plain"
    if not (kind.writes and other_kind.writes):
        return "read-write"
    start, end = max(touch.start, other.start), min(touch.end, other.end)
    ours, theirs = (each.written[start - each.start : end - each.start] for each in (touch, other))
    return "same-value" if ours == theirs else "write-write"


def _named(flags: int) -> list[int]:
    return [flag for flag in (LOCAL_FENCE, GLOBAL_FENCE) if flags & flag]


def _fence_of(region: Region) -> int | None:
    """Return the flag that orders accesses to a region, or None if no other work-item can write to it."""
    return _FENCE_OF[region.space] if region.buffer or region.space is Space.LOCAL else None
