"""The state of a running launch, and the events through which observers follow it."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from clscope._base.indices import Index
from clscope._device.faults import CHECK_OF_KIND, SAMPLES, Fault, Party, Sample
from clscope._engines.interpreter.decode import Operation
from clscope._engines.interpreter.memory import Region, Transfer


@dataclass(eq=False, slots=True)
class Group:
    number: int
    id: Index
    regions: dict[int, Region]
    items: list[Item] = field(default_factory=list)
    copies: list[GroupCopy] = field(default_factory=list)  # those in flight
    last_event: int = 0


@dataclass(eq=False, slots=True)
class Item:
    """A work-item. `regions` holds every object that it can reach, and so only live private ones."""

    group: Group
    global_id: Index
    local_id: Index
    regions: dict[int, Region]
    registers: list[int]
    block: int = 0
    index: int = 0
    waiting: Step | None = None  # the barrier or wait that it has reached
    ended: bool = False
    polls: dict[tuple[int, ...], int] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Step:
    """One instruction, as one work-item ran it."""

    item: Item
    operation: Operation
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
    """An async copy, as the first work-item to reach it asked for it. One of nothing has no transfers."""

    event: int
    transfers: Sequence[Transfer]
    issues: dict[Item, Step]

    @property
    def first(self) -> Step:
        return next(iter(self.issues.values()))

    def move(self) -> None:
        """Move the bytes. That is done as the copy begins and again as it ends: a device may pick either."""
        if self.transfers:
            source, destination = self.transfers
            destination.store(source.load())


class Observer:
    """Follows one launch. Each event comes after the thing that it tells of."""

    ops: Container[str] | None = ()  # the instructions that `executed` is called for; None is all

    def group_began(self, group: Group) -> None: ...

    def item_began(self, item: Item) -> None: ...

    def executed(self, step: Step) -> None: ...

    def copy_began(self, copy: GroupCopy) -> None: ...

    def met(self, group: Group, arrivals: Sequence[Step]) -> None:
        """Every work-item has ended or is among the arrivals, which now go on as the first of them asks."""

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None: ...

    def item_ended(self, item: Item) -> None: ...

    def group_ended(self, group: Group) -> None: ...


class FaultLog:
    """Gathers the occurrences of faults, leaving out those of checks that are off."""

    def __init__(self, checks: frozenset[str]) -> None:
        self.checks = checks
        self._faults: dict[tuple[str, int | None, int | None], Fault] = {}

    def add(self, kind: str, party: Party, other: Party | None = None, values: Sequence[int] = ()) -> None:
        if CHECK_OF_KIND[kind] not in self.checks:
            return
        key = (kind, party.site, other and other.site)
        fault = self._faults.get(key) or Fault(kind, party, other, tuple(values), happened=0)
        samples = fault.samples
        if party.work_item and len(samples) < SAMPLES:
            samples += (Sample(party.work_item, other and other.work_item, party.offset),)
        self._faults[key] = fault._replace(happened=fault.happened + 1, samples=samples)

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(self._faults.values())
