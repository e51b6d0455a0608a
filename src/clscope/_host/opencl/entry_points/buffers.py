"""Buffers and sub-buffers."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.constants import CommandType, Status
from clscope._device.limits import limits_of
from clscope._device.profiles import profile_of
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.checks import svm_use
from clscope._host.opencl.entry_points import transfers
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.memory import memory_properties
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.memory import (
    USE_HOST_PTR,
    MemoryObject,
    Storage,
    check_flags,
    check_host_pointer,
    part_of_buffer,
)
from clscope._host.opencl.objects.queues import CommandQueue
from clscope._host.opencl.regions import ByteRegion

_CREATE_TYPE_REGION = 0x1220
_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


@entry_point
def clCreateBuffer(call: ApiCall, context: Context, flags: int, size: int, pointer: int) -> MemoryObject:
    check_flags(flags)
    limit = limits_of(call.settings).global_memory
    if not 0 < size <= limit:
        advice = " (--global-mem-size changes the limit)" if size else ""
        raise ApiError(Status.INVALID_BUFFER_SIZE, f"`size` is {size:,}, not from 1 to {limit:,}{advice}")
    check_host_pointer(flags, pointer)
    if flags & USE_HOST_PTR and (svm := call.process.svm.at(pointer)) and svm.context is context:
        svm_use.check_alive(call, svm, "host_ptr")
        if pointer + size > svm.host_address + svm.size:
            raise ApiError(Status.INVALID_BUFFER_SIZE, "the buffer goes past the end of its SVM allocation")
        buffer = MemoryObject(context, flags, size, svm)
        buffer.offset = pointer - svm.host_address
        return call.add(buffer)
    buffer = MemoryObject(context, flags, size, Storage(call.device, size, "buffer"))
    if pointer:
        call.process.host_memory.initialise(call, buffer, ByteRegion(pointer, size))
    return call.add(buffer)


@entry_point
def clCreateBufferWithProperties(
    call: ApiCall, context: Context, properties: int, *args: int
) -> MemoryObject:
    given = memory_properties(call, properties)
    buffer = clCreateBuffer(call, context, *args)
    buffer.property_list = given
    return buffer


@entry_point
def clCreateSubBuffer(
    call: ApiCall, buffer: MemoryObject, flags: int, create_type: int, info: int
) -> MemoryObject:
    if buffer.layout or buffer.parent:
        raise ApiError(
            Status.INVALID_MEM_OBJECT, f"`buffer` is {'an image' if buffer.layout else 'a sub-buffer'}"
        )
    if create_type != _CREATE_TYPE_REGION or not info:
        raise InvalidValue("a sub-buffer needs CL_BUFFER_CREATE_TYPE_REGION and a region")
    start, size = call.host.words(info, 2)
    view = part_of_buffer(buffer, flags, start, size)
    if not size:
        raise ApiError(Status.INVALID_BUFFER_SIZE, "the region's size is 0")
    _check_inside(buffer, "buffer", ByteRegion(start, size))
    alignment = profile_of(call.settings).mem_base_addr_align // 8
    if start % alignment:
        reason = f"the origin {start:,} is no multiple of {alignment} (CL_DEVICE_MEM_BASE_ADDR_ALIGN)"
        raise ApiError(Status.MISALIGNED_SUB_BUFFER_OFFSET, reason)
    return call.add(view)


@entry_point
def clMarkBufferFreshCLSCOPE(call: ApiCall, buffer: MemoryObject, size: int) -> None:
    """Take a pool's word that a buffer holds nothing yet, and that only `size` bytes of it are in use."""
    if buffer.layout:
        raise ApiError(Status.INVALID_MEM_OBJECT, "`buffer` is an image, not a buffer")
    _check_inside(buffer, "buffer", stretch(0, size))
    if call.checks_memory:
        buffer.in_use = size
    storage = buffer.storage
    # A command that has not run yet is the buffer's last user's, and must find it as that user left it.
    if not call.process.scheduler.is_in_use(storage):
        storage.allocation.undefine(buffer.offset, buffer.size)
        storage.last_use, storage.had_faults = None, False


def in_buffer(queue: CommandQueue, buffer: MemoryObject, name: str, region: ByteRegion) -> ByteRegion:
    """Check a command's buffer and a region of it, and return where that lies in the storage."""
    if buffer.layout:
        raise ApiError(Status.INVALID_MEM_OBJECT, f"`{name}` is an image, not a buffer")
    queue.context.check_owns(buffer, name)
    _check_inside(buffer, name, region)
    return region.moved(buffer.offset) if buffer.offset else region


def _check_inside(buffer: MemoryObject, name: str, region: ByteRegion) -> None:
    if region.end > buffer.size:
        raise InvalidValue(
            f"bytes {region.start:,} to {region.end - 1:,} go past the {buffer.size:,} of `{name}`"
        )


def stretch(offset: int, size: int) -> ByteRegion:
    if not size:
        raise InvalidValue("`size` is 0")
    return ByteRegion(offset, size)


def _box(call: ApiCall, side: str, origin: int, region: int, pitches: Sequence[int]) -> ByteRegion:
    (x, y, z), (width, rows, slices) = call.triple(origin, f"{side}_origin"), call.triple(region, "region")
    if not (width and rows and slices):
        raise InvalidValue(f"`region` is ({width}, {rows}, {slices}), and no part of it may be 0")
    row_pitch = pitches[0] or width
    slice_pitch = pitches[1] or rows * row_pitch
    if row_pitch < width:
        raise InvalidValue(
            f"`{side}_row_pitch` is {row_pitch:,}, which is less than the {width:,} bytes of a row"
        )
    if slice_pitch < rows * row_pitch or slice_pitch % row_pitch:
        raise InvalidValue(
            f"`{side}_slice_pitch` is {slice_pitch:,}, not {rows:,} or more rows of {row_pitch:,}"
        )
    return ByteRegion(z * slice_pitch + y * row_pitch + x, width, rows, slices, row_pitch, slice_pitch)


@entry_point
def clEnqueueReadBuffer(
    call: ApiCall,
    queue: CommandQueue,
    buffer: MemoryObject,
    blocking: int,
    offset: int,
    size: int,
    pointer: int,
    *events: int,
) -> None:
    inside = in_buffer(queue, buffer, "buffer", stretch(offset, size))
    command = NewCommand(call, queue, CommandType.COMMAND_READ_BUFFER, events)
    transfers.read(command, buffer, inside, pointer, ByteRegion(0, size), blocking)


@entry_point
def clEnqueueWriteBuffer(
    call: ApiCall,
    queue: CommandQueue,
    buffer: MemoryObject,
    blocking: int,
    offset: int,
    size: int,
    pointer: int,
    *events: int,
) -> None:
    inside = in_buffer(queue, buffer, "buffer", stretch(offset, size))
    command = NewCommand(call, queue, CommandType.COMMAND_WRITE_BUFFER, events)
    transfers.write(command, buffer, inside, pointer, ByteRegion(0, size), blocking)


def _rectangle(
    call: ApiCall, queue: CommandQueue, buffer: MemoryObject, args: Sequence[int]
) -> tuple[ByteRegion, int, ByteRegion]:
    buffer_origin, host_origin, region, *pitches, pointer = args
    inside = in_buffer(queue, buffer, "buffer", _box(call, "buffer", buffer_origin, region, pitches[:2]))
    return inside, pointer, _box(call, "host", host_origin, region, pitches[2:])


@entry_point
def clEnqueueReadBufferRect(
    call: ApiCall, queue: CommandQueue, buffer: MemoryObject, blocking: int, *args: int
) -> None:
    places = _rectangle(call, queue, buffer, args[:-3])
    command = NewCommand(call, queue, CommandType.COMMAND_READ_BUFFER_RECT, args[-3:])
    transfers.read(command, buffer, *places, blocking)


@entry_point
def clEnqueueWriteBufferRect(
    call: ApiCall, queue: CommandQueue, buffer: MemoryObject, blocking: int, *args: int
) -> None:
    places = _rectangle(call, queue, buffer, args[:-3])
    command = NewCommand(call, queue, CommandType.COMMAND_WRITE_BUFFER_RECT, args[-3:])
    transfers.write(command, buffer, *places, blocking)


@entry_point
def clEnqueueCopyBuffer(
    call: ApiCall,
    queue: CommandQueue,
    source: MemoryObject,
    target: MemoryObject,
    start: int,
    to: int,
    size: int,
    *events: int,
) -> None:
    origin = in_buffer(queue, source, "src_buffer", stretch(start, size))
    destination = in_buffer(queue, target, "dst_buffer", stretch(to, size))
    command = NewCommand(call, queue, CommandType.COMMAND_COPY_BUFFER, events)
    transfers.copy(command, source, origin, target, destination)


@entry_point
def clEnqueueCopyBufferRect(
    call: ApiCall,
    queue: CommandQueue,
    source: MemoryObject,
    target: MemoryObject,
    start: int,
    to: int,
    region: int,
    *args: int,
) -> None:
    origin = in_buffer(queue, source, "src_buffer", _box(call, "src", start, region, args[:2]))
    destination = in_buffer(queue, target, "dst_buffer", _box(call, "dst", to, region, args[2:4]))
    rows_differ = origin.row_pitch != destination.row_pitch
    if source is target and rows_differ and origin.slice_pitch != destination.slice_pitch:
        raise InvalidValue("within one buffer, the source and the destination must have the same pitches")
    command = NewCommand(call, queue, CommandType.COMMAND_COPY_BUFFER_RECT, args[4:])
    transfers.copy(command, source, origin, target, destination)


@entry_point
def clEnqueueFillBuffer(
    call: ApiCall,
    queue: CommandQueue,
    buffer: MemoryObject,
    pattern: int,
    length: int,
    offset: int,
    size: int,
    *events: int,
) -> None:
    region = in_buffer(queue, buffer, "buffer", ByteRegion(offset, size))
    content = fill_pattern(call, pattern, length, offset, size)
    transfers.fill(NewCommand(call, queue, CommandType.COMMAND_FILL_BUFFER, events), buffer, region, content)


def fill_pattern(call: ApiCall, pattern: int, length: int, offset: int, size: int) -> bytes:
    """Return a pattern, if it fits the bytes that are to be filled."""
    if not pattern:
        raise InvalidValue("`pattern` is NULL")
    if length not in _PATTERN_SIZES:
        raise InvalidValue(f"`pattern_size` is {length:,}, not a power of two up to {_PATTERN_SIZES[-1]}")
    if offset % length or size % length:
        raise InvalidValue(
            f"`offset` and `size` are {offset:,} and {size:,}, not multiples of the pattern's {length}"
        )
    return call.host.read(pattern, length)
