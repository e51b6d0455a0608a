"""The types of registers, and the types and places that the author wrote."""

from __future__ import annotations

from enum import StrEnum
from typing import Literal, NamedTuple


class Type(StrEnum):
    """The type of a register. There are no vectors or aggregates: readers split them into lanes."""

    bits: int
    size: int
    is_float: bool
    mask: int

    def __new__(cls, name: str, bits: int = 0, is_float: bool = False) -> Type:
        member = str.__new__(cls, name)
        member._value_ = name
        member.bits, member.size, member.is_float = bits, (bits + 7) // 8, is_float
        member.mask = (1 << bits) - 1
        return member

    I1 = "i1", 1
    I8 = "i8", 8
    I16 = "i16", 16
    I32 = "i32", 32
    I64 = "i64", 64
    F16 = "half", 16, True
    F32 = "float", 32, True
    F64 = "double", 64, True
    PTR = "ptr", 64  # an image is a pointer to its pixels; samplers and events are I64


I1, I8, I16, I32, I64, F16, F32, F64, PTR = Type
INTEGERS = {1: I1, 8: I8, 16: I16, 32: I32, 64: I64}
FLOATS = {16: F16, 32: F32, 64: F64}


class Space(StrEnum):
    """An address space. No object is in the generic one, and no access of a flat kernel."""

    PRIVATE = "private"
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    GENERIC = "generic"


class Position(NamedTuple):
    """A place in the source. Line 0 means that the program carries no line information."""

    file: str
    line: int
    column: int
    function: str
    caller: Position | None = None  # the call that led here, filled in when calls are flattened


NOWHERE = Position("", 0, 0, "")

SourceKind = Literal[
    "bool", "signed", "unsigned", "float", "vector", "array", "struct", "union", "pointer", "opaque",
    "reference",  # a pointer that the compiler keeps in place of a variable in the caller's memory
]  # fmt: skip


class Member(NamedTuple):
    """A member of a struct or union."""

    name: str
    offset: int
    type: SourceType


class SourceType:
    """A type as the author declared it, for naming elements and showing values.

    `element` is a vector's lane, an array's element or a pointer's target. A struct can point to
    itself, so a reader may fill in `element` and `members` after construction; nothing else does.
    """

    __slots__ = ("count", "element", "enumerators", "kind", "members", "name", "size")

    def __init__(
        self,
        kind: SourceKind,
        name: str,
        size: int,
        element: SourceType | None = None,
        count: int = 0,
        members: tuple[Member, ...] = (),
    ) -> None:
        self.kind, self.name, self.size = kind, name, size
        self.element, self.count, self.members = element, count, members
        self.enumerators: dict[int, str] = {}  # an enum's names, by value

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"
