"""The memory view: a window on one buffer, image or array, with who has touched each element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.expressions import types
from clscope._debugger.expressions.show import show
from clscope._debugger.expressions.values import Array, Lvalue
from clscope._debugger.findings import LocatedFinding
from clscope._debugger.focus import Focus
from clscope._debugger.replay import Replay
from clscope._debugger.scope import ItemScope, address_of, name_of, shared_objects, type_of
from clscope._debugger.web import picture
from clscope._debugger.web.elements import Elements, Part
from clscope._debugger.web.touches import Touches, name_rows
from clscope._engines.compiled.stepping.state import LOGGED
from clscope._ir.types import Space

SHOWN = 256
_COLUMNS = 16
_WIDEST = 32
_BINS = 128


class MemoryWindow:
    """The part of one object that is on show: up to `SHOWN` elements from `first`, or one `part` of each.

    If the object's rows are too long to show whole, that is a square of them. The window `follows` the
    group's accesses until the user scrolls it. `outside` is an access that has missed the object.
    """

    def __init__(self, replay: Replay, number: int) -> None:
        self._replay = replay
        self._stepper = replay.stepper
        self.number = number
        self.elements = elements = Elements(replay.stepper, number)
        self.part = Part("", elements.type, 0) if elements.image else elements.part_at(0, elements.type.size)
        self._columns = elements.width if 0 < elements.width <= _WIDEST else _COLUMNS
        self._width = elements.width or _COLUMNS
        self._rows = SHOWN // self._columns
        self.first = 0
        self.follows = True
        self.marked: int | None = None
        self.outside: Focus | None = None

    @property
    def shown(self) -> Array:
        """The numbers of the elements on show."""
        columns = np.arange(min(self._columns, self._width - self.first % self._width))
        indices = (self.first + np.arange(self._rows)[:, None] * self._width + columns).ravel()
        return np.asarray(indices[indices < self.elements.count])

    def point_at(self, index: int, *, marks: bool) -> None:
        row, column = divmod(max(min(index, self.elements.count - 1), 0), self._width)
        self.first = (row - row % self._rows) * self._width + column - column % self._columns
        self.marked = index if marks else None
        self.outside = None

    def focus_on(self, focus: Focus) -> None:
        """Show the bytes that a stop is about or, if they are outside the object, its nearest elements."""
        elements = self.elements
        if focus.pixel and (image := elements.image):
            x, y, z = np.clip((*focus.pixel, 0, 0)[:3], 0, np.array(image[:3]) - 1).tolist()
            self.point_at(x + image.width * (y + image.height * z), marks=False)
            self.outside = focus
            return
        size = self._stepper.planes(self.number).data.shape[1]
        is_inside = 0 <= focus.offset <= size - focus.size
        index = elements.index_at(focus.offset)
        self.point_at(index, marks=is_inside and index < elements.count)
        self.outside = None if is_inside else focus
        distance = focus.offset % elements.type.size - self.part.offset
        if is_inside and not elements.image and not -focus.size < distance < self.part.type.size:
            self.part = elements.part_at(focus.offset, focus.size)

    def follow_accesses(self) -> None:
        """Scroll to the group's accesses, if none of them is in view."""
        touched = self.elements.index_at(Touches(self._stepper, self.number).log["offset"])
        if self.follows and len(touched) and not np.isin(touched, self.shown).any():
            self.point_at(int(touched.min()), marks=False)

    def choose_part(self, suffix: str) -> None:
        if not (found := [each for each in self.elements.parts() if each.suffix == suffix]):
            raise UserError(f"A `{self.elements.type.name}` has no part `{suffix}`.")
        self.part = found[0]

    def place(self, index: int) -> Lvalue:
        if not 0 <= index < self.elements.count:
            raise UserError(f"`{self.elements.name}` has elements 0 to {self.elements.count - 1:,}.")
        start = address_of(self.number) + self.elements.offset_of(index)
        return Lvalue(self.part.type, np.array([start + self.part.offset]))

    def label(self, index: int) -> str:
        return self.elements.label(index) + self.part.suffix

    def paint(self, region: picture.Region) -> bytes:
        if not (image := self.elements.image) or region.z >= image.depth:
            return b""
        return picture.paint(image, self._stepper.planes(self.number), region)

    def view(self, findings: Sequence[LocatedFinding]) -> dict[str, Any]:
        stepper = self._stepper
        elements = self.elements
        space = stepper.kernel.objects[self.number - 1].space
        starts = elements.offset_of(self.shown) + self.part.offset
        touches = Touches(stepper, self.number)
        races = np.fromiter(touches.races(starts, self.part.type.size, findings), np.int64)
        bins = min(_BINS, elements.count)
        everywhere = elements.index_at(touches.log["offset"]) * bins // elements.count
        return {
            "objects": [self._describe(n) for n in sorted({*shared_objects(stepper), self.number})],
            "number": self.number,
            "count": elements.count,
            "first": self.first,
            "columns": min(self._columns, self._width - self.first % self._width),
            "hasRows": elements.width > 0,
            "marked": self.marked,
            "outside": self._outside(),
            "remark": elements.remark,
            "part": self.part.suffix,
            "parts": [each.suffix for each in elements.parts()],
            "image": self._image(),
            "isLogged": space is not Space.PRIVATE,
            "forgotten": 0 if stepper.accesses(space)[1] else LOGGED,
            "overview": np.bincount(everywhere, minlength=bins)[:bins].tolist(),
            "raced": sorted(set((elements.index_at(races) * bins // elements.count).tolist())),
            "cells": self._cells(starts, touches, races),
            **self._neighbours(),
        }

    def _cells(self, starts: Array, touches: Touches, races: Array) -> list[dict[str, Any]]:
        type = self.part.type
        scope = ItemScope(self._stepper, np.full(len(starts), self._replay.stop.item), 0)
        value = scope.load(Lvalue(type, address_of(self.number) + starts))
        numbers = np.full(len(starts), np.nan)
        if types.is_number(type):
            with np.errstate(all="ignore"):
                numbers = np.where(value.defined[:, 0], value.numbers[:, 0].astype(float), np.nan)
        by_item = touches.by_item(starts, type.size)
        readers, writers = (name_rows(side, self._stepper.local_size) for side in by_item)
        counts = by_item.sum(axis=(0, 2)).tolist()
        ordered = np.sort(races)
        raced = np.searchsorted(ordered, starts + type.size) > np.searchsorted(ordered, starts)
        return [
            {
                "index": index,
                "name": self.label(index),
                "text": show(value, row, scope),
                "number": float(numbers[row]) if np.isfinite(numbers[row]) else None,
                "readers": readers[row],
                "writers": writers[row],
                "touches": counts[row],
                "race": bool(raced[row]),
            }
            for row, index in enumerate(self.shown.tolist())
        ]

    def _neighbours(self) -> dict[str, int | None]:
        """Return an element of the window before this one, and of the one after."""
        column = self.first % self._width
        row_start = self.first - column
        earlier = self.first - 1  # at the start of a row, that is the last element of the row above
        later = self.first + self._columns
        if column + self._columns >= self._width:
            later = row_start + self._rows * self._width
        return {
            "earlier": earlier if earlier >= 0 else None,
            "later": later if later < self.elements.count else None,
        }

    def _outside(self) -> dict[str, Any] | None:
        if not (focus := self.outside):
            return None
        elements = self.elements
        index = elements.index_at(focus.offset)
        if focus.pixel:
            name = f"`{elements.pixel_label(focus.pixel)}` is"
        elif 0 <= index < elements.count or elements.label(index) == elements.name:
            name = f"Bytes {focus.offset:,} to {focus.offset + focus.size - 1:,} go"
        else:
            name = f"`{elements.label(index)}` is"
        text = f"{name} outside `{elements.name}`, which has {elements.size_in_words()}."
        return {"text": text, "pixel": focus.pixel, "isBefore": focus.offset < 0}

    def _image(self) -> dict[str, Any] | None:
        if not (image := self.elements.image):
            return None
        z = (self.first if self.marked is None else self.marked) // (image.width * image.height)
        shades = picture.shades_of(image, self._stepper.planes(self.number), z)
        return {"size": image[:3], "format": picture.format_of(image), "slice": z, "shades": shades}

    def _describe(self, number: int) -> dict[str, Any]:
        stepper = self._stepper
        elements = Elements(stepper, number)
        type = f"image of {elements.size_in_words()}" if elements.image else type_of(stepper, number).name
        space = stepper.kernel.objects[number - 1].space
        return {"number": number, "name": name_of(stepper, number), "space": space, "type": type}
