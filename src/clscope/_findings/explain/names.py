"""Names bytes of an object as its author would: `grid[3][7].velocity.x`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clscope._base.words import counted
from clscope._device.launch import BufferArgument, Image
from clscope._ir.types import SourceType
from clscope._ir.values import OFFSET_LIMIT, Variable


class _PathStep(NamedTuple):
    """One step into an object: its spelling, and the type that it is taken from."""

    text: str
    within: SourceType


class NamedObject(NamedTuple):
    """A variable or argument in one launch. `buffer` is what a global or constant argument points to."""

    variable: Variable
    size: int
    buffer: BufferArgument | None = None

    @property
    def image(self) -> Image | None:
        return self.buffer.image if self.buffer else None

    @property
    def is_argument(self) -> bool:
        return self.variable.argument is not None and self.variable.program_index is None

    @property
    def title(self) -> str:
        """The name in quotes, or failing that, a description."""
        variable = self.variable
        if variable.name:
            return f"`{variable.name}`"
        if self.buffer and self.buffer.svm and not variable.declared.function:
            return f"SVM allocation {self.buffer.svm.number}"
        if self.is_argument:
            return f"argument {variable.argument}"
        return f"an unnamed {variable.space} object"

    @property
    def type(self) -> SourceType | None:
        """The type of the whole. A buffer is an array of its elements."""
        declared = self.variable.source_type
        if declared is None or not declared.size or self.image:
            return None
        if self.variable.size is None and self.variable.program_index is None:
            return SourceType("array", "", self.size, declared, self.size // declared.size)
        return declared

    @property
    def element_size(self) -> int:
        """The size of what a picture of the object shows as one cell."""
        if self.image:
            return self.image.pixel_size
        type = self.type
        if type is None:
            return 1
        while type.kind == "array" and type.element:
            type = type.element
        return type.size or 1

    @property
    def elements(self) -> int:
        image = self.image
        return image.width * image.height * image.depth if image else self.size // self.element_size

    def element_at(self, offset: int) -> int | None:
        """Return the cell that holds a byte. An image has none, as its rows have gaps."""
        return None if self.image else offset // self.element_size

    @property
    def extent(self) -> str:
        """How big it is: `256 x uint`."""
        if image := self.image:
            extents = [image.width, image.height, image.depth][: 3 if image.depth > 1 else 2]
            return " x ".join(map(str, extents)) + " pixels"
        type = self.type
        counts: list[str] = []
        while type and type.kind == "array" and type.element:
            type, counts = type.element, [*counts, f"{type.count:,}"]
        size = counted(self.size, "byte")
        if type is None or not type.name:
            return size
        text = " x ".join([*counts, type.name]) if counts else f"one {type.name}"
        return text if self.size % self.element_size == 0 else f"{text}, {size}"

    def description(self) -> str:
        """Return a note such as `part` is local memory, argument 2: 256 x uint."""
        variable = self.variable
        if self.buffer and (svm := self.buffer.svm):
            whole = f"SVM allocation {svm.number}"
            if self.title == whole:
                return f"{whole} has {self.extent}"
            where = f"points {counted(self.buffer.lead, 'byte')} into" if self.buffer.lead else "is"
            return f"{self.title}, argument {variable.argument}, {where} {whole}: {self.extent}"
        what = "an image" if self.image else f"{variable.space} memory"
        if self.buffer and not self.image and self.size != self.buffer.allocation.size:
            what = f"a sub-buffer of {what}, from byte {self.buffer.offset:,}"
        if self.is_argument and variable.name:
            what += f", argument {variable.argument}"
        text = f"{self.title} is {what}: {self.extent}"
        if not self.is_argument and variable.declared.line:
            text += f", declared at {variable.declared.file}:{variable.declared.line}"
        return text

    def part(self, offset: int, size: int) -> str:
        """Name some bytes, which may lie outside the object."""
        if image := self.image:
            z, rest = divmod(offset, image.slice_pitch) if image.depth > 1 else (0, offset)
            y, rest = divmod(rest, image.row_pitch or self.size)
            return self.pixel(rest // image.pixel_size, y, z)
        if abs(offset) >= OFFSET_LIMIT - 1:
            return f"an address far from {self.title}"
        type = self.type
        inside = offset >= 0 and offset + size <= self.size
        if type and self.variable.name and (inside or type.kind == "array"):
            steps = _path(type, offset - (self.buffer.lead if self.buffer else 0), size)
            return f"`{self.variable.name}{''.join(step.text for step in steps)}`"
        if offset == 0 and size == self.size:
            return self.title
        span = f"byte {offset}" if size <= 1 else f"the range of bytes {offset} to {offset + size - 1}"
        return f"{span} of {self.title}"

    def pixel(self, x: int, y: int, z: int) -> str:
        assert self.image
        shown = (x, y, z) if z or self.image.depth > 1 else (x, y)
        return f"pixel ({', '.join(map(str, shown))}) of {self.title}"

    def overrun_array(self, offset: int, index: int, bound: int) -> str | None:
        """Name the array of `bound` elements whose element `index` would hold this byte."""
        if (whole := self.type) is None or not self.variable.name:
            return None
        for array in _arrays_in(whole):
            if array.count == bound and array.element:
                steps = list(_path(whole, offset - index * array.element.size, 1))
                for depth, step in enumerate(steps):
                    if step.within is array and step.text == "[0]":
                        return self.variable.name + "".join(each.text for each in steps[:depth])
        return None


def _path(type: SourceType, offset: int, size: int) -> Iterator[_PathStep]:
    """Yield the steps to the smallest part of a type that holds all of some bytes."""
    size = max(size, 1)
    if type.kind in ("array", "vector") and (element := type.element) and element.size:
        first, last = offset // element.size, (offset + size - 1) // element.size
        if type.kind == "vector":
            lanes = range(first, min(last + 1, type.count))
            if 0 < len(lanes) < type.count:
                small = type.count <= 4
                yield _PathStep(
                    ".s"[: 2 - small] + "".join("xyzw"[n] if small else f"{n:x}" for n in lanes), type
                )
        elif first != last:
            if (offset, size) != (0, type.size):
                yield _PathStep(f"[{first}..{last}]", type)
        else:
            yield _PathStep(f"[{first}]", type)
            yield from _path(element, offset - first * element.size, size)
    elif type.kind in ("struct", "union") and (size < type.size or len(type.members) == 1):
        holding = [m for m in type.members if m.offset <= offset and offset + size <= m.offset + m.type.size]
        if len(holding) == 1:  # of a union's members, nothing says which one was meant
            member = holding[0]
            yield _PathStep(f".{member.name}" if member.name else "", type)
            yield from _path(member.type, offset - member.offset, size)


def _arrays_in(type: SourceType) -> Iterator[SourceType]:
    if type.kind == "array" and type.element:
        yield type
        yield from _arrays_in(type.element)
    for member in type.members:
        yield from _arrays_in(member.type)
