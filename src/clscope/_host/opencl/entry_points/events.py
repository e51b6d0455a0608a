"""Events, markers, barriers and profiling."""

from __future__ import annotations

from clscope._base.constants import CommandType, EventInfo, ProfilingInfo, Status
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.commands import NewCommand, find_events
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.queues import (
    COMPLETE,
    PROFILING,
    RUNNING,
    SUBMITTED,
    CommandQueue,
    Event,
    EventCallback,
)
from clscope._host.opencl.ordering import VectorClock
from clscope._host.opencl.scheduler import check_succeeded


@entry_point
def clCreateUserEvent(call: ApiCall, context: Context) -> Event:
    return call.add(Event(context, None, CommandType.COMMAND_USER))


@entry_point
def clSetUserEventStatus(call: ApiCall, event: Event, status: int) -> None:
    if event.queue:
        raise ApiError(Status.INVALID_EVENT, "`event` is a command's event, not a user event")
    if status > COMPLETE:
        raise InvalidValue(f"the status is {status}, and must be CL_COMPLETE or negative")
    with call.process.scheduler.lock:
        if hasattr(event, "clock"):
            raise InvalidOperation("the event's status has been set before")
        event.clock = VectorClock()
    call.process.scheduler.end(call, event, status)


def _event_list(call: ApiCall, count: int, address: int, context: Context | None = None) -> list[Event]:
    if not (count and address):
        raise InvalidValue("`event_list` is NULL or empty")
    return find_events(call, count, address, "event_list", Status.INVALID_EVENT, context)


@entry_point
def clWaitForEvents(call: ApiCall, count: int, address: int) -> None:
    events = _event_list(call, count, address)
    call.process.scheduler.wait(call, events)
    check_succeeded(events)


@entry_point
def clGetEventInfo(call: ApiCall, event: Event, name: int, *answer: int) -> None:
    status = event.status
    if name == EventInfo.EVENT_COMMAND_EXECUTION_STATUS and status <= RUNNING:
        call.process.scheduler.make_known(call, (event,), only_start=status == RUNNING)
    answers: dict[int, bytes] = {
        EventInfo.EVENT_COMMAND_QUEUE: words(event.queue.handle if event.queue else 0),
        EventInfo.EVENT_CONTEXT: words(event.context.handle),
        EventInfo.EVENT_COMMAND_TYPE: uint(event.command),
        EventInfo.EVENT_COMMAND_EXECUTION_STATUS: uint(status),
        EventInfo.EVENT_REFERENCE_COUNT: uint(event.references),
    }
    call.answer(answers, name, *answer)


@entry_point
def clGetEventProfilingInfo(call: ApiCall, event: Event, *query: int) -> None:
    unavailable = Status.PROFILING_INFO_NOT_AVAILABLE
    if not event.queue:
        raise ApiError(unavailable, "a user event has no times")
    if not event.queue.properties & PROFILING:
        raise ApiError(unavailable, "the queue was made without CL_QUEUE_PROFILING_ENABLE")
    if event.status != COMPLETE:
        raise ApiError(unavailable, "the command is not complete")
    call.process.scheduler.make_known(call, (event,))
    answers: dict[int, bytes] = {
        ProfilingInfo.PROFILING_COMMAND_QUEUED: words(event.queued),
        ProfilingInfo.PROFILING_COMMAND_SUBMIT: words(event.queued),
        ProfilingInfo.PROFILING_COMMAND_START: words(event.began),
        ProfilingInfo.PROFILING_COMMAND_END: words(event.ended),
        ProfilingInfo.PROFILING_COMMAND_COMPLETE: words(event.ended),
    }
    call.answer(answers, *query)


@entry_point
def clSetEventCallback(call: ApiCall, event: Event, status: int, function: int, user_data: int) -> None:
    if not function:
        raise InvalidValue("`pfn_notify` is NULL")
    if status not in (SUBMITTED, RUNNING, COMPLETE):
        raise InvalidValue(f"the status is {status}, and must be CL_SUBMITTED, CL_RUNNING or CL_COMPLETE")
    call.process.scheduler.add_callback(call, event, EventCallback(status, function, user_data))


@entry_point
def clEnqueueMarkerWithWaitList(call: ApiCall, queue: CommandQueue, *events: int) -> None:
    NewCommand(call, queue, CommandType.COMMAND_MARKER, events).submit()


@entry_point
def clEnqueueBarrierWithWaitList(call: ApiCall, queue: CommandQueue, *events: int) -> None:
    NewCommand(call, queue, CommandType.COMMAND_BARRIER, events).submit()


@entry_point
def clEnqueueMarker(call: ApiCall, queue: CommandQueue, event: int) -> None:
    if not event:
        raise InvalidValue("`event` is NULL")
    clEnqueueMarkerWithWaitList(call, queue, 0, 0, event)


@entry_point
def clEnqueueBarrier(call: ApiCall, queue: CommandQueue) -> None:
    clEnqueueBarrierWithWaitList(call, queue, 0, 0, 0)


@entry_point
def clEnqueueWaitForEvents(call: ApiCall, queue: CommandQueue, count: int, address: int) -> None:
    _event_list(call, count, address, queue.context)
    clEnqueueBarrierWithWaitList(call, queue, count, address, 0)
