"""Collects a session's findings: prints each one when it is first seen, and writes the reports at the end."""

from __future__ import annotations

import importlib
import os
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TextIO

from clscope._base.errors import BuildError, UserError
from clscope._base.settings import Settings
from clscope._base.words import counted
from clscope._findings.profile import Profile
from clscope._findings.reach import NO_REACH, Reach, total_of
from clscope._findings.record import FindingRecord, Mend, identity, with_repeat
from clscope._findings.reports.repeats import Repeats
from clscope._findings.reports.saved_places import SavedPlaces
from clscope._findings.reports.summary import Silenced, Summary
from clscope._findings.reports.suppressions import Suppressions
from clscope._findings.reports.terminal import Terminal

# Exit statuses.
UNUSABLE_INPUT = 2
OUR_FAULT = 70

_WRITERS = {".json": "as_json", ".sarif": "as_sarif", ".html": "as_html"}
_MOST_HAZARDS_PRINTED = 20
_ADVICE = "It may have picked another OpenCL platform, cleared its environment, or ended before computing."


class Reporter:
    """The collector of one session's findings, warnings and errors.

    Each of its `listeners` is called with every finding that is new and not silenced, and each of its
    `hazard_listeners` with every such hazard.
    """

    def __init__(self, settings: Settings, stream: TextIO | None = None) -> None:
        self.listeners: list[Callable[[FindingRecord], None]] = []
        self.hazard_listeners: list[Callable[[FindingRecord], None]] = []
        self._settings = settings
        self._suppressions = Suppressions(settings.suppressions)
        self._baseline = None
        if settings.write_suppressions:
            from clscope._findings.reports.baseline import Baseline

            self._baseline = Baseline(settings.write_suppressions)
        self._paths = [_writable(path) for path in settings.reports]
        self._saved = SavedPlaces(settings.save_source)
        self._terminal = Terminal(settings, stream)
        self._lock = threading.RLock()
        self._error_status = 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._findings: dict[Hashable, FindingRecord] = {}
        self._hazards: dict[Hashable, FindingRecord] = {}
        self._silenced: dict[Hashable, Silenced] = {}
        self._repeats = Repeats()
        self._verdicts: dict[Hashable, Silenced | None] = {}
        self._unlisted: set[Hashable] = set()
        self._profiles: dict[tuple[str, str], Profile] = {}
        self._notices: dict[str, None] = {}
        self._notes: dict[str, str] = {}
        self._reaches = Counter[Reach]()
        self._errors: dict[str, None] = {}
        self._launches = {True: 0, False: 0}

    def report(self, finding: FindingRecord) -> bool:
        """Record a finding or a hazard, and say whether it is a new finding that was shown."""
        if finding.is_hazard and not self._settings.strict:
            self._report_hazard(finding)
            return False
        with self._lock:
            if self._keep_if_silenced(finding):
                return False
            key = self._repeats.key_of(finding)
            if known := self._findings.get(key):
                self._findings[key] = with_repeat(known, finding)
                newly_related = self._findings[key].related[len(known.related) :]
                if finding.program != known.program:  # its copies are counted once, at the end
                    newly_related = tuple(each for each in newly_related if each.relation != "same-bug")
                if newly_related:
                    self._terminal.addition(
                        self._saved.finding(known), [*map(self._saved.related, newly_related)]
                    )
                return False
            if len(self._findings) >= self._settings.max_errors:
                if not self._unlisted:
                    self._terminal.note(
                        "note", f"findings past --max-errors {len(self._findings)} are only counted"
                    )
                self._unlisted.add(key)
                return False
            self._findings[key] = finding
            self._terminal.finding(shown := self._saved.finding(finding))
            if shown.mend:
                self._terminal.mend(shown.mend)
        for listener in self.listeners:
            listener(finding)
        return True

    def _report_hazard(self, hazard: FindingRecord) -> None:
        with self._lock:
            if self._keep_if_silenced(hazard):
                return
            if known := self._hazards.get(key := self._repeats.key_of(hazard)):
                self._hazards[key] = with_repeat(known, hazard)
                return
            most_printed = min(_MOST_HAZARDS_PRINTED, self._settings.max_errors)
            if len(self._hazards) < most_printed:
                self._terminal.hazard(self._saved.finding(hazard))
            elif len(self._hazards) == most_printed:
                self._terminal.note("note", "there are more hazards, which --report lists")
            self._hazards[key] = hazard
        for listener in self.hazard_listeners:
            listener(hazard)

    def _keep_if_silenced(self, finding: FindingRecord) -> bool:
        """Record a finding as silenced, if it is. In each program, its first occurrence decides that."""
        silenced = self._verdicts[identity(finding)] = self._verdict(finding)
        if silenced:
            self._keep_silenced(silenced._replace(finding=finding))
        elif self._baseline:
            self._baseline.add(finding)
        return bool(silenced)

    def _verdict(self, finding: FindingRecord) -> Silenced | None:
        key = identity(finding)
        return self._verdicts[key] if key in self._verdicts else self._suppressions.silence(finding)

    def silences(self, finding: FindingRecord) -> bool:
        with self._lock:
            return self._verdict(finding) is not None

    def mended(self, findings: Sequence[FindingRecord], mend: Mend) -> None:
        """Show what `--fix` made of a launch, and keep it with that launch's new findings."""
        with self._lock:
            for key in self._findings.keys() & map(identity, findings):
                self._findings[key] = self._findings[key]._replace(mend=mend)
            self._terminal.mend(self._saved.finding(findings[0]._replace(mend=mend)).mend or mend)

    def take(self, finding: FindingRecord) -> None:
        self.report(finding)

    def notice(self, text: str) -> None:
        with self._lock:
            if text not in self._notices:
                self._notices[text] = None
                self._terminal.note("warning", text)

    def note(self, key: str, text: str) -> None:
        with self._lock:
            if key not in self._notes:
                self._notes[key] = text
                if not self._settings.quiet:
                    self._terminal.note("note", text)

    def fail(self, error: Exception, doing: str) -> str:
        """Record an error that stopped some work, and return its text. `doing` names that work."""
        is_bad_input = isinstance(error, UserError)
        text = str(error).rstrip() if is_bad_input else describe_our_fault(error, doing)
        with self._lock:
            self._error_status = max(self._error_status, UNUSABLE_INPUT if is_bad_input else OUR_FAULT)
            if text not in self._errors:
                self._errors[text] = None
                lead = "the program does not build:\n" if isinstance(error, BuildError) else ""
                self._terminal.note("error", lead + text)
        return text

    def launched(self, kernel: str, *, checked: bool, reach: Reach = NO_REACH) -> None:
        with self._lock:
            self._reaches[reach] += 1
            self._launches[checked] += 1

    def counted(self, profile: Profile) -> None:
        key = profile.program, profile.kernel
        with self._lock:
            self._profiles[key] = self._profiles[key].plus(profile) if key in self._profiles else profile

    def progress(self, text: str) -> None:
        self._terminal.progress(text)

    def summary(self, status: int = 0, *, used: bool = True) -> Summary:
        with self._lock:
            return Summary(
                self._settings.checks,
                tuple(map(self._saved.finding, self._findings.values())),
                tuple(self._silenced.values()),
                len(self._unlisted),
                self._launches[True],
                self._launches[False],
                tuple(self._notices),
                tuple(self._errors),
                tuple(self._profiles.values()),
                used,
                self._settings.quick,
                status,
                reach=total_of(self._reaches),
                notes=dict(self._notes),
                hazards=tuple(map(self._saved.finding, self._hazards.values())),
            )

    def drain(self) -> Summary:
        """Return what has happened since the last time, and forget it."""
        with self._lock:
            summary = self.summary()
            self._start_afresh()
        return summary

    def absorb(self, summary: Summary) -> None:
        """Take in what a reporter in another process has collected."""
        for finding in (*summary.findings, *summary.hazards):
            self.report(finding)
        for text in summary.notices:
            self.notice(text)
        for key, text in summary.notes.items():
            self.note(key, text)
        for text in summary.errors:
            self.fail(UserError(text), "")
        for profile in summary.profiles:
            self.counted(profile)
        with self._lock:
            for silenced in summary.silenced:
                self._keep_silenced(silenced)
            self._reaches[summary.reach] += 1
            self._launches[True] += summary.launches
            self._launches[False] += summary.unchecked_launches

    def _keep_silenced(self, silenced: Silenced) -> None:
        # A baseline that is written again keeps those of its own rules that are still needed.
        if self._baseline and os.path.abspath(silenced.by.rpartition(", rule ")[0]) == self._baseline.path:
            self._baseline.add(silenced.finding)
        if known := self._silenced.get(key := identity(silenced.finding)):
            silenced = known._replace(finding=with_repeat(known.finding, silenced.finding))
        self._silenced[key] = silenced

    def close(self, status: int = 0, *, used: bool = True) -> int:
        """Write the reports and the summary, and return the exit status."""
        for finding in self._findings.values():
            if finding.other_builds:
                self._terminal.addition(self._saved.finding(finding), ())
        if self._baseline:
            try:
                rules = counted(self._baseline.write(), "rule")
                self.note("baseline", f"wrote {rules} to {self._settings.write_suppressions}")
            except UserError as error:
                self.fail(error, "writing suppressions")
        for path in self._paths:
            try:
                write_report(path, self.summary(status, used=used))
            except UserError as error:
                self.fail(error, "writing a report")
        summary = self.summary(status, used=used)
        if summary.why_unchecked:
            advice = "" if summary.used else f"\n{_ADVICE}"
            self._terminal.note("warning", f"NOTHING WAS CHECKED: {summary.why_unchecked}.{advice}")
        if summary.total or ((summary.launches or summary.hazards) and not self._settings.quiet):
            if summary.reach.sampled or self._settings.schedules:
                self._terminal.reach(summary.reach)
            self._terminal.summary(summary)
        self._terminal.close()
        return status or self._error_status or (self._settings.error_exitcode if summary.total else 0)


def write_report(path: str, summary: Summary) -> None:
    """Write a report in the format that its suffix names."""
    writer = importlib.import_module(
        f"clscope._findings.reports.{_WRITERS[path[path.rindex('.') :].lower()]}"
    )
    try:
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(writer.render(summary))
    except OSError as error:
        raise UserError(f"cannot write the report {path}: {error.strerror}") from None


def describe_our_fault(error: BaseException, doing: str) -> str:
    """Return the message for an exception that is a bug in clscope, with its last few calls."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-4:]
    calls = "".join(f"\n  at {each.filename}:{each.lineno} in {each.name}" for each in reversed(frames))
    return (
        f"internal error while {doing}. This is a bug in clscope, not in your program; please report it."
        f"\n  {type(error).__name__}: {error}{calls}"
    )


def _writable(path: str) -> str:
    """Return a report's absolute path, and empty the file, so that a bad path fails before a long run."""
    try:
        open(path, "w").close()
    except OSError as error:
        raise UserError(f"cannot write the report {path}: {error.strerror}") from None
    return os.path.abspath(path)
