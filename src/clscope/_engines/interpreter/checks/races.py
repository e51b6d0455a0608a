"""The `races` and `uniform-writes` checks, over the full history of accesses.

`hand_offs.py` says which accesses are ordered. Nothing is forgotten, so every pair of sites that races in
this run is listed. It can miss only what another schedule would show, such as the race behind a hand-off that
happened to arrive in time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from clscope._engines.interpreter.checks.access import ACCESSES
from clscope._engines.interpreter.checks.hand_offs import Clock, HappensBefore, Period
from clscope._engines.interpreter.checks.histories import History, RecordedAccess, Stamp
from clscope._engines.interpreter.memory import ObjectRegion, Transfer
from clscope._engines.interpreter.state import (
    FaultLog,
    Gathering,
    GroupCopy,
    ItemStep,
    Observer,
    RunningGroup,
)
from clscope._ir.details import IMAGE_FENCE, AtomicUpdate, fence_for
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.types import Space

_WORD = 4  # histories are filed by word only to find them quickly: overlap is judged by the byte


class _AccessKind(NamedTuple):
    """What the accesses that are filed together have in common, beside their bytes."""

    site: int
    writes: bool
    scope: MemoryScope | None  # of an atomic


_Histories = defaultdict[tuple[_AccessKind, int, int], History]  # by kind, start and end


class RaceCheck(Observer):
    """Compares each access to shared memory with the earlier ones that are not ordered before it."""

    ops = ACCESSES | {"fence"}

    def __init__(
        self,
        log: FaultLog,
        sub_group_size: int,
        images_with_own_fence: Container[int],
        unwatched: Container[int] = (),
    ) -> None:
        self._unwatched = unwatched  # sites
        self._images_with_own_fence = images_with_own_fence
        self._log = log
        self._order = HappensBefore(sub_group_size)
        self._barriers: dict[RunningGroup, int] = defaultdict(int)
        self._copies: dict[GroupCopy, Period] = defaultdict(Period)
        self._histories: dict[object, dict[int, _Histories]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(History))
        )

    def group_began(self, group: RunningGroup) -> None:
        self._order.begin_group(group)

    def executed(self, step: ItemStep) -> None:
        instruction, item, order = step.operation.instruction, step.item, self._order
        if instruction.op == "fence":
            order.fence(item, step.args[0], instruction.detail)
        for transfer in () if step.operation.site in self._unwatched else step.transfers:
            if not (region := transfer.region) or not _is_shared(region):
                continue
            if instruction.op != "atomic":
                self._item_access(step, transfer, region, None)
                continue
            location, wrote = (
                (region.storage, region.start + transfer.starts[0]),
                transfer.written is not None,
            )
            order.atomic_read(item, location, instruction.detail, wrote)
            self._item_access(step, transfer, region, instruction.detail)
            if wrote:
                order.atomic_write(item, location, instruction.detail)

    def copy_began(self, copy: GroupCopy) -> None:
        item, group = copy.first.item, copy.first.item.group
        for transfer in copy.transfers:
            if transfer.region and _is_shared(transfer.region):
                flag = fence_for(transfer.region.space)
                is_alone = len(group.items) == 1
                clock = (
                    self._order.end_period(item, flag)
                    if is_alone
                    else self._order.groups[group, flag].ordered
                )
                self._access(transfer, transfer.region, group, Stamp((), self._copies[copy]), clock, None)

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        self._order.end_copy(copy.first.item.group, self._copies.pop(copy, Period()))

    def met(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        instruction = arrivals[0].operation.instruction
        if instruction.op == "barrier":
            self._barriers[group] += 1
            self._order.barrier(group, arrivals[0].args[0], instruction.detail)

    def gathered(self, gathering: Gathering) -> None:
        if gathering.meeting.form == "barrier":
            self._order.sub_group_barrier(gathering.members, gathering.first.args[0])

    def group_ended(self, group: RunningGroup) -> None:
        self._order.end_group(group)
        for region in group.regions.values():
            self._histories.pop(region, None)

    def _item_access(
        self, step: ItemStep, transfer: Transfer, region: ObjectRegion, update: AtomicUpdate | None
    ) -> None:
        item, order, flag = step.item, self._order, fence_for(region.space)
        if self._images_with_own_fence and transfer.party.object in self._images_with_own_fence:
            flag = IMAGE_FENCE
        view = order.views[item, flag]
        periods = view.accesses.period(), order.groups[item.group, flag].period()
        stamp = Stamp(order.owners[item], *periods, view.atomics.period() if update else None)
        clock = order.ordered_before(item, flag)
        self._access(transfer, region, item.group, stamp, clock, update.scope if update else None)

    def _access(
        self,
        transfer: Transfer,
        region: ObjectRegion,
        group: RunningGroup,
        stamp: Stamp,
        clock: Clock,
        scope: MemoryScope | None,
    ) -> None:
        """Compare an access with the earlier ones to its bytes, and then add it to their histories."""
        written = transfer.written
        if written is not None and not transfer.changes_memory:
            return
        kind = _AccessKind(transfer.site, written is not None, scope)
        party, races = transfer.party, dict[tuple[str, int], RecordedAccess]()
        for index, offset in enumerate(transfer.starts):
            start, piece = region.start + offset, (written or b"")[index * transfer.width :][: transfer.width]
            access = RecordedAccess(
                start, start + transfer.width, piece, stamp, party, group, self._barriers[group]
            )
            for word in range(access.start // _WORD, (access.end - 1) // _WORD + 1):
                histories = self._histories[region.storage][word]
                for other_kind, other in _unordered_conflicts(histories, kind, access, clock):
                    races.setdefault((_race_kind(kind, access, other_kind, other), other_kind.site), other)
                histories[kind, access.start, access.end].add(access, clock)
        for (name, _), other in races.items():
            barrier_between = other.group is group and other.barriers < self._barriers[group]
            self._log.add(name, party, other.party, (int(barrier_between),))


def _unordered_conflicts(
    histories: _Histories, kind: _AccessKind, access: RecordedAccess, clock: Clock
) -> Iterator[tuple[_AccessKind, RecordedAccess]]:
    """Yield, from each history, one access that races in each possible way."""
    for (other_kind, start, end), history in histories.items():
        if not (kind.writes or other_kind.writes) or end <= access.start or access.end <= start:
            continue
        if kind.scope is not None and other_kind.scope is not None:
            found = [history.unordered(access, clock, outside=min(kind.scope, other_kind.scope))]
        elif kind.writes and other_kind.writes and kind.scope is other_kind.scope is None:
            found = [history.unordered(access, clock, differing=True), history.unordered_alike(access, clock)]
        else:
            found = [history.unordered(access, clock)]
        yield from ((other_kind, other) for other in found if other)


def _race_kind(
    kind: _AccessKind, access: RecordedAccess, other_kind: _AccessKind, other: RecordedAccess
) -> str:
    atomics = (kind.scope is not None) + (other_kind.scope is not None)
    if atomics:
        return "atomic-scope" if atomics == 2 else "atomic-plain"
    if not (kind.writes and other_kind.writes):
        return "read-write"
    return "same-value" if access.written_within(other) == other.written_within(access) else "write-write"


def _is_shared(region: ObjectRegion) -> bool:
    """Say whether another work-item can write to a region."""
    return bool(region.buffer) or region.space in (Space.LOCAL, Space.GLOBAL)
