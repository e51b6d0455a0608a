"""Maps. As on a discrete GPU, a map copies the region to the host, and an unmap copies it back."""

from __future__ import annotations

from clscope._base.constants import CommandType, MapFlag, Status, names_of
from clscope._device.launch import Mapped
from clscope._host.opencl.answers import words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_transfer
from clscope._host.opencl.checks.mapped_regions import check_in_use
from clscope._host.opencl.entry_points.buffers import in_buffer, stretch
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.image_commands import in_image
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.host_memory import HostMemory
from clscope._host.opencl.image_layouts import IMAGE_TYPES
from clscope._host.opencl.objects.memory import MappedRegion, MemoryObject, Storage
from clscope._host.opencl.objects.queues import CommandQueue, Event
from clscope._host.opencl.regions import ByteRegion

_READ = int(MapFlag.MAP_READ)
_WRITE = int(MapFlag.MAP_WRITE)
_INVALIDATE = int(MapFlag.MAP_WRITE_INVALIDATE_REGION)


def check_flags(flags: int) -> None:
    if flags & ~(_READ | _WRITE) and flags != _INVALIDATE:
        raise InvalidValue(f"`map_flags` is {names_of(flags, MapFlag)}, which is no valid choice")


def map_region(
    command: NewCommand,
    memory: MemoryObject,
    inside: ByteRegion,
    outside: ByteRegion,
    flags: int,
    blocking: int,
) -> int:
    """Enqueue a map, and return its pointer. `outside` is measured from the start of the storage."""
    check_flags(flags)
    memory.check_host_may(read=bool(flags & _READ), write=bool(flags & ~_READ))
    call, storage, host_memory = command.call, memory.storage, command.call.process.host_memory
    check_in_use(call, memory, inside)
    window = None
    if call.checks_memory and not (storage.is_lent or storage.is_svm):
        command.locate()
        window = host_memory.mapped_pages.window_for(
            call, command.event, storage, outside, writes=flags != _READ
        )
    outside = outside.moved(window.base if window else _unprotected_address(call, storage))
    mapping = MappedRegion(inside, outside, flags)

    def work(caller: Caller, event: Event) -> None:
        if flags != _INVALIDATE:
            check_transfer(caller, storage.history, event, inside, writes=False)
            host_memory.lent.check_unshared(caller, event, storage, writes=False)
            host_memory.lent.check_unchanged(caller, event, memory, inside)
        elif not (storage.is_lent or storage.mapped):
            for start, end in inside.spans():
                storage.allocation.undefine(start, end - start)
        if flags & _READ and storage.last_use:  # a buffer that no kernel has had may be just pinned memory
            host_memory.check_written(caller, event, memory, inside)
        if window:
            is_ready = bool(blocking) or not caller.checks_races
            host_memory.fill_window(caller, event, window, storage, mapping, is_ready=is_ready)
        else:
            if flags != _INVALIDATE or storage.allocation.known is not None:
                host_memory.copy_to_host(caller, storage, inside, outside)
            host_memory.lent.accept(caller, storage, outside)
        for each in _stretches(mapping):
            storage.mapped.append(each)
            caller.device.events.mapped(
                storage.allocation, each.start, each.end - each.start, each.for_writing
            )

    command.submit(work, (memory,), blocking=blocking)
    memory.mappings.append(mapping)
    return outside.start


def _unprotected_address(call: ApiCall, storage: Storage) -> int:
    if not storage.host_address:
        pages = call.host.allocate(storage.allocation.size)
        storage.host_address = storage.host_address or pages  # another thread may have been quicker
        if not pages:
            raise ApiError(Status.MAP_FAILURE, "the host has no memory to map it to")
    return storage.host_address


def _stretches(mapping: MappedRegion) -> list[Mapped]:
    return [Mapped(*span, mapping.flags != _READ) for span in mapping.inside.spans()]


@entry_point
def clEnqueueMapBuffer(
    call: ApiCall,
    queue: CommandQueue,
    buffer: MemoryObject,
    blocking: int,
    flags: int,
    offset: int,
    size: int,
    *events: int,
) -> int:
    inside = in_buffer(queue, buffer, "buffer", stretch(offset, size))
    command = NewCommand(call, queue, CommandType.COMMAND_MAP_BUFFER, events)
    return map_region(command, buffer, inside, inside, flags, blocking)


@entry_point
def clEnqueueMapImage(
    call: ApiCall, queue: CommandQueue, image: MemoryObject, blocking: int, flags: int, *args: int
) -> int:
    origin, region, row_pitch, slice_pitch, *events = args
    inside = in_image(call, queue, image, "image", origin, region)
    outside = in_image(call, queue, image, "image", origin, region, image.host_pitches)
    has_slices = IMAGE_TYPES[image.type].depth or IMAGE_TYPES[image.type].layers
    if not row_pitch or (has_slices and not slice_pitch):
        raise InvalidValue(f"`image_{'slice' if row_pitch else 'row'}_pitch` is NULL")
    command = NewCommand(call, queue, CommandType.COMMAND_MAP_IMAGE, events)
    pointer = map_region(command, image, inside, outside, flags, blocking)
    call.put(row_pitch, words(image.host_pitches[0]))
    call.put(slice_pitch, words(has_slices and image.host_pitches[1]))
    return pointer


@entry_point
def clEnqueueUnmapMemObject(
    call: ApiCall, queue: CommandQueue, memory: MemoryObject, pointer: int, *events: int
) -> None:
    queue.context.check_owns(memory, "memobj")
    unmap(NewCommand(call, queue, CommandType.COMMAND_UNMAP_MEM_OBJECT, events), memory, pointer)


def unmap(command: NewCommand, memory: MemoryObject, pointer: int) -> None:
    call = command.call
    mapping = next((each for each in reversed(memory.mappings) if each.outside.start == pointer), None)
    if not mapping:
        raise InvalidValue("the pointer is not one to which this memory is mapped")
    storage, host_memory = memory.storage, call.process.host_memory
    window = None if storage.is_lent else host_memory.mapped_pages.window_at(pointer)
    if window:
        command.locate()

    def work(caller: Caller, event: Event) -> None:
        held = [each for each in _stretches(mapping) if each in storage.mapped]  # none if the map has failed
        for each in held:
            storage.mapped.remove(each)
            caller.device.events.unmapped(storage.allocation, each.start, each.end - each.start)
        if held and mapping.flags != _READ:
            _copy_back(caller, event, host_memory, storage, mapping)
        elif held and not storage.mapped:
            span = mapping.outside.start, mapping.outside.end
            host_memory.lent.check_span(caller, event, storage, span, read_map=True)
        if window and host_memory.mapped_pages.unmap(caller, storage, window, writes=mapping.flags != _READ):
            host_memory.close_window(caller, window, event.origin)

    memory.mappings.remove(mapping)
    command.submit(work, (memory,))


def _copy_back(
    caller: Caller, event: Event, host_memory: HostMemory, storage: Storage, mapping: MappedRegion
) -> None:
    check_transfer(caller, storage.history, event, mapping.inside, writes=True)
    has_marks = storage.allocation.known is not None
    host_memory.copy_to_device(caller, storage, mapping.inside, mapping.outside, defines=not has_marks)
    host_memory.lent.accept(caller, storage, mapping.outside)
    if has_marks:
        from clscope._host.opencl.checks import unwritten

        unwritten.define_written(storage.allocation, mapping.inside)
