"""Where a replay stands, and what can be seen from there. `replay.py` adds the moves."""

from __future__ import annotations

import threading
from collections.abc import Callable, Container, Hashable

import numpy as np

from clscope._base.words import coordinates, dimensions
from clscope._debugger.breakpoints import Breakpoints
from clscope._debugger.expressions.values import Array
from clscope._debugger.findings import LocatedFinding
from clscope._debugger.interleaved_timeline import InterleavedTimeline
from clscope._debugger.reference_run import ReferenceRun
from clscope._debugger.scope import ItemScope
from clscope._debugger.stops import Stop
from clscope._debugger.timeline import Timeline
from clscope._engines.compiled.stepping.interleaved import InterleavedStepper
from clscope._engines.compiled.stepping.points import frames_of
from clscope._engines.compiled.stepping.state import Spot
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._findings.record import identity

START = Stop("start", 0, "The launch waits at its first line")


class ReplayState:
    """The position of a replay: its `stop`, which names the chosen work-item, and the chosen `frame`.

    Any thread may set `pause`. All else is for one thread at a time.
    """

    def __init__(
        self, reference_run: ReferenceRun, stepper: Stepper, breakpoints: Breakpoints, pause: threading.Event
    ) -> None:
        self.reference_run = reference_run
        self.stepper = stepper
        self.breakpoints = breakpoints
        self.number = reference_run.number
        self.launch = stepper.launch
        self.pause = pause
        self.on_progress: Callable[[], None] = lambda: None
        self.timeline = (
            InterleavedTimeline(stepper, pause, lambda: self.on_progress())
            if isinstance(stepper, InterleavedStepper)
            else Timeline(stepper, pause, lambda: self.on_progress())
        )
        self.stop = START._replace(item=stepper.turn)
        self.frame = 0
        self.stops_at_findings = True
        self.passed_over: Container[Hashable] = ()  # the identities of findings that are no stop

    @property
    def finished(self) -> bool:
        return self.stepper.finished

    def name_item(self, item: int) -> str:
        extent = self.launch.range
        text = coordinates(extent.global_id(self.stepper.group, item), dimensions(extent.global_size))
        return f"work-item {text if ',' in text else text[1:-1]}"

    def frames(self, item: int | None = None) -> list[ItemScope]:
        """Return the scope of a work-item, or else the chosen one, in each of its frames, innermost first."""
        item = self.stop.item if item is None else item
        point = int(self.stepper.tracks["point"][item])
        calls = range(len(frames_of(self.stepper.points[point].at)))
        return [ItemScope(self.stepper, np.array([item]), point, frame) for frame in calls]

    def scope(self, items: Array | None = None) -> ItemScope:
        """Return the chosen frame's scope, for the chosen work-item or for others that stand with it."""
        point = int(self.stepper.tracks["point"][self.stop.item])
        return ItemScope(
            self.stepper, np.array([self.stop.item]) if items is None else items, point, self.frame
        )

    def findings_to_stop_at(self) -> list[LocatedFinding]:
        found = self.reference_run.stopping_findings() if self.stops_at_findings else []
        return [each for each in found if identity(each.finding) not in self.passed_over]

    def finding_spots_in_group(self) -> dict[LocatedFinding, Spot]:
        """Return where each finding of the present group first happens."""
        present = self.timeline.now
        self.reference_run.wait_for(present.group, self.timeline.check_for_pause)
        here = [each for each in self.findings_to_stop_at() if each.group == present.group]
        if any(0 not in located.spots for located in here):
            for located in here:
                located.spot(self.timeline)
            self.timeline.seek(present)
        return {located: located.spots[0] for located in here}
