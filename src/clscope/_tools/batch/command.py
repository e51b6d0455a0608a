"""Runs a batch from the command line to its exit status."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._device.profiles.choosing import with_profile_inside
from clscope._findings.reports.reporter import UNUSABLE_INPUT
from clscope._session.device import usable_cores
from clscope._session.session import INTERRUPTED, Session
from clscope._tools.batch.cases import Case, Job, find_cases
from clscope._tools.batch.lines import ResultsFile, encode
from clscope._tools.batch.pool import run_here
from clscope._tools.batch.summary import BatchSummary

DEFAULT_TIMEOUT = 60.0
MOST_JOBS = 4096


class Batch(NamedTuple):
    """The options that only `clscope kernel` has."""

    paths: Sequence[str]
    jobs: int | None = None
    results: str | None = None
    scheduler: str | None = None
    seed: int = 0
    dump_memory: bool = False


def run_batch(batch: Batch, settings: Settings) -> int:
    if settings.debugging:
        raise UserError("a batch cannot be debugged; name one file, without --jobs, --results or --scheduler")
    if batch.jobs is not None and not 1 <= batch.jobs <= MOST_JOBS:
        raise UserError(f"--jobs: `{batch.jobs}` is not a whole number from 1 to {MOST_JOBS:,}")
    job = Job(_for_each_case(settings), batch.seed, batch.dump_memory, os.getcwd())
    Session(job.settings, io.StringIO())  # refuses a bad plugin or suppressions file now, and only once
    cases = find_cases(batch.paths, job)
    with ExitStack() as stack:
        results = stack.enter_context(closing(ResultsFile(batch.results))) if batch.results else None
        summary, waiting = (
            BatchSummary(settings, len(cases)),
            {(case.path, case.digest): case for case in cases},
        )
        for line in results.earlier() if results else ():
            if waiting.pop((line["case"], line["digest"]), None):
                summary.add(line)
        status = 0
        try:
            _run(list(waiting.values()), job, batch, results, summary)
        except KeyboardInterrupt:
            status = INTERRUPTED
        except UserError as error:
            print(f"clscope: error: {error}", file=sys.stderr)
            status = UNUSABLE_INPUT
    return summary.close(len(cases) - len(waiting), status)


def _for_each_case(settings: Settings) -> Settings:
    """Return the settings of a case: one thread, so that it repeats exactly, and a time limit."""
    plain = {
        name: getattr(Settings(), name)
        for name in ("reports", "write_suppressions", "log", "color", "quiet", "error_exitcode")
    }
    # A case's line leaves out what is silenced, so a baseline that is being written again is not used.
    baseline = os.path.abspath(settings.write_suppressions)
    plain["suppressions"] = tuple(each for each in settings.suppressions if os.path.abspath(each) != baseline)
    return with_profile_inside(settings)._replace(
        threads=settings.threads or 1, timeout=settings.timeout or DEFAULT_TIMEOUT, **plain
    )


def _run(
    cases: Sequence[Case], job: Job, batch: Batch, results: ResultsFile | None, summary: BatchSummary
) -> None:
    if batch.scheduler is not None:
        from clscope._tools.batch.cluster import run_on_cluster

        lines = run_on_cluster(cases, job, batch.jobs, batch.scheduler, summary.warn)
    else:
        lines = run_here(cases, job, batch.jobs or max(usable_cores() // job.settings.threads, 1))
    with closing(lines), summary.showing_progress():
        for line in lines:
            if results:
                results.append(line)
            else:
                print(encode(line).decode(), end="", flush=True)
            summary.add(line)
