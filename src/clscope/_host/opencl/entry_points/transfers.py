"""The commands that move bytes, for buffers and images alike, once their regions are known to be valid."""

from __future__ import annotations

from clscope._base.constants import Status
from clscope._host.opencl import region_bytes
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_transfer
from clscope._host.opencl.checks.mapped_regions import check_in_use, check_not_mapped
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, matching_stretches, overlap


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
    outside = _in_host(command, memory, inside, pointer, outside, writes=True)
    host_memory, storage = command.call.process.host_memory, memory.storage
    is_held_back = command.call.checks_races and not blocking

    def work(caller: Caller, event: Event) -> None:
        # A read into the buffer's own host memory is how a host brings that up to date.
        is_lent = host_memory.lent.would_accept(storage, outside)
        _check(command, caller, memory, inside, writes=False, compares=not is_lent)
        host_memory.check_transfer(caller, event, outside, writes=True)
        host_memory.check_written(caller, event, memory, inside)
        if is_held_back and not is_lent:
            host_memory.copy_to_host_later(caller, event, storage, inside, outside)
        else:
            host_memory.copy_to_host(caller, storage, inside, outside)
            host_memory.lent.accept(caller, storage, outside)

    if is_held_back:
        command.locate(as_a_rule=True)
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
    outside = _in_host(command, memory, inside, pointer, outside, writes=False)
    host_memory, storage = command.call.process.host_memory, memory.storage
    is_watched = command.call.checks_races and not blocking
    at_enqueue: tuple[int, int] | None = None

    def work(caller: Caller, event: Event) -> None:
        # A write from the buffer's own host memory is how a host announces that it has changed that.
        is_own = host_memory.lent.lends(storage, outside)
        _check(command, caller, memory, inside, writes=True, compares=not is_own)
        host_memory.check_transfer(caller, event, outside, writes=False)
        host_memory.copy_to_device(caller, storage, inside, outside)
        if is_own:
            host_memory.lent.accept(caller, storage, outside)
        if is_watched:
            host_memory.watch_source(event, storage, inside, outside)
        if at_enqueue:
            host_memory.check_source_kept(caller, event, storage, inside, at_enqueue)

    if is_watched:
        command.locate(as_a_rule=True)
    command.submit(work, (memory,), blocking=blocking)
    if command.event.blockers and command.call.checks_hazards:
        at_enqueue = host_memory.source_now(command.call, outside)


def copy(
    command: NewCommand,
    source: MemoryObject,
    origin: ByteRegion,
    target: MemoryObject,
    destination: ByteRegion,
    blocking: int = False,
) -> None:
    if source.storage is target.storage and (shared := overlap(origin.spans(), destination.spans())):
        reason = f"the source and the destination share bytes {shared[0]:,} to {shared[1] - 1:,}"
        raise ApiError(Status.MEM_COPY_OVERLAP, reason)
    check_in_use(command.call, source, origin)
    check_in_use(command.call, target, destination)

    def work(caller: Caller, event: Event) -> None:
        _check(command, caller, source, origin, writes=False)
        _check(command, caller, target, destination, writes=True)
        region_bytes.copy(target.storage.allocation, destination, source.storage.allocation, origin)
        for start, to, size in matching_stretches(origin, destination) if caller.settings.plugins else ():
            caller.device.events.host_read(source.storage.allocation, start, size)
            caller.device.events.host_wrote(target.storage.allocation, to, size)

    command.submit(work, (source, target), blocking=blocking)


def copy_in_host(command: NewCommand, origin: ByteRegion, destination: ByteRegion, blocking: int) -> None:
    """Enqueue a copy between two stretches of the host's own memory."""
    host_memory = command.call.process.host_memory

    def work(caller: Caller, event: Event) -> None:
        for region, writes in ((origin, False), (destination, True)):
            host_memory.check_transfer(caller, event, region, writes=writes)
            host_memory.pending.end_overlapping(caller, region, writes=writes)
        content = bytearray(origin.size)
        caller.host.read_into(origin.start, memoryview(content))
        caller.host.write([(destination.start, content)])

    command.submit(work, blocking=blocking)


def fill(command: NewCommand, memory: MemoryObject, region: ByteRegion, pattern: bytes) -> None:
    check_in_use(command.call, memory, region)

    def work(caller: Caller, event: Event) -> None:
        _check(command, caller, memory, region, writes=True)
        region_bytes.fill(allocation := memory.storage.allocation, region, pattern)
        for start, end in region.spans() if caller.settings.plugins else ():
            caller.device.events.host_wrote(allocation, start, end - start)

    command.submit(work if region.size else None, (memory,))


def _in_host(
    command: NewCommand,
    memory: MemoryObject,
    inside: ByteRegion,
    pointer: int,
    region: ByteRegion,
    *,
    writes: bool,
) -> ByteRegion:
    """Check both ends of a read or a write, and return where `region` lies in the host."""
    if not pointer:
        raise InvalidValue("`ptr` is NULL")
    outside = region.moved(pointer)
    check_in_use(command.call, memory, inside)
    command.call.process.host_memory.mapped_pages.check_pointer(command.call, outside, writes=writes)
    return outside


def _check(
    command: NewCommand,
    caller: Caller,
    memory: MemoryObject,
    region: ByteRegion,
    *,
    writes: bool,
    compares: bool = True,
) -> None:
    """Check a running command's use of a region. With `compares`, so is any host memory behind it."""
    event, storage = command.event, memory.storage
    check_transfer(caller, storage.history, event, region, writes=writes)
    check_not_mapped(caller, event, memory, region, writes=writes)
    if storage.is_lent and compares:
        lent = command.call.process.host_memory.lent
        lent.check_unshared(caller, event, storage, writes=writes)
        lent.check_unchanged(caller, event, memory, region)
