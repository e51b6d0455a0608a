"""A launch's tab: its replay, and what the user has chosen to look at in it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property

from clscope._debugger.debugger import Recording
from clscope._debugger.paths import PathTracker
from clscope._debugger.replay import Replay
from clscope._debugger.scope import shared_objects
from clscope._debugger.web.memory import MemoryWindow
from clscope._engines.compiled.stepping.memory import pages_of
from clscope._ir.types import Space


class LaunchTab:
    """One launch on the page.

    The program waits until `released` is set. If the user has chosen a `file`, that is shown in place of the
    chosen frame's.
    """

    def __init__(self, recording: Recording, pause: threading.Event, on_progress: Callable[[], None]) -> None:
        self.number = recording.number
        self.launch = recording.launch
        self.reference_run = recording.reference_run
        self.size = sum(pages.size for pages in pages_of(self.launch))
        self.released = threading.Event()
        self.file: str | None = None
        self.paths = PathTracker()
        self._recording = recording
        self._pause = pause
        self._on_progress = on_progress

    @cached_property
    def replay(self) -> Replay:
        replay = self._recording.replay(self._pause)
        replay.on_progress = self._on_progress
        return replay

    @cached_property
    def window(self) -> MemoryWindow | None:
        """The memory view. It starts on local memory, if any, since that is where a group works together."""
        stepper = self.replay.stepper
        numbers = shared_objects(stepper)
        local = [number for number in numbers if stepper.kernel.objects[number - 1].space is Space.LOCAL]
        return MemoryWindow(stepper, (local or numbers)[0]) if numbers else None

    def source(self, file: str) -> str:
        """Return a file's text, on any thread. A kernel with no lines has a listing only once replayed."""
        replay: Replay | None = vars(self).get("replay")
        return (replay.stepper.sources if replay else self.launch.program.module.sources).get(file, "")

    def follow(self) -> None:
        """After a move, look at the source where it stopped, and at the memory that a finding is about."""
        replay = self.replay
        self.file = None
        if not replay.stop.findings:
            self.follow_accesses()
            return
        stepper = replay.stepper
        party = replay.stop.findings[0].fault.party
        objects = self.launch.program.kernel(self.launch.kernel).objects
        is_shared = 0 < party.object <= len(objects) and objects[party.object - 1].space is not Space.PRIVATE
        if is_shared and (number := stepper.object_like(party.object)) in shared_objects(stepper):
            self.window = window = MemoryWindow(stepper, number)
            window.point_at(party.offset // window.element.size)

    def follow_accesses(self) -> None:
        """Scroll the memory view to the group's accesses, if none of them is in view."""
        if (window := self.window) and window.follows and len(touched := window.touched()):
            shown = window.shown
            if not ((touched >= shown.start) & (touched < shown.stop)).any():
                window.point_at(int(touched.min()))
                window.marked = None
