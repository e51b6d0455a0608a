"""The commands that move bytes, for buffers and images alike, once their regions are known to be valid."""

from __future__ import annotations

from clscope._base.constants import Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call import Call
from clscope._host.opencl.entry_points.memory import Memory
from clscope._host.opencl.entry_points.queues import Command
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.races import Access
from clscope._host.opencl.regions import Region, overlap, pieces
from clscope._host.opencl.scheduler import Event

_FILL_CHUNK = 1 << 20


def read(
    command: Command, memory: Memory, inside: Region, pointer: int, outside: Region, blocking: int
) -> None:
    """`outside` is measured from `pointer`."""
    memory.check_host_may(read=True)
    outside = _in_host(pointer, outside)

    def work(call: Call, event: Event) -> None:
        _note(call, event, memory, inside, writes=False)
        _note_host(call, event, outside, writes=True)
        memory.storage.to_host(call, inside, outside)

    command.submit(work, (memory,), blocking=blocking)


def write(
    command: Command, memory: Memory, inside: Region, pointer: int, outside: Region, blocking: int
) -> None:
    memory.check_host_may(write=True)
    outside = _in_host(pointer, outside)

    def work(call: Call, event: Event) -> None:
        _note(call, event, memory, inside, writes=True)
        _note_host(call, event, outside, writes=False)
        memory.storage.from_host(call, inside, outside)

    if command.call.process.checks_races and not blocking:
        command.locate()
        command.call.process.uploads.watch(command.call, command.event, outside)
    command.submit(work, (memory,), blocking=blocking)


def copy(command: Command, source: Memory, origin: Region, target: Memory, destination: Region) -> None:
    if source.storage is target.storage and (shared := overlap(origin.spans(), destination.spans())):
        reason = f"the source and the destination share bytes {shared[0]:,} to {shared[1] - 1:,}"
        raise ApiError(Status.MEM_COPY_OVERLAP, reason)

    def work(call: Call, event: Event) -> None:
        _note(call, event, source, origin, writes=False)
        _note(call, event, target, destination, writes=True)
        for start, to, size in pieces(origin, destination):
            target.storage.allocation.copy_from(to, source.storage.allocation, start, size)
            call.process.device.events.host_read(source.storage.allocation, start, size)
            call.process.device.events.host_wrote(target.storage.allocation, to, size)

    command.submit(work, (source, target))


def fill(command: Command, memory: Memory, region: Region, pattern: bytes) -> None:
    def work(call: Call, event: Event) -> None:
        _note(call, event, memory, region, writes=True)
        allocation = memory.storage.allocation
        chunk = memoryview(pattern * (min(region.size, _FILL_CHUNK) // len(pattern)))
        for start, end in region.spans():
            for at in range(start, end, len(chunk)):
                part = chunk[: end - at]
                allocation.data.view(at, len(part))[:] = part
            allocation.define(start, end - start)
            call.process.device.events.host_wrote(allocation, start, end - start)

    command.submit(work if region.size else None, (memory,))


def _in_host(pointer: int, region: Region) -> Region:
    if not pointer:
        raise InvalidValue("`ptr` is NULL")
    return region.moved(pointer)


def _note(call: Call, event: Event, memory: Memory, region: Region, *, writes: bool) -> None:
    memory.storage.note(call, event, region, writes=writes)
    held = sorted((each.start, each.end) for each in memory.storage.mapped if writes or each.for_writing)
    if held and "mem" in call.process.settings.checks and (shared := overlap(held, region.spans())):
        origin, noun = event.origin, "an image" if memory.layout else "a buffer"
        if not origin.file and origin.call == call.name:  # or the command has waited for a user event
            origin = call.origin()
        message = f"{origin.call} {'writes' if writes else 'reads'} {noun} while the host has it mapped"
        notes = (
            f"bytes {shared[0]:,} to {shared[1] - 1:,} are mapped, and the host may be using a copy of them",
            "help: call clEnqueueUnmapMemObject before this command",
            *origin.notes(),
        )
        places = origin.locations("the memory is the host's until it is unmapped")
        call.report(event.context, FindingRecord("mem", "mapped", message, locations=places, notes=notes))


def _note_host(call: Call, event: Event, region: Region, *, writes: bool) -> None:
    if call.process.checks_races and event.context.concurrent:
        call.process.host_memory.add(call, Access.to(region, event, writes=writes))
