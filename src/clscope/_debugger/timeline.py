"""Time in a launch, and the way back through it.

Groups run one after another, and every group starts from the memory that an ordinary run would give it.
Inside a group the user chooses who runs when. So a *moment* is a group and a list of *marks*: each says how
far every work-item had got after one stretch of running. Running the marks again gives the same state, and
that is how the debugger goes back. Checkpoints inside the group, and snapshots of the buffers between groups,
only make it quick.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._engines.compiled.stepping.state import Orders, Spot, Trap
from clscope._engines.compiled.stepping.stepper import Stepper, Stored

_CHECKPOINT_EVERY = 0.004  # seconds of running
_SNAPSHOT_EVERY = 0.03
_MOST_CHECKPOINT_BYTES = 256 << 20
_MOST_SNAPSHOT_BYTES = 512 << 20
_MOST_KEPT = 256


class Paused(Exception):
    """The user asked for a pause. The timeline is at a whole moment, wherever that is."""


class Mark(NamedTuple):
    """From work-item `first` on, each ran up to its count of ticks, and `phase` barriers had been passed."""

    first: int
    phase: int
    ticks: bytes


class Moment(NamedTuple):
    group: int
    marks: tuple[Mark, ...] = ()


class Timeline:
    """Runs a stepper, and remembers how it got to where it is. `on_progress` is called between slices."""

    def __init__(self, stepper: Stepper, pause: threading.Event, on_progress: Callable[[], None]) -> None:
        self.stepper, self._pause, self._on_progress = stepper, pause, on_progress
        self._marks: list[Mark] = []
        self._checkpoints: dict[int, Stored] = {}  # by how many marks lead to each
        self._snapshots = {0: stepper.snapshot()}  # by the group that each comes before
        self._since_checkpoint = self._since_snapshot = 0.0
        self._snapshot_every = _SNAPSHOT_EVERY

    @property
    def now(self) -> Moment:
        return Moment(self.stepper.group, tuple(self._marks))

    def heed_pause(self) -> None:
        self._on_progress()
        if self._pause.is_set():
            raise Paused

    def run(self, orders: Orders) -> None:
        """Run until the orders are carried out."""
        self.stepper.give(orders)
        while not self._run_slice():
            self.heed_pause()

    def enter(self, group: int) -> None:
        """Go to the start of a group."""
        stepper = self.stepper
        nearest = max(before for before in self._snapshots if before <= group)
        if nearest <= stepper.group <= group:
            stepper.restart()
        else:
            stepper.restore_snapshot(self._snapshots[nearest], nearest)
        self._forget(0)
        if stepper.group < group:
            self.run(Orders(until_group=group))

    def keep_start(self) -> None:
        """Make the present group quick to enter again."""
        self._snapshots = dict(
            sorted({**self._snapshots, self.stepper.group: self.stepper.snapshot()}.items())
        )

    def seek(self, moment: Moment) -> None:
        shared = 0
        if moment.group == self.stepper.group:
            pairs = enumerate(zip(self._marks, moment.marks, strict=False))
            shared = next((n for n, (a, b) in pairs if a != b), min(len(self._marks), len(moment.marks)))
        if moment.group != self.stepper.group or shared < len(self._marks):
            usable = [n for n in self._checkpoints if n <= shared]
            if usable and moment.group == self.stepper.group:
                self.stepper.restore(self._checkpoints[max(usable)])
                self._forget(max(usable))
            else:
                self.enter(moment.group)
        for mark in moment.marks[len(self._marks) :]:
            self.replay(mark)

    def replay(self, mark: Mark, traps: tuple[Trap, ...] = (), until: Spot | None = None) -> None:
        """Run one mark again. With `until`, go no further than that spot, which lies within it."""
        limits = np.frombuffer(mark.ticks, np.int64)
        orders = Orders(limits, traps=traps, last_phase=mark.phase, first=mark.first, sliced=False)
        self.stepper.give(orders._replace(until=until))
        self._run_slice()
        self.heed_pause()

    def reach(self, spot: Spot) -> None:
        """Go to a spot of the ordinary run."""
        self.enter(spot.group)
        self.run(Orders(until=spot))

    def held_back(self, ticks: Array, phase: int) -> Moment:
        """Return the present as it would be had no work-item gone past these ticks and this phase."""
        marks = []
        for mark in self._marks:
            limits = np.minimum(np.frombuffer(mark.ticks, np.int64), ticks)
            marks.append(Mark(mark.first, min(mark.phase, phase), limits.tobytes()))
            if mark.phase > phase:
                break
        return Moment(self.stepper.group, tuple(marks))

    def _run_slice(self) -> bool:
        stepper, began = self.stepper, time.perf_counter()
        group, first, before = stepper.group, stepper.turn, (stepper.phase, stepper.ticks.tobytes())
        finished = stepper.run()
        taken = time.perf_counter() - began
        if stepper.group != group:
            self._forget(0)
            self._keep_snapshot(taken)
            first, before = 0, (0, bytes(stepper.ticks.nbytes))
        mark = Mark(first, stepper.phase, stepper.ticks.tobytes())
        if mark[1:] != before:
            self._marks.append(mark)
            if stepper.group == group:
                self._keep_checkpoint(time.perf_counter() - began)
        return finished

    def _forget(self, marks_kept: int) -> None:
        del self._marks[marks_kept:]
        self._checkpoints = {n: kept for n, kept in self._checkpoints.items() if n <= marks_kept}
        self._since_checkpoint = 0.0

    def _keep_checkpoint(self, taken: float) -> None:
        self._since_checkpoint += taken
        if self._since_checkpoint < _CHECKPOINT_EVERY:
            return
        began = time.perf_counter()
        newest = self._checkpoints[len(self._marks)] = self.stepper.checkpoint()
        self._since_checkpoint = -4 * (time.perf_counter() - began)  # so that copying is never the main cost
        if len(self._checkpoints) > min(_MOST_KEPT, _MOST_CHECKPOINT_BYTES // newest.size + 1):
            self._checkpoints = dict(list(self._checkpoints.items())[::-2][::-1])

    def _keep_snapshot(self, taken: float) -> None:
        self._since_snapshot += taken
        stepper, began = self.stepper, time.perf_counter()
        if self._since_snapshot < self._snapshot_every or stepper.group <= max(self._snapshots):
            return
        newest = self._snapshots[stepper.group] = stepper.snapshot()
        self._since_snapshot = -4 * (time.perf_counter() - began)
        if len(self._snapshots) > min(
            _MOST_KEPT, _MOST_SNAPSHOT_BYTES // (sum(each.size for each in newest) + 1) + 2
        ):
            self._snapshots = dict(list(self._snapshots.items())[::2])
            self._snapshot_every *= 2
