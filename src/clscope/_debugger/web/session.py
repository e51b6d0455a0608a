"""All that the page shows and changes. It lives here, so a reload loses nothing and two pages agree.

One thread does the work: it takes jobs from a queue, and publishes a whole new view after each. A long move
calls back between slices, which is when its progress is published and breakpoints can be changed.
"""

from __future__ import annotations

import json
import queue
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.look_ahead import look_ahead
from clscope._debugger.web.tab import LaunchTab
from clscope._debugger.web.views import findings_view, launch_view
from clscope._findings.record import FindingRecord
from clscope._findings.reports.reporter import describe_our_fault

_MOST_TABS = 50
_MOST_BYTES_KEPT = 1 << 30
_PUBLISH_EVERY = 0.1  # seconds
_TRY_AGAIN_AFTER = 2.0  # seconds


class _QueuedJob(NamedTuple):
    """An action that waits for the working thread. `DebugSession.submit` explains the fields."""

    ticket: int
    action: Callable[[], object]
    runs_during_moves: bool
    is_awaited: bool


class DebugSession:
    """The page's state, and the thread that works on it. `program` says whether the host still runs.

    Other threads only call `submit`, set `pause` and read `view`.
    """

    def __init__(self) -> None:
        self.tabs: dict[int, LaunchTab] = {}
        self.tab: LaunchTab | None = None
        self.reported: list[FindingRecord] = []
        self.program = "running"
        self.options = {"singly": False, "stopAtFindings": True, "stopAtLaunches": True}
        self.expressions: list[str] = []
        self.opened: set[str] = set()
        self.pause = threading.Event()
        self.on_publish: Callable[[], object] = lambda: None
        self._jobs: queue.SimpleQueue[_QueuedJob | None] = queue.SimpleQueue()
        self._deferred: list[_QueuedJob | None] = []
        self._tickets = count(1)
        self._submitting = threading.Lock()
        self._began = self._published = 0.0
        self._is_stale = False
        self._shown: dict[str, Any] = {"run": secrets.token_hex(8), "handled": 0, "error": ""}
        self.view = ""
        self._publish()
        self._thread = threading.Thread(target=self._work, name="clscope debugger", daemon=True)
        self._thread.start()

    def submit(
        self, action: Callable[[], object], *, runs_during_moves: bool = False, is_awaited: bool = True
    ) -> int:
        """Queue a job, and return its ticket: the number that a view's `handled` reaches once it is done.

        A job that `runs_during_moves` need not wait for a long move to end. Unless it `is_awaited`, its
        result is shown with the next few, so that the page is not flooded.
        """
        with self._submitting:
            self._jobs.put(job := _QueuedJob(next(self._tickets), action, runs_during_moves, is_awaited))
        return job.ticket

    def close(self) -> None:
        self.pause.set()
        self._jobs.put(None)
        self._thread.join()

    def add(self, tab: LaunchTab) -> None:
        """Keep a tab, and drop the oldest ones if there are too many or they are too large."""
        self.tabs[tab.number] = tab
        for old in [each for each in self.tabs.values() if each not in (tab, self.tab)]:
            if (
                len(self.tabs) > _MOST_TABS
                or sum(each.size for each in self.tabs.values()) > _MOST_BYTES_KEPT
            ):
                del self.tabs[old.number]

    def on_progress(self) -> None:
        """In the middle of a long move, do the jobs that need not wait, and show how far it has got."""
        now = time.monotonic()
        if now - max(self._began, self._published) < _PUBLISH_EVERY:
            return
        while not self._jobs.empty():
            job = self._jobs.get()
            if job and job.runs_during_moves:
                self._do(job)
            else:
                self._deferred.append(job)
        if self.tab and (launch := self._shown["launch"]) and launch["number"] == self.tab.number:
            replay = self.tab.replay
            lines = replay.breakpoints.of_program(launch["program"])
            launch |= {"group": replay.stepper.group, "caveat": replay.reference_run.caveat}
            launch["breakpoints"] = [each._asdict() for each in lines]
        self._send({"busy": True, "tabs": self._tabs_view()})

    def _work(self) -> None:
        while True:
            if (
                self._shown["launch"]
                and self.tab
                and not (self._deferred or self._is_stale)
                and self._jobs.empty()
            ):
                self._do(_QueuedJob(0, partial(look_ahead, self.tab.replay, self._jobs.empty), False, False))
            try:
                job = (
                    self._deferred.pop(0)
                    if self._deferred
                    else self._jobs.get(timeout=self._seconds_until_refresh())
                )
            except queue.Empty:
                self._publish()
                continue
            if job is None:
                self._publish()
                return
            self._began = time.monotonic()
            self._do(job)
            self._is_stale = True
            is_last = self._jobs.empty() and not self._deferred
            if (job.is_awaited and is_last) or self._began - self._published > 2 * _PUBLISH_EVERY:
                self._publish()

    def _seconds_until_refresh(self) -> float | None:
        """Return how long to wait for a job. The reference run can add findings at any time."""
        if self.tab and not self._shown["launch"]:
            return _TRY_AGAIN_AFTER
        is_checking = self._shown["launch"] and self._shown["launch"]["checking"]
        return _PUBLISH_EVERY if self._is_stale else 2 * _PUBLISH_EVERY if is_checking else None

    def _do(self, job: _QueuedJob) -> None:
        if job.is_awaited:
            self._shown["error"] = ""
        try:
            job.action()
        except Exception as error:
            self._fail(error)
        self._shown["handled"] = max(self._shown["handled"], job.ticket)

    def _fail(self, error: Exception) -> None:
        self._shown["error"] = (
            str(error) if isinstance(error, UserError) else describe_our_fault(error, "debugging")
        )

    def _tabs_view(self) -> list[dict[str, Any]]:
        return [
            {
                "number": n,
                "kernel": tab.launch.kernel,
                "held": not tab.released.is_set(),
                "findings": len(tab.reference_run.findings()),
            }
            for n, tab in self.tabs.items()
        ]

    def _publish(self) -> None:
        launch = None
        try:
            launch = self.tab and launch_view(self.tab, self.expressions, self.opened)
        except Exception as error:
            self._fail(error)
        self._is_stale = False
        findings = findings_view(self.tab, self.reported)
        self._send({"busy": False, "tabs": self._tabs_view(), "launch": launch, "findings": findings})

    def _send(self, changes: dict[str, Any]) -> None:
        self._shown |= changes | {"program": self.program, "options": self.options}
        self.view = json.dumps(self._shown, separators=(",", ":"))
        self._published = time.monotonic()
        self.on_publish()
