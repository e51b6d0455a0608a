"""Time in a launch whose groups take turns.

The user sees one group at a time, and the others run in between as the schedule says. A moment is still a
group and its segments, each of which also says how far the schedule's clock had got. To look at another
group, the launch is run again from the start of that group's wave, up to the same time.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator

from clscope._debugger.timeline import Moment, Paused, Timeline
from clscope._engines.compiled.stepping.interleaved import InterleavedStepper, Sighting
from clscope._engines.compiled.stepping.state import ANY, NEVER, Halt, Orders, Spot, TrackStatus, Trap


class InterleavedTimeline(Timeline):
    """A timeline that keeps to the schedule of the reference run."""

    stepper: InterleavedStepper

    def __init__(
        self, stepper: InterleavedStepper, pause: threading.Event, on_progress: Callable[[], None]
    ) -> None:
        super().__init__(stepper, pause, on_progress)
        self._clocks: dict[Spot, int] = {}

    def check_for_pause(self) -> None:
        try:
            super().check_for_pause()
        except Paused:
            if not self.stepper.has_focus:  # the start of the wave is the quickest place to get one
                self.rewind_to(min(self.stepper.anchor, len(self.stepper.groups) - 1))
                self.stepper.focus_on_first()
            raise

    def run(self, orders: Orders) -> None:
        """Run until the orders are carried out. For a step, that may take others' turns first."""
        stepper, tracks = self.stepper, self.stepper.tracks
        super().run(orders)
        while orders.depths is not None and not any(stepper.hits()):
            blocked = (tracks["status"] == TrackStatus.READY) & (tracks["halt"] == 0)
            if not blocked.any() or (tracks["halt"] & orders.urgent).any():
                return
            orders = orders._replace(leaving=tracks["leaving"].copy())
            super().run(Orders(held=blocked, urgent=Halt.LIMIT, least_clock=NEVER))
            super().run(orders)

    def enter(self, group: int) -> None:
        """Go to where a group has its first turn."""
        self.rewind_to(self.stepper.place_of(group))
        self.stepper.give(Orders(until_group=group, least_clock=NEVER))
        self._run_unfocused()

    def enter_at(self, group: int, clock: int) -> None:
        """Look at a group as it is when the schedule's clock has this value."""
        self.enter(group)
        self.run(Orders(least_clock=clock, last_clock=clock))

    def seek(self, moment: Moment) -> None:
        if not self.stepper.has_focus:
            self.enter(moment.group)
        super().seek(moment)

    def go_to_next_group(self) -> None:
        self.run(Orders(least_clock=NEVER, last_clock=self.stepper.clock))
        if not self.stepper.finished:
            self.enter_at(self.stepper.due_group, self.stepper.clock)

    def go_to_previous_group(self) -> bool:
        stepper = self.stepper
        self.enter(stepper.group)
        if not (clock := stepper.clock):
            return False
        self.rewind_to(max(stepper.anchor - 1, 0))
        stepper.give(Orders(until_group=NEVER, least_clock=NEVER, last_clock=clock - 1))
        self._run_unfocused()
        self.enter_at(stepper.due_group, clock)
        return True

    def go_to_end(self) -> None:
        self.run(Orders(least_clock=NEVER))

    def clock_of(self, spot: Spot) -> int:
        """Return when a spot of the reference run comes. The first time, this moves the timeline."""
        if spot not in self._clocks:
            self.reach(spot)
            self._clocks[spot] = self.stepper.clock
        return self._clocks[spot]

    def knows_clock_of(self, spot: Spot) -> bool:
        return spot in self._clocks

    def anchors(self) -> list[int]:
        """Return the places from which the launch can be run again quickly, up to the present wave."""
        return sorted(
            {place for place in self._snapshots if place < self.stepper.anchor} | {self.stepper.anchor}
        )

    def scan(self, orders: Orders) -> Iterator[Sighting]:
        """Run on from `rewind_to`, with no focus, and yield each breakpoint or trap that is reached."""
        self.stepper.give(orders._replace(until_group=NEVER, least_clock=NEVER, watches_all=True))
        self._run_unfocused()
        while sighting := self.stepper.sighting():
            yield sighting
            self.check_for_pause()
            self._run_unfocused()

    def last_hit_before(self, group: int, traps: tuple[Trap, ...]) -> Spot | None:
        self.enter(group)
        orders = Orders(traps=traps, until_group=NEVER, least_clock=NEVER, last_clock=self.stepper.clock)
        self.rewind_to(0)
        self.stepper.give(orders._replace(watches_all=True))
        self._run_unfocused()
        return self.stepper.latest_hit()

    def first_hit(self, traps: tuple[Trap, ...]) -> Spot | None:
        self.rewind_to(min(self.stepper.anchor, len(self.stepper.groups) - 1))
        return self.stepper.latest_hit() if any(self.scan(Orders(traps=traps))) else None

    def reach_hit(self, hit: Spot, traps: tuple[Trap, ...]) -> Spot:
        """Go to a trap's access. One that was outside the focus has a clock, and no tick."""
        if hit.phase == ANY:
            self.enter_at(hit.group, hit.tick)
            self.run(Orders(traps=traps, least_clock=NEVER, last_clock=hit.tick + 1))
            hit = self.stepper.latest_hit() or hit
        return super().reach_hit(hit, traps)

    def rewind_to(self, place: int) -> None:
        """Go to an anchor at or before a place in the order of the groups. There is then no focus."""
        nearest = max(before for before in self._snapshots if before <= place)
        if nearest <= self.stepper.anchor <= place:
            self.stepper.restart()
        else:
            self.stepper.restore_snapshot(self._snapshots[nearest])
        self._forget(0)

    def _run_unfocused(self) -> None:
        while True:
            began = time.perf_counter()
            finished = self.stepper.run()
            self._keep_snapshot(time.perf_counter() - began)
            if finished:
                return
            self.check_for_pause()
