"""The types of LLVM and SPIR-V, as they lie in the memory of a 64-bit SPIR device."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Literal

from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._ir.details import Shape
from clscope._ir.types import FLOATS, I64, INTEGERS, PTR, Member, SourceKind, SourceType, Space, Type

MOST_LANES = 1 << 14
MOST_CONSTANT_BYTES = 1 << 28

_SCALARS: dict[str, tuple[SourceKind, int]] = {
    **{name: (scalar.kind, scalar.bits) for name, scalar in SCALAR_TYPES.items()},
    "bool": ("bool", 8),
}

LayoutKind = Literal["void", "integer", "float", "pointer", "handle", "vector", "array", "struct"]


class Unreadable(Exception):
    """A module that is damaged, or that uses something the device lacks. The message names the cause."""


# What comes of taking a damaged instruction at its word: too few operands, or one of the wrong kind.
DAMAGE_ERRORS = (LookupError, ValueError, ArithmeticError)


class TypeLayout:
    """A type. `scalar` and `bits` describe one lane; `bits` is less than the register's for an `i24`.

    A `handle` is an image, a sampler or an event. Only SPIR-V's pointers have an `element`.
    """

    scalar: Type = I64
    bits = 64
    count = 1
    name = ""
    space: Space | None = None
    element: TypeLayout | None = None
    fields: tuple[tuple[int, TypeLayout], ...] = ()
    width = 1  # the number of lanes

    def __init__(self, kind: LayoutKind, size: int, align: int) -> None:
        self.kind, self.size, self.align = kind, size, align

    @cached_property
    def lanes(self) -> tuple[tuple[int, Type], ...]:
        """The offset and type of each scalar in a value of this type."""
        if self.width > MOST_LANES:
            raise Unreadable(f"a single value has {self.width:,} scalars, and the limit is {MOST_LANES:,}")
        if self.width == 0:
            return ()
        if self.kind not in ("vector", "array", "struct"):
            return ((0, self.scalar),)
        return tuple((start + offset, type) for start, part in self.parts() for offset, type in part.lanes)

    @cached_property
    def types(self) -> tuple[Type, ...]:
        return tuple(type for _, type in self.lanes)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        return tuple(offset for offset, _ in self.lanes)

    def parts(self) -> Sequence[tuple[int, TypeLayout]]:
        """Return the offset and type of each member or element."""
        if self.kind == "struct" or self.element is None:
            return self.fields
        return [(index * self.element.size, self.element) for index in range(self.count)]

    def part(self, path: Sequence[int]) -> tuple[slice, TypeLayout]:
        """Return the lanes and the type of the member or element that constant indices lead to."""
        first, layout = 0, self
        for index in path:
            if layout.kind not in ("vector", "array", "struct") or not 0 <= index < layout.count:
                raise Unreadable(f"a composite value has no part {index}")
            if layout.element is None:
                first += sum(field.width for _, field in layout.fields[:index])
                layout = layout.fields[index][1]
            else:
                layout = layout.element
                first += index * layout.width
        return slice(first, first + layout.width), layout

    def offset_of(self, path: Sequence[int]) -> int:
        """Return the distance to the member or element that constant indices lead to."""
        distance, layout = 0, self
        for index in path:
            element = layout.element
            offset, layout = (index * element.size, element) if element else layout.fields[index]
            distance += offset
        return distance

    def shape(self, *, signed: bool = True) -> Shape:
        """Return the type as it would stand in a builtin's signature."""
        if self.kind == "pointer":
            element = self.element
            while element and element.kind == "array":  # clang's own back end does not let arrays decay
                element = element.element
            target = element.shape(signed=signed) if element else Shape("char")
            return target._replace(space=self.space or Space.PRIVATE)
        if self.kind in ("void", "handle", "array", "struct"):
            return Shape(self.name if self.kind == "handle" else "void")
        kind = "float" if self.scalar.is_float else "signed" if signed else "unsigned"
        return Shape("bool" if self.scalar.bits == 1 else SCALAR_NAMES[kind, self.scalar.bits], self.count)

    @cached_property
    def source_type(self) -> SourceType:
        """The nearest thing to the declared type, for a module without debug information."""
        if self.kind == "array" and self.element:
            element = self.element.source_type
            return SourceType("array", f"{element.name}[{self.count}]", self.size, element, self.count)
        if self.kind == "struct":
            keyword, _, name = self.name.partition(".")
            if keyword == "union":
                return SourceType("union", f"union {name}", self.size)
            members = (Member(f"_{n}", at, field.source_type) for n, (at, field) in enumerate(self.fields))
            return SourceType("struct", f"struct {name}".strip(), self.size, members=tuple(members))
        if self.kind == "pointer":
            return SourceType("pointer", "void*", self.size)
        scalar, lanes, _ = self.shape()
        named = named_type(f"{scalar}{lanes}" if lanes > 1 else scalar)
        return named or SourceType("opaque", scalar, self.size)


VOID = TypeLayout("void", 0, 1)
VOID.width = 0


@cache
def integer(bits: int) -> TypeLayout:
    if not 1 <= bits <= 64:
        raise Unreadable(f"{bits}-bit integers are not supported")
    return _scalar("integer", next(type for width, type in INTEGERS.items() if width >= bits), bits)


@cache
def floating(bits: int) -> TypeLayout:
    if bits not in FLOATS:
        raise Unreadable(f"{bits}-bit floats are not supported")
    return _scalar("float", FLOATS[bits], bits)


def pointer(space: Space | None, element: TypeLayout | None = None) -> TypeLayout:
    layout = _scalar("pointer", PTR, 64)
    layout.space, layout.element = space, element
    return layout


def handle(name: str) -> TypeLayout:
    layout = _scalar("handle", PTR if name.startswith("image") else I64, 64)
    layout.name = name
    return layout


def vector(element: TypeLayout, count: int) -> TypeLayout:
    if element.kind not in ("integer", "float") or not 1 <= count <= 256:
        raise Unreadable(f"vectors of {count} lanes of kind `{element.kind}` are not supported")
    size = element.size << (count - 1).bit_length()
    layout = TypeLayout("vector", size, size)
    layout.element, layout.count, layout.width = element, count, count
    layout.scalar, layout.bits = element.scalar, element.bits
    return layout


def array(element: TypeLayout, count: int) -> TypeLayout:
    layout = TypeLayout("array", element.size * count, element.align)
    layout.element, layout.count, layout.width = element, count, element.width * count
    return layout


def structure(members: Sequence[TypeLayout], name: str = "", *, packed: bool = False) -> TypeLayout:
    fields, end = [], 0
    for member in members:
        end += 0 if packed else -end % member.align
        fields.append((end, member))
        end += member.size
    align = 1 if packed else max((member.align for member in members), default=1)
    layout = TypeLayout("struct", end + -end % align, align)
    layout.fields, layout.count, layout.name = tuple(fields), len(fields), name
    layout.width = sum(member.width for member in members)
    return layout


@cache
def named_type(name: str) -> SourceType | None:
    """Return the scalar or vector type that OpenCL C calls `name`, if there is one."""
    match = re.fullmatch(r"([a-z]+)(2|3|4|8|16)?", name)
    if match is None or match[1] not in _SCALARS:
        return None
    kind, bits = _SCALARS[match[1]]
    if match[2] is None:
        return SourceType(kind, name, bits // 8)
    count = int(match[2])
    return SourceType("vector", name, bits // 8 << (count - 1).bit_length(), named_type(match[1]), count)


def _scalar(kind: LayoutKind, type: Type, bits: int) -> TypeLayout:
    layout = TypeLayout(kind, type.size, type.size)
    layout.scalar, layout.bits = type, bits
    return layout
