"""The device: it allocates memory, runs launches on an engine, and hands what they found to a sink."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple, Protocol

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._device.argument_faults import may_have_faults
from clscope._device.copies import with_copied_buffers
from clscope._device.launch import (
    BufferArgument,
    Control,
    Engine,
    EngineOptions,
    Footprint,
    Launch,
    Range,
    Run,
)
from clscope._device.memory import Allocation
from clscope._findings.profile import Profile
from clscope._findings.reach import NO_REACH, Reach
from clscope._findings.record import FindingRecord, Mend
from clscope._session.launch_checks import LaunchChecks, SizeHazards
from clscope._session.monitor import LaunchMonitor, MonitoredLaunch
from clscope._session.reach import reach_of

if TYPE_CHECKING:
    from clscope._session.search.search import Search

_REPEAT_ALLOWANCE = 20  # how many times longer a launch may take when it records its footprints


class ReportSink(Protocol):
    """Where a device sends its findings, warnings and progress. Any thread may call."""

    def report(self, finding: FindingRecord) -> bool:
        """Take a finding, and return whether it is new and not silenced."""

    def silences(self, finding: FindingRecord) -> bool: ...

    def notice(self, text: str) -> None:
        """Show a warning, unless the same one has been shown."""

    def fail(self, error: Exception, doing: str) -> str:
        """Report an exception, and return the message."""

    def note(self, key: str, text: str) -> None:
        """Show something that may be of interest, unless one with the same key has been shown."""

    def launched(self, kernel: str, *, checked: bool, reach: Reach = ...) -> None: ...
    def mended(self, findings: Sequence[FindingRecord], mend: Mend) -> None: ...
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

    failure: str | None = None
    output: bytes = b""
    findings: tuple[FindingRecord, ...] = ()
    footprints: Mapping[int, Footprint] = {}


_UNEVENTFUL = Outcome()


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
        self._is_debugging = settings.debugging
        self._runs_again = bool(settings.schedules or settings.schedule or settings.fix)
        self._size_hazards: SizeHazards = {}
        self._search: Search | None = None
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

    def begin_program(self) -> None:
        """Note that the launches from here on take nothing from earlier ones: a file or a test begins."""
        if self._search:
            self._search.begin_program()

    def close(self) -> None:
        if self._search and (warning := self._search.unused_seed()):
            self.notice(warning)

    def run(self, launch: Launch) -> Outcome:
        """Run a launch, after any that is running. An exception becomes the outcome's failure."""
        with self._running:
            self._launches += 1
            try:
                return self._run(launch, self._launches)
            except Exception as error:
                if isinstance(error, MemoryError):
                    error = UserError(f"there is not enough memory to check kernel `{launch.kernel}`")
                return Outcome(self.fail(error, f"running kernel `{launch.kernel}`"))

    def footprints_of(self, launch: Launch, seconds: float) -> Mapping[int, Footprint] | None:
        """Run a launch that took `seconds` again, unchecked and on copies, to learn which bytes it touches.

        Return None if that takes much too long, or too much memory.
        """
        control = Control()
        limit = _REPEAT_ALLOWANCE * (seconds + 1)
        (timer := threading.Timer(limit, setattr, (control.stop, "value", 1))).daemon = True
        with self._running:
            timer.start()
            try:
                run = self._engine(False).run(with_copied_buffers(launch)._replace(footprints=True), control)
            except (MemoryError, OSError, UserError):
                return None
            finally:
                timer.cancel()
        return run.footprints if run.stopped is None else None

    def _run(self, launch: Launch, number: int) -> Outcome:
        settings, control = self.settings, Control(number)
        checked = not settings.kernels or any(fnmatchcase(launch.kernel, each) for each in settings.kernels)
        engine = self._engines.get(checked) or self._engine(checked)
        usual_range, search, inputs, own_checks = launch.range, None, None, None
        if checked and self._runs_again:
            if settings.schedules or settings.schedule:
                launch, search = self._searcher(engine).prepare(launch, number)
            inputs = with_copied_buffers(launch) if settings.fix else None
        if checked and may_have_faults(launch):
            own_checks = LaunchChecks(launch, number, settings.checks, self._size_hazards)
        monitored = self._monitor.watching(launch, control, timed=not (checked and self._is_debugging))
        try:
            run = engine.run(own_checks.launch if own_checks else launch, control)
        finally:
            self._monitor.stop_watching()
        if checked and not (own_checks or search or run.has_news):
            self._sink.launched(launch.kernel, checked=True, reach=reach_of(launch, run, 1, settings))
            return Outcome(footprints=run.footprints) if run.footprints else _UNEVENTFUL

        own_checks = own_checks or LaunchChecks(
            launch, number, settings.checks if checked else (), self._size_hazards
        )
        if not checked:
            _define_writable_buffers(launch)
        for what in run.unchecked:
            self.notice(f"in kernel `{launch.kernel}`, {what}")
        printed = self._printed(own_checks, run) if run.printed else b""
        findings: list[FindingRecord] = []
        if run.faults or own_checks.has_suspects or run.stopped is not None:
            findings = self._explain(own_checks, run, monitored, usual_range)
        failure = None if run.stopped is None else findings[-1].message
        new = [finding for finding in findings if self.report(finding)]
        if inputs and new:
            mend = (
                Mend("the launch did not run to its end") if failure else self._mend(inputs, new, monitored)
            )
            self._sink.mended(new, mend)
        orders = 1
        if search and not failure:
            with self._monitor.watching(launch, control, timed=True) as searching:
                searching.show_stage("other schedules")
                seconds = searching.began - monitored.compiled
                searched = search.run(launch, run, findings, searching, seconds, self._sink.silences)
            if others := [finding for finding in searched.findings if self.report(finding)]:
                new += others
                if inputs:
                    advice = f"give --fix `--schedule {others[0].schedule}` to try mends in that order"
                    self._sink.mended(others, Mend(advice))
            for text in searched.warnings:
                self.notice(text)
            for key, text in searched.notes.items():
                self._sink.note(key, text)
            orders += searched.orders
        reach = reach_of(launch, run, orders, settings) if checked else NO_REACH
        self._sink.launched(launch.kernel, checked=checked, reach=reach)
        return Outcome(failure, printed + self._counts(launch, run), tuple(new), run.footprints)

    def _explain(
        self, own_checks: LaunchChecks, run: Run, monitored: MonitoredLaunch, usual_range: Range
    ) -> list[FindingRecord]:
        """Return a launch's findings. If it was stopped, the last one says so."""
        from clscope._findings.explain import explain, explain_stop

        launch, number = monitored.launch, monitored.number
        kernel = launch.program.kernel(launch.kernel)
        findings = own_checks.add_to(explain(launch, kernel, run.faults, number, self._sink.silences), run)
        if run.stopped is not None:
            findings.append(explain_stop(launch, kernel, run.stopped, number, monitored.expired_after))
        if launch.seed:
            from clscope._findings.explain.orders import with_order

            return [with_order(each, launch, run, self.settings.schedule, usual_range) for each in findings]
        return findings

    def _mend(self, inputs: Launch, findings: Sequence[FindingRecord], first: MonitoredLaunch) -> Mend:
        """Search for a mend. `inputs` is a copy of the launch from before its `first` run."""
        from clscope._session.mending.mender import Interrupted, find_mend
        from clscope._session.mending.trials import JUDGING_CHECKS

        settings = self.settings
        options = options_for(settings._replace(checks=settings.checks | JUDGING_CHECKS, inst_counts=False))
        engine = self._open_engine(options, False)
        limit = _REPEAT_ALLOWANCE * (time.monotonic() - first.began + 0.1)

        def run(launch: Launch) -> Run:
            control = Control(first.number)
            with self._monitor.watching(launch, control, timed=True, limit=limit) as trial:
                result = engine.run(launch, control)
            if control.stop.value and trial.expired_after is None:
                raise Interrupted
            return result

        def is_ignored(finding: FindingRecord) -> bool:
            is_wanted = settings.strict if finding.is_hazard else finding.check in settings.checks
            return not is_wanted or self._sink.silences(finding)

        try:
            return find_mend(inputs, findings, run, is_ignored)
        except Exception as error:  # the launch itself has succeeded
            self.fail(error, f"mending kernel `{inputs.kernel}`")
            return Mend("the search failed")

    def _searcher(self, engine: Engine) -> Search:
        if self._search is None:
            from clscope._session.search.search import Search

            self._search = Search(self.settings, engine.for_each_thread)
        if self.settings.schedules and self.settings.debugging:
            self.notice("the debugger tries no other orders, but takes one with --schedule SEED")
        return self._search

    def _engine(self, checked: bool) -> Engine:
        if checked not in self._engines:
            settings = self.settings if checked else Settings(frozenset(), threads=self.settings.threads)
            self._engines[checked] = self._open_engine(options_for(settings), checked)
        return self._engines[checked]

    def _printed(self, own_checks: LaunchChecks, run: Run) -> bytes:
        from clscope._engines.compiled.printing import render

        printed = render(own_checks.launch, run)
        own_checks.check_formats(printed.formats)
        if printed.notice:
            self.notice(f"in kernel `{own_checks.launch.kernel}`, {printed.notice}")
        return printed.text

    def _counts(self, launch: Launch, run: Run) -> bytes:
        if not run.counts:
            return b""
        from clscope._findings.counts import make_profile

        profile = make_profile(launch, launch.program.kernel(launch.kernel), run.counts)
        self._sink.counted(profile)
        return profile.text().encode()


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
