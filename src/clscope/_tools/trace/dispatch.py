"""Reads a traced process's journal, and passes each call through the features' hooks."""

from __future__ import annotations

import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from clscope._host.shim.protocol import BadPointer, Disconnected, HostThread
from clscope._host.shim.signatures import SIGNATURES, ApiSignature
from clscope._host.shim.wire import (
    INTRODUCTION_CALL,
    LayerIntroduction,
    LayerMode,
    LayerOrder,
    RecordKind,
)
from clscope._tools.trace.calls import ENQUEUES, TracedCall
from clscope._tools.trace.driver import DriverError, RealDriver
from clscope._tools.trace.files import print_error
from clscope._tools.trace.hooks import Feature, Hook, Steps
from clscope._tools.trace.journal import FRAME_SCRATCH, Journal, JournalRecord
from clscope._tools.trace.process import TracedProcess

_READING_INTERVAL = 0.02  # seconds
_ENQUEUES = frozenset(ENQUEUES)

MakeFeature = Callable[[TracedProcess], Feature]


class _CallInProgress(NamedTuple):
    """A call that has not been left, with the hooks that have seen it and will see its end."""

    call: TracedCall
    entered: list[tuple[Hook, Steps | None]]


class TraceDispatcher:
    """The `ShimClient` that serves one traced process. The first of `features` sees a call first."""

    def __init__(self, process: TracedProcess, features: Sequence[MakeFeature]) -> None:
        self._process = process
        self._features = [make(process) for make in features]
        process.report_sections += [feature.report for feature in self._features]
        hooks = [hook for feature in self._features for hook in feature.hooks()]
        self._chains = [[h for h in hooks if s.name in h.functions or not h.functions] for s in SIGNATURES]
        self._functions: tuple[int, ...] = ()
        self._journal: Journal | None = None
        self._reading = threading.Lock()
        self._calls: defaultdict[int, list[_CallInProgress]] = defaultdict(list)  # by thread
        self._waiting: dict[int, JournalRecord] = {}
        self._ended = threading.Event()

    def handle(self, host: HostThread, signature: ApiSignature, args: tuple[int, ...]) -> int:
        """Serve a thread that has woken the tracer, and return its orders."""
        if signature.name == INTRODUCTION_CALL:
            self._begin(
                host, LayerIntroduction.from_buffer_copy(host.read(args[0], ctypes.sizeof(LayerIntroduction)))
            )
            return 0
        self._read()
        record = self._waiting.pop(args[0], None)
        orders = self._take(record, host) if record else 0
        self._process.files.flush()
        return orders

    def handle_held(self, *_: object) -> None:
        raise AssertionError("the tracer promises nothing")

    def unwritable(
        self, host: HostThread, signature: ApiSignature, args: tuple[int, ...], error: BadPointer
    ) -> int:
        return 0

    def trapped(self, host: HostThread, address: int) -> None:
        """The tracer protects no pages."""

    def attend(self, host: HostThread) -> None: ...

    def close(self) -> None:
        self._ended.set()
        self._read(ended=True)
        for record in list(self._waiting.values()):
            self._take(record, None)
        for call in [
            call for calls in self._calls.values() for call, _ in calls if not call.orders & LayerOrder.EXIT
        ]:
            self._process.files.warn(f"{self._process.name} ended inside {call.name}")
        for feature in self._features:
            feature.finish()
        self._process.report()
        self._process.files.close()

    def _begin(self, host: HostThread, layer: LayerIntroduction) -> None:
        self._process.context_callback = layer.context_callback
        self._functions = host.words(layer.next_table, len(SIGNATURES))
        try:
            self._journal = Journal(
                host, layer.map_journal, layer.path_buffer, [self._mode(s) for s in SIGNATURES]
            )
        except OSError as error:
            print_error(f"warning: {self._process.name} is not traced: {error}")
            return
        for name, value in self._process.controls.changed():
            self._process.files.log(f"Control {name} is set to non-default value: {value}")
        self._process.files.flush()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def _mode(self, signature: ApiSignature) -> LayerMode:
        mode, chain = LayerMode.WATCH, self._chains[signature.slot]
        if not chain and signature.name not in _ENQUEUES:
            return LayerMode(0)
        unrecorded = any(p.type in ("string", "property") for p in signature.parameters)
        if unrecorded or self._process.controls.FlushFiles or not all(hook.passive for hook in chain):
            mode |= LayerMode.WAIT
        for feature in self._features:
            mode |= feature.mode(signature)
        return mode

    def _keep_reading(self) -> None:
        while not self._ended.wait(_READING_INTERVAL):
            self._read()
            self._process.files.flush()

    def _read(self, *, ended: bool = False) -> None:
        """Take the new records, leaving each waiting thread's to that thread."""
        with self._reading:
            for record in self._journal.take(ended=ended) if self._journal else ():
                if record.frame:
                    self._waiting[record.thread] = record
                else:
                    self._take(record, None)

    def _take(self, record: JournalRecord, host: HostThread | None) -> int:
        driver = RealDriver(host, self._functions, record.frame + FRAME_SCRATCH) if host else None
        if record.kind == RecordKind.ENTER:
            return self._enter(record, driver)
        if record.kind == RecordKind.LEAVE:
            return self._leave(record, driver)
        for feature in self._features:
            feature.take_record(record, driver)
        return 0

    def _enter(self, record: JournalRecord, driver: RealDriver | None) -> int:
        call = TracedCall(record, self._process.enqueues)
        call.frame, call.waiting = record.frame, driver
        self._process.enqueues += call.name in _ENQUEUES
        entered: list[tuple[Hook, Steps | None]] = []
        self._calls[record.thread].append(_CallInProgress(call, entered))
        for hook in self._chains[record.slot]:
            if call.orders & LayerOrder.SKIP:
                break
            steps = hook.method(call) if hook.moment == "around" else None
            if hook.moment == "after" or self._run(hook, call, steps):
                entered.append((hook, steps))
        return call.orders

    def _leave(self, record: JournalRecord, driver: RealDriver | None) -> int:
        if not self._calls[record.thread]:  # a forked child leaves a call that its parent entered
            return 0
        call, entered = self._calls[record.thread].pop()
        call.frame, call.waiting = record.frame, driver and (call.waiting or driver)
        call.start, call.end, call.event = record.start, record.end, record.event or call.event
        call.result, call.status = record.result, record.status
        while entered:
            hook, steps = entered.pop()
            if steps or (hook.moment == "after" and not call.status):
                self._run(hook, call, steps)
        if call.waiting:
            call.waiting.release()
        return call.orders

    def _run(self, hook: Hook, call: TracedCall, steps: Steps | None) -> bool:
        """Run a hook or its next step, and return whether it went well. The program goes on regardless."""
        try:
            if hook.passive or call.waiting:
                next(steps, None) if steps else hook.method(call)
                return True
        except (BadPointer, Disconnected):
            pass  # the driver is about to find the same pointer, or the program has ended
        except DriverError as error:
            self._process.files.warn(f"in tracing {call.name}, {error}")
        except Exception as error:
            from clscope._findings.reports.reporter import describe_our_fault

            print_error(f"clscope: error: {describe_our_fault(error, f'tracing {call.name}')}")
        return False
