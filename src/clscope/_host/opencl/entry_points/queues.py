"""Making command queues, asking about them and waiting for them."""

from __future__ import annotations

from clscope._base.constants import QueueFlag, QueueInfo, Status
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.contexts import named_values
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.queues import OUT_OF_ORDER, PROFILING, CommandQueue


@entry_point
def clCreateCommandQueue(call: ApiCall, context: Context, device: int, properties: int) -> CommandQueue:
    call.check_device(device)
    if properties & ~sum(QueueFlag):
        raise InvalidValue(f"`properties` is {properties:#x}, which has a bit that is no property")
    if properties & ~(OUT_OF_ORDER | PROFILING):
        raise ApiError(Status.INVALID_QUEUE_PROPERTIES, "the device has no queues of its own")
    queue = call.add(CommandQueue(context, properties))
    with call.process.scheduler.lock:
        others = [each for each in call.process.queues if not each.is_retired()]
        call.process.queues = [queue, *others]
        context.concurrent = any(each.context is context for each in others) or bool(
            properties & OUT_OF_ORDER
        )
    return queue


@entry_point
def clCreateCommandQueueWithProperties(
    call: ApiCall, context: Context, device: int, properties: int
) -> CommandQueue:
    values = named_values(
        call.host.properties(properties), {QueueInfo.QUEUE_PROPERTIES}, Status.INVALID_VALUE
    )
    return clCreateCommandQueue(call, context, device, values.get(QueueInfo.QUEUE_PROPERTIES, 0))


@entry_point
def clGetCommandQueueInfo(call: ApiCall, queue: CommandQueue, *query: int) -> None:
    answers: dict[int, bytes] = {
        QueueInfo.QUEUE_CONTEXT: words(queue.context.handle),
        QueueInfo.QUEUE_DEVICE: words(call.process.device_handle),
        QueueInfo.QUEUE_REFERENCE_COUNT: uint(queue.references),
        QueueInfo.QUEUE_PROPERTIES: words(queue.properties),
    }
    call.answer(answers, *query)


@entry_point
def clFlush(call: ApiCall, queue: CommandQueue) -> None:
    """Commands are submitted as they are enqueued, but other drivers need this call."""
    queue.flush()


@entry_point
def clFinish(call: ApiCall, queue: CommandQueue) -> None:
    with call.process.scheduler.lock:
        outstanding = queue.barrier + queue.since_barrier
    call.process.scheduler.wait(call, outstanding)
