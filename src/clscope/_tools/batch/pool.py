"""Runs cases on this machine, with a runner for each thread that asks."""

from __future__ import annotations

import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from clscope._tools.batch.cases import Case, Job
from clscope._tools.batch.lines import Line, make_line
from clscope._tools.batch.parcel import Parcel


class _Runner:
    """It has a session of its own, so Ctrl-C reaches only the batch, and is never taken for a crash."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "clscope._tools.batch.runner"]
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
            )

    def ask(self, request: object) -> Line:
        self._socket.sendall(pickle.dumps(request))
        with self._socket.makefile("rb") as replies:
            line: Line = pickle.load(replies)
        return line

    def stop(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._socket.close()


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: list[_Runner] = []
        self._idle: list[_Runner] = []
        self._closed = False

    def run(self, case: Case, job: Job, parcel: Parcel | None = None) -> Line:
        with self._lock:
            if self._closed:
                return make_line(case, "crash", "the batch has ended")
            if not self._idle:
                self._all.append(_Runner())
                self._idle.append(self._all[-1])
            runner = self._idle.pop()
        try:
            line = runner.ask((case, job, parcel))
        except (OSError, EOFError, pickle.UnpicklingError):
            runner.stop()
            return make_line(case, "crash", "the process that started the case has died")
        self._idle.append(runner)
        return line

    def close(self) -> None:
        """End every runner, and with it any case that is still running."""
        with self._lock:
            self._closed = True
        for runner in self._all:
            runner.stop()


def run_here(cases: Sequence[Case], job: Job, jobs: int) -> Generator[Line]:
    """Yield each case's line as it ends."""
    pool, threads = Pool(), ThreadPoolExecutor(jobs, "clscope batch")
    try:
        for future in as_completed(threads.submit(pool.run, case, job) for case in cases):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
