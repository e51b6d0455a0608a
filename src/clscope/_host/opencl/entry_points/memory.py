"""What buffers and images share: their storage, their flags and their life."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.constants import CommandType, MemFlag, MemInfo, MemType, MigrationFlag, Status, names_of
from clscope._device.launch import Image, Mapped
from clscope._host.opencl.call import Call, entry_point, uint, words
from clscope._host.opencl.entry_points.contexts import Context
from clscope._host.opencl.entry_points.queues import Command, Queue
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects import Object
from clscope._host.opencl.races import Access, History
from clscope._host.opencl.regions import Region, pieces
from clscope._host.opencl.scheduler import Event

READ_WRITE, WRITE_ONLY, READ_ONLY, USE_HOST_PTR, ALLOC_HOST_PTR, COPY_HOST_PTR = map(int, list(MemFlag)[:6])
HOST_WRITE_ONLY, HOST_READ_ONLY, HOST_NO_ACCESS = map(int, list(MemFlag)[6:9])
_KERNEL_ACCESS = READ_WRITE | WRITE_ONLY | READ_ONLY
_HOST_POINTER = USE_HOST_PTR | ALLOC_HOST_PTR | COPY_HOST_PTR
_HOST_ACCESS = HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS


class Storage:
    """The bytes of a memory object, which its sub-buffers share.

    `mirror` is where the host sees them when they are mapped: its own memory, or pages made at the first map.
    """

    def __init__(self, call: Call, size: int, noun: str) -> None:
        try:
            self.allocation = call.process.device.allocate(size)
        except OSError as error:
            raise ApiError(
                Status.MEM_OBJECT_ALLOCATION_FAILURE, f"{size:,} bytes: {error.strerror}"
            ) from None
        self.history = History(noun)
        self.mirror = 0
        self.mapped: list[Mapped] = []

    def from_host(self, call: Call, inside: Region, outside: Region, *, defines: bool = True) -> None:
        allocation, stretches = self.allocation, pieces(inside, outside)
        if len(stretches) == 1:
            allocation.data.expect_dense_use(inside.start, inside.size)
        call.host.gather([(address, allocation.data.view(at, size)) for at, address, size in stretches])
        for at, _, size in stretches:
            if defines:
                allocation.define(at, size)
            call.process.device.events.host_wrote(allocation, at, size)

    def to_host(self, call: Call, inside: Region, outside: Region) -> None:
        allocation, stretches = self.allocation, pieces(inside, outside)
        call.process.uploads.check_within(call, outside.start, outside.end)
        call.host.write((address, allocation.read(at, size)) for at, address, size in stretches)
        for at, _, size in stretches:
            call.process.device.events.host_read(allocation, at, size)

    def note(self, call: Call, event: Event, region: Region, *, writes: bool) -> None:
        """Compare a command's access with those of the commands that it is not ordered after."""
        if call.process.checks_races:
            self.history.add(call, Access.to(region, event, writes=writes))


class Mapping(NamedTuple):
    """A region that the host holds mapped, as it lies in the storage and in the host."""

    inside: Region
    outside: Region
    flags: int


class Memory(Object):
    """A buffer or an image: `size` bytes of its storage, from `offset`.

    An image has a `layout`, and `host_pitches` for its rows and slices where the host sees it.
    """

    noun, invalid = "memory object", Status.INVALID_MEM_OBJECT

    type = MemType.MEM_OBJECT_BUFFER
    layout: Image | None = None
    host_pitches = (0, 0)
    parent: Memory | None = None
    offset = 0

    def __init__(self, context: Context, flags: int, size: int, storage: Storage) -> None:
        self.context, self.flags, self.size, self.storage = context, flags, size, storage
        self.mappings: list[Mapping] = []
        self.destructors: list[tuple[int, int]] = []

    def parents(self) -> tuple[Object, ...]:
        return (self.parent or self.context,)

    def destroy(self, call: Call) -> None:
        if self.destructors:  # which tell the host that every command that used the object has ended
            call.process.scheduler.make_known(call, [] if self.parent else self.storage.history.events())
        for function, user_data in reversed(self.destructors):
            call.host.invoke(function, self.handle, user_data)
        if (mirror := self.storage.mirror) and not (self.parent or self.flags & USE_HOST_PTR):
            call.process.uploads.check_within(call, mirror, mirror + self.size)
            call.host.free(mirror, self.size)
        del self.storage  # a kernel may name this object as its argument for a long time yet

    def check_host_may(self, *, read: bool = False, write: bool = False) -> None:
        forbidding = (read and HOST_WRITE_ONLY | HOST_NO_ACCESS) | (write and HOST_READ_ONLY | HOST_NO_ACCESS)
        if flag := self.flags & forbidding:
            raise InvalidOperation(f"the memory object was made with {names_of(flag, MemFlag)}")


def check_flags(flags: int) -> None:
    if unknown := flags & ~(_KERNEL_ACCESS | _HOST_POINTER | _HOST_ACCESS):
        raise InvalidValue(f"`flags` has {names_of(unknown, MemFlag)}, which OpenCL 1.2 does not")
    for rivals in (_KERNEL_ACCESS, _HOST_ACCESS, USE_HOST_PTR | ALLOC_HOST_PTR, USE_HOST_PTR | COPY_HOST_PTR):
        if (flags & rivals).bit_count() > 1:
            raise InvalidValue(f"the flags {names_of(flags & rivals, MemFlag)} exclude each other")


def check_host_pointer(flags: int, pointer: int) -> None:
    wanted = flags & (USE_HOST_PTR | COPY_HOST_PTR)
    if wanted and not pointer:
        raise ApiError(Status.INVALID_HOST_PTR, f"`host_ptr` is NULL, with {names_of(wanted, MemFlag)}")
    if pointer and not wanted:
        reason = "`host_ptr` is given, with neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR"
        raise ApiError(Status.INVALID_HOST_PTR, reason)


def view_of(buffer: Memory, flags: int, start: int, size: int) -> Memory:
    """Return a memory object for part of a buffer. It inherits the flags that it is not given."""
    check_flags(flags)
    if flags & _HOST_POINTER:
        raise InvalidValue(
            f"{names_of(flags & _HOST_POINTER, MemFlag)} can only be inherited from the buffer"
        )
    for group, restricting in ((_KERNEL_ACCESS, WRITE_ONLY | READ_ONLY), (_HOST_ACCESS, _HOST_ACCESS)):
        theirs, ours = buffer.flags & group, flags & group
        if theirs & restricting and ours not in (0, theirs, HOST_NO_ACCESS):
            raise InvalidValue(
                f"{names_of(ours, MemFlag)} goes against the buffer's {names_of(theirs, MemFlag)}"
            )
        flags |= ours or theirs
    view = Memory(buffer.context, flags | buffer.flags & _HOST_POINTER, size, buffer.storage)
    view.parent, view.offset = buffer, buffer.offset + start
    return view


@entry_point
def clGetMemObjectInfo(call: Call, memory: Memory, *query: int) -> None:
    uses_host = memory.flags & USE_HOST_PTR
    answers: dict[int, bytes] = {
        MemInfo.MEM_TYPE: uint(memory.type),
        MemInfo.MEM_FLAGS: words(memory.flags),
        MemInfo.MEM_SIZE: words(memory.size),
        MemInfo.MEM_HOST_PTR: words(memory.storage.mirror + memory.offset if uses_host else 0),
        MemInfo.MEM_MAP_COUNT: uint(len(memory.mappings)),
        MemInfo.MEM_REFERENCE_COUNT: uint(memory.references),
        MemInfo.MEM_CONTEXT: words(memory.context.handle),
        MemInfo.MEM_ASSOCIATED_MEMOBJECT: words(memory.parent.handle if memory.parent else 0),
        MemInfo.MEM_OFFSET: words(0 if memory.layout else memory.offset),
    }
    call.answer(answers, *query)


@entry_point
def clSetMemObjectDestructorCallback(call: Call, memory: Memory, function: int, user_data: int) -> None:
    if not function:
        raise InvalidValue("`pfn_notify` is NULL")
    memory.destructors.append((function, user_data))


def find_memories(call: Call, queue: Queue, count: int, address: int, name: str) -> list[Memory]:
    handles = enumerate(call.array(count, address, name))
    memories = [call.process.objects.find(handle, Memory, f"{name}[{index}]") for index, handle in handles]
    for index, memory in enumerate(memories):
        queue.context.check_owns(memory, f"{name}[{index}]")
    return memories


@entry_point
def clEnqueueMigrateMemObjects(
    call: Call, queue: Queue, count: int, address: int, flags: int, *events: int
) -> None:
    if not (count and address):
        raise InvalidValue("`mem_objects` is NULL or empty")
    memories = find_memories(call, queue, count, address, "mem_objects")
    if flags & ~sum(MigrationFlag):
        raise InvalidValue(f"`flags` is {flags:#x}, which has a bit that is no flag")
    Command(call, queue, CommandType.COMMAND_MIGRATE_MEM_OBJECTS, events).submit(uses=memories)
