"""Continue and Run back: finds the next stop, or the one before.

For a whole group, every work-item runs until it reaches a breakpoint, so that one stop shows them side by
side and one evaluation tests a condition for them all. For one work-item, each arrival is a stop.

There is no running backwards. Run back goes forwards from an earlier group and keeps the last stop.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._debugger.findings import LocatedFinding
from clscope._debugger.replay_state import ReplayState
from clscope._debugger.stops import Stop
from clscope._debugger.triggers import Triggers
from clscope._engines.compiled.stepping.state import ANY, NEVER, Halt, Orders, Spot, TrackStatus


class StopSearch:
    """One Continue or Run back. With `single_item`, work-items stop at breakpoints one at a time."""

    def __init__(self, replay: ReplayState, *, single_item: bool) -> None:
        self._replay = replay
        self._single_item = single_item
        self._timeline = replay.timeline
        self._stepper = replay.stepper
        self._reference_run = replay.reference_run
        self._triggers = Triggers(replay)

    def forward(self, origin: Stop | None) -> Stop | None:
        """Run to the next stop, or to the end of the launch."""
        stepper = self._stepper
        stop = self._next_in_group(origin, self._single_item)
        while stop is None and stepper.group < stepper.groups[-1]:
            self._skip_to(stepper.group + stepper.groups.step, stepper.groups[-1])
            stop = self._first_in_group()
        return stop

    def backward(self) -> Stop | None:
        """Go to the last stop before the present, if there is one."""
        stepper = self._stepper
        timeline = self._timeline
        ticks = stepper.ticks.copy()
        phase = stepper.phase
        found = None
        for stop in self._stops_in(stepper.group):
            if (stepper.phase, stepper.ticks[stop.item]) < (phase, ticks[stop.item]):
                found = stop, timeline.now
            elif stepper.phase > phase or not (
                self._single_item or stop.findings or stop.reason == "watchpoint"
            ):
                break
        earlier = stepper.groups[: stepper.groups.index(stepper.group)]
        window = 1
        if not self._triggers.any():
            with_findings = [
                each.group for each in self._replay.findings_to_stop_at() if each.group in earlier
            ]
            earlier = range(max(with_findings), max(with_findings) + 1) if with_findings else range(0)
        while earlier and not found:
            group = earlier[-window:][0]
            last = earlier[-1]
            while group <= last:
                self._skip_to(group, last)
                for stop in self._stops_in(stepper.group):
                    found = stop, timeline.now
                group = stepper.group + stepper.groups.step
            earlier = earlier[:-window]
            window = 2 * window
        if not found:
            return None
        timeline.seek(found[1])
        return found[0]

    def _skip_to(self, first: int, last: int) -> None:
        """Go to the start of the first group from `first` on that may have a stop, or else of `last`."""
        stepper = self._stepper
        timeline = self._timeline
        timeline.enter(first)
        while stepper.group < last:
            checked = self._reference_run.wait_for(stepper.group, timeline.check_for_pause)
            ahead = (each.group for each in self._replay.findings_to_stop_at() if each.group >= stepper.group)
            target = min(last, checked, *ahead)
            if target <= stepper.group:
                return
            if self._triggers.any():
                urgent = Halt.BREAK | Halt.TRAP
                timeline.run(
                    Orders(
                        breaks=self._triggers.breaks(),
                        traps=self._triggers.traps,
                        urgent=urgent,
                        until_group=target,
                    )
                )
            else:
                timeline.enter(target)
            if stepper.group < target:
                return

    def _first_in_group(self) -> Stop | None:
        group = self._stepper.group
        self._timeline.enter(group)
        if self._single_item and self._triggers.has_conditions():
            if self._next_in_group(None, single_item=False) is None:  # far quicker than testing one at a time
                return None
            self._timeline.enter(group)
        return self._next_in_group(None, self._single_item)

    def _stops_in(self, group: int) -> Iterator[Stop]:
        self._timeline.enter(group)
        stop = self._first_in_group()
        while stop:
            yield stop
            stop = self._next_in_group(stop, self._single_item)

    def _next_in_group(self, origin: Stop | None, single_item: bool) -> Stop | None:
        """Run to the next stop in this group, or to its end. Without an origin, nobody has moved yet."""
        stepper = self._stepper
        replay = self._replay
        tracks = stepper.tracks
        began = stepper.phase, stepper.ticks.copy()
        seen = origin.findings if origin and origin.side == 0 else ()
        leaving = np.full(len(tracks), origin is not None and not single_item)
        first = stepper.turn
        if origin and single_item:
            leaving[origin.item] = True
            first = origin.item
        while True:
            ahead = self._ahead(replay.finding_spots_in_group(), *began, seen)
            limits = stepper.no_limits()
            for spot in ahead.values():
                limits[spot.item] = min(limits[spot.item], spot.tick)
            urgent = Halt.LIMIT | Halt.TRAP | (Halt.BREAK if single_item else Halt.NONE)
            last_phase = min((spot.phase for spot in ahead.values()), default=NEVER)
            leaving &= tracks["status"] == TrackStatus.READY
            orders = Orders(
                limits,
                leaving=leaving,
                breaks=self._triggers.breaks(),
                traps=self._triggers.traps,
                urgent=urgent,
            )
            self._timeline.run(orders._replace(last_phase=last_phase, first=first))
            halted = np.flatnonzero(tracks["halt"] & Halt.BREAK)
            if stop := self._triggers.at_watchpoint():
                return stop
            if (tracks["halt"] & Halt.LIMIT).any() or not len(halted):
                if stepper.group_ended:  # the reference run may have found more by now
                    self._reference_run.wait_for(
                        stepper.group, self._timeline.check_for_pause, no_deadline=True
                    )
                return self._at_finding(self._ahead(replay.finding_spots_in_group(), *began, seen))
            if stop := self._triggers.at_breakpoint(halted):
                return stop
            leaving[:] = False
            leaving[halted] = True
            first = stepper.turn
            self._timeline.check_for_pause()

    @staticmethod
    def _ahead(
        spots: dict[LocatedFinding, Spot], phase: int, ticks: Array, seen: tuple[LocatedFinding, ...]
    ) -> dict[LocatedFinding, Spot]:
        """Return the findings that come at or after this phase and these ticks, and are not yet `seen`."""
        return {
            located: spot
            for located, spot in spots.items()
            if (spot.phase, spot.tick) >= (phase, ticks[spot.item]) and located not in seen
        }

    def _at_finding(self, ahead: dict[LocatedFinding, Spot]) -> Stop | None:
        if not ahead:
            return None
        stepper = self._stepper
        reached = [spot for spot in ahead.values() if stepper.tracks["halt"][spot.item] & Halt.LIMIT]
        spot = min(reached or ahead.values(), key=lambda spot: (spot.phase, spot.item, spot.tick))
        if stepper.spot_of(spot.item) != spot and spot.point != ANY:
            self._timeline.reach(spot)  # the order that the user chose has led somewhere else
        findings = tuple(located for located, at in ahead.items() if at == spot)
        if len(findings) == len(ahead):  # or the others would be passed over
            findings[0].show_divergence(self._timeline)
        return Stop("finding", spot.item, findings=findings, side=0)
