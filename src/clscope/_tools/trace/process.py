"""One traced process: reads its journal, and passes each call through the features' hooks."""

from __future__ import annotations

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from clscope._host.shim.protocol import BadPointer, Disconnected, Host
from clscope._host.shim.signatures import SIGNATURES, Signature
from clscope._tools.trace.calls import ENQUEUES, Call
from clscope._tools.trace.controls import Controls
from clscope._tools.trace.driver import Driver, DriverError
from clscope._tools.trace.files import REPORT, Files, print_error
from clscope._tools.trace.hooks import Feature, Hook, Steps
from clscope._tools.trace.journal import ENTER, EXIT, FRAME_SCRATCH, LEAVE, SKIP, Journal, Mode, Record
from clscope._tools.trace.objects import Objects

_READING_INTERVAL = 0.02
_INTRODUCTION = "clFlush"
_ENQUEUES = frozenset(ENQUEUES)

MakeFeature = Callable[["Process"], Feature]


class Process:
    """The server's client for one process. The first of `features` sees a call first."""

    def __init__(
        self, pid: int, controls: Controls, features: Sequence[MakeFeature], claimed: set[Path]
    ) -> None:
        self.pid, self.controls = pid, controls
        self.name = os.path.basename(os.path.realpath(f"/proc/{pid}/exe"))
        self.started = time.monotonic_ns()
        self.files = Files(controls, self.name, pid, claimed)
        self.objects = Objects()
        self.enqueues = 0
        self.context_callback = 0  # the address of the layer's
        self._threads: dict[int, int] = {}
        self._features = [make(self) for make in features]
        hooks = [hook for feature in self._features for hook in feature.hooks()]
        self._chains = [[h for h in hooks if s.name in h.functions or not h.functions] for s in SIGNATURES]
        self._functions: tuple[int, ...] = ()
        self._journal: Journal | None = None
        self._reading = threading.Lock()
        self._calls: defaultdict[int, list[Call]] = defaultdict(list)  # those in progress, by thread
        self._waiting: dict[int, Record] = {}
        self._ended = threading.Event()

    def thread_number(self, thread: int) -> int:
        return self._threads.setdefault(thread, len(self._threads))

    def handle(self, host: Host, signature: Signature, args: tuple[int, ...]) -> int:
        """Serve a thread that has rung, and return its orders."""
        if signature.name == _INTRODUCTION:
            self._begin(host, *host.words(args[0], 4))
            return 0
        self._read()
        record = self._waiting.pop(args[0], None)
        orders = self._take(record, host) if record else 0
        self.files.flush()
        return orders

    def unwritable(self, host: Host, signature: Signature, args: tuple[int, ...], error: BadPointer) -> int:
        return 0

    def attend(self, host: Host) -> None: ...

    def close(self) -> None:
        self._ended.set()
        self._read(ended=True)
        for record in list(self._waiting.values()):
            self._take(record, None)
        for call in [call for calls in self._calls.values() for call in calls if not call.orders & EXIT]:
            self.files.warn(f"{self.name} ended inside {call.name}")
        for feature in self._features:
            feature.finish()
        self.report()
        self.files.close()

    def report(self) -> None:
        """Write the report, if a feature has anything to put in it."""
        lines = [line for feature in self._features for line in feature.report()]
        if lines:
            text = "\n".join([f"Total Enqueues: {self.enqueues}", "", *lines, ""])
            self.files.flush()
            if self.controls.ReportToStderr:
                print_error(text)
            if self.controls.ReportToFile:
                self.files.append(REPORT, text)

    def _begin(self, host: Host, map_journal: int, path_buffer: int, callback: int, functions: int) -> None:
        self.context_callback, self._functions = callback, host.words(functions, len(SIGNATURES))
        try:
            self._journal = Journal(host, map_journal, path_buffer, [self._mode(s) for s in SIGNATURES])
        except OSError as error:
            print_error(f"warning: {self.name} is not traced: {error}")
            return
        for name, value in self.controls.changed():
            self.files.log(f"Control {name} is set to non-default value: {value}")
        self.files.flush()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def _mode(self, signature: Signature) -> Mode:
        mode, chain = Mode.WATCH, self._chains[signature.slot]
        if not chain and signature.name not in _ENQUEUES:
            return Mode(0)
        unrecorded = any(p.type in ("string", "property") for p in signature.parameters)
        if unrecorded or self.controls.FlushFiles or not all(hook.passive for hook in chain):
            mode |= Mode.WAIT
        for feature in self._features:
            mode |= feature.mode(signature)
        return mode

    def _keep_reading(self) -> None:
        while not self._ended.wait(_READING_INTERVAL):
            self._read()
            self.files.flush()

    def _read(self, *, ended: bool = False) -> None:
        """Take the new records, leaving each waiting thread's to that thread."""
        with self._reading:
            for record in self._journal.take(ended=ended) if self._journal else ():
                if record.frame:
                    self._waiting[record.thread] = record
                else:
                    self._take(record, None)

    def _take(self, record: Record, host: Host | None) -> int:
        driver = Driver(host, self._functions, record.frame + FRAME_SCRATCH) if host else None
        if record.kind == ENTER:
            return self._enter(record, driver)
        if record.kind == LEAVE:
            return self._leave(record, driver)
        for feature in self._features:
            feature.hear(record, driver)
        return 0

    def _enter(self, record: Record, driver: Driver | None) -> int:
        call = Call(record, self.enqueues)
        call.frame, call.waiting = record.frame, driver
        self.enqueues += call.name in _ENQUEUES
        self._calls[record.thread].append(call)
        for hook in self._chains[record.slot]:
            if call.orders & SKIP:
                break
            steps = hook.method(call) if hook.moment == "around" else None
            if hook.moment == "after" or self._run(hook, call, steps):
                call.entered.append((hook, steps))
        return call.orders

    def _leave(self, record: Record, driver: Driver | None) -> int:
        if not self._calls[record.thread]:  # a forked child leaves a call that its parent entered
            return 0
        call = self._calls[record.thread].pop()
        call.frame, call.waiting = record.frame, driver and (call.waiting or driver)
        call.start, call.end, call.event = record.start, record.end, record.event or call.event
        call.result, call.status = record.result, record.status
        while call.entered:
            hook, steps = call.entered.pop()
            if steps or (hook.moment == "after" and not call.status):
                self._run(hook, call, steps)
        if call.waiting:
            call.waiting.release()
        return call.orders

    def _run(self, hook: Hook, call: Call, steps: Steps | None) -> bool:
        """Run a hook or its next step, and return whether it went well. The program goes on regardless."""
        try:
            if hook.passive or call.waiting:
                next(steps, None) if steps else hook.method(call)
                return True
        except (BadPointer, Disconnected):
            pass  # the driver is about to find the same pointer, or the program has ended
        except DriverError as error:
            self.files.warn(f"in tracing {call.name}, {error}")
        except Exception as error:
            from clscope._findings.reports.reporter import describe_our_fault

            print_error(f"clscope: error: {describe_our_fault(error, f'tracing {call.name}')}")
        return False
