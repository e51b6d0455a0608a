"""Continue and Run back, in a launch whose groups take turns.

Stops come in the order of the schedule, in whichever group. The work-items that have a turn together stop at
a breakpoint together: a whole group in the default order, and one work-item in a seeded order.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clscope._debugger.findings import LocatedFinding
from clscope._debugger.interleaved_timeline import InterleavedTimeline
from clscope._debugger.replay_state import ReplayState
from clscope._debugger.stops import Stop
from clscope._debugger.timeline import Moment
from clscope._debugger.triggers import Triggers
from clscope._engines.compiled.stepping.interleaved import Sighting
from clscope._engines.compiled.stepping.state import NEVER, Halt, Orders, Spot


class _Present:
    """How far a launch had got, for telling what comes after that."""

    def __init__(self, timeline: InterleavedTimeline) -> None:
        stepper = timeline.stepper
        self.group, self.clock = stepper.group, stepper.clock
        self._phase, self._ticks = stepper.phase, stepper.ticks.copy()

    def is_after(self, spot: Spot, clock: int) -> bool:
        if spot.group == self.group:
            return bool((spot.phase, spot.tick) < (self._phase, self._ticks[spot.item]))
        return clock < self.clock


class InterleavedSearch:
    """One Continue or Run back. With `single_item`, work-items stop at breakpoints one at a time."""

    def __init__(self, replay: ReplayState, timeline: InterleavedTimeline, *, single_item: bool) -> None:
        self._replay, self._timeline, self._stepper = replay, timeline, timeline.stepper
        self._triggers = Triggers(replay)
        self._urgent = Halt.LIMIT | Halt.TRAP | (Halt.BREAK if single_item else Halt.NONE)
        self._single_item = single_item

    def forward(self, origin: Stop | None) -> Stop | None:
        """Run to the next stop, or to the end of the launch."""
        began = _Present(self._timeline)
        if stop := self._next(origin, NEVER):
            return stop
        # The reference run may have found more by now.
        self._replay.reference_run.wait_for(0, self._timeline.check_for_pause, no_deadline=True)
        missed = self._findings_ahead(began, origin)
        return self._at_finding(missed) if missed else None

    def backward(self) -> Stop | None:
        """Go to the last stop before the present, if there is one."""
        timeline, present = self._timeline, _Present(self._timeline)
        for group, start, end in self._turns_with_stops(present):
            timeline.enter_at(group, start)
            found: tuple[Stop, Moment] | None = None
            stop = self._next(None, end)
            while stop and present.is_after(self._stepper.spot_of(stop.item), self._stepper.clock):
                found = stop, timeline.now
                stop = self._next(stop, end)
            if found:
                timeline.seek(found[1])
                return found[0]
        return None

    def _turns_with_stops(self, present: _Present) -> Iterator[tuple[int, int, int]]:
        """Yield the group and the span of clocks of each turn that may have a stop, going back in time."""
        timeline, end = self._timeline, present.clock + 1
        findings = [(spot.group, clock, clock + 1) for clock, spot, _ in self._findings() if clock < end]
        for anchor in reversed(timeline.anchors()) if self._triggers.any() else ():
            ends: dict[tuple[int, int], int] = {}
            orders = Orders(breaks=self._triggers.breaks(), traps=self._triggers.traps, last_clock=end)
            timeline.rewind_to(anchor)
            end = self._stepper.clock
            for sighting in timeline.scan(orders):
                if self._is_stop(sighting):
                    ends[sighting.group, sighting.turn_clock] = sighting.clock + 1
            turns = [(*turn, last) for turn, last in ends.items()] + [
                each for each in findings if each[1] >= end
            ]
            findings = [each for each in findings if each[1] < end]
            yield from sorted(turns, key=lambda turn: (-turn[2], turn[1]))
        yield from reversed(findings)

    def _next(self, origin: Stop | None, end: int) -> Stop | None:
        """Run to the next stop before the clock reaches `end`. Without an origin, the present can be one."""
        stepper, timeline, triggers = self._stepper, self._timeline, self._triggers
        tracks, began, leaving = stepper.tracks, _Present(timeline), self._leaving(origin)
        while True:
            ahead = [each for each in self._findings_ahead(began, origin) if each[0] < end]
            if ahead and not triggers.any():
                return self._at_finding(ahead)
            limits, last_clock = stepper.no_limits(), end
            for clock, spot, _ in ahead[:1]:
                if spot.group == stepper.group:
                    limits[spot.item] = spot.tick
                last_clock = clock + (spot.group == stepper.group)
            orders = Orders(limits, leaving=leaving, breaks=triggers.breaks(), traps=triggers.traps)
            timeline.run(
                orders._replace(
                    urgent=self._urgent,
                    least_clock=NEVER,
                    last_clock=last_clock,
                    watches_all=True,
                    keeps_to_turn=True,
                )
            )
            leaving, halted = tracks["leaving"] != 0, np.flatnonzero(tracks["halt"] & Halt.BREAK)
            if sighting := stepper.sighting():
                if self._is_stop(sighting):
                    timeline.enter_at(sighting.group, sighting.clock)
                    leaving[:] = False
            elif stop := triggers.at_watchpoint() or triggers.at_breakpoint(halted):
                return stop
            elif len(halted):
                leaving[halted] = True
            elif not ahead:
                return None
            elif ahead[0][1].group == stepper.group:
                return self._at_finding(ahead)
            else:
                timeline.enter_at(ahead[0][1].group, ahead[0][0])
                leaving[:] = False
            timeline.check_for_pause()

    def _leaving(self, origin: Stop | None) -> np.typing.NDArray[np.bool_]:
        """Return the work-items that are not to stop again where they stand: those that the user has seen."""
        points = self._stepper.tracks["point"]
        leaving = np.zeros(len(points), np.bool_)
        if origin:
            if not self._single_item:
                due = self._stepper.due_items if origin.reason == "breakpoint" else range(len(points))
                leaving[due.start : due.stop] = True
            leaving[origin.item] = True
        return leaving

    def _is_stop(self, sighting: Sighting) -> bool:
        if sighting.halt & Halt.TRAP:
            return True
        with self._stepper.showing_sighting():
            return self._triggers.stop_at(sighting.point, np.array([sighting.item])) is not None

    def _findings(self) -> list[tuple[int, Spot, LocatedFinding]]:
        """Return the findings so far in the order in which they happen, each with its clock and its spot."""
        timeline = self._timeline
        self._replay.reference_run.wait_for(0, timeline.check_for_pause)
        located = self._replay.findings_to_stop_at()
        if not all(0 in each.spots and timeline.knows_clock_of(each.spots[0]) for each in located):
            present = timeline.now
            for each in located:
                timeline.clock_of(each.spot(timeline))
            timeline.seek(present)
        timed = [(timeline.clock_of(each.spots[0]), each.spots[0], each) for each in located]
        return sorted(timed, key=lambda each: (each[0], each[1].tick))

    def _findings_ahead(self, began: _Present, origin: Stop | None) -> list[tuple[int, Spot, LocatedFinding]]:
        seen = origin.findings if origin and origin.side == 0 else ()
        return [
            each for each in self._findings() if not began.is_after(each[1], each[0]) and each[2] not in seen
        ]

    def _at_finding(self, ahead: list[tuple[int, Spot, LocatedFinding]]) -> Stop:
        _, spot, _ = ahead[0]
        self._timeline.reach(spot)
        findings = tuple(located for _, at, located in ahead if at == spot)
        if len(findings) == len(ahead):  # or the others would be passed over
            findings[0].show_divergence(self._timeline)
        return Stop("finding", spot.item, findings=findings, side=0)
