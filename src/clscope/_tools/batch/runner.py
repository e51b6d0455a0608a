"""The process that runs cases one after another, each in a fork of itself.

A fork starts with everything imported, so a case is isolated at the cost of a few milliseconds. Standard
input is a connection to the pool, which carries requests and replies. When that closes, however it comes
about, the runner kills the case in hand and leaves.
"""

from __future__ import annotations

import importlib
import json
import os
import resource
import select
import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from clscope._findings.reports.reporter import describe_our_fault
from clscope._tools.batch.bundle import FileBundle, unpack, without_root
from clscope._tools.batch.case_run import PREPARING_SECONDS, run_case
from clscope._tools.batch.cases import Case, Job
from clscope._tools.batch.lines import ResultLine, encode, make_line

_PRELOADED = (
    "_compiler.frontend.linker",
    "_compiler.readers.llvm.module",
    "_compiler.passes.prepare",
    "_engines.compiled.engine",
    "_engines.compiled.emit",
    "_findings.explain",
    "_findings.reports.as_text",
    "_tools.launchfile.bare",
)
_MARK = b"\0the line\0"  # between what the case prints and its result
_KEPT_OUTPUT_BYTES = 2000


def serve() -> None:
    for module in _PRELOADED:
        importlib.import_module(f"clscope.{module}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with Connection(sys.stdin.fileno()) as connection, suppress(EOFError, OSError):
        while True:
            connection.send(_run(*connection.recv()))


def _run(case: Case, job: Job, bundle: FileBundle | None) -> ResultLine:
    try:
        if bundle is None:
            return _run_forked(case, case.path, job)
        with tempfile.TemporaryDirectory(prefix="clscope-") as root:
            return without_root(_run_forked(case, *unpack(bundle, root, case, job)), root)
    except OSError as error:
        return make_line(case, "crash", f"the case could not be started: {error}")


def _run_forked(case: Case, path: str, job: Job) -> ResultLine:
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe:
        try:
            if not (child := os.fork()):
                _run_in_child(writer, case, path, job)
        finally:
            os.close(writer)
        output = bytearray()
        try:
            with suppress(OSError):  # the child does so too, and may be quicker
                os.setpgid(child, child)
            while sys.stdin not in select.select([sys.stdin, pipe], [], [])[0]:
                if not (chunk := pipe.read(1 << 16)):
                    break
                output += chunk
            else:
                raise EOFError
        finally:
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)  # and with it any compiler
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _, mark, text = output.rpartition(_MARK)
    if mark and text.endswith(b"\n"):
        line: ResultLine = json.loads(text)
        return line
    return _line_for_dead_case(case, status, output[-_KEPT_OUTPUT_BYTES:].decode(errors="replace"))


def _run_in_child(pipe: int, case: Case, path: str, job: Job) -> NoReturn:
    """Run the case, write its line to the pipe, and exit. What native code prints goes down the pipe too."""
    try:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(pipe, 1)
        os.dup2(pipe, 2)
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("500")  # out of memory, the system kills the largest case and not the batch
        os.chdir(job.directory)
        line = run_case(case, path, job)
    except BaseException as error:
        line = make_line(case, "crash", describe_our_fault(error, f"running {case.path}"))
    try:
        with open(pipe, "wb") as file:
            file.write(_MARK + encode(line))
    finally:
        os._exit(0)


def _line_for_dead_case(case: Case, status: int, last_output: str) -> ResultLine:
    if status == -signal.SIGALRM:
        return make_line(
            case, "timeout", f"the case was stopped {PREPARING_SECONDS} seconds past its --timeout"
        )
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    hint = "; the system may have run out of memory" if status == -signal.SIGKILL else ""
    return make_line(case, "crash", f"the case's process died ({cause}){hint}\n{last_output}".rstrip())


if __name__ == "__main__":
    serve()
