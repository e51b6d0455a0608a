"""Ascending lists of spans of bytes. A long list is packed, and has no Python object for each span."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

Span = tuple[int, int]  # bytes from a start, up to and not including an end

MOST_UNPACKED = 32


class PackedSpans(Sequence[Span]):
    """Spans whose starts and ends alternate in `edges`. It equals a tuple of the same spans."""

    __slots__ = ("_hash", "edges")

    def __init__(self, edges: array[int]) -> None:
        self.edges, self._hash = edges, 0

    def __len__(self) -> int:
        return len(self.edges) // 2

    def __getitem__(self, index: Any) -> Any:
        return self.edges[2 * index], self.edges[2 * index + 1]

    def __iter__(self) -> Iterator[Span]:
        edges = iter(self.edges)
        return zip(edges, edges, strict=True)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PackedSpans):
            return memoryview(self.edges).tobytes() == memoryview(other.edges).tobytes()
        return isinstance(other, tuple) and len(other) == len(self) and tuple(self) == other

    def __hash__(self) -> int:
        self._hash = self._hash or crc32(self.edges)
        return self._hash


def room_for_spans(count: int) -> array[int]:
    return array("Q", (0, 0)) * count


def spans_between(edges: array[int]) -> Sequence[Span]:
    """Return the spans whose starts and ends alternate in `edges`."""
    if len(edges) > 2 * MOST_UNPACKED:
        return PackedSpans(edges)
    each = iter(edges)
    return tuple(zip(each, each, strict=True))
