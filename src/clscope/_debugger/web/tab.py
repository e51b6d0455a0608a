"""A launch's tab: what the user has chosen to look at in it."""

from __future__ import annotations

from functools import cached_property

from clscope._debugger.focus import focus_of
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.paths import PathTracker
from clscope._debugger.scope import shared_objects
from clscope._debugger.stops import Stop
from clscope._debugger.web.memory import MemoryWindow
from clscope._ir.types import Space


class LaunchTab:
    """One launch on the page. A `file` that the user has chosen is shown, at `line`, until the next move."""

    def __init__(self, launch: DebuggedLaunch) -> None:
        self.launch = launch
        self.file: str | None = None
        self.line: int | None = None
        self.paths = PathTracker()
        self.stops_seen = 0
        self._followed: Stop | None = None

    @cached_property
    def window(self) -> MemoryWindow | None:
        """The memory view. It starts on local memory, if any, since that is where a group works together."""
        stepper = self.launch.replay.stepper
        numbers = shared_objects(stepper)
        local = [number for number in numbers if stepper.kernel.objects[number - 1].space is Space.LOCAL]
        return MemoryWindow(self.launch.replay, (local or numbers)[0]) if numbers else None

    def follow(self) -> None:
        """If the replay has moved, look at the source where it stopped, and the memory that it is about."""
        replay = self.launch.replay
        if replay.stop is self._followed:
            return
        self._followed = replay.stop
        self.stops_seen += 1
        self.file = self.line = None
        focus = focus_of(replay)
        if focus and replay.stepper.planes(focus.number).data.size:
            if self.window is None or self.window.number != focus.number:
                self.window = MemoryWindow(replay, focus.number)
            self.window.focus_on(focus)
        elif self.window:
            self.window.outside = None
            self.window.follow_accesses()
