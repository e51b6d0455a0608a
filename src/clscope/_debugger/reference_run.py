"""The reference run: a debugged launch, run and checked as if there were no debugger."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Sized

from clscope._debugger.findings import LocatedFinding
from clscope._device.faults import Fault
from clscope._device.launch import Control, Launch, Run
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.results import faults
from clscope._findings.explain import explain
from clscope._findings.record import FindingRecord, identity

INTERLEAVED = (
    "Groups of this launch spin on plain memory, so its ordinary run let them take turns. The replay runs "
    "each to its end, so its values can differ, and a group that waits for a later one never ends."
)
_LONGEST_WAIT = 0.5  # seconds; a group that takes longer may never end
_POLL_EVERY = 0.002


class ReferenceRun:
    """A launch that runs on its own thread, ahead of the replay. Any thread may ask how far it has got.

    Findings for which `wanted` is false, such as suppressed ones, are left out. Hazards are listed with
    the findings, and stop the replay only if `strict` is set.
    """

    def __init__(
        self,
        engine: CompiledEngine,
        launch: Launch,
        control: Control,
        wanted: Callable[[FindingRecord], bool],
        strict: bool = False,
    ) -> None:
        self.number = control.number
        self._launch = launch
        self._control = control
        self._wanted = wanted
        self._strict = strict
        self.done = threading.Event()
        self._lock = threading.Lock()
        self._execution: Execution | None = None
        self._result: Run | Exception = Run()
        self._findings: dict[Hashable, LocatedFinding] = {}
        self._faults_seen: object = 0
        self._checked = 0
        self._given_up_on = -1
        self._workers: Sized = ()
        self._order_matters, _ = launch.program.depends_on(launch.kernel)
        threading.Thread(target=self._run, args=(engine,), name="clscope reference run", daemon=True).start()

    def _run(self, engine: CompiledEngine) -> None:
        result: Run | Exception
        try:
            result = engine.run(self._launch, self._control, self._begin)
        except Exception as error:
            result = error
        with self._lock:
            self._execution = None
            self._result = result
            self._workers = range(len(self._workers))
            self.done.set()

    def _begin(self, execution: Execution) -> None:
        self._workers = execution.workers
        self._execution = execution

    @property
    def caveat(self) -> str:
        """A warning for the user if the replay cannot follow this run, and otherwise empty."""
        return INTERLEAVED if len(self._workers) > 1 and not self._order_matters else ""

    def skippable(self) -> int:
        """Return how many of the first groups are known to end when they are run one by one."""
        checked = self.checked()
        return 0 if len(self._workers) > 1 or self._order_matters else checked

    def stop(self) -> None:
        self._control.stop.value = 1

    @property
    def is_stopped(self) -> bool:
        return bool(self._control.stop.value)

    def result(self) -> Run:
        self.done.wait()
        if isinstance(self._result, Exception):
            raise self._result
        return self._result

    def checked(self) -> int:
        """Return how many of the first groups have been run to their end."""
        with self._lock:
            if self._execution and not self._order_matters:
                running = [each.state.group for each in self._execution.workers if each.state.running]
                self._checked = min(running, default=self._checked)
            elif self.done.is_set() and isinstance(self._result, Run) and self._result.stopped is None:
                x, y, z = self._launch.range.groups
                self._checked = x * y * z
            return self._checked

    def wait_for(self, group: int, check_for_pause: Callable[[], None], *, no_deadline: bool = False) -> int:
        """Wait until a group has been run, and return `checked()`.

        The group may never end, so the wait for it is short, unless `no_deadline` is set.
        """
        if self._order_matters:  # no group is known to have ended until all have
            group = 0
        deadline = time.monotonic() + _LONGEST_WAIT
        while (checked := self.checked()) <= group and not self.done.is_set():
            if not self._execution or checked < group:  # it is still compiling, or on its way
                deadline = time.monotonic() + _LONGEST_WAIT
            elif not no_deadline and (self._given_up_on == group or time.monotonic() > deadline):
                self._given_up_on = group
                break
            self.done.wait(_POLL_EVERY)
            check_for_pause()
        return self.checked()

    def findings(self) -> list[LocatedFinding]:
        """Return the findings so far, in the order in which they happen."""
        with self._lock:
            if self._execution:
                count = sum(each.state.fault_count for each in self._execution.workers)
                if count != self._faults_seen:
                    self._faults_seen = count
                    self._update_findings(faults(self._execution))
            elif self.done.is_set() and self._faults_seen != "all" and isinstance(self._result, Run):
                self._faults_seen = "all"
                self._update_findings(self._result.faults)
            return list(self._findings.values())

    def stopping_findings(self) -> list[LocatedFinding]:
        """Return those of the findings so far at which a replay stops by itself."""
        return [each for each in self.findings() if self._strict or not each.finding.is_hazard]

    def _update_findings(self, found: tuple[Fault, ...]) -> None:
        """Turn the faults so far into findings, and keep the spots that are already known."""
        launch = self._launch
        earlier = self._findings
        kernel = launch.program.kernel(launch.kernel)
        firsts = {identity(each): fault for fault in found[::-1] for each in explain(launch, kernel, [fault])}
        self._findings = {}
        for finding in filter(self._wanted, explain(launch, kernel, found, self.number)):
            if fault := firsts.get(key := identity(finding)):
                located = self._findings[key] = earlier.get(key) or LocatedFinding(
                    finding, fault, launch.range
                )
                located.finding = finding
                located.samples = fault.samples
