"""An object as the memory view lays it out: a row of elements, or rows of them, as in an image."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from clscope._base.errors import UserError
from clscope._base.words import coordinates, counted, dimensions
from clscope._debugger.expressions import types
from clscope._debugger.expressions.show import parts
from clscope._debugger.expressions.values import Array
from clscope._debugger.scope import name_of, path_to, type_of
from clscope._device.launch import BufferArgument, unflatten
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import SourceType

_MOST_PARTS = 512
_Number = TypeVar("_Number", int, Array)


class Part(NamedTuple):
    """A member or a lane of each element. One with no `suffix` is the whole element."""

    suffix: str
    type: SourceType
    offset: int


class Elements:
    """The `count` elements of an object, numbered from 0. `width` is the length of a row, or 0 for none.

    An image's pixels are numbered without the padding between its rows. `remark` is for the user.
    """

    def __init__(self, stepper: Stepper, number: int) -> None:
        self.name = name_of(stepper, number)
        self.remark = ""
        self._whole = type_of(stepper, number)
        index = stepper.kernel.objects[number - 1].argument
        given = None if index is None else stepper.launch.arguments[index]
        self.image = given.image if isinstance(given, BufferArgument) else None
        size = stepper.planes(number).data.shape[1]
        if not self._whole.size:
            lacking = types.element_of(self._whole).name
            has = f"`{self.name}` has {counted(size, 'byte')}"
            self.remark = f"{has}, too few for one `{lacking}`. They are shown as bytes."
            self._whole = types.array_of(types.UCHAR, size)
        self.type = self._whole
        lengths = []
        while self.type.kind == "array":
            lengths.append(self.type.count)
            self.type = types.element_of(self.type)
        self.count = self._whole.size // self.type.size
        self.width = lengths[-1] if len(lengths) > 1 and lengths[-1] > 1 else 0
        if image := self.image:
            self._extent = image.width, image.height, image.depth
            self.count = image.width * image.height * image.depth
            self.width = image.width if self.count > image.width else 0

    def offset_of(self, index: _Number) -> _Number:
        if not (image := self.image):
            return index * self.type.size
        row = index // image.width
        in_slice = row % image.height * image.row_pitch + index % image.width * image.pixel_size
        offset: _Number = row // image.height * image.slice_pitch + in_slice
        return offset

    def index_at(self, offset: _Number) -> _Number:
        if not (image := self.image):
            return offset // self.type.size
        slice_pitch = image.slice_pitch if image.depth > 1 else self._whole.size
        row_pitch = image.row_pitch if image.height > 1 else slice_pitch
        row = offset // slice_pitch * image.height + offset % slice_pitch // row_pitch
        index: _Number = row * image.width + offset % slice_pitch % row_pitch // image.pixel_size
        return index

    def label(self, index: int) -> str:
        """Return an element's name. It may lie outside an array."""
        if self.image:
            return self.pixel_label(unflatten(index, self._extent))
        return self.name + path_to(self._whole, index * self.type.size, self.type.size)[0]

    def pixel_label(self, pixel: tuple[int, ...]) -> str:
        x, y, z, *_ = *pixel, 0, 0
        return self.name + coordinates((x, y, z), max(dimensions(self._extent), 3 if z else 2))

    def size_in_words(self) -> str:
        if not self.image:
            return counted(self.count, "element")
        lengths = self._extent[: max(dimensions(self._extent), 2)]
        return " \N{MULTIPLICATION SIGN} ".join(map(str, lengths)) + " pixels"

    def find(self, text: str) -> int:
        """Return the element that the user names: by its number, by a row and a column, or by (x, y, z)."""
        numbers = [int(each) for each in re.findall("[0-9]{1,18}", text)]
        if not re.fullmatch(r"[\s(\[]*[0-9]+([\s,\[\]]+[0-9]+){0,2}[\s)\]]*", text):
            raise UserError(
                f"Give {'a pixel, such as `40, 17`' if self.image else 'an index, such as `40`'}."
            )
        if self.image:
            lengths = list(self._extent)
        else:
            numbers.reverse()
            lengths = [self.width, self.count // self.width] if self.width and numbers[1:] else [self.count]
        if len(numbers) > len(lengths) or any(n >= most for n, most in zip(numbers, lengths, strict=False)):
            raise UserError(
                f"`{self.name}` has {self.size_in_words()}, and `{text.strip()}` is not among them."
            )
        return int(np.dot(numbers, np.cumprod([1, *lengths])[: len(numbers)]))

    def parts(self) -> list[Part]:
        """Return the whole element, and then the members and lanes that it is made of."""
        return list(islice(_parts_within(Part("", self.type, 0)), _MOST_PARTS))

    def part_at(self, offset: int, size: int) -> Part:
        """Return the first scalar among some bytes of the object, or else the whole element."""
        start = offset % self.type.size
        scalars = (each for each in self.parts() if not any(parts(each.type)))
        found = (each for each in scalars if start - each.type.size < each.offset < start + size)
        return next(found, Part("", self.type, 0))


def _parts_within(outer: Part) -> Iterator[Part]:
    yield outer
    for suffix, type, offset in parts(outer.type):
        yield from _parts_within(Part(outer.suffix + suffix, type, outer.offset + offset))
