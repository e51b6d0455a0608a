"""Runs one case in this process, which is thrown away afterwards, and gives its line."""

from __future__ import annotations

import hashlib
import io
import signal
from contextlib import redirect_stdout
from math import ceil
from typing import Any, BinaryIO, cast

from clscope._base.errors import BuildError, CompilerCrash, UserError
from clscope._findings.reports.as_json import to_json
from clscope._findings.reports.reporter import OUR_FAULT, UNUSABLE_INPUT
from clscope._session.session import Session
from clscope._tools.batch.cases import Case, Job
from clscope._tools.batch.lines import CaseStatus, ResultLine, make_line
from clscope._tools.launchfile.running import run_file

PREPARING_SECONDS = 120  # for each launch, besides --timeout
_KEPT_BYTES, _KEPT_CHARACTERS = 1 << 16, 1 << 14


class _Output(io.RawIOBase):
    """Keeps the start of what a case prints, and a hash of it all."""

    def __init__(self, seconds: int) -> None:
        self.start, self.hash, self._seconds = bytearray(), hashlib.sha256(), seconds
        signal.alarm(seconds)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.start += data[: _KEPT_BYTES - len(self.start)]
        self.hash.update(data)
        return len(data)

    def flush(self) -> None:
        """Restart the alarm, since a flush means that a launch has ended. It kills even native code."""
        signal.alarm(self._seconds)


def run_case(case: Case, path: str, job: Job) -> ResultLine:
    """Run a case, whose file is at `path` on this machine, and return its result."""
    running_seconds = ceil(job.settings.timeout or 0) * (1 + job.settings.schedules)
    output = _Output(min(PREPARING_SECONDS + running_seconds, 1 << 30))
    stream, status = cast(BinaryIO, output), cast(CaseStatus | None, None)
    with redirect_stdout(io.TextIOWrapper(stream, "utf-8", write_through=True)):  # for plugins
        try:
            session = Session(job.settings, io.StringIO())
        except UserError as error:
            return make_line(case, "input-error", str(error))
        try:
            run_file(path, session.device, stream, seed=job.seed, dump_memory=job.dump_memory)
        except Exception as error:
            session.device.fail(error, f"running {path}")
            if isinstance(error, BuildError):
                status = "compiler-crash" if isinstance(error, CompilerCrash) else "build-error"
        exit_status = session.close()

    summary = session.reporter.summary()
    stops = [finding.message for finding in summary.findings if finding.check == "timeout"]
    if exit_status == OUR_FAULT:
        status = "crash"
    elif exit_status == UNUSABLE_INPUT:
        status = status or "input-error"
    else:
        status = "timeout" if stops else "findings" if summary.total else "clean"
    message = "\n".join([*summary.errors, *stops] or [each.message for each in summary.findings[:1]])
    return make_line(
        case,
        status,
        message[:_KEPT_CHARACTERS],
        findings=[
            to_json(finding._replace(program=case.digest, source_digest="")) for finding in summary.findings
        ],
        hazards=[
            to_json(hazard._replace(program=case.digest, source_digest="")) for hazard in summary.hazards
        ],
        warnings=summary.notices,
        notes=list(summary.notes.values()),
        launches=summary.launches,
        **summary.reach.as_json(),
        output=output.start.decode(errors="replace"),
        output_sha256=output.hash.hexdigest(),
    )
