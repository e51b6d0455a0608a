"""Builds source types from debug information, whose records LLVM and SPIR-V model alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Generic, TypeVar

from clscope._base.scalars import SCALAR_NAMES
from clscope._ir.types import Member, SourceKind, SourceType

_Key = TypeVar("_Key", str, int)

_HANDLE = re.compile(r"(?:struct )?opencl_(\w+?)(?:_ro|_wo|_rw)?_t")


def basic(kind: SourceKind, name: str, bits: int) -> SourceType:
    return SourceType(kind, SCALAR_NAMES.get((kind, bits), name), bits // 8)


class RecordBuilder(Generic[_Key]):
    """Makes structs and unions. Their members are read last, because a member can lead back to its record."""

    def __init__(self, read: Callable[[_Key], Iterable[Member]]) -> None:
        self._read = cache(lambda key: tuple(read(key)))
        self._keys: dict[SourceType, _Key] = {}
        self._unfilled: list[SourceType] = []

    def record(self, kind: SourceKind, name: str, bits: int, key: _Key) -> SourceType:
        return self._awaiting(SourceType(kind, f"{kind} {name}".strip(), bits // 8), key)

    def alias(self, name: str, type: SourceType) -> SourceType:
        alias = SourceType(type.kind, name, type.size, type.element, type.count)
        alias.enumerators = type.enumerators
        return self._awaiting(alias, self._keys[type]) if type in self._keys else alias

    def fill(self) -> None:
        while self._unfilled:
            record = self._unfilled.pop()
            record.members = self._read(self._keys[record])

    def _awaiting(self, record: SourceType, key: _Key) -> SourceType:
        self._keys[record] = key
        self._unfilled.append(record)
        return record


def pointer_to(target: SourceType | None) -> SourceType:
    """Images, samplers and events are described as pointers to structs."""
    if target and (handle := _HANDLE.fullmatch(target.name)):
        return SourceType("opaque", f"{handle[1]}_t", 8)
    return SourceType("pointer", f"{target.name if target else 'void'}*", 8, target)


def enum_of(name: str, base: SourceType, enumerators: Iterable[tuple[int, str]]) -> SourceType:
    type = SourceType(base.kind, f"enum {name}".strip(), base.size)
    for value, enumerator in enumerators:
        type.enumerators.setdefault(value % (1 << 8 * base.size), enumerator)
    return type


def reference_to(target: SourceType | None) -> SourceType:
    return SourceType("reference", target.name if target else "void", 8, target)


def vector_of(lane: SourceType, count: int) -> SourceType:
    return SourceType("vector", f"{lane.name}{count}", lane.size << (count - 1).bit_length(), lane, count)


def array_of(element: SourceType, counts: Sequence[int]) -> SourceType:
    for count in reversed(counts):
        base, bracket, inner = element.name.partition("[")
        name = f"{base}[{count or ''}]{bracket}{inner}"
        element = SourceType("array", name, element.size * count, element, count)
    return element
