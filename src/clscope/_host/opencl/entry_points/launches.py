"""The commands that run kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod

from clscope._base.constants import CommandType, Status
from clscope._base.indices import Index
from clscope._device.fitting import MOST_WORK_ITEMS, usual_group
from clscope._device.launch import Argument, Buffer, Footprint, Launch, Range
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_access
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.memory import find_memories
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.history import CommandAccess
from clscope._host.opencl.objects.memory import READ_ONLY, WRITE_ONLY, MemoryObject
from clscope._host.opencl.objects.programs import ArgumentValue, KernelObject
from clscope._host.opencl.objects.queues import CommandQueue, Event
from clscope._host.opencl.regions import ByteRegion
from clscope._ir.types import Space


@lru_cache(256)
def _range(
    whole: tuple[int, ...], group: tuple[int, ...], offset: tuple[int, ...], required: Index | None, most: int
) -> Range:
    """`group` and `offset` are empty if the host leaves them out."""
    if not all(whole):
        raise ApiError(Status.INVALID_GLOBAL_WORK_SIZE, f"the global size {_shown(whole)} has no work-item")
    if any(start + size >> 64 for start, size in zip(offset, whole, strict=False)):
        raise ApiError(Status.INVALID_GLOBAL_OFFSET, f"the offset {_shown(offset)} takes ids past a size_t")
    if prod(whole) > MOST_WORK_ITEMS:
        reason = f"the global size {_shown(whole)} is past the limit of {MOST_WORK_ITEMS:,} work-items"
        raise ApiError(Status.INVALID_GLOBAL_WORK_SIZE, reason)
    total = _padded(whole, 1)
    local = _padded(group, 1) if group else required or usual_group(total, most)
    shown, wrong = f"the local size {_shown(local[: len(whole)])}", Status.INVALID_WORK_GROUP_SIZE
    if required not in (None, local):
        raise ApiError(wrong, f"{shown} is not the {required} that the kernel requires")
    if not all(local) or any(size % part for size, part in zip(total, local, strict=True)):
        raise ApiError(wrong, f"{shown} does not divide the global size {_shown(whole)}")
    if prod(local) > most:
        status = Status.INVALID_WORK_ITEM_SIZE if max(local) > most else wrong
        raise ApiError(status, f"{shown} is past the limit of {most:,} work-items (--max-wgsize changes it)")
    return Range(len(whole), total, local, _padded(offset, 0))


def _padded(sizes: Sequence[int], filler: int) -> Index:
    x, y, z = (*sizes, filler, filler, filler)[:3]
    return x, y, z


def _shown(sizes: Sequence[int]) -> str:
    return f"({', '.join(map(str, sizes))})"


def _arguments(call: ApiCall, kernel: KernelObject) -> list[ArgumentValue]:
    settings, values = call.settings, []
    for index, parameter in enumerate(kernel.signature.parameters):
        if index not in kernel.values:
            raise ApiError(Status.INVALID_KERNEL_ARGS, f"{kernel.describe(index)} has not been set")
        values.append(value := kernel.values[index])
        if isinstance(value, MemoryObject):
            if not call.process.objects.is_live(value):
                raise ApiError(Status.INVALID_KERNEL_ARGS, f"{kernel.describe(index)} has been released")
            if value.size > settings.constant_mem_size and parameter.space == Space.CONSTANT:
                limit = f"the limit is {settings.constant_mem_size:,} (--constant-mem-size changes it)"
                reason = f"{kernel.describe(index)} is {value.size:,} bytes of constant memory, and {limit}"
                raise _too_much(call, reason)
    if (needed := kernel.local_memory()) > settings.local_mem_size:
        limit = f"the limit is {settings.local_mem_size:,} (--local-mem-size changes it)"
        raise _too_much(
            call, f"`{kernel.signature.name}` needs {needed:,} bytes of local memory, and {limit}"
        )
    return values


def _too_much(call: ApiCall, reason: str) -> ApiError:
    """A program that fits its real device would otherwise fail here with no word of why."""
    call.device.notice(f"a launch is refused: {reason}")
    return ApiError(Status.OUT_OF_RESOURCES, reason)


def _as_argument(value: ArgumentValue) -> Argument:
    if not isinstance(value, MemoryObject):
        return value
    storage, flags = value.storage, value.flags
    access = not flags & WRITE_ONLY, not flags & READ_ONLY
    return Buffer(storage.allocation, value.offset, value.size, *access, tuple(storage.mapped), value.layout)


def _launch(
    call: ApiCall,
    queue: CommandQueue,
    kernel: KernelObject,
    range: Range,
    kind: CommandType,
    events: Sequence[int],
) -> None:
    queue.context.check_owns(kernel, "kernel")
    values = _arguments(call, kernel)

    process = call.process

    def work(caller: Caller, event: Event) -> Status | None:
        footprints = caller.checks_races and event.context.concurrent
        arguments = tuple(map(_as_argument, values))
        launch = Launch(kernel.executable, kernel.signature.name, range, arguments, footprints)
        outcome = process.launcher.run(launch, process.ended)
        if outcome.output:
            caller.host.print(outcome.output)
        for finding in outcome.findings:
            caller.tell(event.context.callback, finding)
        if caller.checks_races:
            _note_accesses(caller, event, kernel, values, outcome.footprints if footprints else None)
        return None if outcome.failure is None else Status.OUT_OF_RESOURCES

    NewCommand(call, queue, kind, events).submit(
        work, [value for value in values if isinstance(value, MemoryObject)]
    )


def _note_accesses(
    caller: Caller,
    event: Event,
    kernel: KernelObject,
    values: list[ArgumentValue],
    footprints: Mapping[int, Footprint] | None,
) -> None:
    name, parameters = kernel.signature.name, kernel.signature.parameters
    for index, value in enumerate(values):
        if not isinstance(value, MemoryObject):
            continue
        if footprints is None:
            value.storage.history.unrecorded = CommandAccess(event, (), (), name)
        elif (footprint := footprints.get(index)) and any(footprint):
            check_access(
                caller, value.storage.history, CommandAccess(event, *footprint, name, parameters[index].name)
            )


@entry_point
def clEnqueueNDRangeKernel(
    call: ApiCall,
    queue: CommandQueue,
    kernel: KernelObject,
    dimensions: int,
    offset: int,
    whole: int,
    group: int,
    *events: int,
) -> None:
    if not 1 <= dimensions <= 3:
        raise ApiError(Status.INVALID_WORK_DIMENSION, f"`work_dim` is {dimensions}, not 1, 2 or 3")
    if not whole:
        raise ApiError(Status.INVALID_GLOBAL_WORK_SIZE, "`global_work_size` is NULL")
    read = call.host.words
    range = _range(
        read(whole, dimensions),
        read(group, dimensions) if group else (),
        read(offset, dimensions) if offset else (),
        kernel.signature.required_group_size,
        call.settings.max_wgsize,
    )
    _launch(call, queue, kernel, range, CommandType.COMMAND_NDRANGE_KERNEL, events)


@entry_point
def clEnqueueTask(call: ApiCall, queue: CommandQueue, kernel: KernelObject, *events: int) -> None:
    range = _range((1,), (1,), (), kernel.signature.required_group_size, 1)
    _launch(call, queue, kernel, range, CommandType.COMMAND_TASK, events)


@entry_point
def clEnqueueNativeKernel(
    call: ApiCall, queue: CommandQueue, function: int, address: int, size: int, *args: int
) -> None:
    """The function gets a copy of each buffer, which is copied back when it returns."""
    count, buffer_list, place_list, *events = args
    if not function:
        raise InvalidValue("`user_func` is NULL")
    if bool(address) != bool(size) or (count and not address):
        raise InvalidValue("`args`, `cb_args` and `num_mem_objects` do not agree")
    places = [place - address for place in call.array(count, place_list, "args_mem_loc")]
    buffers = find_memories(call, queue, count, buffer_list, "mem_list")
    if not all(0 <= place <= size - 8 for place in places):
        raise InvalidValue("`args_mem_loc` points outside `args`")
    block = bytearray(call.host.read(address, size))
    host_memory = call.process.host_memory

    def work(caller: Caller, event: Event) -> None:
        host_memory.pending_writes.check_within(caller, 0, 1 << 64)  # the function may change any host memory
        copies = {
            each: ByteRegion(caller.host.allocate(each.size), each.size) for each in dict.fromkeys(buffers)
        }
        for buffer, place in zip(buffers, places, strict=True):
            block[place : place + 8] = words(copies[buffer].start)
        for buffer, copy in copies.items():
            host_memory.copy_to_host(caller, buffer.storage, ByteRegion(buffer.offset, buffer.size), copy)
        if own := size and caller.host.allocate(size):
            caller.host.post(own, block)
        caller.host.invoke(function, own)
        caller.host.free(own, size)
        for buffer, copy in copies.items():
            host_memory.copy_to_device(caller, buffer.storage, ByteRegion(buffer.offset, buffer.size), copy)
            caller.host.free(copy.start, copy.size)

    NewCommand(call, queue, CommandType.COMMAND_NATIVE_KERNEL, events).submit(work, buffers)
