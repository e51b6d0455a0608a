"""The HTML report: one page that runs no script and fetches nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib.resources import files

from clscope._base.exit_status import crashed
from clscope._base.version import VERSION
from clscope._findings.record import FindingRecord, Mend
from clscope._findings.reports.as_text import MEND_CAVEAT, diff_of, place, printable
from clscope._findings.reports.page import excerpt, heat, picture
from clscope._findings.reports.page.markup import Markup, join, prose, tag
from clscope._findings.reports.summary import Summary

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_MOST_PICTURES = 100


def render(summary: Summary) -> str:
    style = Markup(files("clscope._findings.reports.page").joinpath("style.css").read_text(encoding="utf-8"))
    head = tag("head", _HEAD, tag("title", f"clscope: {_verdict(summary)}"), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, tag('body', *_body(summary)), lang='en')}\n"


def _body(summary: Summary) -> Iterator[Markup]:
    facts = f"checks: {', '.join(summary.check_names) or 'none'} \u00b7 clscope {VERSION}"
    if reach := summary.reach.text():
        facts += f" \u00b7 {reach}"
    yield tag(
        "header",
        tag("h1", "clscope"),
        tag(f"p.verdict.{_mood(summary)}", _verdict(summary)),
        tag("p.faint", facts),
    )
    yield from (tag("div.card.notice.bad", text) for text in summary.errors)
    yield from (tag("div.card.notice", prose(text)) for text in (*summary.notices, *summary.notes.values()))
    if len(summary.findings) > 2:
        yield _index(summary.findings)
    shown_with: dict[Mend, int] = {}
    for number, finding in enumerate(summary.findings, 1):
        figure = picture.draw(finding) if number <= _MOST_PICTURES else ""
        mend = (
            _mend(finding.mend, shown_with.setdefault(finding.mend, number), number) if finding.mend else ""
        )
        parts = tag("h3", _title(finding)), excerpt.describe(finding), mend, figure, *_related(finding)
        yield tag("section.card", *parts, id=f"finding-{number}")
    if summary.hazards:
        yield tag("h2", "Hazards")
    for number, hazard in enumerate(summary.hazards, 1):
        title = tag("h3", tag("span.check.hazard", hazard.kind), prose(hazard.message))
        yield tag("section.card", title, excerpt.describe(hazard), *_related(hazard), id=f"hazard-{number}")
    if summary.silenced:
        yield tag("h2", "Silenced")
    for finding, by, _, reason in summary.silenced:
        why = tag("p.faint", f"silenced by {by}" + (f": {reason}" if reason else ""))
        yield tag(
            "details.card",
            tag("summary", _title(finding)),
            why,
            excerpt.describe(finding),
            *_related(finding),
        )
    if summary.profiles:
        yield tag("h2", "Instruction counts")
    yield from map(heat.section, summary.profiles)


def _verdict(summary: Summary) -> str:
    text = f"Nothing was checked: {summary.why_unchecked}" if summary.why_unchecked else summary.headline()
    return f"T{summary.ending[1:]}. {text}" if summary.ending else text


def _mood(summary: Summary) -> str:
    """Return the headline's class. It is green only if a program that ran to its end was found clean."""
    if summary.total or summary.errors or summary.why_unchecked or crashed(summary.status):
        return "bad"
    return "doubtful" if summary.status or summary.hazards or not summary.checks else "good"


def _index(findings: Sequence[FindingRecord]) -> Markup:
    rows = (
        tag(
            "tr",
            tag("td", tag("span.check", finding.check)),
            tag("td", tag("a", prose(finding.message), href=f"#finding-{number}")),
            tag("td.faint.place", *map(place, finding.locations[:1])),
            tag("td.faint.count", f"\u00d7{finding.count:,}"),
        )
        for number, finding in enumerate(findings, 1)
    )
    return tag("nav.card", tag("table.index", *rows))


def _title(finding: FindingRecord) -> Markup:
    return join(tag("span.check", finding.check), prose(finding.message))


def _mend(mend: Mend, first: int, number: int) -> Markup:
    """Return a mend, which is spelled out under the `first` of the findings that it mends."""
    if not mend.hunks:
        return tag("div.mend", tag("p.faint", "No mend: ", prose(mend.description)))
    if first != number:
        return tag(
            "div.mend", tag("a", f"The mend of finding {first} mends this too.", href=f"#finding-{first}")
        )
    lines = (tag(f"p.code.{style or 'kept'}", printable(text)) for text, style in diff_of(mend))
    title = tag("h3", tag("span.check.mended", "mend"), prose(mend.description))
    return tag("div.mend", title, tag("div.text.diff", *lines), tag("p.faint", f"W{MEND_CAVEAT[1:]}."))


def _related(finding: FindingRecord) -> Iterator[Markup]:
    """Yield the whole text of each finding that is listed under this one, folded away."""
    for relation, reason, each in finding.related:
        title = tag("summary", tag("span.faint", f"{relation.replace('-', ' ')}: "), _title(each))
        yield tag(
            "details.related", title, tag("p.faint", f"listed here because {reason}"), excerpt.describe(each)
        )
