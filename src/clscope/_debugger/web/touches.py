"""Who has touched the elements that the memory view shows, and which of them are in a race."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from clscope._base.indices import Index
from clscope._base.words import coordinates, dimensions
from clscope._debugger.expressions.values import Array
from clscope._debugger.findings import LocatedFinding, numbers_of
from clscope._debugger.focus import stepped_object
from clscope._device.launch import BufferArgument, unflatten
from clscope._engines.compiled.stepping.state import Touch
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import Space

_RANGES_NAMED = 4
_MOST_PIECES_COMPARED = 1 << 22


class Touches:
    """The present group's accesses to one object, since the last barrier for its memory.

    Its methods take *pieces* of the object: the ascending offsets at which they start, and their one size.
    """

    def __init__(self, stepper: Stepper, number: int) -> None:
        self._stepper = stepper
        self._space = stepper.kernel.objects[number - 1].space
        self._shifts = _aliases(stepper, number)
        log = stepper.accesses(self._space)[0]
        size = stepper.planes(number).data.shape[1]
        parts = []
        for alias, shift in self._shifts.items():
            part = log.compress(log["object"] == alias)
            if alias != number:
                part["offset"] += shift
                part = part.compress((part["offset"] >= 0) & (part["offset"] < size))
            parts.append(part)
        self.log = parts[0] if len(parts) == 1 else np.concatenate(parts)

    def by_item(self, starts: Array, size: int) -> Array:
        """Return, for reads and for writes, whether each piece has been touched by each work-item."""
        accesses = self._near(starts, size)
        rows, pieces = _pieces_touched(accesses, starts, size)
        touches = np.zeros((2, len(starts), len(self._stepper.tracks)), bool)
        for side, touch in enumerate((Touch.READ, Touch.WRITE)):
            wanted = accesses["touch"][rows] & touch > 0
            touches[side, pieces[wanted], accesses["item"][rows[wanted]]] = True
        return touches

    def races(self, starts: Array, size: int, findings: Sequence[LocatedFinding]) -> Iterator[int]:
        """Yield the offsets in a race: those that findings name, and the pieces' that both sides touch."""
        stepper = self._stepper
        objects = stepper.launch.program.kernel(stepper.launch.kernel).objects
        for located in [each for each in findings if each.is_race]:
            variable = objects[located.fault.party.object - 1]
            if (number := stepped_object(stepper, variable, variable.declared)) not in self._shifts:
                continue
            for sample in located.samples:
                in_this_group = numbers_of(stepper.launch.range, sample.work_item)[0] == stepper.group
                if in_this_group or self._space is not Space.LOCAL:
                    yield sample.offset + self._shifts[number]
            if located.fault.kind != "write-write":  # the log cannot tell that from writes of one value
                yield from self._touched_by_both(located, starts, size)

    def _touched_by_both(self, race: LocatedFinding, starts: Array, size: int) -> list[int]:
        stepper = self._stepper
        accesses = self._near(starts, size)
        sites = np.array([point.site for point in stepper.points])[accesses["point"]]
        sides = [accesses[np.isin(sites, stepper.sites_like(side.site or 0))] for side in race.sides]
        edges = (side[field] for side in sides for field in ("offset", "size"))
        step = int(np.gcd.reduce(np.concatenate([[size], starts, *edges])))
        if len(starts) * size // step > _MOST_PIECES_COMPARED:
            return []
        granules = (starts[:, None] + np.arange(0, size, step)).ravel()
        lowest = np.full((2, len(granules)), len(stepper.tracks))
        highest = np.full((2, len(granules)), -1)
        for side, party, low, high in zip(sides, race.sides, lowest, highest, strict=False):
            side = side[side["touch"] & (Touch.WRITE if party.action == "write" else Touch.READ) > 0]
            rows, touched = _pieces_touched(side, granules, step)
            np.minimum.at(low, touched, side["item"][rows])
            np.maximum.at(high, touched, side["item"][rows])
        met = (highest >= 0).all(axis=0) & (lowest.min(axis=0) != highest.max(axis=0))
        return list(granules[met].tolist())

    def _near(self, starts: Array, size: int) -> Array:
        log = self.log
        return log.compress((log["offset"] < starts[-1] + size) & (log["offset"] + log["size"] > starts[0]))


def _aliases(stepper: Stepper, number: int) -> dict[int, int]:
    """Return the objects that share one's storage, and where in it each begins."""
    arguments = stepper.launch.arguments
    index = stepper.kernel.objects[number - 1].argument
    if index is None or not isinstance(own := arguments[index], BufferArgument):
        return {number: 0}
    return {
        alias: other.offset - own.offset
        for alias, other in enumerate(arguments, 1)
        if isinstance(other, BufferArgument) and other.allocation is own.allocation
    }


def _pieces_touched(accesses: Array, starts: Array, size: int) -> tuple[Array, Array]:
    """Return each pair of an access and a piece that it touches, as their places in the two arrays."""
    firsts = np.searchsorted(starts + size, accesses["offset"], "right")
    counts = np.maximum(np.searchsorted(starts, accesses["offset"] + accesses["size"]) - firsts, 0)
    rows = np.repeat(np.arange(len(accesses)), counts)
    return rows, firsts[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def name_rows(touches: Array, local_size: Index) -> list[str]:
    """Name each row's work-items by their local ids, as `0-3, 8`."""

    def name(item: int) -> str:
        return coordinates(unflatten(item, local_size), used) if used > 1 else str(item)

    used = dimensions(local_size)
    edges = np.diff(touches.astype(np.int8), axis=1, prepend=0, append=0)
    (rows, starts) = np.nonzero(edges > 0)
    ends = np.nonzero(edges < 0)[1]
    ranges: list[list[str]] = [[] for _ in touches]
    for row, first, last in zip(rows.tolist(), starts.tolist(), (ends - 1).tolist(), strict=True):
        if len(ranges[row]) <= _RANGES_NAMED:
            ranges[row].append(name(first) if first == last else f"{name(first)}\N{EN DASH}{name(last)}")
    return [
        ", ".join(named[:_RANGES_NAMED]) + (f", … ({count} in all)" if len(named) > _RANGES_NAMED else "")
        for named, count in zip(ranges, touches.sum(axis=1).tolist(), strict=True)
    ]
