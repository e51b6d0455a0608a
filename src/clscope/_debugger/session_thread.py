"""A thread that does all the work on a session, for the front ends that must answer during a long move."""

from __future__ import annotations

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._debugger.debugger import Debugger
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.session import DebugSession
from clscope._device.launch import EngineOptions
from clscope._findings.record import FindingRecord
from clscope._findings.reports.reporter import describe_our_fault

PROGRESS_EVERY = 0.1  # seconds


class Job(NamedTuple):
    """An action that waits for the thread. `SessionThread.submit` explains the fields."""

    ticket: int
    action: Callable[[], object]
    runs_during_moves: bool
    is_awaited: bool


class SessionThread(ABC):
    """Takes jobs from a queue, one at a time. A long move calls back between slices, and lets some jobs in.

    Other threads only call `submit` and `close`, and set the session's `pause`.
    """

    def __init__(self, session: DebugSession) -> None:
        self.session = session
        session.on_progress = self._during_move
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._deferred: list[Job | None] = []
        self._tickets = count(1)
        self._submitting = threading.Lock()
        self._progress_shown = 0.0
        self._thread = threading.Thread(target=self._work, name="clscope debugger", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def submit(
        self, action: Callable[[], object], *, runs_during_moves: bool = False, is_awaited: bool = True
    ) -> int:
        """Queue a job, and return its ticket, which is one more than the last.

        A job that `runs_during_moves` need not wait for a long move to end. One that `is_awaited` is the
        user's, and the others are the program's.
        """
        with self._submitting:
            self._jobs.put(job := Job(next(self._tickets), action, runs_during_moves, is_awaited))
        return job.ticket

    def close(self) -> None:
        self.session.pause.set()
        self._jobs.put(None)
        self._thread.join()

    @property
    def has_jobs(self) -> bool:
        return bool(self._deferred) or not self._jobs.empty()

    @abstractmethod
    def finished(self, job: Job, problem: str, *, is_moving: bool) -> None:
        """Follow up a job. `problem` says why it failed, if it did. With `is_moving`, a move goes on."""

    @abstractmethod
    def moving(self) -> None:
        """Show how far a long move has got."""

    @abstractmethod
    def idle(self) -> float | None:
        """Use a time with no jobs, and return in how many seconds to be called again, if at all."""

    def _work(self) -> None:
        while True:
            try:
                wait = None if self.has_jobs else self.idle()
                job = self._deferred.pop(0) if self._deferred else self._jobs.get(timeout=wait)
            except queue.Empty:
                continue
            if job is None:
                return
            self._progress_shown = time.monotonic()
            self.finished(job, attempt(job.action), is_moving=False)

    def _during_move(self) -> None:
        if time.monotonic() - self._progress_shown < PROGRESS_EVERY:
            return
        while not self._jobs.empty():
            job = self._jobs.get()
            if job and job.runs_during_moves:
                self.finished(job, attempt(job.action), is_moving=True)
            else:
                self._deferred.append(job)
        self.moving()
        self._progress_shown = time.monotonic()


def attempt(action: Callable[[], object]) -> str:
    """Do something, and return what to tell the user if it fails."""
    try:
        action()
    except UserError as error:
        return str(error)
    except Exception as error:
        return describe_our_fault(error, "debugging")
    return ""


class ThreadedDebugger(Debugger):
    """A debugger that hands launches and findings to a session's thread."""

    def __init__(self, settings: Settings, options: EngineOptions, thread: SessionThread) -> None:
        super().__init__(settings, options, thread.session)
        self._thread = thread

    def hold_launch(self, launch: DebuggedLaunch) -> None:
        self._thread.submit(partial(self.session.admit, launch), is_awaited=False)
        while not (launch.released.wait(PROGRESS_EVERY) or launch.reference_run.is_stopped or self.detached):
            pass

    def report(self, finding: FindingRecord) -> None:
        note = partial(self.session.reported.append, finding)
        self._thread.submit(note, runs_during_moves=True, is_awaited=False)
