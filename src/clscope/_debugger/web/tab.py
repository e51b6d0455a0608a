"""A launch's tab: its replay, and what the user has chosen to look at in it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property

from clscope._debugger.debugger import Recording
from clscope._debugger.paths import Paths
from clscope._debugger.replay import Replay
from clscope._debugger.scope import shared_objects
from clscope._debugger.web.memory import Window
from clscope._engines.compiled.stepping.memory import pages_of
from clscope._ir.types import Space


class Tab:
    """The program waits until its launch is `released`. A `file` is shown in place of the chosen frame's."""

    def __init__(self, recording: Recording, pause: threading.Event, on_progress: Callable[[], None]) -> None:
        self.number, self.launch, self.scout = recording.number, recording.launch, recording.scout
        self.size = sum(pages.size for pages in pages_of(self.launch))
        self.released = threading.Event()
        self.file: str | None = None
        self.paths = Paths()
        self._recording, self._pause, self._on_progress = recording, pause, on_progress

    @cached_property
    def replay(self) -> Replay:
        replay = self._recording.replay(self._pause)
        replay.on_progress = self._on_progress
        return replay

    @cached_property
    def window(self) -> Window | None:
        """It starts on local memory, if there is any, since that is where a group works together."""
        stepper = self.replay.stepper
        numbers = shared_objects(stepper)
        local = [number for number in numbers if stepper.kernel.objects[number - 1].space is Space.LOCAL]
        return Window(stepper, (local or numbers)[0]) if numbers else None

    def source(self, file: str) -> str:
        """Any thread may call. A kernel with no lines has a listing only once it is replayed."""
        replay: Replay | None = vars(self).get("replay")
        return (replay.stepper.sources if replay else self.launch.program.module.sources).get(file, "")

    def follow(self) -> None:
        """After a move, look at the source where it stopped, and at the memory that a finding is about."""
        replay, self.file = self.replay, None
        if not replay.stop.incidents:
            self.follow_accesses()
            return
        stepper, party = replay.stepper, replay.stop.incidents[0].fault.party
        objects = self.launch.program.kernel(self.launch.kernel).objects
        is_shared = 0 < party.object <= len(objects) and objects[party.object - 1].space is not Space.PRIVATE
        if is_shared and (number := stepper.object_like(party.object)) in shared_objects(stepper):
            self.window = window = Window(stepper, number)
            window.point_at(party.offset // window.element.size)

    def follow_accesses(self) -> None:
        if (window := self.window) and window.follows and len(touched := window.touched()):
            shown = window.shown
            if not ((touched >= shown.start) & (touched < shown.stop)).any():
                window.point_at(int(touched.min()))
                window.marked = None
