"""The scheduler, which runs commands in the order that their queues and wait lists demand.

A command runs as soon as all that it waits for has ended, on the thread of the call that made it so: its own
enqueue as a rule, or else clSetUserEventStatus. So the usual command costs no switch of threads, and that
call's host thread is at hand to move its data. Commands run one at a time, and no lock is held during a wait.

A native kernel is the host's own code, which may wait for the thread that enqueued it. So it gets a thread of
its own, and other commands go on meanwhile.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from time import monotonic_ns

from clscope._base.constants import CommandType, Status
from clscope._host.opencl.callback_thread import CallbackThread
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.bad_pointers import report_bad_pointer
from clscope._host.opencl.checks.pending import PendingCommands
from clscope._host.opencl.checks.unflushed import check_flushed
from clscope._host.opencl.errors import ApiError
from clscope._host.opencl.objects.memory import Storage
from clscope._host.opencl.objects.queues import COMPLETE, RUNNING, Event, EventCallback
from clscope._host.opencl.objects.table import HandleTable
from clscope._host.opencl.ordering import CommandChain, VectorClock
from clscope._host.opencl.service_threads import ServiceThreads
from clscope._host.shim.protocol import BadPointer, Disconnected

_NATIVE_KERNEL = CommandType.COMMAND_NATIVE_KERNEL
_CLOCK = attrgetter("clock")


class Scheduler:
    """Runs the commands of one host process. `lock` guards the links between events, and the queues."""

    def __init__(
        self,
        objects: HandleTable,
        threads: ServiceThreads,
        callbacks: CallbackThread,
        pending: PendingCommands,
    ) -> None:
        self._objects, self._callbacks, self._pending = objects, callbacks, pending
        self._threads = threads
        self.lock = threading.Lock()
        self._changed = threading.Condition(self.lock)
        self._waiters = 0
        self._running = threading.RLock()
        self._closed = False
        self._blocked: set[Event] = set()

    def link(self, event: Event) -> bool:
        """Make a new command wait for its `after`, and return whether it can run now. Hold `lock`."""
        for earlier in event.after:
            if earlier.status > COMPLETE:
                event.blockers += 1
                earlier.dependents.append(event)
        if event.blockers:
            event.has_waited = True
            self._blocked.add(event)
        return not event.blockers

    def is_at_rest(self) -> bool:
        """Say whether every command has ended, and a wait would have nothing to deliver or to call."""
        return not (self._blocked or self._threads.have_been_used or self._pending.has_claims())

    def is_in_use(self, storage: Storage) -> bool:
        """Say whether a command that is still waiting will use a storage."""
        with self.lock:
            used = [each for event in self._blocked for each in event.uses]
        return any(getattr(each, "storage", None) is storage for each in used)

    def run(self, caller: Caller, event: Event) -> None:
        """Run a command that `caller` has just enqueued. If its host pointer is bad, the call fails too."""
        if event.command is _NATIVE_KERNEL:
            self._threads.start(caller, partial(self._run_apart, event))
            return
        try:
            status = self._perform(caller, event)
        except BadPointer:
            self.end(caller, event, Status.INVALID_VALUE)
            raise
        self.end(caller, event, status)

    def end(self, caller: Caller, event: Event, status: int) -> None:
        """End an event, and run every command that this sets free."""
        if not (freed := self._finish(caller, event, status)):
            return
        ready = deque(freed)
        while ready:
            event = ready.popleft()
            if event.command is _NATIVE_KERNEL:
                self._threads.start(caller, partial(self._run_apart, event))
            else:
                ready += self._finish(caller, event, self._perform_deferred(caller, event))

    @contextmanager
    def running_host_code(self, caller: Caller, event: Event) -> Iterator[None]:
        """Let other commands run while a native kernel does. Its start shows what has ended before it."""
        self._running.release()
        try:
            self.make_known(caller, (event,), only_start=True)
            yield
        finally:
            self._running.acquire()

    def wait(self, caller: Caller, events: Sequence[Event]) -> None:
        """Return when the events have ended, which the host then knows."""
        check_flushed(caller, events)
        for event in events:
            if event.status > COMPLETE:
                self._wait_for(event)
        self.make_known(caller, events)
        self._callbacks.catch_up()

    def make_known(self, caller: Caller, events: Sequence[Event], *, only_start: bool = False) -> None:
        """Note that the host has learnt that these events have ended, or that they have started."""

        def learn() -> list[CommandChain]:
            with self.lock:
                return [chain for event in events for chain in event.clock.make_known(only_start=only_start)]

        self._pending.end_known(caller, learn)

    def add_callback(self, caller: Caller, event: Event, callback: EventCallback) -> None:
        self._callbacks.start(caller)
        self._objects.hold((event,))
        with self.lock:
            event.callbacks += (callback,)
            self._send_callbacks(event)

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self._changed.notify_all()

    def _wait_for(self, event: Event) -> None:
        with self.lock:
            self._waiters += 1
            self._changed.wait_for(lambda: self._closed or event.status <= COMPLETE)
            self._waiters -= 1
            if self._closed:
                raise Disconnected

    def _run_apart(self, event: Event, thread: Caller) -> None:
        self.end(thread, event, self._perform_deferred(thread, event))

    def _perform_deferred(self, caller: Caller, event: Event) -> int:
        """Run a command whose enqueue has returned, so that only its event can fail."""
        try:
            return self._perform(caller, event)
        except BadPointer as error:
            report_bad_pointer(caller, event.context, event.origin, error)
            return Status.INVALID_VALUE

    def _perform(self, caller: Caller, event: Event) -> int:
        with self._running:
            with self.lock:
                event.clock = VectorClock([*map(_CLOCK, event.after)])
            event.status, event.began = RUNNING, monotonic_ns()
            for earlier in event.wait_list:
                if earlier.status < COMPLETE:
                    return Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            try:
                return (event.work and event.work(caller, event)) or COMPLETE
            except (Disconnected, BadPointer):
                raise
            except Exception as error:
                caller.device.fail(error, f"running the command of {event.origin.function}")
                return Status.OUT_OF_RESOURCES

    def _finish(self, caller: Caller, event: Event, status: int) -> list[Event]:
        ready, uses = [], event.uses
        with self.lock:
            event.status, event.ended = status, monotonic_ns()
            self._blocked.discard(event)
            for later in event.dependents:
                later.blockers -= 1
                if not later.blockers:
                    ready.append(later)
            event.work, event.uses, event.after, event.wait_list, event.dependents = None, (), (), (), []
            if event.callbacks:
                self._send_callbacks(event)
            if self._waiters:
                self._changed.notify_all()
        self._objects.drop(caller, uses)
        return ready

    def _send_callbacks(self, event: Event) -> None:
        status = event.status
        for callback in sorted(event.callbacks, key=lambda each: -each.status):
            if status <= callback.status:
                self._callbacks.send(partial(self._call_back, event, callback))
        event.callbacks = tuple(each for each in event.callbacks if status > each.status)

    def _call_back(self, event: Event, callback: EventCallback, caller: Caller) -> None:
        status = event.status if event.status < COMPLETE else callback.status
        if status <= RUNNING:
            self.make_known(caller, (event,), only_start=status == RUNNING)
        caller.host.invoke(callback.function, event.handle, status, callback.user_data)
        self._objects.drop(caller, (event,))


def check_succeeded(events: Sequence[Event]) -> None:
    """Make a wait fail if one of the events that it waited for has failed."""
    for event in events:
        if event.status < COMPLETE:
            failed = f"the command of {event.origin.function}" if event.queue else "a user event"
            reason = f"{failed} has ended with the error {int(event.status)}"
            raise ApiError(Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, reason)
