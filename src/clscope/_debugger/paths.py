"""Execution paths: the work-items that stand on the same line, reached through the same calls."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np

from clscope._debugger.expressions.values import Array
from clscope._engines.compiled.stepping.points import Point
from clscope._engines.compiled.stepping.state import TrackStatus
from clscope._engines.compiled.stepping.stepper import Stepper


class ExecutionPath(NamedTuple):
    """The work-items that stand at one place. On the page, `number` picks its colour and its letter."""

    number: int
    point: Point
    status: TrackStatus
    items: Array


class PathTracker:
    """Sorts a group's work-items into paths. `numbers` has each work-item's path.

    A path takes the number that most of its work-items had before, so that colours stay steady.
    """

    def __init__(self) -> None:
        self.numbers: Array | None = None

    def update(self, stepper: Stepper) -> list[ExecutionPath]:
        """Return the paths as they are now."""
        members: dict[object, list[int]] = {}
        for item, (point, status) in enumerate(
            stepper.tracks[["point", "status"]][: stepper.item_count].tolist()
        ):
            members.setdefault(
                status if status == TrackStatus.ENDED else (stepper.points[point].line, status), []
            ).append(item)
        before = np.zeros(len(stepper.tracks), int) if self.numbers is None else self.numbers
        self.numbers = np.zeros_like(before)
        paths: dict[int, ExecutionPath] = {}
        for items in sorted(members.values(), key=len, reverse=True):
            number = int(np.bincount(before[items]).argmax())
            if number in paths or len(members) == 1:
                number = next(free for free in count() if free not in paths)
            self.numbers[items] = number
            status = TrackStatus(stepper.tracks["status"][items[0]])
            paths[number] = ExecutionPath(number, stepper.point_of(items[0]), status, np.array(items))
        return sorted(paths.values(), key=lambda path: path.number)
