"""Tells users' plugins what happens, and turns what they report into findings."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count

from clscope import plugins as public
from clscope._device.faults import SAMPLES
from clscope._device.launch import Launch
from clscope._device.memory import Allocation
from clscope._engines.interpreter.plugins.loading import plugin_failure
from clscope._engines.interpreter.plugins.relay import PluginRelay
from clscope._engines.interpreter.state import Observer
from clscope._findings.record import FindingRecord, LocationRecord, Occurrence
from clscope._ir.module import Kernel


class PluginHost:
    """The plugins of one session. Events may come from any thread, and reach the plugins one at a time."""

    def __init__(self, plugins: Sequence[public.Plugin], report: Callable[[FindingRecord], None]) -> None:
        self._plugins, self._report = list(plugins), report
        self._lock = threading.RLock()
        self._buffers = weakref.WeakKeyDictionary[Allocation, public.Buffer]()
        self._numbers = count(1)
        self._collected = deque[public.Buffer]()  # the garbage collector queues these, at any moment
        self._launch: Launch | None = None
        self._sources: dict[str, str] = {}
        self._pending: dict[tuple[str, str, public.Position | None], FindingRecord] = {}
        for plugin in plugins:
            plugin._reporter = partial(self._add_finding, type(plugin).__name__)

    def wants(self, event: str) -> bool:
        """Return whether any plugin overrides the method of this event."""
        return any(getattr(type(each), event) is not getattr(public.Plugin, event) for each in self._plugins)

    def tell(self, event: str, *details: object) -> None:
        """Call one method of every plugin. One that raises is dropped, as its state is unknown."""
        with self._lock:
            for plugin in self._plugins:
                try:
                    getattr(plugin, event)(*details)
                except (Exception, SystemExit) as error:
                    self._plugins.remove(plugin)
                    raise plugin_failure(type(plugin).__name__, f"in `{event}`", error) from error

    def buffer(self, allocation: Allocation) -> public.Buffer:
        with self._lock:
            if allocation not in self._buffers:
                self._buffers[allocation] = public.Buffer(next(self._numbers), allocation.size)
                weakref.finalize(allocation, self._collected.append, self._buffers[allocation])
            return self._buffers[allocation]

    @contextmanager
    def observing(self, launch: Launch, kernel: Kernel) -> Iterator[Observer]:
        """Yield the observer that sends one launch's events to the plugins."""
        relay = PluginRelay(self, launch, kernel)
        self._sources.update(launch.program.module.sources)
        self._tell_host_event("launch_began", relay.launch)
        self._launch = launch
        try:
            yield relay
            self.tell("launch_ended", relay.launch)
        finally:
            self._launch = None
            self._report_pending()

    def allocated(self, allocation: Allocation) -> None:
        self._tell_host_event("allocated", self.buffer(allocation))

    def host_read(self, allocation: Allocation, offset: int, size: int) -> None:
        self._tell_host_event("host_read", public.HostAccess(self.buffer(allocation), offset, size))

    def host_wrote(self, allocation: Allocation, offset: int, size: int) -> None:
        self._tell_host_event("host_wrote", public.HostAccess(self.buffer(allocation), offset, size))

    def mapped(self, allocation: Allocation, offset: int, size: int, for_writing: bool) -> None:
        self._tell_host_event("mapped", public.HostAccess(self.buffer(allocation), offset, size), for_writing)

    def unmapped(self, allocation: Allocation, offset: int, size: int) -> None:
        self._tell_host_event("unmapped", public.HostAccess(self.buffer(allocation), offset, size))

    def found(self, finding: FindingRecord) -> None:
        positions = tuple(public.Position(each.file, each.line, each.column) for each in finding.locations)
        self.tell("found", public.Finding(finding.check, finding.kind, finding.message, positions))

    def close(self) -> None:
        self._tell_host_event("finished")

    def _tell_host_event(self, event: str, *details: object) -> None:
        """Send an event of the host program, after a `released` event for each buffer that has gone."""
        with self._lock:
            while self._collected:
                self.tell("released", self._collected.popleft())
            self.tell(event, *details)
        if self._launch is None:
            self._report_pending()

    def _add_finding(
        self, plugin: str, kind: str, message: str, at: public.Position | None, item: public.WorkItem | None
    ) -> None:
        finding = self._pending.get((plugin, kind, at)) or self._first_finding(
            plugin, kind, message, at, item
        )
        occurrences = finding.occurrences
        if item and len(occurrences) < SAMPLES:
            occurrences += (Occurrence(item.global_id),)
        self._pending[plugin, kind, at] = finding._replace(count=finding.count + 1, occurrences=occurrences)

    def _first_finding(
        self, plugin: str, kind: str, message: str, at: public.Position | None, item: public.WorkItem | None
    ) -> FindingRecord:
        note = f"reported by the plugin `{plugin}`"
        finding = FindingRecord("plugin", str(kind), str(message), count=0, notes=(note,))
        if at:
            source = "".join(self._sources.get(at.file, "").split("\n")[at.line - 1 : at.line]).rstrip()
            place = LocationRecord(at.file, at.line, at.column, "", item.global_id if item else None, source)
            finding = finding._replace(locations=(place,))
        if launch := self._launch:
            finding = finding._replace(
                kernel=launch.kernel,
                program=launch.program.digest,
                group=item.group.id if item else None,
                global_size=launch.range.global_size,
                local_size=launch.range.local_size,
            )
        return finding

    def _report_pending(self) -> None:
        with self._lock:
            findings, self._pending = self._pending, {}
        for finding in findings.values():
            self._report(finding)
