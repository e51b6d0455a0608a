"""Finds the moment that each location of a finding shows.

A finding's accesses have exact spots (see `findings.py`). Its other locations, such as the read that an
uninitialised value came from or the barrier that another work-item waits at, have a work-item and a line.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clscope._debugger.findings import LocatedFinding, numbers_of
from clscope._debugger.focus import stepped_object
from clscope._debugger.replay import Replay
from clscope._debugger.stops import Stop
from clscope._engines.compiled.stepping.state import Halt, Orders, Spot, Touch, Trap
from clscope._findings.record import FindingRecord, LocationRecord


def locations_of(finding: FindingRecord) -> list[LocationRecord]:
    """Return a finding's locations, and then those of the findings that are listed under it."""
    return [*finding.locations, *(at for each in finding.related for at in each.finding.locations)]


def sides_of(located: LocatedFinding) -> Iterator[int | None]:
    """Yield, for each of a finding's locations, the number of the side that it shows, or None."""
    unclaimed = dict(enumerate(located.sides))

    def fits(at: LocationRecord, side: int) -> bool:
        return len(located.sides) == 1 or at.work_item == located.sides[side].work_item

    for at in located.finding.locations:
        side = next((side for side in unclaimed if fits(at, side)), None)
        unclaimed.pop(-1 if side is None else side, None)
        yield side


def go_to_location(replay: Replay, located: LocatedFinding, at: LocationRecord) -> bool:
    """Go to the moment of one of a finding's locations, and return whether it has one."""
    sides = [
        side for each, side in zip(located.finding.locations, sides_of(located), strict=True) if each == at
    ]
    if sides and sides[0] is not None:
        replay.go_to_finding(located, sides[0])
        return True
    if at.work_item is None:
        return False
    group, item = numbers_of(replay.launch.range, at.work_item)

    def go() -> Stop | None:
        spot = _undefined_read(replay, located, at) or _arrival(replay, located, at, group, item)
        if spot:
            replay.timeline.reach(spot)
        return spot and Stop("finding", item, at.label, (located,))

    return replay.try_jump(go)


def _undefined_read(replay: Replay, located: LocatedFinding, at: LocationRecord) -> Spot | None:
    """Return the read of memory that an uninitialised value came from, if that is what a location shows."""
    read = located.fault.other
    stepper = replay.stepper
    if (
        located.finding.check != "uninit"
        or not read
        or not read.object
        or at != located.finding.locations[-1]
    ):
        return None
    variable = replay.launch.program.kernel(replay.launch.kernel).objects[read.object - 1]
    group, item = numbers_of(replay.launch.range, read.work_item or replay.launch.range.offset)
    number = stepped_object(stepper, variable, variable.declared)
    trap = Trap(number, read.offset, read.offset + max(read.size, 1), Touch.READ, item=item)
    replay.timeline.enter(group)
    while not stepper.group_ended:
        replay.timeline.run(Orders(traps=(trap,), urgent=Halt.TRAP, first=stepper.turn))
        replay.timeline.check_for_pause()
        if (hit := stepper.hits()[0]) and stepper.points[hit.point].at[:2] == (at.file, at.line):
            return hit
    return None


def _arrival(
    replay: Replay, located: LocatedFinding, at: LocationRecord, group: int, item: int
) -> Spot | None:
    """Return a work-item's last arrival at a line before a finding, or else its first after that."""
    stepper = replay.stepper
    timeline = replay.timeline
    fault = located.spot(timeline)
    breaks = np.array([point.starts and point.at[:2] == (at.file, at.line) for point in stepper.points])
    timeline.enter(group)
    leaving = np.zeros(len(stepper.tracks), bool)
    found = None
    while not stepper.group_ended and (not found or stepper.phase <= fault.phase):
        timeline.run(Orders(breaks=breaks, leaving=leaving))
        timeline.check_for_pause()
        leaving = stepper.tracks["halt"] & Halt.BREAK > 0
        if leaving[item]:
            spot = stepper.spot_of(item)
            is_past = spot.phase > fault.phase or (item == fault.item and spot.tick > fault.tick)
            if is_past or group != fault.group:
                return found or spot
            found = spot
    return found
