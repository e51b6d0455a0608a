"""What a launch from Python gives back. These records are public, so they copy the internal ones."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace

from clscope._base.errors import UserError
from clscope._base.settings import REPORT_SUFFIXES
from clscope._findings import record
from clscope._findings.reports.as_text import render_finding, render_hazard
from clscope._findings.reports.reporter import write_report
from clscope._findings.reports.summary import Summary


@dataclass(frozen=True, slots=True)
class Location:
    """A place that a finding points at. `work_item` is a global id."""

    file: str
    line: int
    column: int
    label: str
    work_item: tuple[int, int, int] | None


@dataclass(frozen=True, slots=True)
class Finding:
    """Every occurrence of one kind of bug at the same places. `str()` gives its full text."""

    check: str
    kind: str
    message: str
    kernel: str | None
    count: int
    locations: tuple[Location, ...]
    notes: tuple[str, ...]
    _text: str = field(repr=False)
    related: tuple[Finding, ...] = ()  # what follows from this finding, or shows it in another way
    schedule: int | None = None  # the seed that repeats it, if it is not from the default order

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, slots=True)
class Result:
    """What came of a launch. `output` is what it printed, and `str()` gives the whole report."""

    findings: tuple[Finding, ...]
    output: str
    finished: bool
    warnings: tuple[str, ...]
    _summary: Summary = field(repr=False)
    hazards: tuple[Finding, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """How the results of other orders differed."""
        return tuple(self._summary.notes.values())

    @property
    def settled(self) -> bool:
        """Whether the verdict holds for every order of the work-items, and not just for those tried."""
        return bool(self._summary.reach.settled)

    def __str__(self) -> str:
        reach = self._summary.reach
        remarks = [f"warning: {text}" for text in self.warnings] + [f"note: {text}" for text in self.notes]
        remarks += [reach.text()] if reach.sampled else []
        return "\n\n".join([*map(str, self.findings + self.hazards), *remarks, self._summary.headline()])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a report, in the format that the suffix names: .json, .sarif or .html."""
        if not os.fspath(path).lower().endswith(REPORT_SUFFIXES):
            raise ValueError(f"{os.fspath(path)} must end in .json, .sarif or .html")
        try:
            write_report(os.fspath(path), self._summary)
        except UserError as error:
            raise OSError(str(error)) from None


def make_result(summary: Summary, output: bytes, *, finished: bool) -> Result:
    findings = tuple(map(_public, summary.findings))
    hazards = tuple(replace(_public(hazard), _text=render_hazard(hazard)) for hazard in summary.hazards)
    return Result(findings, output.decode(errors="replace"), finished, summary.notices, summary, hazards)


def _public(finding: record.FindingRecord) -> Finding:
    locations = tuple(Location(*at[:5]) for at in finding.locations)
    check, kind, message, kernel, count = finding[:5]
    related = tuple(_public(each.finding) for each in finding.related)
    text = render_finding(finding)
    return Finding(
        check, kind, message, kernel, count, locations, finding.notes, text, related, finding.schedule
    )
