"""Where text goes: standard error or the log, with colour and a progress line on a terminal."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._findings.reach import Reach
from clscope._findings.record import FindingRecord, Mend, Related
from clscope._findings.reports.colours import paint, wants_colour
from clscope._findings.reports.summary import Summary

_ERASE_LINE = "\r\x1b[K"


class Terminal:
    """The writer of all text for the user.

    Findings go to the log, if there is one. Warnings, errors and the summary go to the screen as well.
    """

    def __init__(self, settings: Settings, stream: TextIO | None = None) -> None:
        self._screen, self._choice = stream or sys.stderr, settings.color
        self._log = _open_log(settings.log) if settings.log else None
        self._live = self._screen.isatty() and not settings.quiet and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._progress = ""

    def finding(self, finding: FindingRecord) -> None:
        from clscope._findings.reports.as_text import render_finding

        stream = self._log or self._screen
        self._write(stream, render_finding(finding, colour=wants_colour(self._choice, stream)) + "\n\n")

    def hazard(self, hazard: FindingRecord) -> None:
        from clscope._findings.reports.as_text import render_hazard

        stream = self._log or self._screen
        self._write(stream, render_hazard(hazard, colour=wants_colour(self._choice, stream)) + "\n\n")

    def addition(self, finding: FindingRecord, related: Sequence[Related]) -> None:
        """Show what a later launch lists under a finding that has been shown already."""
        from clscope._findings.reports.as_text import render_addition

        stream = self._log or self._screen
        text = render_addition(finding, related, colour=wants_colour(self._choice, stream))
        self._write(stream, text + "\n\n")

    def mend(self, mend: Mend) -> None:
        from clscope._findings.reports.as_text import render_mend

        stream = self._log or self._screen
        self._write(stream, render_mend(mend, colour=wants_colour(self._choice, stream)) + "\n\n")

    def note(self, level: str, text: str) -> None:
        for stream in self._streams():
            self._write(
                stream, f"{paint(f'clscope: {level}:', level, wants_colour(self._choice, stream))} {text}\n"
            )

    def reach(self, reach: Reach) -> None:
        for stream in self._streams() if reach.text() else ():
            self._write(stream, f"clscope: {reach.text()}\n")

    def summary(self, summary: Summary) -> None:
        style = (
            "error"
            if summary.total or summary.errors
            else "warning"
            if summary.hazards or summary.status
            else "good"
        )
        has_details = summary.total or summary.hazards
        for stream in self._streams():
            where = f"; see {self._log.name}" if self._log and has_details and stream is self._screen else ""
            line = paint(f"clscope: {summary.headline()}{where}", style, wants_colour(self._choice, stream))
            self._write(stream, line + "\n")

    def progress(self, text: str) -> None:
        """Show a line that the next one replaces. An empty one erases it."""
        if self._live and text != self._progress:
            width = os.get_terminal_size(self._screen.fileno()).columns or 80
            line = paint(f"clscope: {text}"[: width - 1], "faint", wants_colour(self._choice, self._screen))
            self._write(self._screen, line if text else "")
            self._progress = text

    def close(self) -> None:
        if self._log:
            with suppress(OSError):
                self._log.close()
            self._log = None

    def _streams(self) -> list[TextIO]:
        return [self._screen, self._log] if self._log else [self._screen]

    def _write(self, stream: TextIO, text: str) -> None:
        with self._lock:
            erase, self._progress = _ERASE_LINE if self._progress else "", ""
            try:
                self._screen.write(erase)
                stream.write(text)
                stream.flush()
                return
            except OSError:  # a closed pipe must not cost the reports or the exit status
                if stream is self._screen:
                    return
        self._write(self._screen, text)  # the log's disk is full


def _open_log(path: str) -> TextIO:
    try:
        return open(path, "a", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise UserError(f"cannot open the log {path}: {error.strerror}") from None
