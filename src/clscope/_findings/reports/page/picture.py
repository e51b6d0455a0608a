"""Draws which work-items and which elements a finding involves.

A launch can have millions of work-items, so a row shows those of the first occurrences, their neighbours and
the two ends. Lines join each work-item to the element it touched.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from clscope._base.words import coordinates, counted, dimensions
from clscope._findings.record import FindingRecord
from clscope._findings.reports.page.cells import (
    CELL,
    MOST_CELLS,
    WIDTH,
    Grid,
    Row,
    caption_at,
    svg,
    window,
    with_gaps,
)
from clscope._findings.reports.page.markup import Markup, tag

_GAP = 84
_MOST_ROWS, _DOT = 16, 12  # of the plane


class _Participant(NamedTuple):
    """A work-item's part in an occurrence. Its `role` is the style of its mark in the source."""

    number: int
    element: int | None
    role: str


def draw(finding: FindingRecord) -> Markup:
    """Return a figure, or nothing if the finding is not about work-items."""
    if not (finding.occurrences and finding.global_size and finding.local_size):
        return Markup()
    x, y, z = (
        whole + -whole % size for whole, size in zip(finding.global_size, finding.local_size, strict=True)
    )
    grid = Grid((x, y, z), finding.local_size, finding.global_offset)
    participants = _fitting(list(_participants(finding, grid)))
    items = Row(window([t.number for t in participants], prod(grid.global_size)), 40)
    parts = list(_work_items(grid, items, participants))
    height = items.top + CELL + 8
    if (
        touched := [t.element for t in participants if t.element is not None]
    ) and finding.elements is not None:
        elements = Row(window(touched, finding.elements), items.top + CELL + _GAP)
        parts += [*_links(items, elements, participants), *_elements(finding, elements, participants)]
        height = elements.top + CELL + 42
    figures = [svg(parts, height, "the work-items and elements involved")]
    if dimensions(finding.global_size) > 1:
        figures.append(_plane(grid, participants))
    shown = sum(participant.role != "secondary" for participant in participants)
    caption = f"{shown:,} of {counted(max(finding.count, shown), 'occurrence')}. Point at a cell for its id."
    return tag("figure", *figures, tag("figcaption", *_key(finding, participants), caption))


def _key(finding: FindingRecord, participants: Sequence[_Participant]) -> Iterator[Markup]:
    """Say what the colours mean, if there is more than one."""
    roles = set(_roles(participants).values())
    if roles != {"primary"}:
        places = [f"on line {at.line}" if at.line else "" for at in finding.locations]
        if finding.check in ("races", "uniform-writes"):
            places = [
                f"{at.label.partition(' by ')[0]} {on}"
                for at, on in zip(finding.locations, places, strict=True)
            ]
        elif finding.check == "divergence":
            places = places[-2:]
        first, second, *_ = *places, "the other work-item", ""
        yield from (tag("span.key", first), tag("span.key.secondary", second))
        if "both" in roles:
            yield tag("span.key.both", "both")


def _participants(finding: FindingRecord, grid: Grid) -> Iterator[_Participant]:
    for item, other, element in finding.occurrences:
        yield _Participant(grid.number(item), element, "primary")
        if other is not None and other != item and finding.check != "uninit":
            yield _Participant(grid.number(other), element, "secondary")


def _fitting(participants: list[_Participant]) -> list[_Participant]:
    """Keep the first occurrences, as many as fit in a row with the gaps between them."""
    while len(participants) > 2:
        rows = [t.number for t in participants], [t.element or 0 for t in participants]
        if all(len(with_gaps(set(numbers))) <= MOST_CELLS - 2 for numbers in rows):
            break
        while participants.pop().role == "secondary":
            pass
    return participants


def _work_items(grid: Grid, row: Row, participants: Sequence[_Participant]) -> Iterator[Markup]:
    used = dimensions(grid.global_size)

    def describe(number: int) -> str:
        item, group = grid.ids(number)
        return f"work-item {coordinates(item, used)}, in group {coordinates(group, used)}"

    yield caption_at(0, 12, f"{counted(prod(grid.global_size), 'work-item')}, group by group", "heading")
    roles = _roles(participants)
    yield from row.cells(roles, describe)
    last, free = None, 0.0
    for number in (n for n in row.numbers if n is not None):
        item, group = grid.ids(number)
        left = round(row.centre(number) - row.step / 2, 1)
        if group != last:
            yield tag("path.edge", d=f"M{left} {row.top - 18}v{CELL + 18}")
            label = f"group {coordinates(group, used)}"
            if free <= left <= WIDTH - 7 * len(label):
                yield caption_at(left + 4, row.top - 7, label)
                free = left + 7 * len(label) + 4
        last = group
        if used == 1 and len(str(item[0])) * 6.2 < row.step:
            yield caption_at(
                row.centre(number),
                row.top + 14,
                str(item[0]),
                "inside.marked" if number in roles else "inside",
            )


def _elements(finding: FindingRecord, row: Row, participants: Sequence[_Participant]) -> Iterator[Markup]:
    name, total = finding.variable or "the object", finding.elements or 0
    roles = {
        t.element: "primary" if 0 <= t.element < total else "outside"
        for t in participants
        if t.element is not None
    }
    yield from row.cells(roles, lambda number: f"element {number:,} of {name}")
    free = 0.0
    for number in (n for n in row.numbers if n is not None):
        half = len(str(number)) * 3.4
        if free <= row.centre(number) - half and row.centre(number) + half <= WIDTH:
            yield caption_at(row.centre(number), row.top + CELL + 13, str(number), "below")
            free = row.centre(number) + half + 5
    outside = "; dashed cells are out of bounds" if "outside" in roles.values() else ""
    yield caption_at(0, row.top + CELL + 34, f"{name}: {counted(total, 'element')}{outside}", "heading")


def _links(items: Row, elements: Row, participants: Sequence[_Participant]) -> Iterator[Markup]:
    top, middle = items.top + CELL, items.top + CELL + _GAP // 2
    first = {t for t in participants[:2] if t is participants[0] or t.role == "secondary"}
    for participant in dict.fromkeys(reversed(participants)):
        if participant.element is not None:
            start, end = items.centre(participant.number), elements.centre(participant.element)
            curve = f"M{start} {top}C{start} {middle} {end} {middle} {end} {elements.top}"
            yield tag(f"path.link.{participant.role}.{'first' if participant in first else ''}", d=curve)


def _plane(grid: Grid, participants: Sequence[_Participant]) -> Markup:
    """Draw the work-items around the first one as they lie in x and y, with gaps between the groups."""
    first, used, roles = (
        grid.ids(participants[0].number)[0],
        dimensions(grid.global_size),
        _roles(participants),
    )

    def positions(axis: int, most: int) -> dict[int, int]:
        total, size, offset = (sizes[axis] for sizes in grid)
        start = max(0, min(first[axis] - offset - most // 2, total - most))
        shown = range(start, min(start + most, total))
        return {offset + n: (n - start) * (_DOT + 1) + 2 * (n // size - start // size) for n in shown}

    xs, ys = positions(0, MOST_CELLS), positions(1, _MOST_ROWS)
    layer = f", at z = {first[2]}" if used == 3 else ""
    heading = f"x from {min(xs)} to {max(xs)} across, y from {min(ys)} to {max(ys)} down{layer}"
    parts = [caption_at(0, 12, heading, "heading")]
    for (x, left), (y, top) in product(xs.items(), ys.items()):
        role = roles.get(grid.number((x, y, first[2])), "")
        title = tag("title", f"work-item {coordinates((x, y, first[2]), used)}") if role else ""
        parts.append(tag(f"rect.{role}", title, x=left, y=top + 20, width=_DOT, height=_DOT))
    return svg(parts, max(ys.values()) + 36, "the work-items involved, by x and y")


def _roles(participants: Sequence[_Participant]) -> dict[int, str]:
    roles: dict[int, str] = {}
    for number, _, role in participants:
        roles[number] = role if roles.get(number, role) == role else "both"
    return roles
