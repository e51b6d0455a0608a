"""How every command enters a queue."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.constants import CommandType, Status
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.checks.unflushed import note_waits
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import CommandQueue, Event, Wording, Work
from clscope._host.opencl.scheduler import check_succeeded
from clscope._host.shim.signatures import BY_NAME

_UNLOCATED = {name: CallSite(name) for name in BY_NAME}


class NewCommand:
    """A command that is being enqueued. `events` are the call's last three arguments."""

    __slots__ = ("_handle_address", "_queue", "call", "event")

    def __init__(
        self, call: ApiCall, queue: CommandQueue, command: CommandType, events: Sequence[int]
    ) -> None:
        count, wait_list, self._handle_address = events
        self.call, self._queue = call, queue
        self.event = event = Event(queue.context, queue, command)
        if count or wait_list:
            status = Status.INVALID_EVENT_WAIT_LIST
            event.wait_list = find_events(call, count, wait_list, "event_wait_list", status, queue.context)
        event.origin = _UNLOCATED[call.name]
        if queue.context.concurrent and (call.checks_races or (count and call.checks_hazards)):
            self.locate(as_a_rule=True)

    def locate(self, *, as_a_rule: bool = False) -> None:
        """Find where the host enqueues the command, for a finding that may come later."""
        if not self.event.origin.file:
            self.event.origin = self.call.origin(as_a_rule=as_a_rule)

    def submit(
        self, work: Work | None = None, uses: Sequence[ApiObject] = (), *, blocking: int = False
    ) -> None:
        """Enqueue the command. It keeps the objects that it `uses` alive until it ends."""
        call, event, queue, process = self.call, self.event, self._queue, self.call.process
        scheduler = process.scheduler
        if work and process.svm.has_been_used:
            storages = (each.storage for each in uses if isinstance(each, MemoryObject))
            if shared := list(dict.fromkeys(each for each in storages if each.is_fine_grained)):
                from clscope._host.opencl.fine_grained import sharing  # it needs NumPy

                work = sharing(work, shared)
        event.work, event.uses = work, uses
        process.objects.hold(uses)
        with scheduler.lock:
            queue.place(event)
            queue.thread = call.host
            if event.context.concurrent and call.checks_hazards:
                note_waits(call, event)
            ready = scheduler.link(event)
        if ready:
            self._run()
        elif call.settings.checks:
            self.locate()
        if blocking:
            scheduler.wait(call, (event,))
            check_succeeded((event,))
        if self._handle_address:
            call.host.post(self._handle_address, words(process.objects.add(call, event).handle))
        if scheduler.is_at_rest():
            process.promises.command_ended(call, queue, event)

    def _run(self) -> None:
        event = self.event
        unplaced: list[Wording] = []
        event.unplaced = unplaced
        try:
            self.call.process.scheduler.run(self.call, event)
        finally:
            event.unplaced = None
        for wording in unplaced:
            self.locate()
            event.report(self.call, wording)


def find_events(
    call: ApiCall, count: int, address: int, name: str, status: Status, context: Context | None = None
) -> list[Event]:
    """Return the events of a list, which are all of `context`, or else all of any one."""
    handles = enumerate(call.array(count, address, name, status))
    events = [call.process.objects.find(handle, Event, f"{name}[{i}]", status) for i, handle in handles]
    for index, event in enumerate(events):
        (context or events[0].context).check_owns(event, f"{name}[{index}]")
    return events
