"""The base of the front ends. To the device it is an engine whose launches wait for the user."""

from __future__ import annotations

from abc import ABC, abstractmethod

from clscope._base.settings import Settings
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.reference_run import ReferenceRun
from clscope._debugger.replay import Replay
from clscope._debugger.session import DebugSession
from clscope._device.launch import Control, EngineOptions, Launch, Run
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.stepping.interleaved import stepper_for
from clscope._engines.compiled.stepping.memory import with_copied_buffers
from clscope._findings.record import FindingRecord
from clscope._findings.reports.suppressions import Suppressions


class Debugger(ABC):
    """An engine that shows each launch to a session. Once that is `detached`, launches simply run."""

    def __init__(self, settings: Settings, options: EngineOptions, session: DebugSession) -> None:
        self.session = session
        self._options = options
        self._strict = settings.strict
        self._engine = CompiledEngine(options)
        self._suppressions = Suppressions(settings.suppressions)

    @property
    def detached(self) -> bool:
        return self.session.program != "running"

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
        debugged = DebuggedLaunch(copy, launch, reference_run, lambda: self._replay(copy, reference_run))
        try:
            self.hold_launch(debugged)
            return reference_run.result()
        finally:
            debugged.released.set()
            if not reference_run.done.is_set():
                reference_run.stop()
                reference_run.done.wait()

    def _replay(self, copy: Launch, reference_run: ReferenceRun) -> Replay:
        session = self.session
        stepper = stepper_for(copy, self._options, reference_run.skippable)
        replay = Replay(reference_run, stepper, session.breakpoints, session.pause)
        replay.on_progress = lambda: session.on_progress()
        return replay

    @abstractmethod
    def hold_launch(self, launch: DebuggedLaunch) -> None:
        """Let the user debug a launch, and return when the program may go on."""

    @abstractmethod
    def report(self, finding: FindingRecord) -> None:
        """Receive a finding that has been reported, from any launch or from the host."""

    @abstractmethod
    def close(self, *, crashed: bool) -> None: ...
