"""OpenCL C's types, and C's rules for converting between them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._compiler.readers.common import debug_types
from clscope._ir.types import SourceType

SCALARS = {
    "bool": SourceType("bool", "bool", 1),
    **{name: SourceType(scalar.kind, name, scalar.size) for name, scalar in SCALAR_TYPES.items()},
    "ptrdiff_t": SourceType("signed", "ptrdiff_t", 8),
    "size_t": SourceType("unsigned", "size_t", 8),
}
UCHAR = SCALARS["uchar"]
INT = SCALARS["int"]
UINT = SCALARS["uint"]
LONG = SCALARS["long"]
ULONG = SCALARS["ulong"]

pointer_to = debug_types.pointer_to

_LETTERS = {"bool": "u", "signed": "i", "unsigned": "u", "float": "f", "pointer": "i"}
_NAME = re.compile(r"(unsigned ?)?([a-z_]*?)(2|3|4|8|16)?((?: \*)*)")


def is_number(type: SourceType) -> bool:
    return type.kind in ("bool", "signed", "unsigned", "float")


def is_scalar(type: SourceType) -> bool:
    return type.kind in _LETTERS


def lane_of(type: SourceType) -> SourceType:
    return element_of(type) if type.kind == "vector" else type


def element_of(type: SourceType) -> SourceType:
    """Return what a vector, an array or a pointer holds. `void` counts as bytes."""
    return type.element if type.element is not None and type.element.size else UCHAR


def dtype_of(type: SourceType) -> np.dtype[Any]:
    """Return the NumPy type of a scalar, or of a vector's lane."""
    lane = lane_of(type)
    return np.dtype(f"<{_LETTERS[lane.kind]}{lane.size}")


def array_of(type: SourceType, count: int) -> SourceType:
    return debug_types.array_of(type, [count])


def vector_of(lane: SourceType, count: int) -> SourceType:
    return lane if count == 1 else debug_types.vector_of(lane, count)


def named_type(name: str) -> SourceType | None:
    """Return the type that a cast names. Its words and stars are one space apart."""
    if not (match := _NAME.fullmatch(name)):
        return None
    unsigned, scalar, lanes, stars = match.groups()
    if (type := SCALARS.get(f"u{scalar or 'int'}" if unsigned else scalar)) is None:
        return None
    type = vector_of(type, int(lanes or 1))
    for _ in stars.split():
        type = pointer_to(type)
    return type


def unsigned(type: SourceType) -> SourceType:
    """Return the unsigned type of a signed integer's size, or of such a vector's. Any other type stays."""
    lane = lane_of(type)
    if lane.kind != "signed":
        return type
    return vector_of(SCALARS[SCALAR_NAMES["unsigned", 8 * lane.size]], type.count or 1)


def promoted(type: SourceType) -> SourceType:
    if type.enumerators:
        type = SCALARS[SCALAR_NAMES[type.kind, 8 * type.size]]
    return INT if type.kind in ("bool", "signed", "unsigned") and type.size < INT.size else type


def common_type(left: SourceType, right: SourceType) -> SourceType:
    """Return the type that the usual arithmetic conversions give to both operands."""
    return max(
        promoted(left),
        promoted(right),
        key=lambda type: (type.kind == "vector", type.kind == "float", type.size, type.kind == "unsigned"),
    )
