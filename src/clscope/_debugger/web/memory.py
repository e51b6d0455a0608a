"""The memory view: a window on one buffer or local array, with who has touched each element."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clscope._base.indices import Index
from clscope._base.words import coordinates, dimensions
from clscope._debugger.expressions import types
from clscope._debugger.expressions.show import fetch, show
from clscope._debugger.expressions.values import Array, Lvalue
from clscope._debugger.findings import LocatedFinding, numbers_of
from clscope._debugger.scope import ItemScope, address_of, name_of, path_to, shared_objects, type_of
from clscope._device.launch import BufferArgument, unflatten
from clscope._engines.compiled.stepping.state import LOGGED, Touch
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import Space

SHOWN = 256
_COLUMNS = 16
_WIDEST = 64
_BINS = 128
_RANGES_NAMED = 4
_MOST_BYTES_COMPARED = 1 << 22


class MemoryWindow:
    """The part of one buffer or local array that is on show: up to `SHOWN` elements from `first`.

    It `follows` the group's accesses until the user scrolls it.
    """

    def __init__(self, stepper: Stepper, number: int) -> None:
        self._stepper = stepper
        self.number = number
        self.name = name_of(stepper, number)
        self._variable = stepper.kernel.objects[number - 1]
        self._whole = type_of(stepper, number)
        self.element = self._whole
        rows = []
        while self.element.kind == "array":
            rows.append(self.element.count)
            self.element = types.element_of(self.element)
        self.count = self._whole.size // self.element.size
        self.columns = rows[-1] if len(rows) > 1 and 1 < rows[-1] <= _WIDEST else _COLUMNS
        self.first = 0
        self.follows = True
        self.marked: int | None = None

    @property
    def shown(self) -> range:
        return range(self.first, min(self.first + SHOWN // self.columns * self.columns, self.count))

    def point_at(self, index: int) -> None:
        self.marked = index if 0 <= index < self.count else None
        page = SHOWN // self.columns * self.columns
        self.first = max(min(index, self.count - 1), 0) // page * page

    def place(self, index: int) -> Lvalue:
        return Lvalue(self.element, np.array([address_of(self.number) + index * self.element.size]))

    def label(self, index: int) -> str:
        return self.name + path_to(self._whole, index * self.element.size, self.element.size)[0]

    def touched(self) -> Array:
        return np.asarray(self._accesses()["offset"] // self.element.size)

    def view(self, findings: Sequence[LocatedFinding]) -> dict[str, Any]:
        stepper = self._stepper
        shown = self.shown
        size = self.element.size
        scope = ItemScope(stepper, np.zeros(len(shown), int), 0)
        value = fetch(Lvalue(self.element, self.place(0).address + np.array(shown) * size), scope)
        accesses = self._accesses()
        everywhere = accesses["offset"] // size
        offsets = accesses["offset"]
        accesses = accesses.compress(
            (offsets < shown.stop * size) & (offsets + accesses["size"] > shown.start * size)
        )
        rows, indices = _pieces_touched(accesses, shown.start * size, shown.stop * size, size)
        touches = np.zeros((2, len(shown), len(stepper.tracks)), bool)
        for side, touch in enumerate((Touch.READ, Touch.WRITE)):
            wanted = accesses["touch"][rows] & touch > 0
            touches[side, indices[wanted], accesses["item"][rows[wanted]]] = True
        races = set(self._races(accesses, findings))
        numbers = np.full(len(shown), np.nan)
        if types.is_number(types.lane_of(self.element)):
            with np.errstate(all="ignore"):
                numbers = np.where(value.defined[:, 0], value.numbers[:, 0].astype(float), np.nan)
        readers, writers = (_name_rows(side, stepper.launch.range.local_size) for side in touches)
        bins = min(_BINS, self.count)
        return {
            "objects": [
                {
                    "number": n,
                    "name": name_of(stepper, n),
                    "space": stepper.kernel.objects[n - 1].space,
                    "type": type_of(stepper, n).name,
                }
                for n in shared_objects(stepper)
            ],
            "number": self.number,
            "count": self.count,
            "first": shown.start,
            "columns": self.columns,
            "marked": self.marked,
            "forgotten": 0 if stepper.accesses(self._variable.space)[1] else LOGGED,
            "overview": np.bincount(everywhere * bins // self.count, minlength=bins)[:bins].tolist(),
            "raced": sorted({index * bins // self.count for index in races}),
            "cells": [
                {
                    "name": self.label(index),
                    "text": show(value, row, scope),
                    "number": number if np.isfinite(number) else None,
                    "readers": readers[row],
                    "writers": writers[row],
                    "touches": touched,
                    "race": index in races,
                }
                for row, (index, number, touched) in enumerate(
                    zip(shown, numbers.tolist(), touches.sum(axis=(0, 2)).tolist(), strict=True)
                )
            ],
        }

    def _aliases(self) -> dict[int, int]:
        """Return the objects that share this one's storage, and where in this one each begins."""
        arguments = self._stepper.launch.arguments
        index = self._variable.argument
        if index is None or not isinstance(own := arguments[index], BufferArgument):
            return {self.number: 0}
        return {
            number: other.offset - own.offset
            for number, other in enumerate(arguments, 1)
            if isinstance(other, BufferArgument) and other.allocation is own.allocation
        }

    def _accesses(self) -> Array:
        log = self._stepper.accesses(self._variable.space)[0]
        parts = []
        for number, shift in self._aliases().items():
            part = log.compress(log["object"] == number)
            if number != self.number:
                part["offset"] += shift
                part = part.compress((part["offset"] >= 0) & (part["offset"] < self._whole.size))
            parts.append(part)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _races(self, accesses: Array, findings: Sequence[LocatedFinding]) -> Iterator[int]:
        """Yield the elements in a race: those that findings name, and those in view that both sides touch."""
        stepper = self._stepper
        size = self.element.size
        shifts = self._aliases()
        sites = np.array([point.site for point in stepper.points])[accesses["point"]]
        start = self.shown.start * size
        end = self.shown.stop * size
        for located in findings:
            if (
                not located.is_race
                or (number := stepper.object_like(located.fault.party.object)) not in shifts
            ):
                continue
            for sample in located.samples:
                in_this_group = numbers_of(stepper.launch.range, sample.work_item)[0] == stepper.group
                index = (sample.offset + shifts[number]) // size
                if (in_this_group or self._variable.space is not Space.LOCAL) and 0 <= index < self.count:
                    yield index
            if located.fault.kind == "write-write":  # the log cannot tell it from writes of one value
                continue
            sides = [accesses[np.isin(sites, stepper.sites_like(side.site or 0))] for side in located.sides]
            step = int(
                np.gcd.reduce(
                    np.concatenate([[size], *(side[f] for side in sides for f in ("offset", "size"))])
                )
            )
            if (end - start) // step > _MOST_BYTES_COMPARED:
                continue
            lowest = np.full((2, (end - start) // step), len(stepper.tracks))
            highest = np.full((2, (end - start) // step), -1)
            for side, party, low, high in zip(sides, located.sides, lowest, highest, strict=False):
                side = side[side["touch"] & (Touch.WRITE if party.action == "write" else Touch.READ) > 0]
                rows, granules = _pieces_touched(side, start, end, step)
                np.minimum.at(low, granules, side["item"][rows])
                np.maximum.at(high, granules, side["item"][rows])
            met = (highest >= 0).all(axis=0) & (lowest.min(axis=0) != highest.max(axis=0))
            yield from ((start + np.flatnonzero(met) * step) // size).tolist()


def _pieces_touched(accesses: Array, start: int, end: int, step: int) -> tuple[Array, Array]:
    """Return each pair of an access and a piece that it touches. Pieces are `step` bytes, from `start`."""
    firsts = (np.maximum(accesses["offset"], start) - start) // step
    ends = -((start - np.minimum(accesses["offset"] + accesses["size"], end)) // step)
    counts = np.where(accesses["offset"] < end, np.maximum(ends - firsts, 0), 0)
    rows = np.repeat(np.arange(len(accesses)), counts)
    return rows, firsts[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def _name_rows(touches: Array, local_size: Index) -> list[str]:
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
