"""Rows of cells in SVG, and the order in which work-items stand in one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from clscope._base.indices import Index
from clscope._findings.reports.page.markup import Markup, tag

CELL = 20
LETTER = 7.3  # the width of one character of a label


class Canvas(NamedTuple):
    """The room for a picture. Each is drawn for a wide and a narrow screen, and the page shows one."""

    name: str
    width: int
    most_cells: int  # in a row


CANVASES = Canvas("wide", 960, 64), Canvas("narrow", 336, 20)


class Grid(NamedTuple):
    """A launch's work-items, numbered group by group, so that a group's cells stand together.

    A short group is numbered as if it were whole, so some numbers are those of no work-item.
    """

    global_size: Index
    local_size: Index
    offset: Index

    @property
    def groups(self) -> list[int]:
        return [-(-total // size) for total, size in zip(self.global_size, self.local_size, strict=True)]

    @property
    def last(self) -> int:
        x, y, z = (start + total - 1 for start, total in zip(self.offset, self.global_size, strict=True))
        return self.number((x, y, z))

    def has(self, number: int) -> bool:
        item, _ = self.ids(number)
        return all(index - start < total for index, total, _, start in zip(item, *self, strict=True))

    def number(self, item: Index) -> int:
        group = local = 0
        axes = zip(item, self.groups, self.local_size, self.offset, strict=True)
        for index, groups, size, start in reversed(list(axes)):
            which, within = divmod(index - start, size)
            group, local = group * groups + which, local * size + within
        return group * prod(self.local_size) + local

    def ids(self, number: int) -> tuple[Index, Index]:
        """Return a work-item's global id and its group's id."""
        group, local = divmod(number, prod(self.local_size))
        ids = []
        for groups, size, start in zip(self.groups, self.local_size, self.offset, strict=True):
            (group, which), (local, within) = divmod(group, groups), divmod(local, size)
            ids.append((start + which * size + within, which))
        (x, gx), (y, gy), (z, gz) = ids
        return (x, y, z), (gx, gy, gz)


class Row(NamedTuple):
    """Cells for some numbers, in order. None stands for a stretch that is left out."""

    numbers: Sequence[int | None]
    top: int
    width: int

    @property
    def step(self) -> float:
        return min(40, self.width / len(self.numbers))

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


def window(wanted: Sequence[int], total: int, most_cells: int) -> list[int | None]:
    """Return the wanted numbers and the ends of `range(total)`, with as many neighbours as fit."""
    shown = set(wanted)
    for reach in range(most_cells):
        near = {n + step for n in {*wanted, 0, total - 1} for step in (-reach, reach)}
        wider = shown | {n for n in near if 0 <= n < total}
        if len(with_gaps(wider)) > most_cells:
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


def svg(parts: Sequence[Markup], width: int, height: int, label: str) -> Markup:
    return tag("svg", *parts, viewBox=f"-1 0 {width + 2} {height}", role="img", **{"aria-label": label})
