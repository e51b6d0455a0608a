"""A collection of things that lie in memory, which quickly gives those that overlap a span."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

from clscope._device.spans import Span


class Spanning(Protocol):
    start: int
    end: int


_Item = TypeVar("_Item", bound=Spanning)


class SpanIndex(Generic[_Item]):
    """Items with a `start` and an `end`, which may overlap each other.

    Spans are sorted in classes whose sizes are within a factor of two. So a search knows how far before its
    start it must begin, and one long span does not slow the search among many short ones.
    """

    def __init__(self) -> None:
        self._items: dict[Span, dict[_Item, None]] = {}
        self._classes: dict[int, list[Span]] = {}  # by the number of bits in the size

    def __bool__(self) -> bool:
        return bool(self._items)

    def __iter__(self) -> Iterator[_Item]:
        return (item for items in self._items.values() for item in items)

    def add(self, item: _Item) -> None:
        start, end = span = item.start, item.end
        if items := self._items.get(span):
            items[item] = None
        else:
            self._items[span] = {item: None}
            insort(self._classes.setdefault((end - start).bit_length(), []), span)

    def remove(self, item: _Item) -> None:
        items = self._items[span := (item.start, item.end)]
        del items[item]
        if not items:
            del self._items[span]
            spans = self._classes[(item.end - item.start).bit_length()]
            del spans[bisect_left(spans, span)]

    def has_overlapping(self, start: int, end: int) -> bool:
        for bits, spans in self._classes.items():
            at = bisect_left(spans, (end,)) - 1
            while at >= 0 and spans[at][0] + (1 << bits) > start:
                if spans[at][1] > start:
                    return True
                at -= 1
        return False

    def overlapping(self, start: int, end: int) -> Iterator[_Item]:
        """Yield the items that have a byte in a span. Of those with equal spans, the newest comes first."""
        for bits, spans in self._classes.items():
            for at in range(bisect_left(spans, (start - (1 << bits),)), bisect_left(spans, (end,))):
                if spans[at][1] > start:
                    yield from reversed(self._items[spans[at]])
