"""Events, and the scheduler that runs their commands.

A command runs as soon as all that it waits for has ended, on the thread of the call that made it so: its own
enqueue as a rule, or else clSetUserEventStatus. So the usual command costs no switch of threads, and that
call's host thread is at hand to move its data. Commands run one at a time, and no lock is held during a wait.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic_ns
from typing import TYPE_CHECKING, NamedTuple

from clscope._base.constants import CommandType, ExecutionStatus, Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call import Call
from clscope._host.opencl.errors import ApiError
from clscope._host.opencl.objects import Object
from clscope._host.opencl.ordering import Stamp
from clscope._host.opencl.origins import Origin
from clscope._host.shim.protocol import BadPointer, Disconnected

if TYPE_CHECKING:
    from clscope._host.opencl.entry_points.contexts import Context
    from clscope._host.opencl.entry_points.queues import Queue

COMPLETE, RUNNING, SUBMITTED, QUEUED = map(int, ExecutionStatus)

# What a command does. It returns an error code if it fails.
Work = Callable[[Call, "Event"], Status | None]


class Callback(NamedTuple):
    status: int
    function: int
    user_data: int


class Event(Object):
    """A command, or a user event. It has a handle if the host asks for one, and a stamp once it begins."""

    noun, invalid = "event", Status.INVALID_EVENT

    stamp: Stamp
    origin = Origin("")
    status = SUBMITTED
    work: Work | None = None
    uses: Sequence[Object] = ()
    after: Sequence[Event] = ()  # what must end first
    wait_list: Sequence[Event] = ()  # those of them whose failure is this command's too
    blockers = 0
    callbacks: tuple[Callback, ...] = ()
    began = ended = 0

    def __init__(self, context: Context, queue: Queue | None, command: CommandType) -> None:
        self.context, self.queue, self.command = context, queue, command
        self.dependents: list[Event] = []
        self.queued = monotonic_ns()

    def parents(self) -> tuple[Object, ...]:
        return (self.queue or self.context,)

    def is_known(self) -> bool:
        """Say whether the host has learnt that the event has ended."""
        return self.status <= COMPLETE and self.stamp.is_known()


class Scheduler:
    """`lock` guards the links between events, and the queues."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._changed = threading.Condition(self.lock)
        self._waiters = 0
        self._running = threading.RLock()  # a native kernel may call the API
        self._closed = False

    def link(self, event: Event) -> bool:
        """Make a new command wait for its `after`, and return whether it can run now. Hold `lock`."""
        for earlier in event.after:
            if earlier.status > COMPLETE:
                event.blockers += 1
                earlier.dependents.append(event)
        return not event.blockers

    def run(self, call: Call, event: Event) -> None:
        """Run a command that `call` has just enqueued. If its host pointer is bad, the call fails too."""
        try:
            status = self._perform(call, event)
        except BadPointer:
            self.end(call, event, Status.INVALID_VALUE)
            raise
        self.end(call, event, status)

    def end(self, call: Call, event: Event, status: int) -> None:
        """End an event, and run every command that this sets free."""
        ready = deque(self._finish(call, event, status))
        while ready:
            event = ready.popleft()
            try:
                status = self._perform(call, event)
            except BadPointer as error:
                report_bad_pointer(call, event.context, event.origin, error)
                status = Status.INVALID_VALUE
            ready += self._finish(call, event, status)

    def wait(self, call: Call, events: Sequence[Event]) -> None:
        """Return when the events have ended, which the host then knows."""
        for event in events:
            if event.status > COMPLETE:
                self._wait_for(event)
        self.make_known(call, events)
        call.process.courier.catch_up()

    def make_known(self, call: Call, events: Sequence[Event]) -> None:
        with self.lock:
            for event in events:
                event.stamp.make_known()
        call.process.uploads.check_ended(call)

    def add_callback(self, call: Call, event: Event, callback: Callback) -> None:
        call.process.courier.start(call)
        call.process.objects.hold((event,))
        with self.lock:
            event.callbacks += (callback,)
            self._send_callbacks(call, event)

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

    def _perform(self, call: Call, event: Event) -> int:
        with self._running:
            with self.lock:
                event.stamp = Stamp([earlier.stamp for earlier in event.after])
            event.status, event.began = RUNNING, monotonic_ns()
            for earlier in event.wait_list:
                if earlier.status < COMPLETE:
                    return Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            try:
                return (event.work and event.work(call, event)) or COMPLETE
            except (Disconnected, BadPointer):
                raise
            except Exception as error:
                call.process.device.fail(error, f"running the command of {event.origin.call}")
                return Status.OUT_OF_RESOURCES

    def _finish(self, call: Call, event: Event, status: int) -> list[Event]:
        ready, uses = [], event.uses
        with self.lock:
            event.status, event.ended = status, monotonic_ns()
            for later in event.dependents:
                later.blockers -= 1
                if not later.blockers:
                    ready.append(later)
            event.work, event.uses, event.after, event.wait_list, event.dependents = None, (), (), (), []
            if event.callbacks:
                self._send_callbacks(call, event)
            if self._waiters:
                self._changed.notify_all()
        call.process.objects.drop(call, uses)
        return ready

    def _send_callbacks(self, call: Call, event: Event) -> None:
        status = event.status
        for callback in sorted(event.callbacks, key=lambda each: -each.status):
            if status <= callback.status:
                call.process.courier.send(partial(self._call_back, event, callback))
        event.callbacks = tuple(each for each in event.callbacks if status > each.status)

    def _call_back(self, event: Event, callback: Callback, call: Call) -> None:
        status = event.status if event.status < COMPLETE else callback.status
        if status <= COMPLETE:
            self.make_known(call, (event,))
        call.host.invoke(callback.function, event.handle, status, callback.user_data)
        call.process.objects.drop(call, (event,))


def check_succeeded(events: Sequence[Event]) -> None:
    """Refuse to end a wait as if all were well."""
    for event in events:
        if event.status < COMPLETE:
            failed = f"the command of {event.origin.call}" if event.queue else "a user event"
            reason = f"{failed} has ended with the error {int(event.status)}"
            raise ApiError(Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, reason)


def report_bad_pointer(call: Call, context: Context | None, origin: Origin, error: BadPointer) -> None:
    if call.process.settings.checks & {"mem", "api"}:
        check = "mem" if "mem" in call.process.settings.checks else "api"
        message = f"{origin.call} is given host memory that cannot be {error.access}"
        places = origin.locations("the pointer is wrong, or the memory is too short or has been freed")
        notes = (f"the memory begins at {error.address:#x}", *origin.notes())
        finding = FindingRecord(check, "host-pointer", message, locations=places, notes=notes)
        if call.process.device.report(finding) and context:
            call.tell(context, finding)
