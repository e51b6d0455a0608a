"""The base of both front ends. To the device it is an engine whose launches wait for the user."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod

from clscope._base.settings import Settings
from clscope._debugger.breakpoints import Breakpoints
from clscope._debugger.reference_run import ReferenceRun
from clscope._debugger.replay import Replay
from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.stepping.interleaved import stepper_for
from clscope._engines.compiled.stepping.memory import with_copied_buffers
from clscope._findings.record import FindingRecord
from clscope._findings.reports.suppressions import Suppressions


class Recording:
    """A launch as it was about to begin, with its reference run: enough to replay it at any time."""

    def __init__(
        self, launch: Launch, reference_run: ReferenceRun, options: EngineOptions, breakpoints: Breakpoints
    ) -> None:
        self.launch = launch
        self.reference_run = reference_run
        self.number = reference_run.number
        self._options = options
        self._breakpoints = breakpoints

    def replay(self, pause: threading.Event) -> Replay:
        """Return a replay. Call this only once, because the replay takes over the recorded buffers."""
        stepper = stepper_for(self.launch, self._options, self.reference_run.skippable)
        return Replay(self.reference_run, stepper, self._breakpoints, pause)


class Debugger(ABC):
    """An engine that shows each launch to the user. Once it is `detached`, launches simply run."""

    def __init__(self, settings: Settings, options: EngineOptions) -> None:
        self.breakpoints = Breakpoints()
        self.detached = False
        self._options = options
        self._strict = settings.strict
        self._engine = CompiledEngine(options)
        self._suppressions = Suppressions(settings.suppressions)

    def for_each_thread(self) -> list[CompiledEngine]:
        return self._engine.for_each_thread()

    def run(self, launch: Launch, control: Control) -> Run:
        if self.detached:
            return self._engine.run(launch, control)
        launch.program.kernel(launch.kernel)  # now, or two threads would both prepare it
        copy = with_copied_buffers(launch)
        reference_run = ReferenceRun(
            self._engine,
            launch,
            control,
            lambda finding: not self._suppressions.silence(finding),
            self._strict,
        )
        try:
            self.hold_launch(Recording(copy, reference_run, self._options, self.breakpoints))
            return reference_run.result()
        finally:
            if not reference_run.done.is_set():
                reference_run.stop()
                reference_run.done.wait()

    @abstractmethod
    def hold_launch(self, recording: Recording) -> None:
        """Let the user debug a launch, and return when the program may go on."""

    @abstractmethod
    def report(self, finding: FindingRecord) -> None:
        """Receive a finding that has been reported, from any launch or from the host."""

    @abstractmethod
    def close(self, *, crashed: bool) -> None: ...
