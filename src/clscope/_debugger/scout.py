"""The ordinary run of a debugged launch. It goes ahead on its own thread, and is read as it runs."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Sized

from clscope._debugger.incidents import Incident
from clscope._device.faults import Fault
from clscope._device.launch import Control, Launch, Run
from clscope._engines.compiled.engine import CompiledEngine
from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.results import faults
from clscope._findings.explain import explain
from clscope._findings.record import FindingRecord, identity

INTERLEAVED = (
    "Groups of this launch spin on atomics, so its ordinary run let them take turns. The replay runs each to "
    "its end, so its values can differ, and a group that waits for a later one never ends."
)
_PATIENCE = 0.5  # seconds; a group that takes longer may never end
_LOOK_EVERY = 0.002


class Scout:
    """Only the findings that are `wanted` become incidents. Any thread may ask."""

    def __init__(
        self,
        engine: CompiledEngine,
        launch: Launch,
        control: Control,
        wanted: Callable[[FindingRecord], bool],
    ) -> None:
        self.number, self._launch, self._control, self._wanted = control.number, launch, control, wanted
        self.done = threading.Event()
        self._lock = threading.Lock()
        self._execution: Execution | None = None
        self._result: Run | Exception = Run()
        self._incidents: dict[Hashable, Incident] = {}
        self._read: object = 0
        self._checked, self._given_up_on = 0, -1
        self._workers: Sized = ()
        threading.Thread(target=self._run, args=(engine,), name="clscope scout", daemon=True).start()

    def _run(self, engine: CompiledEngine) -> None:
        result: Run | Exception
        try:
            result = engine.run(self._launch, self._control, self._begin)
        except Exception as error:
            result = error
        with self._lock:
            self._execution, self._result, self._workers = None, result, range(len(self._workers))
            self.done.set()

    def _begin(self, execution: Execution) -> None:
        self._workers, self._execution = execution.workers, execution

    @property
    def caveat(self) -> str:
        """Says how the replay is not true to this run, if it is not."""
        return INTERLEAVED if len(self._workers) > 1 else ""

    def skippable(self) -> int:
        """Return how many of the first groups are known to end when they are run one by one."""
        checked = self.checked()
        return 0 if self.caveat else checked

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
            if self._execution:
                running = [each.state.group for each in self._execution.workers if each.state.running]
                self._checked = min(running, default=self._checked)
            elif self.done.is_set() and isinstance(self._result, Run) and self._result.stopped is None:
                x, y, z = self._launch.range.groups
                self._checked = x * y * z
            return self._checked

    def wait_for(self, group: int, heed_pause: Callable[[], None], *, patient: bool = False) -> int:
        """Wait until a group has been run, and return `checked()`. Unless `patient`, do not wait long."""
        deadline = time.monotonic() + _PATIENCE
        while (checked := self.checked()) <= group and not self.done.is_set():
            if not self._execution or checked < group:  # it is still compiling, or on its way
                deadline = time.monotonic() + _PATIENCE
            elif not patient and (self._given_up_on == group or time.monotonic() > deadline):
                self._given_up_on = group
                break
            self.done.wait(_LOOK_EVERY)
            heed_pause()
        return self.checked()

    def incidents(self) -> list[Incident]:
        """Return the findings so far, in the order in which they happen."""
        with self._lock:
            if self._execution:
                count = sum(each.state.fault_count for each in self._execution.workers)
                if count != self._read:
                    self._read = count
                    self._word(faults(self._execution))
            elif self.done.is_set() and self._read != "all" and isinstance(self._result, Run):
                self._read = "all"
                self._word(self._result.faults)
            return list(self._incidents.values())

    def _word(self, found: tuple[Fault, ...]) -> None:
        launch, earlier = self._launch, self._incidents
        kernel = launch.program.kernel(launch.kernel)
        firsts = {identity(each): fault for fault in found[::-1] for each in explain(launch, kernel, [fault])}
        self._incidents = {}
        for finding in filter(self._wanted, explain(launch, kernel, found, self.number)):
            if fault := firsts.get(key := identity(finding)):
                incident = self._incidents[key] = earlier.get(key) or Incident(finding, fault, launch.range)
                incident.finding, incident.samples = finding, fault.samples
