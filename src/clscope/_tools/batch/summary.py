"""What a batch has come to: the progress bar, the summary, the reports and the exit status."""

from __future__ import annotations

import io
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, get_args

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._base.words import counted
from clscope._findings.reach import Reach
from clscope._findings.reports.as_json import from_json
from clscope._findings.reports.reporter import OUR_FAULT, UNUSABLE_INPUT, Reporter
from clscope._findings.reports.summary import Summary
from clscope._tools.batch.lines import CaseStatus, ResultLine

if TYPE_CHECKING:
    from rich.progress import Progress

_UNUSABLE = ("build-error", "compiler-crash", "input-error")


class BatchSummary:
    """Counts the results of a batch as they come, and gathers their findings for the reports."""

    def __init__(self, settings: Settings, total: int) -> None:
        self._settings, self._total = settings, total
        self._counts: Counter[str] = Counter()
        self._with_hazards = 0
        self._reach = Reach()
        self._bar: Progress | None = None
        # Each case has silenced what it should, and findings reach the screen only in its line.
        wanted = settings.reports or settings.log or settings.write_suppressions
        self._reporter = Reporter(settings._replace(suppressions=()), io.StringIO()) if wanted else None

    def add(self, line: ResultLine) -> None:
        self._counts[line["status"]] += 1
        self._with_hazards += bool(line.get("hazards"))
        reach = Reach.from_json(line)
        self._reach = self._reach.plus(reach)
        if self._reporter:
            self._reporter.absorb(Summary(self._settings.checks, launches=line["launches"], reach=reach))
            for text in line.get("notes", ()):
                self._reporter.note(f"{line['case']}: {text}", f"{line['case']}: {text}")
            for finding in (*line["findings"], *line.get("hazards", ())):
                self._reporter.report(from_json(finding))
            if line["status"] not in ("clean", "findings"):
                self._reporter.fail(UserError(f"{line['case']}: {line['status']}: {line['message']}"), "")
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=1, description=self._kinds())

    def warn(self, text: str) -> None:
        print(f"clscope: warning: {text}", file=sys.stderr)

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        if self._settings.quiet or not sys.stderr.isatty():
            yield
            return
        from rich import console, progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        screen = console.Console(
            stderr=True, soft_wrap=True, no_color=self._settings.color == "never" or None
        )
        self._bar = progress.Progress(
            *columns,
            "{task.description}",
            console=screen,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._bar.add_task(self._kinds(), total=self._total, completed=self._counts.total())
        with self._bar:
            yield

    def close(self, resumed: int, status: int) -> int:
        """Write the reports and the summary. `status` is not 0 if the batch was cut short."""
        if self._reporter:
            known = self._reporter.summary().errors
            self._reporter.close(status)
            for error in self._reporter.summary().errors[len(known) :]:
                print(f"clscope: error: {error}", file=sys.stderr)
                status = status or UNUSABLE_INPUT
        done = self._counts.total()
        if not (self._settings.quiet and self._counts["clean"] == self._total):
            if self._reach.text() and (self._reach.sampled or self._settings.schedules):
                print(f"clscope: {self._reach.text()}", file=sys.stderr)
            share = f"{done:,} of " * (done < self._total) + counted(self._total, "case")
            earlier = f" ({resumed:,} from an earlier run)" * bool(resumed)
            print(f"clscope: {share}{earlier}: {self._kinds() or 'none has ended'}", file=sys.stderr)
        if status or self._counts["crash"]:
            return status or OUR_FAULT
        if any(self._counts[name] for name in _UNUSABLE):
            return UNUSABLE_INPUT
        return self._settings.error_exitcode if self._counts["clean"] < done else 0

    def _kinds(self) -> str:
        counts = (f"{self._counts[name]:,} {name}" for name in get_args(CaseStatus) if self._counts[name])
        return ", ".join(counts) + (f"; {self._with_hazards:,} with hazards" if self._with_hazards else "")
