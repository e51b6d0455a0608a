"""The device: it allocates memory, runs launches on an engine, and hands what they found to a sink."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._device.launch import BufferArgument, Control, Engine, EngineOptions, Footprint, Launch, Run
from clscope._device.memory import Allocation
from clscope._findings.profile import Profile
from clscope._findings.record import FindingRecord
from clscope._ir.module import Kernel
from clscope._session.launch_checks import LaunchChecks, SizeHazards
from clscope._session.monitor import LaunchMonitor


class ReportSink(Protocol):
    """Where a device sends its findings, warnings and progress. Any thread may call."""

    def report(self, finding: FindingRecord) -> bool:
        """Take a finding, and return whether it is new and not silenced."""

    def silences(self, finding: FindingRecord) -> bool: ...

    def notice(self, text: str) -> None:
        """Show a warning, unless the same one has been shown."""

    def fail(self, error: Exception, doing: str) -> str:
        """Report an exception, and return the message."""

    def launched(self, kernel: str, *, checked: bool) -> None: ...
    def counted(self, profile: Profile) -> None: ...
    def progress(self, text: str) -> None: ...


class HostEvents:
    """What the API does to memory. Users' plugins listen to these; by default nothing does."""

    def allocated(self, allocation: Allocation) -> None: ...
    def host_read(self, allocation: Allocation, offset: int, size: int) -> None: ...
    def host_wrote(self, allocation: Allocation, offset: int, size: int) -> None: ...
    def mapped(self, allocation: Allocation, offset: int, size: int, for_writing: bool) -> None: ...
    def unmapped(self, allocation: Allocation, offset: int, size: int) -> None: ...


class Outcome(NamedTuple):
    """What came of a launch.

    `failure` says why it did not run to its end, if it did not. `output` belongs on the host's standard
    output. `findings` are those that no earlier launch had, for the context's callback.
    """

    number: int
    failure: str | None = None
    output: bytes = b""
    findings: tuple[FindingRecord, ...] = ()
    footprints: Mapping[int, Footprint] = {}


class Device:
    """The simulated device, which runs one launch at a time.

    `open_engine` is first called when a kernel is launched, as an engine takes time to import. Its second
    argument is False for the engine that runs, unchecked, the kernels that `--kernel` leaves out.
    """

    def __init__(
        self, settings: Settings, open_engine: Callable[[EngineOptions, bool], Engine], sink: ReportSink
    ) -> None:
        self.settings = settings
        self.events = HostEvents()
        self._open_engine, self._sink = open_engine, sink
        self._engines: dict[bool, Engine] = {}
        self._launches = 0
        self._size_hazards: SizeHazards = {}
        self._running = threading.Lock()
        self._monitor = LaunchMonitor(settings.timeout, sink.progress)

    def allocate(self, size: int) -> Allocation:
        """Return zeroed, undefined memory. Raises OSError if the system has none to give."""
        allocation = Allocation(size, track_definedness="uninit" in self.settings.checks)
        self.events.allocated(allocation)
        return allocation

    def report(self, finding: FindingRecord) -> bool:
        """Report a finding, and return whether it is new and not silenced."""
        return self._sink.report(finding)

    def notice(self, text: str) -> None:
        self._sink.notice(text)

    def fail(self, error: Exception, doing: str) -> str:
        """Report an exception that ends one command, which makes the exit status non-zero."""
        return self._sink.fail(error, doing)

    def interrupt(self) -> bool:
        """Stop the running launch, which then reports where it was. Return whether one was running."""
        return self._monitor.interrupt()

    def run(self, launch: Launch) -> Outcome:
        """Run a launch, after any that is running. An exception becomes the outcome's failure."""
        with self._running:
            self._launches += 1
            try:
                return self._run(launch, self._launches)
            except Exception as error:
                if isinstance(error, MemoryError):
                    error = UserError(f"there is not enough memory to check kernel `{launch.kernel}`")
                return Outcome(self._launches, self.fail(error, f"running kernel `{launch.kernel}`"))

    def _run(self, launch: Launch, number: int) -> Outcome:
        settings, control = self.settings, Control(number)
        checked = not settings.kernels or any(fnmatchcase(launch.kernel, each) for each in settings.kernels)
        debugged = checked and settings.debugging
        engine = self._engine(checked)
        own_checks = LaunchChecks(launch, number, settings.checks if checked else (), self._size_hazards)
        with self._monitor.watching(launch, number, control, timed=not debugged) as monitored:
            run = engine.run(own_checks.launch, control)
        if not checked:
            _define_writable_buffers(launch)
        self._sink.launched(launch.kernel, checked=checked)
        for what in run.unchecked:
            self.notice(f"in kernel `{launch.kernel}`, {what}")
        if not (run.faults or run.printed or run.counts or own_checks.has_suspects) and run.stopped is None:
            return Outcome(number, footprints=run.footprints)

        from clscope._findings.explain import explain, explain_stop

        kernel = launch.program.kernel(launch.kernel)
        findings, failure = explain(launch, kernel, run.faults, number, self._sink.silences), None
        findings = own_checks.add_to(findings, run)
        if run.stopped is not None:
            findings.append(explain_stop(launch, kernel, run.stopped, number, monitored.expired_after))
            failure = findings[-1].message
        new = tuple(finding for finding in findings if self.report(finding))
        return Outcome(number, failure, self._output(launch, kernel, run), new, run.footprints)

    def _engine(self, checked: bool) -> Engine:
        if checked not in self._engines:
            settings = self.settings if checked else Settings(frozenset(), threads=self.settings.threads)
            self._engines[checked] = self._open_engine(options_for(settings), checked)
        return self._engines[checked]

    def _output(self, launch: Launch, kernel: Kernel, run: Run) -> bytes:
        output = b""
        if run.printed:
            from clscope._device.printf import render

            output, cut_short = render(kernel, launch, run)
            if cut_short:
                self.notice(f"in kernel `{launch.kernel}`, {cut_short}")
        if run.counts:
            from clscope._findings.counts import make_profile

            profile = make_profile(launch, kernel, run.counts)
            self._sink.counted(profile)
            output += profile.text().encode()
        return output


def options_for(settings: Settings) -> EngineOptions:
    threads = 1 if settings.debugging else settings.threads or usable_cores()
    return EngineOptions(settings.checks - {"api"}, threads, settings.quick, settings.inst_counts)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _define_writable_buffers(launch: Launch) -> None:
    """Mark as initialised all that an unchecked kernel could write, as nothing recorded what it did."""
    for argument in launch.arguments:
        if isinstance(argument, BufferArgument) and argument.writable:
            argument.allocation.define(argument.offset, argument.size)
