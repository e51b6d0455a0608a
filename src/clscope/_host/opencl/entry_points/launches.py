"""The commands that run kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod

from clscope._base.constants import CommandType, Status
from clscope._base.indices import Index
from clscope._device.fitting import MOST_WORK_ITEMS, usual_group
from clscope._device.launch import Argument, Buffer, Footprint, Launch, Range
from clscope._host.opencl.call import Call, entry_point, words
from clscope._host.opencl.entry_points.kernels import Kernel, Value
from clscope._host.opencl.entry_points.memory import READ_ONLY, WRITE_ONLY, Memory, find_memories
from clscope._host.opencl.entry_points.queues import Command, Queue
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.races import Access
from clscope._host.opencl.regions import Region
from clscope._host.opencl.scheduler import Event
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


def _arguments(call: Call, kernel: Kernel) -> list[Value]:
    settings, values = call.process.settings, []
    for index, parameter in enumerate(kernel.signature.parameters):
        if index not in kernel.values:
            raise ApiError(Status.INVALID_KERNEL_ARGS, f"{kernel.describe(index)} has not been set")
        values.append(value := kernel.values[index])
        if isinstance(value, Memory):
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


def _too_much(call: Call, reason: str) -> ApiError:
    """A program that fits its real device would otherwise fail here with no word of why."""
    call.process.device.notice(f"a launch is refused: {reason}")
    return ApiError(Status.OUT_OF_RESOURCES, reason)


def _as_argument(value: Value) -> Argument:
    if not isinstance(value, Memory):
        return value
    storage, flags = value.storage, value.flags
    access = not flags & WRITE_ONLY, not flags & READ_ONLY
    return Buffer(storage.allocation, value.offset, value.size, *access, tuple(storage.mapped), value.layout)


def _launch(
    call: Call, queue: Queue, kernel: Kernel, range: Range, kind: CommandType, events: Sequence[int]
) -> None:
    queue.context.check_owns(kernel, "kernel")
    values = _arguments(call, kernel)

    def work(call: Call, event: Event) -> Status | None:
        process = call.process
        footprints = process.checks_races and event.context.concurrent
        arguments = tuple(map(_as_argument, values))
        launch = Launch(kernel.executable, kernel.signature.name, range, arguments, footprints)
        outcome = process.driver.run(process, launch)
        if outcome.output:
            call.host.print(outcome.output)
        for finding in outcome.findings:
            call.tell(event.context, finding)
        if process.checks_races:
            _note_accesses(call, event, kernel, values, outcome.footprints if footprints else None)
        return None if outcome.failure is None else Status.OUT_OF_RESOURCES

    Command(call, queue, kind, events).submit(work, [value for value in values if isinstance(value, Memory)])


def _note_accesses(
    call: Call, event: Event, kernel: Kernel, values: list[Value], footprints: Mapping[int, Footprint] | None
) -> None:
    name, parameters = kernel.signature.name, kernel.signature.parameters
    for index, value in enumerate(values):
        if not isinstance(value, Memory):
            continue
        if footprints is None:
            value.storage.history.unrecorded = Access(event, (), (), name)
        elif (footprint := footprints.get(index)) and any(footprint):
            value.storage.history.add(call, Access(event, *footprint, name, parameters[index].name))


@entry_point
def clEnqueueNDRangeKernel(
    call: Call,
    queue: Queue,
    kernel: Kernel,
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
        call.process.settings.max_wgsize,
    )
    _launch(call, queue, kernel, range, CommandType.COMMAND_NDRANGE_KERNEL, events)


@entry_point
def clEnqueueTask(call: Call, queue: Queue, kernel: Kernel, *events: int) -> None:
    range = _range((1,), (1,), (), kernel.signature.required_group_size, 1)
    _launch(call, queue, kernel, range, CommandType.COMMAND_TASK, events)


@entry_point
def clEnqueueNativeKernel(
    call: Call, queue: Queue, function: int, address: int, size: int, *args: int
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

    def work(call: Call, event: Event) -> None:
        call.process.uploads.check_within(call, 0, 1 << 64)  # the function may change any host memory
        copies = {each: Region(call.host.allocate(each.size), each.size) for each in dict.fromkeys(buffers)}
        for buffer, place in zip(buffers, places, strict=True):
            block[place : place + 8] = words(copies[buffer].start)
        for buffer, copy in copies.items():
            buffer.storage.to_host(call, Region(buffer.offset, buffer.size), copy)
        call.put(own := size and call.host.allocate(size), bytes(block))
        call.host.invoke(function, own)
        call.host.free(own, size)
        for buffer, copy in copies.items():
            buffer.storage.from_host(call, Region(buffer.offset, buffer.size), copy)
            call.host.free(copy.start, copy.size)

    Command(call, queue, CommandType.COMMAND_NATIVE_KERNEL, events).submit(work, buffers)
