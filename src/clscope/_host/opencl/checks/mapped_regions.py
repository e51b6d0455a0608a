"""Finds commands that transfer memory while the host has it mapped."""

from __future__ import annotations

from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, overlap


def check_not_mapped(
    caller: Caller, event: Event, memory: MemoryObject, region: ByteRegion, *, writes: bool
) -> None:
    """Report a write to any mapped bytes, or a read of bytes that are mapped for writing."""
    held = sorted((each.start, each.end) for each in memory.storage.mapped if writes or each.for_writing)
    if held and "mem" in caller.settings.checks and (shared := overlap(held, region.spans())):
        origin, noun = event.origin, "an image" if memory.layout else "a buffer"
        if not origin.file and origin.function == caller.name:  # else it was enqueued by an earlier call
            origin = caller.origin()
        message = f"{origin.function} {'writes' if writes else 'reads'} {noun} while the host has it mapped"
        notes = (
            f"bytes {shared[0]:,} to {shared[1] - 1:,} are mapped, and the host may be using a copy of them",
            "help: call clEnqueueUnmapMemObject before this command",
            *origin.notes(),
        )
        places = origin.locations("the memory is the host's until it is unmapped")
        caller.report(
            event.context.callback, FindingRecord("mem", "mapped", message, locations=places, notes=notes)
        )
