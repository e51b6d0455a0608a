"""The operands of instructions: registers, constants and the addresses of variables."""

from __future__ import annotations

import struct
from typing import NamedTuple

from clscope._ir.types import F16, F32, F64, NOWHERE, PTR, Position, SourceType, Space, Type

# In memory and as an integer, a pointer is (object number << OFFSET_BITS) + offset. The offset is signed
# and saturates, so a wild index keeps its object. Object 0 is the null pointer's.
OFFSET_BITS = 44
OFFSET_LIMIT = 1 << (OFFSET_BITS - 1)

_FLOAT_FORMATS = {F16: "<e", F32: "<f", F64: "<d"}


class Register:
    """A work-item's scalar. The IR is not SSA: a register may be assigned in many places."""

    __slots__ = ("type",)

    def __init__(self, type: Type) -> None:
        self.type = type

    def __repr__(self) -> str:
        return f"%{self.type}.{id(self) >> 4 & 0xFFFF:x}"


class Constant(NamedTuple):
    """A constant, as its unsigned bit pattern. One that is not `defined` reads as zero."""

    type: Type
    bits: int
    defined: bool = True

    @property
    def signed(self) -> int:
        """The value of an integer constant, read as two's complement."""
        return self.bits - (self.bits >> (self.type.bits - 1) << self.type.bits)


def constant(type: Type, value: int | float) -> Constant:
    """Return the constant of this type nearest to `value`; an integer wraps."""
    if type.is_float:
        return Constant(type, int.from_bytes(struct.pack(_FLOAT_FORMATS[type], value), "little"))
    return Constant(type, int(value) & type.mask)


def undefined(type: Type) -> Constant:
    """Return the uninitialised value of a type."""
    return Constant(type, 0, False)


NULL = Constant(PTR, 0)


class Variable:
    """An object in memory. As an operand it stands for the pointer to its first byte.

    `name` is empty for the compiler's temporaries. `initial` and `pointers` are what it holds at first:
    its bytes, and (offset, target, addend) for each address among them; a reader may fill both in after
    construction, because variables can point at each other. `initial` is None for an `extern` one.

    In a flat kernel each argument is a variable too, with its index in `argument`. If it is a buffer,
    an image or a local argument, then `size` is None and `source_type` is the type of one element.

    A variable that the program owns has its place in `Module.variables` as `program_index`. A flat kernel
    takes it as one more buffer, whose `source_type` is that of the whole.
    """

    __slots__ = (
        "align",
        "argument",
        "declared",
        "initial",
        "name",
        "pointers",
        "program_index",
        "size",
        "source_type",
        "space",
    )
    type = PTR

    def __init__(
        self,
        name: str,
        space: Space,
        size: int | None,
        align: int,
        source_type: SourceType | None = None,
        declared: Position = NOWHERE,
        initial: bytes | None = None,
        argument: int | None = None,
    ) -> None:
        self.name = name
        self.space = space
        self.size = size
        self.align = align
        self.source_type = source_type
        self.declared = declared
        self.initial = initial
        self.argument = argument
        self.program_index: int | None = None
        self.pointers: tuple[tuple[int, Variable, int], ...] = ()

    def __repr__(self) -> str:
        return f"@{self.name or format(id(self) >> 4 & 0xFFFF, 'x')}"


Operand = Register | Constant | Variable
