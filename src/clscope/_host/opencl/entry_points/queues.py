"""Making command queues, asking about them and waiting for them."""

from __future__ import annotations

from clscope._base.constants import QueueFlag, QueueInfo, Status, names_of
from clscope._compiler.readers.common.absent import ENQUEUE
from clscope._device.profiles import profile_of, support_of
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.contexts import named_values
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.queues import OUT_OF_ORDER, PROFILING, CommandQueue

# The property that each extension adds. Commands run as soon as they can, so neither changes anything.
_HINTS = {"cl_khr_priority_hints": 0x1096, "cl_khr_throttle_hints": 0x1097}
_HINT_LEVELS = (1, 2, 4)


@entry_point
def clCreateCommandQueue(call: ApiCall, context: Context, device: int, properties: int) -> CommandQueue:
    call.check_device(device)
    if properties & ~sum(QueueFlag):
        raise InvalidValue(f"`properties` is {properties:#x}, which has a bit that is no property")
    if properties & ~(OUT_OF_ORDER | PROFILING):
        raise ApiError(Status.INVALID_QUEUE_PROPERTIES, ENQUEUE)
    if lacked := properties & ~profile_of(call.settings).queue_properties:
        raise ApiError(Status.INVALID_QUEUE_PROPERTIES, f"the device lacks {names_of(lacked, QueueFlag)}")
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
    given = call.host.properties(properties)
    extensions = support_of(profile_of(call.settings)).extensions
    hints = {name for extension, name in _HINTS.items() if extension in extensions}
    values = named_values(
        given, {QueueInfo.QUEUE_PROPERTIES, QueueInfo.QUEUE_SIZE, *hints}, Status.INVALID_VALUE
    )
    flags = values.get(QueueInfo.QUEUE_PROPERTIES, 0)
    if QueueInfo.QUEUE_SIZE in values and not flags & QueueFlag.QUEUE_ON_DEVICE:
        raise InvalidValue("CL_QUEUE_SIZE is only for a queue that has CL_QUEUE_ON_DEVICE")
    if any(values.get(name, 1) not in _HINT_LEVELS for name in hints):
        raise InvalidValue("a queue's priority or throttle is not one of high, medium and low")
    queue = clCreateCommandQueue(call, context, device, flags)
    queue.property_list = given
    return queue


@entry_point
def clGetCommandQueueInfo(call: ApiCall, queue: CommandQueue, name: int, *answer: int) -> None:
    if name == QueueInfo.QUEUE_SIZE and profile_of(call.settings).opencl_version >= (2, 0):
        raise ApiError(Status.INVALID_COMMAND_QUEUE, f"only a queue on the device has a size, and {ENQUEUE}")
    answers: dict[int, bytes] = {
        QueueInfo.QUEUE_CONTEXT: words(queue.context.handle),
        QueueInfo.QUEUE_DEVICE: words(call.process.device_handle),
        QueueInfo.QUEUE_REFERENCE_COUNT: uint(queue.references),
        QueueInfo.QUEUE_PROPERTIES: words(queue.properties),
        QueueInfo.QUEUE_PROPERTIES_ARRAY: words(*queue.property_list),
        QueueInfo.QUEUE_DEVICE_DEFAULT: words(0),
    }
    call.answer(answers, name, *answer)


@entry_point
def clFlush(call: ApiCall, queue: CommandQueue) -> None:
    """Commands are submitted as they are enqueued, but other drivers need this call."""
    queue.flush()


@entry_point
def clFinish(call: ApiCall, queue: CommandQueue) -> None:
    with call.process.scheduler.lock:
        outstanding = queue.barrier + queue.since_barrier
    call.process.scheduler.wait(call, outstanding)
