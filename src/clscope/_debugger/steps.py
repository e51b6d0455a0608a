"""Steps, forwards and backwards, of a whole group or of one work-item."""

from __future__ import annotations

from typing import Literal

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._debugger.stops import Stop
from clscope._debugger.timeline import Timeline
from clscope._debugger.triggers import Triggers
from clscope._engines.compiled.stepping.state import NEVER, Halt, Orders, TrackStatus
from clscope._engines.compiled.stepping.stepper import Stepper

StepKind = Literal["into", "over", "out"]

_FAR_BEHIND = 1 << 22  # ticks; more than a user could step through


def step_forward(
    timeline: Timeline, triggers: Triggers, step: StepKind, movers: Array, frame: int = 0
) -> Stop | None:
    """Move each of `movers` on to its own next line. `frame` is the one that over and out refer to.

    A barrier opens once nobody is left to come. If the movers can only wait at one, the others are run up
    to it first, since nothing else could happen next.

    Return the watchpoint or the breakpoint that the step has met, if any. A breakpoint cuts the step short.
    A watchpoint does not, or the work-item that touched it would fall a line behind the rest.
    """
    stepper = timeline.stepper
    status, halts = stepper.tracks["status"], stepper.tracks["halt"]
    traps = tuple(trap._replace(halts=False) for trap in triggers.traps)
    watched = None
    depths = np.array([stepper.points[point].depth for point in stepper.tracks["point"]]) - frame
    if not (status[movers] == TrackStatus.READY).any():
        timeline.run(Orders(last_phase=stepper.phase, traps=traps))
        watched = triggers.at_watchpoint()
    origins = [stepper.points[point] for point in stepper.tracks["point"]]
    depths = {"into": np.full_like(depths, NEVER), "over": np.maximum(depths, 0), "out": depths - 1}[step]
    while movers.any():
        leaving = movers & (status == TrackStatus.READY)
        timeline.run(
            Orders(depths=depths, leaving=leaving, held=~movers, breaks=triggers.breaks(), traps=traps)
        )
        watched = watched or triggers.at_watchpoint()
        ready = movers & (status == TrackStatus.READY)
        if stop := triggers.at_breakpoint(np.flatnonzero(ready & (halts & Halt.BREAK > 0))):
            return watched or stop
        on_the_way = ready & (halts & Halt.STEP == 0)  # as at a breakpoint whose condition is false
        waiting_for_them = movers & (status == TrackStatus.WAITING) & on_the_way.any()
        movers = on_the_way | waiting_for_them
        # Stepping over a line does not stop on the same line again as a call returns to it.
        for item in np.flatnonzero(ready & ~on_the_way).tolist() if step == "over" else ():
            point = stepper.point_of(item)
            movers[item] = point.resumes and point.line == origins[item].line
        if movers.any():
            timeline.check_for_pause()
    return watched


def far_behind(stepper: Stepper, item: int) -> Array:
    """Return which work-items have done far less than one, as when it alone is in an endless loop."""
    return np.asarray(stepper.ticks < stepper.ticks[item] - _FAR_BEHIND)


def step_back(timeline: Timeline, movers: Array) -> bool:
    """Take back the last line that each of `movers` began, and return whether any had begun one.

    Those that have just left a barrier stay where they are until the rest are back at it too.
    """
    tracks = timeline.stepper.tracks
    movers = movers & (tracks["ticks"] > 0)
    if not movers.any():
        return False
    phase = int(tracks["statement_phase"][movers].max())
    movers &= tracks["statement_phase"] == phase
    timeline.seek(timeline.held_back(np.where(movers, tracks["statement"], tracks["ticks"]), phase))
    return True
