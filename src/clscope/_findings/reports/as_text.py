"""Findings as text, laid out like a compiler's errors.

The layout is a list of lines of styled pieces, which are then painted.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from clscope._base.words import coordinates, dimensions
from clscope._findings.record import FindingRecord, LocationRecord, Mend, Related
from clscope._findings.reports.colours import paint
from clscope._findings.reports.spans import span_at

Piece = tuple[str, str]  # text and its style
Line = list[Piece]

_WIDEST = 140  # a longer source line is cut down to the parts around its marks
_CONTEXT = 24
_DEEPEST_STACK = 8
_MOST_RELATED = 4  # the text spells out this many under one finding
_MOST_PLACES = 12  # and gives the lines of this many more
_DIFF_STYLES = {"+": "added", "-": "removed", " ": ""}
MEND_CAVEAT = "with this, the launch is clean. It was tried on this input alone, so read it before you use it"
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class _Underline(NamedTuple):
    """A labelled underline, from one column of the screen up to another."""

    start: int
    end: int
    label: str
    style: str
    stroke: str  # the character to draw it with; a blank where the expression is underlined already


def render_finding(finding: FindingRecord, *, colour: bool = False) -> str:
    return _painted(lay_out(finding), colour)


def render_hazard(hazard: FindingRecord, *, colour: bool = False) -> str:
    """Return a hazard's brief text: its message, its first place with that line's source, and its notes."""
    lines: list[Line] = [[(f"hazard[{hazard.kind}]", "warning"), (f": {hazard.message}", "strong")]]
    if where := describe_place(hazard._replace(group=None)):
        lines.append([("  --> ", "gutter"), (where, "")])
    for at in hazard.locations[:1]:
        if source := at.source.strip():
            start = max(at.column - 1 - (len(at.source) - len(at.source.lstrip())), 0)
            text, _ = _shortened(source, [_Underline(start, start + _WIDEST, "", "", "")])
            lines.append([("   | ", "gutter"), (text, "")])
    return _painted(_printable([*lines, *_note_lines(hazard.notes, "  ")]), colour)


def render_addition(finding: FindingRecord, related: Sequence[Related], *, colour: bool = False) -> str:
    """Return more on a finding that was shown before: what is newly listed under it, or else its builds."""
    heading = [(f"note[{finding.check}]", "note"), (f": more about the finding{_at(finding)}", "strong")]
    notes = _related_notes(related) if related else [_builds_note(finding)]
    return _painted(_printable([heading, *_note_lines(notes, "  ")]), colour)


def render_mend(mend: Mend, *, colour: bool = False) -> str:
    heading = [("mend", "good") if mend.hunks else ("no mend", "note"), (f": {mend.description}", "strong")]
    notes = _note_lines([MEND_CAVEAT] if mend.hunks else [], "  ")
    diff = (
        paint(printable(text), style, colour) for text, style in diff_of(mend)
    )  # with any trailing blanks
    return "\n".join(
        [_painted(_printable([heading]), colour), *diff, *(_painted([each], colour) for each in notes)]
    )


def diff_of(mend: Mend) -> Iterator[Piece]:
    """Yield the lines of a mend as a unified diff."""
    for file, hunks in groupby(mend.hunks, lambda hunk: hunk.file):
        yield from ((f"{sign} {file}", "gutter") for sign in ("---", "+++"))
        shift = 0
        for hunk in hunks:
            before, after = len(hunk.side("-")), len(hunk.side("+"))
            yield f"@@ -{hunk.line},{before} +{hunk.line + shift},{after} @@", "gutter"
            yield from ((text, _DIFF_STYLES[text[0]]) for text in hunk.lines)
            shift += after - before


def _builds_note(finding: FindingRecord) -> str:
    return f"it is in {len(finding.other_builds) + 1:,} builds of this code"


def describe_related(related: Related) -> str:
    """Return two lines: how a finding stands to the one that it is listed under, and its message."""
    relation, reason, finding = related
    places = list(dict.fromkeys((at.file, at.line, at.column) for at in finding.locations[:2] if at.line))
    others = [f" and {line}:{column}" for file, line, column in places[1:] if file == places[0][0]]
    where = _at(finding) + "".join(others if relation == "same-bug" else ())
    return f"{relation.replace('-', ' ')}: {finding.kind}{where}, because {reason}\n{finding.message}"


def _at(finding: FindingRecord) -> str:
    return f" at {place(finding.locations[0])}" if finding.locations else ""


def _painted(lines: Iterable[Line], colour: bool) -> str:
    texts = ("".join(paint(text, style, colour) for text, style in line) for line in lines)
    return "\n".join(text.rstrip() for text in texts)


def lay_out(finding: FindingRecord) -> list[Line]:
    """Return a finding's lines: the heading, the place, the quoted source, and the notes."""
    lines: list[Line] = [[(f"error[{finding.check}]", "error"), (f": {finding.message}", "strong")]]
    width = max(4, *(len(str(at.line)) + 1 for at in (*finding.locations, *finding.landmarks)), 0)
    margin = " " * (width - 2)
    if where := describe_place(finding):
        lines.append([(f"{margin}--> ", "gutter"), (where, "")])
    quoted = quoted_places(finding)
    for file in dict.fromkeys(at.file for at in quoted):
        here = [at for at in quoted if at.file == file]
        if file != finding.locations[0].file:
            lines.append([(f"{margin}::: ", "gutter"), (place(here[0]), "")])
        lines += _excerpt(here, finding.locations[0], width)
    lines += _note_lines(notes_on(finding), margin)
    return _printable(lines)


def _note_lines(notes: Iterable[str], margin: str) -> Iterator[Line]:
    for note in notes:
        first, *rest = note.split("\n")
        yield [(f"{margin} = ", "gutter"), (first, "")]
        yield from ([(f"{margin}   {more}", "")] for more in rest)


def _printable(lines: Iterable[Line]) -> list[Line]:
    return [[(printable(text), style) for text, style in line] for line in lines]


def printable(text: str) -> str:
    """Replace the characters by which a kernel's text could control the terminal, or turn text around."""
    return _CONTROLS.sub("\ufffd", text)


def place(at: LocationRecord) -> str:
    """Return `file:line:column`, or as much of it as is known."""
    if not at.line:
        function = f" in `{at.function}`" if at.function else ""
        return at.file if at.site is None else f"instruction {at.site}{function}"
    return f"{at.file}:{at.line}" + (f":{at.column}" if at.column else "")


def describe_place(finding: FindingRecord) -> str:
    parts = [place(at) for at in finding.locations[:1]]
    if finding.kernel:
        parts.append(f"kernel `{finding.kernel}`")
    if finding.group:
        parts.append(f"group {coordinates(finding.group, dimensions(finding.global_size))}")
    if finding.launch:
        parts.append(f"launch {finding.launch}")
    if finding.schedule:
        parts.append(f"schedule {finding.schedule}")
    return ", ".join(filter(None, parts))


def quoted_places(finding: FindingRecord) -> list[LocationRecord]:
    """Return the locations and the landmarks whose line of source can be shown."""
    return [at for at in (*finding.locations, *finding.landmarks) if at.line and at.source.strip()]


def notes_on(finding: FindingRecord) -> Iterator[str]:
    """Yield all that is said below a finding's source lines."""
    quoted = quoted_places(finding)
    for at in finding.locations:
        if at not in quoted and at.label:
            yield ": ".join(filter(None, (place(at), at.label)))
    stacks = {(at.function, at.stack): at for at in reversed(finding.locations) if at.stack}
    for at in reversed(stacks.values()):
        calls = [f"called from `{f.function}` at {f.file}:{f.line}:{f.column}" for f in at.stack]
        if len(calls) > _DEEPEST_STACK:
            calls[_DEEPEST_STACK - 2 : -1] = [f"through {len(calls) - _DEEPEST_STACK + 1} more calls"]
        alike = [each for each in finding.locations if each.line == at.line and each.stack != at.stack]
        subject = f"line {at.line}" + (f" ({at.label})" if alike else "")
        yield f"{subject} is in `{at.function}`, " + ",\n".join(calls)
    yield from finding.notes
    if finding.count > 1:
        yield f"{finding.count - 1:,} more like this"
    if finding.other_builds:
        yield _builds_note(finding)
    yield from _related_notes(finding.related)


def _related_notes(related: Sequence[Related]) -> Iterator[str]:
    yield from map(describe_related, related[:_MOST_RELATED])
    if rest := related[_MOST_RELATED:]:
        kinds = ", ".join(dict.fromkeys(each.finding.kind for each in rest))
        lines = sorted({at.line for each in rest for at in each.finding.locations[:1] if at.line})
        listed = ", ".join(map(str, lines[:_MOST_PLACES])) + ", ..." * (len(lines) > _MOST_PLACES)
        where = f" on line{'s' * (len(lines) > 1)} {listed}" if lines else ""
        yield f"and {len(rest):,} more ({kinds}){where}, which --report lists"


def _excerpt(places: Sequence[LocationRecord], primary: LocationRecord, width: int) -> Iterator[Line]:
    previous = None
    for number, group in groupby(sorted(places, key=lambda at: at.line), lambda at: at.line):
        if previous is not None and number > previous + 1:
            yield [("...".rjust(width), "gutter")]
        previous, on_line = number, list(group)
        source = on_line[0].source.rstrip()
        marks = []
        for at in on_line:
            start, end = (_cells(source[:index]) for index in span_at(source, at.column))
            style, stroke = ("primary", "^") if at is primary else ("secondary", "-")
            marks.append(_Underline(start, max(end, start + 1), at.label, style, stroke))
        text, marks = _shortened(source.expandtabs(4), marks)
        yield [(f"{number:>{width}} | ", "gutter"), (text, "")]
        for row in _underlines(marks):
            yield [(f"{'':>{width}} | ", "gutter"), *row]


def _cells(text: str) -> int:
    """Return how many columns of the screen a text takes."""
    widths = (
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text.expandtabs(4)
    )
    return len(text.expandtabs(4)) if text.isascii() else sum(widths)


def _shortened(text: str, marks: list[_Underline]) -> tuple[str, list[_Underline]]:
    """Cut a very long line, as generated code has, down to the stretches around its marks."""
    if len(text) <= _WIDEST:
        return text, marks
    shown, moved, upto = "", [], 0
    for mark in sorted(marks):
        end = min(mark.end, mark.start + _WIDEST // 2)
        if mark.start - _CONTEXT > upto + 4:
            shown, upto = shown + (" ... " if upto else "... "), mark.start - _CONTEXT
        shift = len(shown) - upto
        shown, upto = shown + text[upto : end + _CONTEXT], max(upto, end + _CONTEXT)
        moved.append(mark._replace(start=mark.start + shift, end=end + shift))
    return shown + (" ..." if upto < len(text) else ""), moved


def _underlines(marks: Sequence[_Underline]) -> Iterator[Line]:
    """Yield the rows under a source line. Marks that overlap get rows of their own."""
    layers: list[list[_Underline]] = []
    underlined: set[tuple[int, int]] = set()
    for mark in marks:
        if mark[:2] in underlined:
            layers.append([mark._replace(stroke=" ")])
            continue
        underlined.add(mark[:2])
        free = (layer for layer in layers if all(mark.start > m.end or m.start > mark.end for m in layer))
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append(mark)
    for layer in map(sorted, layers):
        *others, last = layer
        strokes = [(m.start, m.stroke * (m.end - m.start), m.style) for m in layer]
        yield _row([*strokes, (last.end + 1, last.label, last.style)])
        others = [mark for mark in others if mark.label]
        while others:
            mark = others.pop()
            yield _row([*((m.start, "|", m.style) for m in others), (mark.start, mark.label, mark.style)])


def _row(pieces: Sequence[tuple[int, str, str]]) -> Line:
    row: Line = []
    column = 0
    for start, text, style in pieces:
        if text:
            row += [(" " * (start - column), ""), (text, style)]
            column = start + len(text)
    return row
