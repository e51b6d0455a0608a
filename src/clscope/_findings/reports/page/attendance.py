"""Draws how many of a group's work-items reach a barrier or a copy that all of them must reach.

An engine counts those that arrive, and names only one of each side. So this is a bar, and not a row of cells.
"""

from __future__ import annotations

from clscope._base.words import coordinates, counted, dimensions
from clscope._findings.record import FindingRecord
from clscope._findings.reports.page.markup import Markup, tag


def draw(finding: FindingRecord, arrived: int, expected: int) -> Markup:
    first = finding.occurrences[0]
    sides = (
        ("primary", arrived, ("reaches it", "reach it"), first.work_item),
        ("secondary", expected - arrived, ("does not", "do not"), first.other_item),
    )
    bars, keys = [], []
    for role, count, verbs, item in sides:
        example = (
            f", such as {coordinates(item, dimensions(finding.global_size))}" if item and count > 1 else ""
        )
        bars.append(tag(f"span.{role}", f"{count:,}", style=f"flex-grow:{count}"))
        keys.append(tag(f"span.key.{role}", f"{counted(count, 'work-item')} {verbs[count != 1]}{example}"))
    return tag("figure", tag("div.attendance", *bars), tag("figcaption", *keys))
