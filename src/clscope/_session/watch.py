"""Watches the running launch from another thread: for its time limit, its progress line and Ctrl-C.

One thread serves every launch, and sleeps while none runs, so a program that makes thousands of tiny
launches pays almost nothing.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod

from clscope._device.launch import Control, Launch

_TICK = 0.05
_SLOW = 1.0  # seconds, after which a launch gets a progress line


class Watched:
    """A launch under watch. `expired_after` is set to the time limit if that is what stopped it."""

    def __init__(self, launch: Launch, number: int, control: Control, timed: bool) -> None:
        self.launch, self.number, self.control, self.timed = launch, number, control, timed
        self.began = self.compiled = time.monotonic()
        self.expired_after: float | None = None


class Watch:
    def __init__(self, timeout: float | None, show_progress: Callable[[str], None]) -> None:
        self._timeout, self._show_progress = timeout, show_progress
        self._changed = threading.Condition()
        self._current: Watched | None = None
        self._thread: threading.Thread | None = None
        self._asleep = self._showing = False

    @contextmanager
    def over(self, launch: Launch, number: int, control: Control, *, timed: bool) -> Iterator[Watched]:
        """Watch one launch. One that is not `timed` has neither a time limit nor a progress line."""
        with self._changed:
            self._current = watched = Watched(launch, number, control, timed)
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep_watch, name="clscope watch", daemon=True)
                self._thread.start()
            if self._asleep:
                self._changed.notify()
        try:
            yield watched
        finally:
            with self._changed:
                self._current = None
                if self._showing:
                    self._showing = False
                    self._show_progress("")

    def interrupt(self) -> bool:
        """Stop the running launch, if there is one. A signal handler may call this, so it takes no lock."""
        if watched := self._current:
            watched.control.stop.value = 1
        return watched is not None

    def _keep_watch(self) -> None:
        with self._changed:
            while self._current or self._sleep():
                self._changed.wait(_TICK)
                if self._current and self._current.timed:
                    self._look_at(self._current)
            self._thread = None

    def _sleep(self) -> bool:
        """Wait a while for a launch. With none the thread ends, so that a dropped device leaves nothing."""
        self._asleep = True
        self._changed.wait(_SLOW)
        self._asleep = False
        return self._current is not None

    def _look_at(self, watched: Watched) -> None:
        now, started = time.monotonic(), watched.control.groups_started.value
        if not started:
            watched.compiled = now  # the time limit is for running, not for compiling
        elif self._timeout and now - watched.compiled > self._timeout and not watched.control.stop.value:
            watched.expired_after = self._timeout
            watched.control.stop.value = 1
        if now - watched.began > _SLOW:
            groups = prod(watched.launch.range.groups)
            stage = f"group {min(started, groups):,} of {groups:,}" if started else "compiling"
            self._showing = True
            which = f"kernel `{watched.launch.kernel}`, launch {watched.number}"
            self._show_progress(f"{which}: {stage}, {now - watched.began:.0f} s")
