"""Watches the running launch from another thread: for its time limit, its progress line and Ctrl-C.

One thread serves every launch, and no launch wakes it, so a program that makes thousands of tiny launches
pays almost nothing.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from math import prod

from clscope._device.launch import Control, Launch

_CHECK_EVERY = 0.05  # seconds
_PROGRESS_AFTER = 1.0  # seconds, after which a launch gets a progress line
_IDLE_SECONDS = 1.0  # with no launch for so long the thread ends, so that a dropped device leaves nothing


class MonitoredLaunch:
    """The launch that is running, which is watched for the length of a `with` statement.

    `expired_after` is set to the time limit if that is what stopped it.
    """

    expired_after: float | None = None
    stage = ""

    def __init__(
        self, monitor: LaunchMonitor, launch: Launch, control: Control, timed: bool, limit: float | None
    ) -> None:
        self._monitor, self.launch, self.number, self.control = monitor, launch, control.number, control
        self.timed, self.limit = timed, limit
        self.began = self.compiled = time.monotonic()

    def __enter__(self) -> MonitoredLaunch:
        return self

    def __exit__(self, *_: object) -> None:
        self._monitor.stop_watching()

    def show_stage(self, text: str) -> None:
        """Show this as the launch's progress. The time limit is then the caller's to keep."""
        self.stage = text


class LaunchMonitor:
    """Stops a device's launch at its time limit or on request, and shows its progress."""

    def __init__(self, timeout: float | None, show_progress: Callable[[str], None]) -> None:
        self._timeout, self._show_progress = timeout, show_progress
        self._lock = threading.Lock()
        self._current: MonitoredLaunch | None = None
        self._thread: threading.Thread | None = None
        self._showing, self._last_began = False, 0.0

    def watching(
        self, launch: Launch, control: Control, *, timed: bool, limit: float | None = None
    ) -> MonitoredLaunch:
        """Watch one launch. One that is not `timed` has neither a time limit nor a progress line.

        A `limit` takes the place of the user's.
        """
        with self._lock:
            self._current = monitored = MonitoredLaunch(self, launch, control, timed, limit or self._timeout)
            self._last_began = monitored.began
            if self._thread is None:
                self._thread = threading.Thread(target=self._run_thread, name="clscope watch", daemon=True)
                self._thread.start()
        return monitored

    def stop_watching(self) -> None:
        with self._lock:
            self._current = None
            if self._showing:
                self._showing = False
                self._show_progress("")

    def interrupt(self) -> bool:
        """Stop the running launch, if there is one. A signal handler may call this, so it takes no lock."""
        if monitored := self._current:
            monitored.control.stop.value = 1
        return monitored is not None

    def _run_thread(self) -> None:
        while True:
            time.sleep(_CHECK_EVERY)
            with self._lock:
                if not self._current and time.monotonic() - self._last_began > _IDLE_SECONDS:
                    self._thread = None
                    return
                if self._current and self._current.timed:
                    self._check(self._current)

    def _check(self, monitored: MonitoredLaunch) -> None:
        now, started = time.monotonic(), monitored.control.groups_started.value
        if not started or monitored.stage:
            monitored.compiled = now  # the time limit is for running, not for compiling
        elif (
            monitored.limit
            and now - monitored.compiled > monitored.limit
            and not monitored.control.stop.value
        ):
            monitored.expired_after = monitored.limit
            monitored.control.stop.value = 1
        if now - monitored.began > _PROGRESS_AFTER:
            groups = prod(monitored.launch.range.groups)
            stage = f"group {min(started, groups):,} of {groups:,}" if started else "compiling"
            self._showing = True
            which = f"kernel `{monitored.launch.kernel}`, launch {monitored.number}"
            self._show_progress(f"{which}: {monitored.stage or stage}, {now - monitored.began:.0f} s")
