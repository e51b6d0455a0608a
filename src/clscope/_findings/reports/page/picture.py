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
from clscope._findings.record import FindingRecord, Occurrence
from clscope._findings.reports.page import attendance
from clscope._findings.reports.page.cells import (
    CANVASES,
    CELL,
    LETTER,
    Canvas,
    Grid,
    Row,
    caption_at,
    svg,
    window,
    with_gaps,
)
from clscope._findings.reports.page.markup import Markup, join, tag

_GAP = 84
_LONGEST_ACCESS = 16  # elements, as in the widest vector
_MOST_ROWS, _DOT = 16, 12  # of the plane


class _Participant(NamedTuple):
    """A work-item's part in an occurrence. Its `role` is the style of its mark in the source.

    `elements` are those that it touched. The first is the one to blame, where its line ends.
    """

    number: int
    elements: tuple[int, ...]
    role: str


def draw(finding: FindingRecord) -> Markup:
    """Return a figure, or nothing if the finding is not about work-items."""
    if not (finding.occurrences and finding.global_size and finding.local_size):
        return Markup()
    if finding.attendance:
        return attendance.draw(finding, *finding.attendance)
    grid = Grid(finding.global_size, finding.local_size, finding.global_offset)
    return join(*(_figure(finding, grid, canvas) for canvas in CANVASES))


def _figure(finding: FindingRecord, grid: Grid, canvas: Canvas) -> Markup:
    _, width, most_cells = canvas
    participants = _fitting(list(_participants(finding, grid)), most_cells)
    numbers = window([each.number for each in participants], grid.last + 1, most_cells)
    items = Row([number for number in numbers if number is None or grid.has(number)], 40, width)
    parts = list(_work_items(grid, items, participants))
    height = items.top + CELL + 8
    touched = [element for each in participants for element in each.elements]
    legend = ""
    if touched and finding.elements is not None:
        elements = Row(window(touched, finding.elements, most_cells), items.top + CELL + _GAP, width)
        parts += [*_links(items, elements, participants), *_elements(finding, elements, touched)]
        height = elements.top + CELL + 42
        if not all(0 <= element < finding.elements for element in touched):
            legend = " Dashed cells are out of bounds."
    figures = [svg(parts, width, height, "the work-items and elements involved")]
    if dimensions(finding.global_size) > 1:
        figures.append(_plane(grid, participants, canvas))
    shown = sum(participant.role != "secondary" for participant in participants)
    caption = f"{shown:,} of {counted(max(finding.count, shown), 'occurrence')}."
    if finding.check == "divergence":
        caption += " Each colours one work-item from each side."
    key = _key(finding, participants)
    return tag(f"figure.{canvas.name}", *figures, tag("figcaption", *key, caption, legend))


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
            if len(set(places)) < len(places):  # on one line, it is the labels that tell the two apart
                places = [at.label for at in finding.locations[-2:]]
        first, second, *_ = *places, "the other work-item", ""
        yield from (tag("span.key", first), tag("span.key.secondary", second))
        if "both" in roles:
            yield tag("span.key.both", "both")


def _participants(finding: FindingRecord, grid: Grid) -> Iterator[_Participant]:
    for occurrence in finding.occurrences:
        item, other = occurrence.work_item, occurrence.other_item
        elements = _touched(occurrence, finding.elements or 0)
        yield _Participant(grid.number(item), elements, "primary")
        if other is not None and other != item and finding.check != "uninit":
            yield _Participant(grid.number(other), elements, "secondary")


def _touched(occurrence: Occurrence, total: int) -> tuple[int, ...]:
    """Return an access's elements, with one that is out of bounds first. A long copy gives only some."""
    if (first := occurrence.element) is None:
        return ()
    last = first if occurrence.last_element is None else occurrence.last_element
    blamed = total if 0 <= first < total <= last else first
    covered = range(first, last + 1) if last - first < _LONGEST_ACCESS else (first, last)
    return blamed, *(element for element in covered if element != blamed)


def _fitting(participants: list[_Participant], most_cells: int) -> list[_Participant]:
    """Keep the first occurrences, as many as fit in a row with the gaps between them."""
    while any(each.role == "primary" for each in participants[1:]):
        rows = {each.number for each in participants}, {e for each in participants for e in each.elements}
        if all(len(with_gaps(numbers)) <= most_cells - 4 for numbers in rows):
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
            if free <= left <= row.width - LETTER * len(label) - 4:
                yield caption_at(left + 4, row.top - 7, label)
                free = left + LETTER * len(label) + 4
        last = group
        if used == 1 and len(str(item[0])) * LETTER < row.step:
            yield caption_at(
                row.centre(number),
                row.top + 14,
                str(item[0]),
                "inside.marked" if number in roles else "inside",
            )


def _elements(finding: FindingRecord, row: Row, touched: Sequence[int]) -> Iterator[Markup]:
    name, total = finding.variable or "the object", finding.elements or 0
    roles = {element: "primary" if 0 <= element < total else "outside" for element in touched}
    yield from row.cells(roles, lambda number: f"element {number:,} of {name}")
    # The first occurrence's element is labelled first, as the text names it. Others follow where they fit.
    labelled: list[tuple[float, float]] = []
    for number in (touched[0], *(n for n in row.numbers if n is not None)):
        half = len(str(number)) * LETTER / 2 + 3
        centre = min(max(row.centre(number), half), row.width - half)
        is_free = all(abs(centre - other) >= half + reach for other, reach in labelled)
        if is_free and (not labelled or abs(centre - row.centre(number)) < row.step / 2):
            labelled.append((centre, half))
            yield caption_at(centre, row.top + CELL + 14, str(number), "below")
    shown_name = name if len(name) <= 24 else f"{name[:23]}\u2026"
    yield caption_at(0, row.top + CELL + 35, f"{shown_name}: {counted(total, 'element')}", "heading")


def _links(items: Row, elements: Row, participants: Sequence[_Participant]) -> Iterator[Markup]:
    top, middle = items.top + CELL, items.top + CELL + _GAP // 2
    first = {t for t in participants[:2] if t is participants[0] or t.role == "secondary"}
    for participant in dict.fromkeys(reversed(participants)):
        if participant.elements:
            start, end = items.centre(participant.number), elements.centre(participant.elements[0])
            curve = f"M{start} {top}C{start} {middle} {end} {middle} {end} {elements.top}"
            yield tag(f"path.link.{participant.role}.{'first' if participant in first else ''}", d=curve)


def _plane(grid: Grid, participants: Sequence[_Participant], canvas: Canvas) -> Markup:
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

    xs, ys = positions(0, canvas.most_cells), positions(1, _MOST_ROWS)
    layer = f", at z = {first[2]}" if used == 3 else ""
    heading = f"x {min(xs)} to {max(xs)} across, y {min(ys)} to {max(ys)} down{layer}"
    parts = [caption_at(0, 12, heading, "heading")]
    for (x, left), (y, top) in product(xs.items(), ys.items()):
        role = roles.get(grid.number((x, y, first[2])), "")
        title = tag("title", f"work-item {coordinates((x, y, first[2]), used)}") if role else ""
        parts.append(tag(f"rect.{role}", title, x=left, y=top + 20, width=_DOT, height=_DOT))
    return svg(parts, canvas.width, max(ys.values()) + 36, "the work-items involved, by x and y")


def _roles(participants: Sequence[_Participant]) -> dict[int, str]:
    roles: dict[int, str] = {}
    for number, _, role in participants:
        roles[number] = role if roles.get(number, role) == role else "both"
    return roles
