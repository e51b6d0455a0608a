"""A finding's place, source lines and notes, as text that wraps on a narrow screen.

The terminal underlines an expression on the next row, which wrapping would break. So here the expression is
marked in the line itself, and its label follows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.as_text import describe_place, notes_on, printable, quoted_places
from clscope._findings.reports.page.markup import Markup, tag
from clscope._findings.reports.spans import span_at

_LONGEST_PART = 120  # of a line: generated code has very long ones
_LONGEST_NAMED = 40  # an expression that is repeated beside its label


def describe(finding: FindingRecord) -> Markup:
    """Return what the terminal shows, less the title and what is listed under the finding."""
    quoted = quoted_places(finding)
    parts = [tag("p.where", printable(where))] if (where := describe_place(finding)) else []
    for file in dict.fromkeys(at.file for at in quoted):
        if file != finding.locations[0].file:
            parts.append(tag("p.where", printable(file)))
        here = sorted((at for at in quoted if at.file == file), key=lambda at: at.line)
        lines = [list(places) for _, places in groupby(here, lambda at: at.line)]
        parts.append(
            tag("div.excerpt", *(part for each in lines for part in _line(each, finding.locations[0])))
        )
    notes = ("\n".join(map(printable, note.split("\n"))) for note in notes_on(finding._replace(related=())))
    return tag("div.text", *parts, tag("ul.notes", *(tag("li", note) for note in notes)))


def _line(places: Sequence[LocationRecord], primary: LocationRecord) -> Iterator[Markup]:
    source = places[0].source.rstrip()
    spans = [range(*span_at(source, at.column)) for at in places]
    roles = ["primary" if at is primary else "secondary" for at in places]
    indent = len(source) - len(source.lstrip())
    edges = sorted({indent, len(source), *(edge for span in spans for edge in (span.start, span.stop))})
    pieces: list[str] = []
    for start, stop in pairwise(edges):
        marks = {role for role, span in zip(roles, spans, strict=True) if start in span}
        text = _shortened(source[start:stop])
        pieces.append(tag(f"mark.{'both' if len(marks) > 1 else marks.pop()}", text) if marks else text)
    labels = []
    for at, role, span in zip(places, roles, spans, strict=True):
        is_named = len(set(spans)) > 1 and len(span) <= _LONGEST_NAMED
        subject = f"{source[span.start : span.stop]}: " if is_named else ""
        labels += [tag(f"p.key.{role}", printable(subject + at.label))] if at.label else []
    yield tag("span.number", str(places[0].line))
    yield tag("div", tag("p.code", *pieces), *labels)


def _shortened(text: str) -> str:
    half = _LONGEST_PART // 2
    return printable(text if len(text) <= _LONGEST_PART else f"{text[:half]} \u2026 {text[-half:]}")
