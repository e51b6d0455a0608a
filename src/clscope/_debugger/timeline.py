"""Time in a launch, and the way back through it.

Unless their order matters, for which see `interleaved_timeline.py`, groups run one after another, and each
starts from the memory that the reference run gave it. Inside a group the user chooses who runs when. So a
*moment* is a group and a list of *segments*, each of which says how far every work-item had got after one
stretch of running. Running the segments again gives the same state, and that is how the debugger goes back.
Checkpoints inside the group, and snapshots of the buffers between groups, only make it quick.

A work-item's progress is counted in *ticks*, and a group's in *phases*: the barriers that it has passed.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._engines.compiled.stepping.state import Halt, Orders, Spot, Trap
from clscope._engines.compiled.stepping.stepper import Stepper, Stored

_CHECKPOINT_EVERY = 0.004  # seconds of running
_SNAPSHOT_EVERY = 0.03
_MOST_CHECKPOINT_BYTES = 256 << 20
_MOST_SNAPSHOT_BYTES = 512 << 20
_MOST_KEPT = 256
# After a copy, run for this many times as long as it took, so that copying is never the main cost.
_RUNNING_PER_COPYING = 4


class Paused(Exception):
    """Raised when the user asks for a pause. The timeline stays valid, wherever it had got to."""


class RunSegment(NamedTuple):
    """One stretch of running, which work-item `first` began.

    At its end, `phase` barriers had been passed, and `ticks` has each work-item's count, as int64.
    """

    first: int
    phase: int
    ticks: bytes
    clock: int = 0


class Moment(NamedTuple):
    """A point in time: a group, and the segments that have run since its start."""

    group: int
    segments: tuple[RunSegment, ...] = ()


class Timeline:
    """Runs a stepper, and remembers how it got to where it is. `on_progress` is called between slices."""

    def __init__(self, stepper: Stepper, pause: threading.Event, on_progress: Callable[[], None]) -> None:
        self.stepper = stepper
        self._pause = pause
        self._on_progress = on_progress
        self._segments: list[RunSegment] = []
        self._checkpoints: dict[int, Stored] = {}  # by how many segments lead to each
        self._snapshots = {0: stepper.snapshot()}  # by the anchor that each is of
        self._since_checkpoint = self._since_snapshot = 0.0
        self._snapshot_every = _SNAPSHOT_EVERY

    @property
    def now(self) -> Moment:
        return Moment(self.stepper.group, tuple(self._segments))

    def check_for_pause(self) -> None:
        """Report progress, and raise `Paused` if the user has asked for a pause."""
        self._on_progress()
        if self._pause.is_set():
            raise Paused

    def run(self, orders: Orders) -> None:
        """Run until the orders are carried out."""
        self.stepper.give(orders)
        while not self._run_slice():
            self.check_for_pause()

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

    def go_to_next_group(self) -> None:
        """Go on from the end of a group."""
        self.enter(self.stepper.group + self.stepper.groups.step)

    def go_to_previous_group(self) -> bool:
        """Go back from the start of a group to the end of what ran before it, if anything did."""
        if not self.stepper.group:
            return False
        self.enter(self.stepper.group - self.stepper.groups.step)
        self.run(Orders())
        return True

    def go_to_end(self) -> None:
        self.enter(self.stepper.groups[-1])
        self.run(Orders())

    def keep_start(self) -> None:
        """Make the present group quick to enter again."""
        self._snapshots = dict(
            sorted({**self._snapshots, self.stepper.anchor: self.stepper.snapshot()}.items())
        )

    def seek(self, moment: Moment) -> None:
        """Go to a moment, from the nearest checkpoint on the way to it."""
        shared = 0
        if moment.group == self.stepper.group:
            pairs = enumerate(zip(self._segments, moment.segments, strict=False))
            shared = next(
                (n for n, (a, b) in pairs if a != b), min(len(self._segments), len(moment.segments))
            )
        if moment.group != self.stepper.group or shared < len(self._segments):
            usable = [n for n in self._checkpoints if n <= shared]
            if usable and moment.group == self.stepper.group:
                self.stepper.restore(self._checkpoints[max(usable)])
                self._forget(max(usable))
            else:
                self.enter(moment.group)
        for segment in moment.segments[len(self._segments) :]:
            self.replay(segment)

    def replay(self, segment: RunSegment, traps: tuple[Trap, ...] = (), until: Spot | None = None) -> None:
        """Run one segment again. With `until`, go no further than that spot, which lies within it."""
        limits = np.frombuffer(segment.ticks, np.int64)
        orders = Orders(limits, traps=traps, last_phase=segment.phase, first=segment.first, sliced=False)
        self.stepper.give(orders._replace(until=until, least_clock=segment.clock, watches_all=True))
        self._run_slice()
        self.check_for_pause()

    def reach(self, spot: Spot) -> None:
        """Go to a spot of the reference run."""
        self.enter(spot.group)
        self.run(Orders(until=spot))

    def last_hit_before(self, group: int, traps: tuple[Trap, ...]) -> Spot | None:
        """Return the last access that some traps catch before a group starts. This moves the timeline."""
        if not group:
            return None
        self.enter(0)
        self.run(Orders(traps=traps, until_group=group))
        return self.stepper.latest_hit()

    def first_hit_in_group(self, traps: tuple[Trap, ...]) -> Spot | None:
        """Return the present group's first access that some traps catch. This moves the timeline."""
        self.enter(self.stepper.group)
        self.run(Orders(traps=traps, urgent=Halt.TRAP))
        return self.stepper.latest_hit()

    def first_hit(self, traps: tuple[Trap, ...]) -> Spot | None:
        """Return the first access that some traps catch, if none has been so far. This moves the timeline."""
        self.enter(self.stepper.group)
        self.run(Orders(traps=traps, urgent=Halt.TRAP, until_group=self.stepper.groups[-1]))
        return self.stepper.latest_hit() or self.first_hit_in_group(traps)

    def reach_hit(self, hit: Spot, traps: tuple[Trap, ...]) -> Spot:
        """Go to an access that these traps have caught, and return its spot."""
        self.reach(hit)
        return hit

    def held_back(self, ticks: Array, phase: int) -> Moment:
        """Return the present as it would be had no work-item gone past these ticks and this phase."""
        segments = []
        for segment in self._segments:
            limits = np.minimum(np.frombuffer(segment.ticks, np.int64), ticks)
            segments.append(segment._replace(phase=min(segment.phase, phase), ticks=limits.tobytes()))
            if segment.phase > phase:
                break
        return Moment(self.stepper.group, tuple(segments))

    def _run_slice(self) -> bool:
        """Run for a short while and record the segment. Return whether the orders are carried out."""
        stepper = self.stepper
        began = time.perf_counter()
        group = stepper.group
        first = stepper.turn
        before = (stepper.phase, stepper.ticks.tobytes(), stepper.clock)
        finished = stepper.run()
        taken = time.perf_counter() - began
        if stepper.group != group:
            self._forget(0)
            self._keep_snapshot(taken)
            first = 0
            before = (0, bytes(stepper.ticks.nbytes), 0)
        segment = RunSegment(first, stepper.phase, stepper.ticks.tobytes(), stepper.clock)
        if segment[1:] != before:
            self._segments.append(segment)
            if stepper.group == group:
                self._keep_checkpoint(time.perf_counter() - began)
        return finished

    def _forget(self, segments_kept: int) -> None:
        del self._segments[segments_kept:]
        self._checkpoints = {n: kept for n, kept in self._checkpoints.items() if n <= segments_kept}
        self._since_checkpoint = 0.0

    def _keep_checkpoint(self, taken: float) -> None:
        self._since_checkpoint += taken
        if self._since_checkpoint < _CHECKPOINT_EVERY:
            return
        began = time.perf_counter()
        newest = self._checkpoints[len(self._segments)] = self.stepper.checkpoint()
        self._since_checkpoint = -_RUNNING_PER_COPYING * (time.perf_counter() - began)
        if len(self._checkpoints) > min(_MOST_KEPT, _MOST_CHECKPOINT_BYTES // newest.size + 1):
            # Keep every second one, counting back from the newest.
            self._checkpoints = dict(list(self._checkpoints.items())[::-2][::-1])

    def _keep_snapshot(self, taken: float) -> None:
        self._since_snapshot += taken
        stepper = self.stepper
        began = time.perf_counter()
        if self._since_snapshot < self._snapshot_every or stepper.anchor <= max(self._snapshots):
            return
        newest = self._snapshots[stepper.anchor] = stepper.snapshot()
        self._since_snapshot = -_RUNNING_PER_COPYING * (time.perf_counter() - began)
        if len(self._snapshots) > min(
            _MOST_KEPT, _MOST_SNAPSHOT_BYTES // (sum(each.size for each in newest) + 1) + 2
        ):
            self._snapshots = dict(list(self._snapshots.items())[::2])
            self._snapshot_every *= 2
