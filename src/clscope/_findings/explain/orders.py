"""What a finding from a seeded order adds: what came first in that order, and how to repeat it.

The default order lets lower ids go first. So the telling events are two atomics on one location that came the
other way round, or one that came between two of another work-item's. The event that is closest to the
finding's own work-items is told. It is always true of the run, but is not proved to be the cause.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from clscope._base.words import coordinates
from clscope._device.faults import Party
from clscope._device.launch import Launch, Range, Run, Switch
from clscope._findings.explain.context import FaultContext
from clscope._findings.record import FindingRecord
from clscope._ir.operations import MemoryAccess, memory_accesses
from clscope._ir.types import Space
from clscope._ir.values import OFFSET_BITS

# What makes an event more telling, beside how close its work-items are to the finding.
_OTHER_SITE = 1.5  # the two do different things, such as setting a flag and testing it
_COMING_BETWEEN = 1.25
_FEEDS_FINDING = 2  # what one of them read is used at the finding, or decides who gets there
_WHOLLY_BEFORE = 2  # one of the finding's groups had done with the location before the other came to it


def with_order(finding: FindingRecord, launch: Launch, run: Run, seed: int, usual: Range) -> FindingRecord:
    """Return a finding of a run, with notes on its order. `usual` is the range that no seed has changed."""
    notes = []
    if launch.range.local_size != usual.local_size:
        size, first = (coordinates(each.local_size, usual.dimensions) for each in (launch.range, usual))
        notes.append(f"the host left the local size to the driver: here it is {size}, and by default {first}")
    context = FaultContext(launch, launch.program.kernel(launch.kernel), None)
    if run.ordering.matters and (story := _OrderStory(context, list(run.switches), finding).sentence()):
        notes.append(f"in this order, {story}")
    notes.append(f"help: `--schedule {seed}` repeats this run, with the debugger too")
    return finding._replace(notes=(*finding.notes, *notes), schedule=seed)


class _Event(NamedTuple):
    """Two switches that came in a telling order, or three of which the middle one is another work-item's."""

    weight: float
    switches: tuple[Switch, ...]


class _OrderStory:
    """The switches of one run, as they bear on one finding."""

    def __init__(self, context: FaultContext, switches: Sequence[Switch], finding: FindingRecord) -> None:
        self._context, self._range, self._switches = context, context.launch.range, switches
        self._actors = {self._range.numbers_of(at.work_item) for at in finding.locations if at.work_item}
        self._groups = {group for group, _ in self._actors}
        self._lines = {(at.file, at.line) for at in finding.locations}
        places = {(at.file, at.line, at.column) for at in finding.locations}
        targets = [site for site, each in enumerate(context.instructions) if each.at[:3] in places]
        self._feeding = {site for site in {each.site for each in switches} if self._feeds(site, targets)}

    def _feeds(self, site: int, targets: Sequence[int]) -> bool:
        dependence, code = self._context.dependence, self._context.instructions
        values = dependence.values_from(site)
        return any(
            not values.isdisjoint(code[each].args) or dependence.value_decides(site, each) for each in targets
        )

    def sentence(self) -> str:
        spaces = {site: self._access(site).space for site in {switch.site for switch in self._switches}}
        by_location: dict[tuple[int, int], list[Switch]] = defaultdict(list)
        for switch in self._switches:
            by_location[switch.pointer, switch.group if spaces[switch.site] is Space.LOCAL else -1].append(
                switch
            )
        events = (event for switches in by_location.values() for event in self._events(switches))
        if best := max(events, key=self._weight, default=None):
            return self._before(*best.switches) if len(best.switches) == 2 else self._between(*best.switches)
        return "".join(
            f"{self._who(first)} was first to reach {self._what(first)}" for first in self._switches[:1]
        )

    def _weight(self, event: _Event) -> float:
        return event.weight + _FEEDS_FINDING * any(each.site in self._feeding for each in event.switches)

    def _closeness(self, switch: Switch) -> int:
        """Return 0 for a switch that has nothing to do with the finding, and up to 4."""
        if switch[:2] in self._actors:
            return 3 + (self._context.instructions[switch.site].at[:2] in self._lines)
        return int(switch.group in self._groups)

    def _events(self, switches: Sequence[Switch]) -> Iterator[_Event]:
        """Yield the events among the switches at one location."""
        latest: dict[tuple[int, int], int] = {}  # the place of each work-item's latest switch
        first_of_group: dict[int, int] = {}
        last_of_group: dict[int, int] = {}
        for place, (switch, lowest) in enumerate(
            zip(switches, _lowest_from_each_place(switches), strict=True)
        ):
            last, before = latest.get(switch[:2], place - 1), switches[max(place - 1, 0)]
            latest[switch[:2]] = last_of_group[switch.group] = place
            first_of_group.setdefault(switch.group, place)
            if last < place - 1 and switches[last].site != switch.site:
                weight = self._closeness(switch) + self._closeness(before) + _COMING_BETWEEN
                yield _Event(weight, (switches[last], before, switch))
            for earlier, later in ((switch, lowest), (before, switch)):
                if later[:2] < earlier[:2]:
                    yield self._pair(earlier, later, 0)
        for one, other in permutations(sorted(self._groups.intersection(first_of_group)), 2):
            if last_of_group[one] < first_of_group[other]:
                yield self._pair(
                    switches[last_of_group[one]], switches[first_of_group[other]], _WHOLLY_BEFORE
                )

    def _pair(self, earlier: Switch, later: Switch, bonus: float) -> _Event:
        bonus += _OTHER_SITE * (earlier.site != later.site)
        return _Event(self._closeness(earlier) + self._closeness(later) + bonus, (earlier, later))

    def _access(self, site: int) -> MemoryAccess:
        return memory_accesses(self._context.instructions[site])[0]

    def _before(self, earlier: Switch, later: Switch) -> str:
        elsewhere = "" if self._line(later) == self._line(earlier) else f" {self._line(later)}"
        return f"{self._who(earlier)} reached {self._what(earlier)} before {self._who(later)} did{elsewhere}"

    def _between(self, start: Switch, between: Switch, end: Switch) -> str:
        return (
            f"{self._who(between)} reached {self._what(between)} between the two times that "
            f"{self._who(start)} did, {self._line(start)} and {self._line(end)}"
        )

    def _who(self, switch: Switch) -> str:
        return self._context.describe_actor(Party(None, self._range.global_id(switch.group, switch.item)))

    def _what(self, switch: Switch) -> str:
        number, offset = divmod(switch.pointer, 1 << OFFSET_BITS)
        target = self._context.object(Party(switch.site, None, object=number))
        size = self._access(switch.site).extent or 1
        return f"{target.part(offset, size) if target else 'memory'} {self._line(switch)}"

    def _line(self, switch: Switch) -> str:
        line = self._context.instructions[switch.site].at.line
        return f"on line {line}" if line else f"at instruction {switch.site}"


def _lowest_from_each_place(switches: Sequence[Switch]) -> list[Switch]:
    """Return for each place the switch, from there on, whose work-item has the lowest id."""
    lowest = [switches[-1]]
    for switch in reversed(switches[:-1]):
        lowest.append(switch if switch[:2] <= lowest[-1][:2] else lowest[-1])
    return lowest[::-1]
