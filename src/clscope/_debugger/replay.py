"""One launch under the debugger: the core that the page and the terminal share.

The launch is run twice. The scout runs it as if there were no debugger, and gives the host its results and
the debugger its findings. The user steps a second run, on a copy of the buffers. So nothing that the user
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
from clscope._base.words import coordinates, dimensions
from clscope._debugger.breakpoints import Breakpoint, Breakpoints, Watchpoint, line_for
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.values import Array, Place
from clscope._debugger.incidents import Incident, numbers_of
from clscope._debugger.scope import ItemScope
from clscope._debugger.scout import Scout
from clscope._debugger.search import Search
from clscope._debugger.steps import Step, step_back, step_forward
from clscope._debugger.stops import Stop
from clscope._debugger.timeline import Moment, Paused, Timeline
from clscope._debugger.writes import go_to_last_write, traps_on
from clscope._engines.compiled.stepping.points import frames_of
from clscope._engines.compiled.stepping.state import Orders, Spot, Touch, TrackStatus
from clscope._engines.compiled.stepping.stepper import Stepper

_STEPS_REMEMBERED, _JUMPS_REMEMBERED = 10_000, 100
_START = Stop("start", 0, "The launch waits at its first line")


class _Undo(NamedTuple):
    """Where a step began, and who took it: one work-item, or None for the group."""

    moment: Moment
    stop: Stop
    mover: int | None


class Replay:
    """Each move ends by setting `stop`. Any thread may set `pause`; all else is for one thread at a time."""

    def __init__(
        self, scout: Scout, stepper: Stepper, breakpoints: Breakpoints, pause: threading.Event
    ) -> None:
        self.scout, self.stepper, self.breakpoints = scout, stepper, breakpoints
        self.number, self.launch = scout.number, stepper.launch
        self.pause = pause
        self.on_progress: Callable[[], None] = lambda: None
        self.timeline = Timeline(stepper, self.pause, lambda: self.on_progress())
        self.stop, self.frame = _START, 0
        self.stops_at_findings = True
        self._undo: deque[_Undo] = deque(maxlen=_STEPS_REMEMBERED)
        self._jumps: deque[_Undo] = deque(maxlen=_JUMPS_REMEMBERED)

    @property
    def finished(self) -> bool:
        return self.stepper.group_ended and self.stepper.group == self.stepper.groups[-1]

    def name_item(self, item: int) -> str:
        extent = self.launch.range
        text = coordinates(extent.global_id(self.stepper.group, item), dimensions(extent.global_size))
        return f"work-item {text if ',' in text else text[1:-1]}"

    def frames(self) -> list[ItemScope]:
        """Return the chosen work-item's scope in each of its frames, innermost first."""
        point = int(self.stepper.tracks["point"][self.stop.item])
        calls = range(len(frames_of(self.stepper.points[point].at)))
        return [ItemScope(self.stepper, np.array([self.stop.item]), point, frame) for frame in calls]

    def scope(self, items: Array | None = None) -> ItemScope:
        """Return the chosen frame's scope, for the chosen work-item or for others that stand with it."""
        point = int(self.stepper.tracks["point"][self.stop.item])
        return ItemScope(
            self.stepper, np.array([self.stop.item]) if items is None else items, point, self.frame
        )

    def incidents_to_stop_at(self) -> list[Incident]:
        return self.scout.incidents() if self.stops_at_findings else []

    def spots_here(self) -> dict[Incident, Spot]:
        """Return where each finding of the present group first happens."""
        present = self.timeline.now
        self.scout.wait_for(present.group, self.timeline.heed_pause)
        here = [each for each in self.incidents_to_stop_at() if each.group == present.group]
        if any(0 not in incident.spots for incident in here):
            for incident in here:
                incident.spot(self.timeline)
            self.timeline.seek(present)
        return {incident: incident.spots[0] for incident in here}

    def choose_item(self, item: int) -> None:
        if not 0 <= item < len(self.stepper.tracks):
            raise UserError(f"A group has no work-item number {item}.")
        if item != self.stop.item:
            reason = self.stop.reason if self.stop.reason in ("start", "end") else "step"
            self.stop, self.frame = Stop(reason, item, self.stop.text if reason != "step" else ""), 0

    def choose_frame(self, frame: int) -> None:
        if not 0 <= frame < len(self.frames()):
            raise UserError(f"There is no frame {frame}.")
        self.frame = frame

    def resume(self, *, singly: bool, unseen: bool = False) -> None:
        """Run to the next stop. If the user has not seen the present line, that may be one."""
        self._jump(lambda: Search(self, singly=singly).forward(None if unseen else self.stop) or self._end())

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

    def run_back(self, *, singly: bool) -> None:
        self._jump(lambda: Search(self, singly=singly).backward() or self._enter(0, 0))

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

    def go_to_finding(self, incident: Incident, side: int) -> None:
        def go() -> Stop:
            spot = incident.spot(self.timeline, side)
            self.timeline.reach(spot)
            incident.set_scene(self.timeline)
            return Stop("finding", spot.item, incidents=(incident,), side=side)

        self._jump(go)

    def go_to_write(self, place: Place, name: str) -> None:
        def go() -> Stop:
            spot = go_to_last_write(self.timeline, int(place.address[0]), place.type.size, self.stop.item)
            if spot is None:
                raise UserError(f"Nothing in this launch has written `{name}` yet.")
            return Stop("write", spot.item, f"The last write to `{name}` is about to be made")

        self._jump(go)

    def step(self, step: Step, *, singly: bool) -> None:
        if self.finished:
            raise UserError("The launch has ended.")
        undo = _Undo(self.timeline.now, self.stop, self.stop.item if singly else None)
        self._move(lambda: self._step(step, singly))
        self._undo.append(undo)

    def step_back(self, *, singly: bool, over: bool = False) -> None:
        """Take back the last step, or else the last line. With `over`, go back over calls as well."""
        depth = self.stepper.point_of(self.stop.item).depth - self.frame

        def go() -> Stop:
            stop = self._step_back(singly)
            while over and self.stepper.point_of(stop.item).depth > depth:
                stop = self._step_back(singly)
            return stop

        self._move(go)

    def place(self, text: str) -> Place:
        if not isinstance(result := evaluate(text, self.scope()), Place):
            raise UserError(f"`{text}` is a value, not something in memory.")
        return result

    def watch(self, text: str, place: Place, touch: Touch = Touch.WRITE) -> Watchpoint:
        traps = traps_on(self.stepper, int(place.address[0]), place.type.size, self.stop.item, touch)
        return self.breakpoints.watch(self.number, text, place, traps)

    def set_breakpoint(self, file: str, line: int, condition: str = "") -> Breakpoint:
        line = line_for(self.stepper, file, line, condition)
        return self.breakpoints.set(self.launch.program.digest, file, line, condition)

    def _move(self, action: Callable[[], Stop]) -> None:
        try:
            self.stop = action()
        except Paused:
            running = self.stepper.tracks["status"][self.stop.item] == TrackStatus.READY
            moved = self.stepper.ticks[self.stop.item] > 0
            self.stop = Stop("pause", self.stop.item if running and moved else self.stepper.turn, "Paused")
        finally:
            self.pause.clear()
        self.frame = 0

    def _jump(self, action: Callable[[], Stop]) -> None:
        origin = _Undo(self.timeline.now, self.stop, None)
        self._move(action)
        self._undo.clear()
        self._jumps.append(origin)

    def _enter(self, group: int, item: int) -> Stop:
        self.timeline.enter(group)
        return Stop("start", item, "The group waits at its first line" if group else _START.text)

    def _end(self, item: int | None = None) -> Stop:
        return Stop("end", self.stop.item if item is None else item, "The launch has ended")

    def _movers(self, singly: bool) -> Array:
        movers = np.full(len(self.stepper.tracks), not singly)
        movers[self.stop.item] = True
        return movers

    def _step(self, step: Step, singly: bool) -> Stop:
        stepper, item = self.stepper, self.stop.item
        status = stepper.tracks["status"]
        if stepper.group_ended:
            return self._enter(stepper.group + stepper.groups.step, item)
        if singly and status[item] == TrackStatus.ENDED:
            raise UserError(f"There is nothing to step: {self.name_item(item)} has ended. Choose another.")
        spots, seen = self.spots_here(), self.stop.incidents if self.stop.side == 0 else ()
        phase, ticks = stepper.phase, stepper.ticks.copy()
        step_forward(self.timeline, step, self._movers(singly), self.frame)
        passed = tuple(
            incident
            for incident, at in spots.items()
            if (phase, ticks[at.item]) <= (at.phase, at.tick) < (stepper.phase, stepper.ticks[at.item])
            and incident not in seen
        )
        if passed:
            return Stop("finding", item, incidents=passed)
        return self._end() if self.finished else Stop("step", item)

    def _step_back(self, singly: bool) -> Stop:
        stepper, item = self.stepper, self.stop.item
        if self._undo and self._undo[-1].mover == (item if singly else None):
            moment, stop, _ = self._undo.pop()
            self.timeline.seek(moment)
            return stop if stop.item == item else Stop("step", item)
        if not step_back(self.timeline, self._movers(singly)):
            if singly or not stepper.group:
                raise UserError(f"There is no earlier line: {self.name_item(item)} is at its first.")
            self.timeline.enter(stepper.group - stepper.groups.step)
            self.timeline.run(Orders())
        self._undo.clear()
        return Stop("step", item)
