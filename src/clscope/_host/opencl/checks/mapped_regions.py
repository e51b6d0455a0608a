"""Finds commands that transfer bytes which are not theirs: the host has them mapped, or a pool keeps them."""

from __future__ import annotations

from functools import partial

from clscope._device.spans import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, overlap


def check_not_mapped(
    caller: Caller, event: Event, memory: MemoryObject, region: ByteRegion, *, writes: bool
) -> None:
    """Report a write to any mapped bytes, or a read of bytes that are mapped for writing."""
    if not memory.storage.mapped:
        return
    held = sorted((each.start, each.end) for each in memory.storage.mapped if writes or each.for_writing)
    if held and caller.checks_memory and (shared := overlap(held, region.spans())):
        event.report(caller, partial(_finding, "an image" if memory.layout else "a buffer", writes, shared))


def check_in_use(caller: Caller, memory: MemoryObject, region: ByteRegion) -> None:
    """Report a call that goes past the bytes of a buffer that its pool has handed out."""
    if (end := region.end - memory.offset) > memory.in_use and caller.checks_memory:
        origin = caller.origin()
        message = (
            f"{caller.name} goes {end:,} bytes into a pooled buffer, of which {memory.in_use:,} are in use"
        )
        notes = ("help: keep within the size that was asked of the pool", *origin.notes())
        places = origin.locations("the rest of the buffer is the pool's")
        finding = FindingRecord("mem", "past-pooled-size", message, locations=places, notes=notes)
        caller.report(memory.context.callback, finding)


def _finding(noun: str, writes: bool, shared: Span, origin: CallSite) -> FindingRecord:
    message = f"{origin.function} {'writes' if writes else 'reads'} {noun} while the host has it mapped"
    notes = (
        f"bytes {shared[0]:,} to {shared[1] - 1:,} are mapped, and the host may be using a copy of them",
        "help: call clEnqueueUnmapMemObject before this command",
        *origin.notes(),
    )
    places = origin.locations("the memory is the host's until it is unmapped")
    return FindingRecord("mem", "mapped", message, locations=places, notes=notes)
