"""Steps, forwards and backwards, of a whole group or of one work-item."""

from __future__ import annotations

from typing import Literal

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._debugger.timeline import Timeline
from clscope._engines.compiled.stepping.state import NEVER, Orders, TrackStatus

StepKind = Literal["into", "over", "out"]


def step_forward(timeline: Timeline, step: StepKind, movers: Array, frame: int = 0) -> None:
    """Move each of `movers` on to its own next line. `frame` is the one that over and out refer to.

    A barrier opens once nobody is left to come. If the movers can only wait at one, the others are run up
    to it first, since nothing else could happen next.
    """
    stepper = timeline.stepper
    status = stepper.tracks["status"]
    depths = np.array([stepper.points[point].depth for point in stepper.tracks["point"]]) - frame
    if not (status[movers] == TrackStatus.READY).any():
        timeline.run(Orders(last_phase=stepper.phase))
    origins = [stepper.points[point] for point in stepper.tracks["point"]]
    depths = {"into": np.full_like(depths, NEVER), "over": np.maximum(depths, 0), "out": depths - 1}[step]
    while movers.any():
        leaving = movers & (status == TrackStatus.READY)
        timeline.run(Orders(depths=depths, leaving=leaving, held=~movers))
        # Stepping over a line does not stop on the same line again as a call returns to it.
        movers = movers & (status == TrackStatus.READY) & (step == "over")
        for item in np.flatnonzero(movers).tolist():
            point = stepper.point_of(item)
            origin = origins[item]
            movers[item] = point.resumes and point.line == origin.line
        if movers.any():
            timeline.check_for_pause()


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
