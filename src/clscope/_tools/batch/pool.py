"""Runs cases on this machine, with a runner for each thread that asks."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from multiprocessing.connection import Connection

from clscope._tools.batch.bundle import FileBundle
from clscope._tools.batch.cases import Case, Job
from clscope._tools.batch.lines import ResultLine, make_line


class _Runner:
    """A process that runs runner.py.

    It has a terminal session of its own, so Ctrl-C reaches only the batch, and is never taken for a crash.
    """

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()  # kept, as only a socket can be shut down during a read
        self._connection = Connection(os.dup(self._socket.fileno()))
        self._in_use = threading.Lock()
        with theirs:
            command = [sys.executable, "-P", "-m", "clscope._tools.batch.runner"]
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, start_new_session=True
            )

    def ask(self, request: object) -> ResultLine:
        with self._in_use:
            self._connection.send(request)
            line: ResultLine = self._connection.recv()
        return line

    def stop(self) -> None:
        """End the process. Any thread that is in `ask` then gets EOFError or OSError."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        with self._in_use:
            self._connection.close()
            self._socket.close()


class RunnerPool:
    """The runners of one batch on this machine. A new one is started whenever all are busy."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: list[_Runner] = []
        self._idle: list[_Runner] = []
        self._closed = False

    def run(self, case: Case, job: Job, bundle: FileBundle | None = None) -> ResultLine:
        with self._lock:
            if self._closed:
                return make_line(case, "crash", "the batch has ended")
            if not self._idle:
                self._all.append(_Runner())
                self._idle.append(self._all[-1])
            runner = self._idle.pop()
        try:
            line = runner.ask((case, job, bundle))
        except (OSError, EOFError):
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


def run_here(cases: Sequence[Case], job: Job, jobs: int) -> Generator[ResultLine]:
    """Yield each case's line as it ends."""
    pool, threads = RunnerPool(), ThreadPoolExecutor(jobs, "clscope batch")
    try:
        for future in as_completed(threads.submit(pool.run, case, job) for case in cases):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
