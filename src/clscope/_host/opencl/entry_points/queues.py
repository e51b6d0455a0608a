"""Command queues, and how every command enters one."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.constants import CommandType, QueueFlag, QueueInfo, Status
from clscope._host.opencl.call import Call, entry_point, uint, words
from clscope._host.opencl.entry_points.contexts import Context, named_values
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects import Object
from clscope._host.opencl.origins import Origin
from clscope._host.opencl.scheduler import Event, Work, check_succeeded

OUT_OF_ORDER, PROFILING = (
    int(QueueFlag.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
    int(QueueFlag.QUEUE_PROFILING_ENABLE),
)
_JOINS = (CommandType.COMMAND_MARKER, CommandType.COMMAND_BARRIER)


class Queue(Object):
    """Every new command waits for `barrier`, which in an in-order queue is the last command.

    `loose` holds the commands of an out-of-order queue that no later one waits for.
    """

    noun, invalid = "command queue", Status.INVALID_COMMAND_QUEUE

    def __init__(self, context: Context, properties: int) -> None:
        self.context, self.properties = context, properties
        self.barrier: list[Event] = []
        self.loose: list[Event] = []
        self._tidy_at = 64

    def is_done_with(self) -> bool:
        """Say whether the host has released the queue, and knows that all its commands have ended."""
        return not self.references and all(each.is_known() for each in self.barrier + self.loose)

    def place(self, event: Event) -> None:
        """Work out what a new command comes after. Hold the scheduler's lock."""
        event.after = after = [*self.barrier, *event.wait_list]
        if not self.properties & OUT_OF_ORDER:
            self.barrier = [event]
            return
        if event.command in _JOINS and not event.wait_list:
            after += self.loose
            self.loose = []
        if event.command == CommandType.COMMAND_BARRIER:
            self.barrier = [event]
        else:
            self.loose.append(event)
        if len(self.loose) > self._tidy_at:
            self.loose = [each for each in self.loose if not each.is_known()]
            self._tidy_at = 64 + 2 * len(self.loose)


class Command:
    """A command that is being enqueued. `events` are the call's last three arguments."""

    __slots__ = ("_handle_address", "_queue", "call", "event")

    def __init__(self, call: Call, queue: Queue, command: CommandType, events: Sequence[int]) -> None:
        count, wait_list, self._handle_address = events
        self.call, self._queue = call, queue
        self.event = event = Event(queue.context, queue, command)
        if count or wait_list:
            status = Status.INVALID_EVENT_WAIT_LIST
            event.wait_list = find_events(call, count, wait_list, "event_wait_list", status, queue.context)
        event.origin = Origin(call.name)
        if queue.context.concurrent and call.process.checks_races:
            self.locate()

    def locate(self) -> None:
        """Find where the host enqueues the command, for a finding that may come later."""
        if not self.event.origin.file:
            self.event.origin = self.call.origin()

    def submit(self, work: Work | None = None, uses: Sequence[Object] = (), *, blocking: int = False) -> None:
        """Enqueue the command. It keeps the objects that it `uses` alive until it ends."""
        call, event, scheduler = self.call, self.event, self.call.process.scheduler
        event.work, event.uses = work, uses
        call.process.objects.hold(uses)
        with scheduler.lock:
            self._queue.place(event)
            ready = scheduler.link(event)
        if ready:
            scheduler.run(call, event)
        if blocking:
            scheduler.wait(call, (event,))
            check_succeeded((event,))
        if self._handle_address:
            call.host.post(self._handle_address, words(call.add(event).handle))


def find_events(
    call: Call, count: int, address: int, name: str, status: Status, context: Context | None = None
) -> list[Event]:
    """Return the events of a list, which are all of `context`, or else all of any one."""
    handles = enumerate(call.array(count, address, name, status))
    events = [call.process.objects.find(handle, Event, f"{name}[{i}]", status) for i, handle in handles]
    for index, event in enumerate(events):
        (context or events[0].context).check_owns(event, f"{name}[{index}]")
    return events


@entry_point
def clCreateCommandQueue(call: Call, context: Context, device: int, properties: int) -> Queue:
    call.check_device(device)
    if properties & ~sum(QueueFlag):
        raise InvalidValue(f"`properties` is {properties:#x}, which has a bit that is no property")
    if properties & ~(OUT_OF_ORDER | PROFILING):
        raise ApiError(Status.INVALID_QUEUE_PROPERTIES, "the device has no queues of its own")
    queue = call.add(Queue(context, properties))
    with call.process.scheduler.lock:
        context.queues = [queue, *(each for each in context.queues if not each.is_done_with())]
        context.concurrent = len(context.queues) > 1 or bool(properties & OUT_OF_ORDER)
    return queue


@entry_point
def clCreateCommandQueueWithProperties(call: Call, context: Context, device: int, properties: int) -> Queue:
    values = named_values(
        call.host.properties(properties), {QueueInfo.QUEUE_PROPERTIES}, Status.INVALID_VALUE
    )
    return clCreateCommandQueue(call, context, device, values.get(QueueInfo.QUEUE_PROPERTIES, 0))


@entry_point
def clGetCommandQueueInfo(call: Call, queue: Queue, *query: int) -> None:
    answers: dict[int, bytes] = {
        QueueInfo.QUEUE_CONTEXT: words(queue.context.handle),
        QueueInfo.QUEUE_DEVICE: words(call.process.device_handle),
        QueueInfo.QUEUE_REFERENCE_COUNT: uint(queue.references),
        QueueInfo.QUEUE_PROPERTIES: words(queue.properties),
    }
    call.answer(answers, *query)


@entry_point
def clFlush(call: Call, queue: Queue) -> None:
    """Commands are submitted as they are enqueued."""


@entry_point
def clFinish(call: Call, queue: Queue) -> None:
    with call.process.scheduler.lock:
        outstanding = queue.barrier + queue.loose
    call.process.scheduler.wait(call, outstanding)
