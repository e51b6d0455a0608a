"""Rows of cells in SVG, and the order in which work-items stand in one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from clscope._base.indices import Index
from clscope._findings.reports.page.markup import Markup, tag

WIDTH, CELL = 960, 20
MOST_CELLS = 64  # in a row


class Grid(NamedTuple):
    """A launch's work-items, numbered group by group, so that a group's cells stand together."""

    global_size: Index
    local_size: Index
    offset: Index

    def number(self, item: Index) -> int:
        group = local = 0
        for index, total, size, start in reversed(list(zip(item, *self, strict=True))):
            which, within = divmod(index - start, size)
            group, local = group * (total // size) + which, local * size + within
        return group * prod(self.local_size) + local

    def ids(self, number: int) -> tuple[Index, Index]:
        """Return a work-item's global id and its group's id."""
        group, local = divmod(number, prod(self.local_size))
        ids = []
        for total, size, start in zip(*self, strict=True):
            (group, which), (local, within) = divmod(group, total // size), divmod(local, size)
            ids.append((start + which * size + within, which))
        (x, gx), (y, gy), (z, gz) = ids
        return (x, y, z), (gx, gy, gz)


class Row(NamedTuple):
    """Cells for some numbers, in order. None stands for a stretch that is left out."""

    numbers: Sequence[int | None]
    top: int

    @property
    def step(self) -> float:
        return min(40, WIDTH / len(self.numbers))

    def centre(self, number: int) -> float:
        return round((self.numbers.index(number) + 0.5) * self.step, 1)

    def cells(self, roles: Mapping[int, str], describe: Callable[[int], str]) -> Iterator[Markup]:
        for place, number in enumerate(self.numbers):
            if number is None:
                yield caption_at((place + 0.5) * self.step, self.top + 14, "\u2026", "below")
            else:
                left, width = round(place * self.step + 1, 1), round(self.step - 2, 1)
                title = tag("title", describe(number))
                yield tag(
                    f"rect.{roles.get(number, '')}", title, x=left, y=self.top, width=width, height=CELL
                )


def window(wanted: Sequence[int], total: int) -> list[int | None]:
    """Return the wanted numbers and the ends of `range(total)`, with as many neighbours as fit."""
    shown = set(wanted)
    for reach in range(MOST_CELLS):
        near = {n + step for n in {*wanted, 0, total - 1} for step in (-reach, reach)}
        wider = shown | {n for n in near if 0 <= n < total}
        if len(with_gaps(wider)) > MOST_CELLS:
            break
        shown = wider
    return with_gaps(shown)


def with_gaps(numbers: set[int]) -> list[int | None]:
    row: list[int | None] = []
    for number in sorted(numbers):
        row += [None, number] if row and number - 1 not in numbers else [number]
    return row


def caption_at(x: float, y: float, text: str, style: str = "") -> Markup:
    return tag(f"text.{style}", text, x=round(x, 1), y=y)


def svg(parts: Sequence[Markup], height: int, label: str) -> Markup:
    return tag("svg", *parts, viewBox=f"-1 0 {WIDTH + 2} {height}", role="img", **{"aria-label": label})
