"""One launch under the debugger: the moves that a user can make in it.

The launch is run twice. The *reference run* goes as if there were no debugger, and gives the host its results
and the debugger its findings. The user steps the *replay*, on a copy of the buffers. So nothing that the user
does can change what the program computes or prints, and a launch can be replayed after the program has moved
on, or crashed.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clscope._base.errors import UserError
from clscope._base.indices import Index
from clscope._base.words import coordinates
from clscope._debugger.breakpoints import Breakpoint, Breakpoints, Watchpoint
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.values import Array, Lvalue
from clscope._debugger.findings import LocatedFinding, numbers_of
from clscope._debugger.interleaved_search import InterleavedSearch
from clscope._debugger.interleaved_timeline import InterleavedTimeline
from clscope._debugger.reference_run import ReferenceRun
from clscope._debugger.replay_state import START, ReplayState
from clscope._debugger.search import StopSearch
from clscope._debugger.steps import StepKind, far_behind, step_back, step_forward
from clscope._debugger.stops import Stop
from clscope._debugger.timeline import Moment, Paused
from clscope._debugger.triggers import Triggers
from clscope._debugger.writes import traps_on
from clscope._engines.compiled.stepping.state import Touch, TrackStatus
from clscope._engines.compiled.stepping.stepper import Stepper

_STEPS_REMEMBERED = 10_000
_JUMPS_REMEMBERED = 100


class _NowhereToGo(Exception):
    """Ends a jump that has not found the moment that it looked for."""


class _UndoPoint(NamedTuple):
    """Where a move began. `mover` is the one work-item that took a step, or None for the group."""

    moment: Moment
    stop: Stop
    mover: int | None


class Replay(ReplayState):
    """A replay with all the moves that a user can make. Each move ends by setting `stop`.

    With `single_item`, only the chosen work-item moves, and otherwise the whole group does. A *jump* is any
    move but a step, and `go_back` undoes it.
    """

    def __init__(
        self, reference_run: ReferenceRun, stepper: Stepper, breakpoints: Breakpoints, pause: threading.Event
    ) -> None:
        super().__init__(reference_run, stepper, breakpoints, pause)
        self._undo: deque[_UndoPoint] = deque(maxlen=_STEPS_REMEMBERED)
        self._jumps: deque[_UndoPoint] = deque(maxlen=_JUMPS_REMEMBERED)

    def choose_item(self, item: int) -> None:
        if not 0 <= item < self.stepper.item_count:
            raise UserError(f"A group has no work-item number {item}.")
        if item != self.stop.item:
            reason = self.stop.reason if self.stop.reason in ("start", "end") else "step"
            self.stop = Stop(reason, item, self.stop.text if reason != "step" else "")
            self.frame = 0

    def choose_frame(self, frame: int) -> None:
        if not 0 <= frame < len(self.frames()):
            raise UserError(f"There is no frame {frame}.")
        self.frame = frame

    def resume(self, *, single_item: bool, unseen: bool = False) -> None:
        """Run to the next stop. If the present line is `unseen` by the user, it can be that stop."""
        self._jump(lambda: self._search(single_item).forward(None if unseen else self.stop) or self._end())

    @property
    def can_return(self) -> bool:
        return bool(self._jumps)

    def go_back(self) -> None:
        """Return to where the last run or jump began."""
        if not self._jumps:
            raise UserError("There is no jump to return from.")
        moment, stop, _ = self._jumps.pop()

        def go() -> Stop:
            self.timeline.seek(moment)
            return stop

        self._move(go)
        self._undo.clear()

    def run_back(self, *, single_item: bool) -> None:
        self._jump(lambda: self._search(single_item).backward() or self._start())

    def go_to_group(self, group: int, item: int = 0) -> None:
        if group not in self.stepper.groups:
            quick = ", since --quick runs only the first and the last" * (0 < group < self.stepper.groups[-1])
            raise UserError(f"The launch runs no group number {group}{quick}.")
        self._jump(lambda: self._enter(group, item))

    def go_to_item(self, global_id: Index) -> None:
        extent = self.launch.range
        if not all(
            0 <= i - o < n for i, o, n in zip(global_id, extent.offset, extent.global_size, strict=True)
        ):
            raise UserError(f"The launch has no work-item {coordinates(global_id, extent.dimensions)}.")
        group, item = numbers_of(extent, global_id)
        if group == self.stepper.group:
            self.choose_item(item)
        else:
            self.go_to_group(group, item)

    def go_to_finding(self, located: LocatedFinding, side: int) -> None:
        def go() -> Stop:
            spot = located.spot(self.timeline, side)
            self.timeline.reach(spot)
            located.show_divergence(self.timeline)
            return Stop("finding", spot.item, findings=(located,), side=side)

        self._jump(go)

    def try_jump(self, action: Callable[[], Stop | None]) -> bool:
        """Make a jump, and return whether there was anywhere to go. If not, the replay stays where it was."""
        origin = self.timeline.now

        def go() -> Stop:
            if stop := action():
                return stop
            self.timeline.seek(origin)
            raise _NowhereToGo

        try:
            self._jump(go)
        except _NowhereToGo:
            return False
        return True

    def step(self, step: StepKind, *, single_item: bool) -> None:
        if self.finished:
            raise UserError("The launch has ended.")
        undo = _UndoPoint(self.timeline.now, self.stop, self.stop.item if single_item else None)
        self._move(lambda: self._step(step, single_item))
        self._undo.append(undo)

    def step_back(self, *, single_item: bool, over: bool = False) -> None:
        """Take back the last step, or else the last line. With `over`, go back over calls as well."""
        depth = self.stepper.point_of(self.stop.item).depth - self.frame

        def go() -> Stop:
            stop = self._step_back(single_item)
            while over and self.stepper.point_of(stop.item).depth > depth:
                stop = self._step_back(single_item)
            return stop

        self._move(go)

    def place(self, text: str) -> Lvalue:
        """Return the memory that an expression names, for the chosen work-item."""
        if not isinstance(result := evaluate(text, self.scope()), Lvalue):
            raise UserError(f"`{text}` is a value, not something in memory.")
        return result

    def watch(self, text: str, place: Lvalue, touch: Touch = Touch.WRITE) -> Watchpoint:
        traps = traps_on(self.stepper, int(place.address[0]), place.type.size, self.stop.item, touch)
        return self.breakpoints.watch(self.number, text, place, traps)

    def set_breakpoint(self, file: str, line: int, condition: str = "") -> Breakpoint:
        return self.breakpoints.set_in(self.launch, file, line, condition)

    def _move(self, action: Callable[[], Stop]) -> None:
        try:
            self.stop = action()
        except Paused:
            self.stop = Stop("pause", self._busy_item(), "Paused")
        finally:
            self.pause.clear()
        if self.stop.item >= self.stepper.item_count:  # the move has led to a short group
            self.stop = self.stop._replace(item=0)
        self.frame = 0

    def _busy_item(self) -> int:
        """Return the chosen work-item if it is under way, and otherwise the one that is running."""
        stepper, item = self.stepper, self.stop.item
        is_under_way = stepper.tracks["status"][item] == TrackStatus.READY and stepper.ticks[item] > 0
        return item if is_under_way and not far_behind(stepper, stepper.turn)[item] else stepper.turn

    def _jump(self, action: Callable[[], Stop]) -> None:
        origin = _UndoPoint(self.timeline.now, self.stop, None)
        self._move(action)
        self._undo.clear()
        self._jumps.append(origin)

    def _search(self, single_item: bool) -> StopSearch | InterleavedSearch:
        if isinstance(self.timeline, InterleavedTimeline):
            return InterleavedSearch(self, self.timeline, single_item=single_item)
        return StopSearch(self, single_item=single_item)

    def _start(self) -> Stop:
        self.timeline.enter(self.stepper.first_group)
        return START._replace(item=self.stepper.turn)

    def _enter(self, group: int, item: int) -> Stop:
        self.timeline.enter(group)
        return self._entered(item)

    def _entered(self, item: int) -> Stop:
        if self.stepper.ticks.any():
            return Stop("step", self.stepper.turn, "The group has ended, and this one has the next turn")
        is_first = self.stepper.group == self.stepper.first_group
        return Stop("start", item, START.text if is_first else "The group waits at its first line")

    def _end(self, item: int | None = None) -> Stop:
        return Stop("end", self.stop.item if item is None else item, "The launch has ended")

    def _movers(self, single_item: bool) -> Array:
        movers = np.full(len(self.stepper.tracks), not single_item)
        movers[self.stop.item] = True
        return movers

    def _step(self, step: StepKind, single_item: bool) -> Stop:
        stepper = self.stepper
        item = self.stop.item
        status = stepper.tracks["status"]
        if stepper.group_ended:
            self.timeline.go_to_next_group()
            return self._entered(item)
        if single_item and status[item] == TrackStatus.ENDED:
            raise UserError(f"There is nothing to step: {self.name_item(item)} has ended. Choose another.")
        spots = self.finding_spots_in_group()
        seen = self.stop.findings if self.stop.side == 0 else ()
        phase = stepper.phase
        ticks = stepper.ticks.copy()
        met = step_forward(self.timeline, Triggers(self), step, self._movers(single_item), self.frame)
        passed = tuple(
            located
            for located, at in spots.items()
            if (phase, ticks[at.item]) <= (at.phase, at.tick) < (stepper.phase, stepper.ticks[at.item])
            and located not in seen
        )
        if passed:
            return Stop("finding", item, met.text if met else "", findings=passed)
        if met:
            return met._replace(item=item) if met.reason == "watchpoint" else met
        return self._end() if self.finished else Stop("step", item)

    def _step_back(self, single_item: bool) -> Stop:
        item = self.stop.item
        if self._undo and self._undo[-1].mover == (item if single_item else None):
            moment, stop, _ = self._undo.pop()
            self.timeline.seek(moment)
            return stop if stop.item == item else Stop("step", item)
        # To take back a line that was run long ago, all that has happened since would have to be run again.
        went_back = step_back(self.timeline, self._movers(single_item) & ~far_behind(self.stepper, item))
        if not went_back and (single_item or not self.timeline.go_to_previous_group()):
            raise UserError(f"There is no earlier line: {self.name_item(item)} is at its first.")
        self._undo.clear()
        return Stop("step", item)
