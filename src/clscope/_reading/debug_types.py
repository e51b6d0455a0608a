"""Builds source types from debug information, whose records LLVM and SPIR-V model alike."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clscope._ir.types import SourceKind, SourceType
from clscope._reading.layouts import FLOAT_NAMES, SIGNED_NAMES, UNSIGNED_NAMES

_NAMES = {"signed": SIGNED_NAMES, "unsigned": UNSIGNED_NAMES, "float": FLOAT_NAMES}
_HANDLE = re.compile(r"(?:struct )?opencl_(\w+?)(?:_ro|_wo|_rw)?_t")


def basic(kind: SourceKind, name: str, bits: int) -> SourceType:
    return SourceType(kind, _NAMES.get(kind, {}).get(bits, name), bits // 8)


def alias(name: str, type: SourceType) -> SourceType:
    return SourceType(type.kind, name, type.size, type.element, type.count, type.members)


def pointer_to(target: SourceType | None) -> SourceType:
    """Images, samplers and events are described as pointers to structs."""
    if target and (handle := _HANDLE.fullmatch(target.name)):
        return SourceType("opaque", f"{handle[1]}_t", 8)
    return SourceType("pointer", f"{target.name if target else 'void'}*", 8, target)


def vector_of(lane: SourceType, count: int) -> SourceType:
    return SourceType("vector", f"{lane.name}{count}", lane.size << (count - 1).bit_length(), lane, count)


def array_of(element: SourceType, counts: Sequence[int]) -> SourceType:
    for count in reversed(counts):
        base, bracket, inner = element.name.partition("[")
        name = f"{base}[{count or ''}]{bracket}{inner}"
        element = SourceType("array", name, element.size * count, element, count)
    return element
