"""The state of a running launch, and the events through which observers follow it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from clscope._base.indices import Index
from clscope._device.faults import CHECK_OF_KIND, Fault, OffsetRange, Party, Sample
from clscope._device.schedule import FIRST_ATOMIC_COST
from clscope._engines.interpreter.decode import DecodedOperation
from clscope._engines.interpreter.memory import ObjectRegion, Transfer
from clscope._ir.details import AsyncElements
from clscope._ir.meetings import Meeting
from clscope._ir.types import Type


@dataclass(eq=False, slots=True)
class RunningGroup:
    """A group that has started. `regions` holds its local memory, by object number."""

    number: int
    id: Index
    size: Index
    regions: dict[int, ObjectRegion]
    items: list[RunningItem] = field(default_factory=list)
    copies: list[GroupCopy] = field(default_factory=list)  # the async copies that have not ended
    last_event: int = 0  # the number of the event that its latest async copy made
    # These are for `turns.py`.
    atomic_cost: int = FIRST_ATOMIC_COST
    last_item: int | None = None  # the number of the work-item that had the last turn, in a seeded order
    waited: bool = False  # whether a work-item seemed to wait for another, in the group's latest turn


@dataclass(eq=False, slots=True)
class RunningItem:
    """A work-item that has started.

    `regions` holds every object that it can reach, by number. A private one is there only in its lifetime.
    """

    group: RunningGroup
    global_id: Index
    local_id: Index
    regions: dict[int, ObjectRegion]
    registers: list[int]
    block: int = 0
    index: int = 0  # of its next instruction, within the block
    waiting: ItemStep | None = None  # the barrier, wait or collective that it has reached
    received: list[int] = field(default_factory=list)  # at its latest collective
    ended: bool = False
    last_poll: tuple[int, int] | None = None  # the pointer and the result of its last atomic or volatile load
    spent: int = 0  # of its allowance

    @property
    def is_ready(self) -> bool:
        return not (self.ended or self.waiting)


@dataclass(eq=False, slots=True)
class ItemStep:
    """One instruction, as one work-item ran it."""

    item: RunningItem
    operation: DecodedOperation
    args: list[int]
    results: Sequence[int] = ()
    transfers: Sequence[Transfer] = ()  # a read comes before a write
    undefined: bool = False  # whether an argument has undefined bits, if that is tracked

    @property
    def party(self) -> Party:
        return Party(self.operation.site, self.item.global_id)

    @property
    def events(self) -> set[int] | None:
        """The events that a wait names, except event 0, or None if its list cannot be read."""
        if not all(transfer.region for transfer in self.transfers):
            return None
        content = b"".join(transfer.read or b"" for transfer in self.transfers)
        return set(memoryview(content).cast("Q")) - {0}


@dataclass(eq=False, slots=True)
class GroupCopy:
    """An async copy, with the arguments of the first work-item that reached it."""

    event: int
    elements: AsyncElements
    transfers: Sequence[Transfer]  # the source and the destination, or neither if the count is 0
    issues: dict[RunningItem, ItemStep]  # the call that each work-item has made

    @property
    def first(self) -> ItemStep:
        return next(iter(self.issues.values()))

    def move(self) -> None:
        """Move the bytes. That is done as the copy begins and again as it ends: a device may pick either."""
        if self.transfers:
            source, destination = self.transfers
            destination.store(source.load())


@dataclass(eq=False, slots=True)
class Gathering:
    """One collective, among the `members` of a group or a sub-group. `arrivals` are by place in that."""

    meeting: Meeting
    members: Sequence[RunningItem]
    arrivals: dict[int, ItemStep]

    @property
    def first(self) -> ItemStep:
        return next(iter(self.arrivals.values()))

    def value_places(self) -> list[tuple[int, Type]]:
        """Return where each value that is exchanged lies among the arguments, and its type."""
        return list(enumerate((each.type for each in self.first.operation.instruction.args[1:-1]), 1))


class Observer:
    """The base of checks and recorders, which follow one launch. Each method is called after its event."""

    ops: Container[str] | None = ()  # the instructions that `executed` is called for; None is all

    def group_began(self, group: RunningGroup) -> None: ...

    def item_began(self, item: RunningItem) -> None: ...

    def executed(self, step: ItemStep) -> None: ...

    def copy_began(self, copy: GroupCopy) -> None: ...

    def met(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        """A group has met: each work-item has ended, or has arrived at a barrier, a wait or a collective.

        If the arrivals disagree, the first one's instruction and arguments are used for them all.
        """

    def gathered(self, gathering: Gathering) -> None:
        """Some work-items have exchanged their values at a collective, and are about to go on."""

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None: ...

    def item_ended(self, item: RunningItem) -> None: ...

    def group_ended(self, group: RunningGroup) -> None: ...


class FaultLog:
    """Gathers the occurrences of faults, leaving out those of checks that are off."""

    def __init__(self, checks: frozenset[str]) -> None:
        self.checks = checks
        self._faults: dict[tuple[str, int | None, int | None], Fault] = {}

    def add(self, kind: str, party: Party, other: Party | None = None, values: Sequence[int] = ()) -> None:
        if CHECK_OF_KIND[kind] not in self.checks:
            return
        key = (kind, party.site, other and other.site)
        offset, other_offset = party.offset, other.offset if other else 0
        item, other_item = party.work_item, other and other.work_item
        samples = (Sample(item, other_item, offset, other_offset),) if item else ()
        ranges = OffsetRange(offset, offset), OffsetRange(other_offset, other_offset)
        fault = Fault(kind, party, other, tuple(values), 1, samples, *ranges)
        self._faults[key] = self._faults[key].plus(fault) if key in self._faults else fault

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(self._faults.values())
