"""Breakpoints and watchpoints during one move: what the stepper is to halt at, and which halts are stops."""

from __future__ import annotations

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.breakpoints import Breakpoint, Watchpoint
from clscope._debugger.expressions.evaluate import holds
from clscope._debugger.expressions.show import fetch, show
from clscope._debugger.expressions.values import Array
from clscope._debugger.replay_state import ReplayState
from clscope._debugger.scope import ItemScope
from clscope._debugger.stops import Stop
from clscope._engines.compiled.stepping.state import Spot, Touch


class Triggers:
    """A launch's breakpoints and watchpoints, as the `breaks()` and the `traps` of the stepper's orders."""

    def __init__(self, replay: ReplayState) -> None:
        self._replay = replay
        self._stepper = replay.stepper
        self._known_breakpoints: tuple[Breakpoint, ...] | None = None
        self._at_point: dict[int, list[Breakpoint]] = {}
        self._breaks = np.zeros(len(self._stepper.points), np.uint8)
        self._watchpoints = replay.breakpoints.of_launch(replay.number)
        self.traps = tuple(trap for watchpoint in self._watchpoints for trap in watchpoint.traps)

    def any(self) -> bool:
        return bool(self.traps or self.breaks().any())

    def has_conditions(self) -> bool:
        self.breaks()
        return any(each.condition for here in self._at_point.values() for each in here)

    def breaks(self) -> Array:
        """Return which points have a breakpoint. The user may change them while the launch runs."""
        replay = self._replay
        if self._known_breakpoints is not replay.breakpoints.lines:
            by_line: dict[tuple[str, int], list[Breakpoint]] = {}
            for each in replay.breakpoints.active_in(replay.launch):
                by_line.setdefault((each.file, each.line), []).append(each)
            self._known_breakpoints = replay.breakpoints.lines
            self._at_point = {
                number: by_line[point.at[:2]]
                for number, point in enumerate(self._stepper.points)
                if point.starts and not point.resumes and point.at[:2] in by_line
            }
            self._breaks[:] = 0
            self._breaks[list(self._at_point)] = 1
        return self._breaks

    def at_breakpoint(self, halted: Array) -> Stop | None:
        """Return the stop that some work-items stand at, unless all their conditions are false."""
        points = self._stepper.tracks["point"][halted]
        focus = self._replay.stop.item
        stops = [self.stop_at(point, halted[points == point]) for point in set(points.tolist())]
        return min(filter(None, stops), key=lambda stop: (stop.item != focus, stop.item), default=None)

    def stop_at(self, point: int, items: Array) -> Stop | None:
        """Return the stop for some work-items at one point, if it has a breakpoint that holds for any."""
        stops = (self._test(breakpoint, point, items) for breakpoint in self._at_point.get(point, ()))
        return next(filter(None, stops), None)

    def _test(self, breakpoint: Breakpoint, point: int, items: Array) -> Stop | None:
        text = f"Breakpoint {breakpoint.number}"
        if breakpoint.condition:
            try:
                items = items[holds(breakpoint.condition, ItemScope(self._stepper, items, point))]
                text += f": `{breakpoint.condition}` is true"
            except UserError as error:
                text += f": its condition cannot be tested. {error}"
        if not len(items):
            return None
        focus = self._replay.stop.item
        return Stop("breakpoint", focus if focus in items else int(items[0]), text, trigger=breakpoint.number)

    def at_watchpoint(self) -> Stop | None:
        """Return the stop for an access that the latest orders' traps have caught, if there is one."""
        hits = iter(self._stepper.hits())
        for watchpoint in self._watchpoints:
            if hit := next(filter(None, [next(hits) for _ in watchpoint.traps]), None):
                text = self._describe(watchpoint, hit)
                return Stop("watchpoint", hit.item, text, trigger=watchpoint.number, place=watchpoint.place)
        return None

    def _describe(self, watchpoint: Watchpoint, hit: Spot) -> str:
        stepper = self._stepper
        scope = ItemScope(stepper, np.array([hit.item]), hit.point)
        verb = "read" if watchpoint.traps[0].touch is Touch.READ else "wrote"
        value = show(fetch(watchpoint.place, scope), 0, scope)
        return (
            f"Watchpoint {watchpoint.number}: {self._replay.name_item(hit.item)} {verb} `{watchpoint.text}` "
            f"on line {stepper.points[hit.point].at.line}, and it is now {value}"
        )
