"""What both front ends are to the device: an engine whose launches wait for the user."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod

from clscope._base.settings import Settings
from clscope._debugger.breakpoints import Breakpoints
from clscope._debugger.replay import Replay
from clscope._debugger.scout import Scout
from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.stepping.memory import with_copied_buffers
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._findings.record import FindingRecord
from clscope._findings.reports.suppressions import Suppressions


class Recording:
    """A launch as it was about to begin, and its ordinary run. That is enough to replay it at any time."""

    def __init__(
        self, launch: Launch, scout: Scout, options: EngineOptions, breakpoints: Breakpoints
    ) -> None:
        self.launch, self.scout, self.number = launch, scout, scout.number
        self._options, self._breakpoints = options, breakpoints

    def replay(self, pause: threading.Event) -> Replay:
        """Call it once: the replay takes over the recorded buffers."""
        stepper = Stepper(self.launch, self._options, self.scout.skippable)
        return Replay(self.scout, stepper, self._breakpoints, pause)


class Debugger(ABC):
    """Once it is `detached`, launches run as if it were not there."""

    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        self.breakpoints, self.detached = Breakpoints(), False
        self._options, self._engine = options, CompiledEngine(options)
        self._suppressions = Suppressions(settings.suppressions)

    def run(self, launch: Launch, control: Control) -> Run:
        if self.detached:
            return self._engine.run(launch, control)
        launch.program.kernel(launch.kernel)  # now, or two threads would both prepare it
        copy = with_copied_buffers(launch)
        scout = Scout(self._engine, launch, control, lambda finding: not self._suppressions.silence(finding))
        try:
            self.attend(Recording(copy, scout, self._options, self.breakpoints))
            return scout.result()
        finally:
            if not scout.done.is_set():
                scout.stop()
                scout.done.wait()

    @abstractmethod
    def attend(self, recording: Recording) -> None:
        """Return when the program may go on."""

    @abstractmethod
    def report(self, finding: FindingRecord) -> None:
        """Hear of a finding that the session has reported."""

    @abstractmethod
    def close(self, *, crashed: bool) -> None: ...
