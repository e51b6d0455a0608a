"""Maps. As on a discrete GPU, a map copies the region to the host, and an unmap copies it back."""

from __future__ import annotations

from clscope._base.constants import CommandType, MapFlag, Status, names_of
from clscope._device.launch import Mapped
from clscope._host.opencl.call import Call, entry_point, words
from clscope._host.opencl.entry_points.buffers import in_buffer, stretch
from clscope._host.opencl.entry_points.image_commands import in_image
from clscope._host.opencl.entry_points.images import SHAPES
from clscope._host.opencl.entry_points.memory import Mapping, Memory
from clscope._host.opencl.entry_points.queues import Command, Queue
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.regions import Region
from clscope._host.opencl.scheduler import Event

_READ, _WRITE, _INVALIDATE = map(int, MapFlag)


def _map(command: Command, memory: Memory, inside: Region, outside: Region, flags: int, blocking: int) -> int:
    """`outside` is measured from the storage's mirror."""
    if flags & ~(_READ | _WRITE) and flags != _INVALIDATE:
        raise InvalidValue(f"`map_flags` is {names_of(flags, MapFlag)}, which is no valid choice")
    memory.check_host_may(read=bool(flags & _READ), write=bool(flags & ~_READ))
    storage = memory.storage
    if not storage.mirror:
        pages = command.call.host.allocate(storage.allocation.size)
        storage.mirror = storage.mirror or pages  # another thread may have been quicker
        if not pages:
            raise ApiError(Status.MAP_FAILURE, "the host has no memory to map it to")
    mapping = Mapping(inside, outside.moved(storage.mirror), flags)

    def work(call: Call, event: Event) -> None:
        if marked := _is_marked(memory, mapping):
            from clscope._host.opencl import unwritten

            unwritten.mark(storage.allocation, inside)
        if flags != _INVALIDATE:
            storage.note(call, event, inside, writes=False)
        if flags != _INVALIDATE or marked:
            storage.to_host(call, inside, mapping.outside)
        for each in _stretches(mapping):
            storage.mapped.append(each)
            call.process.device.events.mapped(
                storage.allocation, each.start, each.end - each.start, each.for_writing
            )

    command.submit(work, (memory,), blocking=blocking)
    memory.mappings.append(mapping)
    return mapping.outside.start


def _is_marked(memory: Memory, mapping: Mapping) -> bool:
    """A host that may read the region is not shown marks, which could change what it computes."""
    return mapping.flags in (_WRITE, _INVALIDATE) and memory.storage.allocation.known is not None


def _stretches(mapping: Mapping) -> list[Mapped]:
    return [Mapped(*span, mapping.flags != _READ) for span in mapping.inside.spans()]


@entry_point
def clEnqueueMapBuffer(
    call: Call, queue: Queue, buffer: Memory, blocking: int, flags: int, offset: int, size: int, *events: int
) -> int:
    inside = in_buffer(queue, buffer, "buffer", stretch(offset, size))
    command = Command(call, queue, CommandType.COMMAND_MAP_BUFFER, events)
    return _map(command, buffer, inside, inside, flags, blocking)


@entry_point
def clEnqueueMapImage(call: Call, queue: Queue, image: Memory, blocking: int, flags: int, *args: int) -> int:
    origin, region, row_pitch, slice_pitch, *events = args
    inside = in_image(call, queue, image, "image", origin, region)
    outside = in_image(call, queue, image, "image", origin, region, image.host_pitches)
    has_slices = SHAPES[image.type].depth or SHAPES[image.type].layers
    if not row_pitch or (has_slices and not slice_pitch):
        raise InvalidValue(f"`image_{'slice' if row_pitch else 'row'}_pitch` is NULL")
    command = Command(call, queue, CommandType.COMMAND_MAP_IMAGE, events)
    pointer = _map(command, image, inside, outside, flags, blocking)
    call.put(row_pitch, words(image.host_pitches[0]))
    call.put(slice_pitch, words(has_slices and image.host_pitches[1]))
    return pointer


@entry_point
def clEnqueueUnmapMemObject(call: Call, queue: Queue, memory: Memory, pointer: int, *events: int) -> None:
    queue.context.check_owns(memory, "memobj")
    mapping = next((each for each in reversed(memory.mappings) if each.outside.start == pointer), None)
    if not mapping:
        raise InvalidValue("`mapped_ptr` is not a pointer to which this object is mapped")
    command = Command(call, queue, CommandType.COMMAND_UNMAP_MEM_OBJECT, events)
    storage = memory.storage

    def work(call: Call, event: Event) -> None:
        for each in _stretches(mapping):
            if each in storage.mapped:  # it is not if the map has failed
                storage.mapped.remove(each)
                call.process.device.events.unmapped(storage.allocation, each.start, each.end - each.start)
        if mapping.flags != _READ:
            storage.note(call, event, mapping.inside, writes=True)
            marked = _is_marked(memory, mapping)
            storage.from_host(call, mapping.inside, mapping.outside, defines=not marked)
            if marked:
                from clscope._host.opencl import unwritten

                unwritten.define_written(storage.allocation, mapping.inside)

    memory.mappings.remove(mapping)
    command.submit(work, (memory,))
