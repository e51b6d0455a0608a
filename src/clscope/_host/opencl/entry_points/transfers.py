"""The commands that move bytes, for buffers and images alike, once their regions are known to be valid."""

from __future__ import annotations

from clscope._base.constants import Status
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_transfer
from clscope._host.opencl.checks.mapped_regions import check_not_mapped
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, matching_stretches, overlap

_FILL_CHUNK = 1 << 20


def read(
    command: NewCommand,
    memory: MemoryObject,
    inside: ByteRegion,
    pointer: int,
    outside: ByteRegion,
    blocking: int,
) -> None:
    """Enqueue a copy from `inside` the memory object to `outside`, which is measured from `pointer`."""
    memory.check_host_may(read=True)
    outside = _in_host(pointer, outside)
    host_memory = command.call.process.host_memory

    def work(caller: Caller, event: Event) -> None:
        _check(caller, event, memory, inside, writes=False)
        host_memory.check_transfer(caller, event, outside, writes=True)
        host_memory.copy_to_host(caller, memory.storage, inside, outside)

    command.submit(work, (memory,), blocking=blocking)


def write(
    command: NewCommand,
    memory: MemoryObject,
    inside: ByteRegion,
    pointer: int,
    outside: ByteRegion,
    blocking: int,
) -> None:
    memory.check_host_may(write=True)
    outside = _in_host(pointer, outside)
    host_memory = command.call.process.host_memory

    def work(caller: Caller, event: Event) -> None:
        _check(caller, event, memory, inside, writes=True)
        host_memory.check_transfer(caller, event, outside, writes=False)
        host_memory.copy_to_device(caller, memory.storage, inside, outside)

    if command.call.checks_races and not blocking:
        command.locate()
        host_memory.pending_writes.watch(command.call, command.event, outside)
    command.submit(work, (memory,), blocking=blocking)


def copy(
    command: NewCommand,
    source: MemoryObject,
    origin: ByteRegion,
    target: MemoryObject,
    destination: ByteRegion,
) -> None:
    if source.storage is target.storage and (shared := overlap(origin.spans(), destination.spans())):
        reason = f"the source and the destination share bytes {shared[0]:,} to {shared[1] - 1:,}"
        raise ApiError(Status.MEM_COPY_OVERLAP, reason)

    def work(caller: Caller, event: Event) -> None:
        _check(caller, event, source, origin, writes=False)
        _check(caller, event, target, destination, writes=True)
        for start, to, size in matching_stretches(origin, destination):
            target.storage.allocation.copy_from(to, source.storage.allocation, start, size)
            caller.device.events.host_read(source.storage.allocation, start, size)
            caller.device.events.host_wrote(target.storage.allocation, to, size)

    command.submit(work, (source, target))


def fill(command: NewCommand, memory: MemoryObject, region: ByteRegion, pattern: bytes) -> None:
    def work(caller: Caller, event: Event) -> None:
        _check(caller, event, memory, region, writes=True)
        allocation = memory.storage.allocation
        chunk = memoryview(pattern * (min(region.size, _FILL_CHUNK) // len(pattern)))
        for start, end in region.spans():
            for at in range(start, end, len(chunk)):
                part = chunk[: end - at]
                allocation.data.view(at, len(part))[:] = part
            allocation.define(start, end - start)
            caller.device.events.host_wrote(allocation, start, end - start)

    command.submit(work if region.size else None, (memory,))


def _in_host(pointer: int, region: ByteRegion) -> ByteRegion:
    if not pointer:
        raise InvalidValue("`ptr` is NULL")
    return region.moved(pointer)


def _check(caller: Caller, event: Event, memory: MemoryObject, region: ByteRegion, *, writes: bool) -> None:
    check_transfer(caller, memory.storage.history, event, region, writes=writes)
    check_not_mapped(caller, event, memory, region, writes=writes)
