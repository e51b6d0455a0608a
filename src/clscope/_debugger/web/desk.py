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
from clscope._debugger.ahead import look_ahead
from clscope._debugger.web.tab import Tab
from clscope._debugger.web.views import findings_view, launch_view
from clscope._findings.record import FindingRecord
from clscope._findings.reports.reporter import describe_our_fault

_MOST_TABS, _MOST_BYTES_KEPT = 50, 1 << 30
_PUBLISH_EVERY, _TRY_AGAIN_AFTER = 0.1, 2.0  # seconds


class _Job(NamedTuple):
    ticket: int
    action: Callable[[], object]
    is_light: bool
    is_awaited: bool


class Desk:
    """Other threads only `submit`, set `pause` and read `view`. `program` says how the host is doing."""

    def __init__(self) -> None:
        self.tabs: dict[int, Tab] = {}
        self.tab: Tab | None = None
        self.reported: list[FindingRecord] = []
        self.program = "running"
        self.options = {"singly": False, "stopAtFindings": True, "stopAtLaunches": True}
        self.expressions: list[str] = []
        self.opened: set[str] = set()
        self.pause = threading.Event()
        self.on_publish: Callable[[], object] = lambda: None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._deferred: list[_Job | None] = []
        self._tickets, self._submitting = count(1), threading.Lock()
        self._began = self._published = 0.0
        self._is_stale = False
        self._shown: dict[str, Any] = {"run": secrets.token_hex(8), "handled": 0, "error": ""}
        self.view = ""
        self._publish()
        self._thread = threading.Thread(target=self._work, name="clscope debugger", daemon=True)
        self._thread.start()

    def submit(self, action: Callable[[], object], *, is_light: bool = False, is_awaited: bool = True) -> int:
        """Queue a job, and return its ticket. A light one may be done in the middle of a move.

        Unless it `is_awaited`, its result is shown with the next few, so that the page is not flooded.
        """
        with self._submitting:
            self._jobs.put(job := _Job(next(self._tickets), action, is_light, is_awaited))
        return job.ticket

    def close(self) -> None:
        self.pause.set()
        self._jobs.put(None)
        self._thread.join()

    def add(self, tab: Tab) -> None:
        self.tabs[tab.number] = tab
        for old in [each for each in self.tabs.values() if each not in (tab, self.tab)]:
            if (
                len(self.tabs) > _MOST_TABS
                or sum(each.size for each in self.tabs.values()) > _MOST_BYTES_KEPT
            ):
                del self.tabs[old.number]

    def on_progress(self) -> None:
        now = time.monotonic()
        if now - max(self._began, self._published) < _PUBLISH_EVERY:
            return
        while not self._jobs.empty():
            job = self._jobs.get()
            if job and job.is_light:
                self._do(job)
            else:
                self._deferred.append(job)
        if self.tab and (launch := self._shown["launch"]) and launch["number"] == self.tab.number:
            replay = self.tab.replay
            lines = replay.breakpoints.of_program(launch["program"])
            launch |= {"group": replay.stepper.group, "caveat": replay.scout.caveat}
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
                self._do(_Job(0, partial(look_ahead, self.tab.replay, self._jobs.empty), False, False))
            try:
                job = self._deferred.pop(0) if self._deferred else self._jobs.get(timeout=self._patience())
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

    def _patience(self) -> float | None:
        """While the ordinary run goes on, findings can turn up with nobody asking."""
        if self.tab and not self._shown["launch"]:
            return _TRY_AGAIN_AFTER
        is_checking = self._shown["launch"] and self._shown["launch"]["checking"]
        return _PUBLISH_EVERY if self._is_stale else 2 * _PUBLISH_EVERY if is_checking else None

    def _do(self, job: _Job) -> None:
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
                "findings": len(tab.scout.incidents()),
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
        self.view, self._published = json.dumps(self._shown, separators=(",", ":")), time.monotonic()
        self.on_publish()
