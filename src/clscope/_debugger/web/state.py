"""All that the page shows beyond the session itself. It lives here, so a reload loses nothing.

After each job a whole new view is published, and during a long move its progress is.
"""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Callable
from typing import Any

from clscope._base.settings import Settings
from clscope._debugger.lines import text_on_disk
from clscope._debugger.look_ahead import look_ahead
from clscope._debugger.places import locations_of
from clscope._debugger.session import DebugSession
from clscope._debugger.session_thread import PROGRESS_EVERY, Job, SessionThread, attempt
from clscope._debugger.web import views
from clscope._debugger.web.launch_view import launch_view
from clscope._debugger.web.tab import LaunchTab

_TRY_AGAIN_AFTER = 2.0  # seconds


class PageState(SessionThread):
    """The page's state, and the thread that works on it. Other threads read `view` and call `source`.

    `mistyped` has, by breakpoint, a condition that was refused and the reason. It stays until it is mended.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(DebugSession())
        self.expressions: list[str] = []
        self.opened: set[str] = set()
        self.mistyped: dict[int, tuple[str, str]] = {}
        self.on_publish: Callable[[], object] = lambda: None
        self._settings = settings
        self._tabs: dict[int, LaunchTab] = {}
        self._published = 0.0
        self._is_stale = False
        self._shown: dict[str, Any] = {"run": secrets.token_hex(8), "handled": 0, "error": ""}
        self.view = ""
        self._publish()
        self.start()

    @property
    def tab(self) -> LaunchTab | None:
        if (launch := self.session.launch) is None:
            return None
        if launch.number not in self._tabs:
            kept = {number: tab for number, tab in self._tabs.items() if number in self.session.launches}
            self._tabs = kept | {launch.number: LaunchTab(launch)}
        return self._tabs[launch.number]

    def source(self, number: int, file: str) -> str | None:
        """Return the text of a file that a launch or a finding names, or None if there is no such launch."""
        launches = dict(self.session.launches)
        if number not in launches:
            return None
        if file in launches[number].sources:
            return launches[number].sources[file]
        for finding in list(self.session.reported):
            if any(at.file == file for at in locations_of(finding)):
                launch = launches.get(finding.launch or 0)
                return (launch.sources.get(file) if launch else None) or text_on_disk(file)
        return ""

    def close(self) -> None:
        super().close()
        self._publish()

    def finished(self, job: Job, problem: str, *, is_moving: bool) -> None:
        if not is_moving and (tab := self.tab):
            problem = problem or attempt(tab.follow)
        if job.is_awaited or problem:
            self._shown["error"] = problem
        self._shown["handled"] = max(self._shown["handled"], job.ticket)
        self._is_stale = True
        is_overdue = time.monotonic() - self._published > 2 * PROGRESS_EVERY
        if not is_moving and (is_overdue or (job.is_awaited and not self.has_jobs)):
            self._publish()

    def moving(self) -> None:
        session = self.session
        if (launch := self._shown["launch"]) and session.launch:
            if launch["number"] != session.launch.number:
                self._shown["launch"] = launch = self._launch_view()
            if launch:
                launch |= {
                    "group": session.replay.stepper.group,
                    "caveat": session.launch.reference_run.caveat,
                }
        self._send(busy=True)

    def idle(self) -> float | None:
        """Publish, in batches, what the program's jobs have changed and the reference run has found."""
        launch = self._shown["launch"]
        if self._is_stale or (self.session.launch and (not launch or launch["checking"])):
            interval = (
                PROGRESS_EVERY if self._is_stale else 2 * PROGRESS_EVERY if launch else _TRY_AGAIN_AFTER
            )
            if (wait := self._published + interval - time.monotonic()) > 0:
                return wait
            self._publish()
            launch = self._shown["launch"]
        if launch and not self.session.is_running:
            attempt(lambda: look_ahead(self.session.replay, lambda: not self.has_jobs))
        return PROGRESS_EVERY if self.session.launch and (not launch or launch["checking"]) else None

    def _launch_view(self) -> views.View | None:
        view: views.View = {}
        tab = self.tab
        if tab and (problem := attempt(lambda: view.update(launch_view(tab, self.expressions, self.opened)))):
            self._shown["error"] = problem
        return view or None

    def _publish(self) -> None:
        self._is_stale = False
        self._shown |= {"launch": self._launch_view(), "findings": views.findings_view(self.session)}
        self._send(busy=False)

    def _send(self, *, busy: bool) -> None:
        session = self.session
        self._shown |= views.session_view(session, self._settings) | {"busy": busy}
        self._shown["kept"] = str(hash((session.breakpoints.lines, *self.expressions, repr(session.options))))
        if launch := self._shown["launch"]:
            launch |= views.breakpoints_view(session, launch["program"], self.mistyped)
            launch["canReturn"] = session.can_go_back
        self.view = json.dumps(self._shown, separators=(",", ":"))
        self._published = time.monotonic()
        self.on_publish()
