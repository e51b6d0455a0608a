"""The calls that take a buffer or an image alike."""

from __future__ import annotations

from clscope._base.constants import CommandType, MemInfo, MigrationFlag, Status
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.contexts import named_values
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import InvalidValue
from clscope._host.opencl.objects.memory import USE_HOST_PTR, MemoryObject
from clscope._host.opencl.objects.queues import CommandQueue


@entry_point
def clGetMemObjectInfo(call: ApiCall, memory: MemoryObject, *query: int) -> None:
    uses_host = memory.flags & USE_HOST_PTR
    answers: dict[int, bytes] = {
        MemInfo.MEM_TYPE: uint(memory.type),
        MemInfo.MEM_FLAGS: words(memory.flags),
        MemInfo.MEM_SIZE: words(memory.size),
        MemInfo.MEM_HOST_PTR: words(memory.storage.host_address + memory.offset if uses_host else 0),
        MemInfo.MEM_MAP_COUNT: uint(len(memory.mappings)),
        MemInfo.MEM_REFERENCE_COUNT: uint(memory.references),
        MemInfo.MEM_CONTEXT: words(memory.context.handle),
        MemInfo.MEM_ASSOCIATED_MEMOBJECT: words(memory.parent.handle if memory.parent else 0),
        MemInfo.MEM_PROPERTIES: words(*memory.property_list),
        MemInfo.MEM_OFFSET: words(
            memory.offset - memory.parent.offset if memory.parent and not memory.layout else 0
        ),
        MemInfo.MEM_USES_SVM_POINTER: uint(memory.storage.is_svm),
    }
    call.answer(answers, *query)


@entry_point
def clSetMemObjectDestructorCallback(
    call: ApiCall, memory: MemoryObject, function: int, user_data: int
) -> None:
    if not function:
        raise InvalidValue("`pfn_notify` is NULL")
    memory.destructors.append((function, user_data))


def memory_properties(call: ApiCall, address: int) -> list[int]:
    """Return the property list of a new buffer or image. Only extensions that the device lacks define any."""
    given = call.host.properties(address)
    named_values(given, set(), Status.INVALID_PROPERTY)
    return given


def find_memories(
    call: ApiCall, queue: CommandQueue, count: int, address: int, name: str
) -> list[MemoryObject]:
    handles = enumerate(call.array(count, address, name))
    memories = [
        call.process.objects.find(handle, MemoryObject, f"{name}[{index}]") for index, handle in handles
    ]
    for index, memory in enumerate(memories):
        queue.context.check_owns(memory, f"{name}[{index}]")
    return memories


@entry_point
def clEnqueueMigrateMemObjects(
    call: ApiCall, queue: CommandQueue, count: int, address: int, flags: int, *events: int
) -> None:
    if not (count and address):
        raise InvalidValue("`mem_objects` is NULL or empty")
    memories = find_memories(call, queue, count, address, "mem_objects")
    if flags & ~sum(MigrationFlag):
        raise InvalidValue(f"`flags` is {flags:#x}, which has a bit that is no flag")
    NewCommand(call, queue, CommandType.COMMAND_MIGRATE_MEM_OBJECTS, events).submit(uses=memories)
