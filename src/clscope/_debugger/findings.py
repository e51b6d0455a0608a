"""Findings of a launch, and the moments at which they happen.

The reference run says only who made an access, where in the code and at what address. Running that group
again, with traps on the address, gives a `Spot`: an exact point in one work-item's run, which the timeline
can go to.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clscope._base.indices import Index
from clscope._debugger.timeline import Timeline
from clscope._device.faults import CHECK_OF_KIND, Fault, Party
from clscope._device.launch import Range
from clscope._engines.compiled.stepping.state import ANY, Halt, Orders, Spot, Touch, Trap
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._findings.record import FindingRecord


def numbers_of(extent: Range, global_id: Index) -> tuple[int, int]:
    return extent.numbers_of(global_id)


class LocatedFinding:
    """A finding, with the work-items and the spots of its first occurrence.

    Its `sides` are the accesses: side 0 is the faulting one, and side 1 a race's earlier one. `owners` has
    each side's group and work-item. `spots` is filled as they are asked for.
    """

    def __init__(self, finding: FindingRecord, fault: Fault, extent: Range) -> None:
        self.finding = finding
        self.fault = fault
        self.samples = fault.samples
        self.is_race = CHECK_OF_KIND[fault.kind] in ("races", "uniform-writes") and bool(fault.other)
        self.sides = [fault.party, *([fault.other] if self.is_race and fault.other else [])]
        self.owners = [numbers_of(extent, side.work_item or extent.offset) for side in self.sides]
        self.group = self.owners[0][0]
        self.spots: dict[int, Spot] = {}

    def spot(self, timeline: Timeline, side: int = 0) -> Spot:
        """Return a side's spot. The first time, this moves the timeline."""
        if side not in self.spots:
            group, item = self.owners[side]
            if not self.is_race:
                self._find_fault(timeline)
            elif group == self.owners[1 - side][0]:
                self._find_both(timeline)
            else:
                for _, spot in self._accesses(timeline, [side]):
                    self.spots[side] = spot
                    if side == 0:  # of the earlier group's accesses, the last is the one that is remembered
                        break
            self.spots.setdefault(side, Spot(group, item, 0, 0, ANY))
        return self.spots[side]

    def show_divergence(self, timeline: Timeline) -> None:
        """At a divergence, run the rest of the group as far as it can go, to show where that is."""
        stepper = timeline.stepper
        if self.finding.check == "divergence":
            held = np.arange(len(stepper.tracks)) == self.spots[0].item
            timeline.run(Orders(held=held, last_phase=stepper.phase))

    def _find_fault(self, timeline: Timeline) -> None:
        stepper = timeline.stepper
        party = self.sides[0]
        timeline.enter(self.group)
        sites = () if party.site is None else stepper.sites_like(party.site)
        timeline.run(Orders(fault_sites=sites, fault_item=self.owners[0][1], urgent=Halt.FAULT))
        if spot := stepper.fault_spot():
            self.spots[0] = spot

    def _find_both(self, timeline: Timeline) -> None:
        """Find the spots of a race whose two accesses are in one group."""
        across_barrier = any(self.fault.values)
        earlier = None
        for side, spot in self._accesses(timeline, [0, 1]):
            if side == 1:
                earlier = spot
            elif earlier and (not self.spots or earlier.phase == spot.phase):
                self.spots = {0: spot, 1: earlier}
                if across_barrier or earlier.phase == spot.phase:
                    return

    def _accesses(self, timeline: Timeline, sides: list[int]) -> Iterator[tuple[int, Spot]]:
        """Run the group of these sides, and yield each access like theirs, in order."""
        stepper = timeline.stepper
        timeline.enter(self.owners[sides[0]][0])
        traps = tuple(_trap_for(stepper, self.sides[side], self.owners[side][1]) for side in sides)
        sites = [stepper.sites_like(self.sides[side].site or 0) for side in sides]
        while not stepper.group_ended:
            timeline.run(Orders(traps=traps, urgent=Halt.TRAP, first=stepper.turn))
            timeline.check_for_pause()
            for side, wanted, hit in zip(sides, sites, stepper.hits(), strict=True):
                if hit and stepper.points[hit.point].site in wanted:
                    yield side, hit


def _trap_for(stepper: Stepper, party: Party, item: int) -> Trap:
    touch = {"write": Touch.WRITE, "atomic": Touch.READ | Touch.WRITE}.get(party.action or "", Touch.READ)
    end = party.offset + max(party.size, 1)
    return Trap(stepper.object_like(party.object), party.offset, end, touch, item=item)
