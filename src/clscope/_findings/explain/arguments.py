"""The wording of what is wrong with a launch's arguments: a buffer's size, and images that share memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from clscope._base.words import counted
from clscope._device.faults import Fault, Party
from clscope._device.launch import BufferArgument, Footprint
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.layouts import layout_notes
from clscope._findings.explain.names import NamedObject
from clscope._findings.record import FindingRecord, Related
from clscope._ir.operations import OPERATIONS


def explain_size(context: FaultContext, index: int) -> FindingRecord | None:
    """Return the hazard of a buffer that holds no whole number of elements, if the kernel accesses it."""
    use, target = next(_accesses(context, index), None), _argument(context, index)
    if use is None or (element := target.variable.source_type) is None:
        return None
    message = (
        f"{target.title} has {counted(target.size, 'byte')}, which is no whole number of "
        f"`{element.name}`, of {element.size:,} bytes each"
    )
    mend = "help: if the bytes that are left over are spare, make the buffer a whole number of elements"
    notes = layout_notes(element, target.size) or [mend]
    wording = Wording(message, [context.location(use, f"{target.title} is {context.done(use)} here")], notes)
    return context.finding("hazards", Fault("buffer-size", use), wording)._replace(
        variable=target.variable.name
    )


def explain_alias(
    context: FaultContext, pair: tuple[int, int], footprints: Mapping[int, Footprint]
) -> FindingRecord | None:
    """Return the finding for two arguments that share memory, if one is written and the other is used."""
    for written, used in (pair, pair[::-1]):
        write = next((each for each in _accesses(context, written) if each.action != "read"), None)
        use = min(_accesses(context, used), key=lambda each: each.action != "read", default=None)
        # One image that is given twice has one footprint, so only the code tells its two names apart.
        wrote, touched = (footprints.get(context.launch.object_of(index) - 1) for index in (written, used))
        if write and use and wrote and wrote.written and touched and any(touched):
            return _alias(context, (_argument(context, written), write), (_argument(context, used), use))
    return None


def with_races_under(
    alias: FindingRecord, names: Sequence[str], findings: list[FindingRecord]
) -> list[FindingRecord]:
    """Return a launch's findings and one for an alias, with the races on its arguments listed under that."""
    races = [each for each in findings if each.kind == "read-write" and each.variable in names]
    related = (Related("consequence", "the two arguments are one memory", race) for race in races)
    return [alias._replace(related=tuple(related)), *(each for each in findings if each not in races)]


def _alias(
    context: FaultContext, written: tuple[NamedObject, Party], used: tuple[NamedObject, Party]
) -> FindingRecord:
    (target, write), (source, use) = written, used
    if target.buffer == source.buffer:
        relation = "are one image"
        mend = "write to a second image, or declare one `read_write` image (OpenCL C 2.0)"
    elif target.image and source.image:
        relation, mend = "are images of the same memory", "write to an image that has memory of its own"
    else:
        relation, mend = "are an image and its buffer", "use only one of the two in each launch"
    message = f"{target.title} is written and {source.title} is {context.done(use)}, and they {relation}"
    locations = [
        context.location(write, f"{target.title} is written here"),
        context.location(use, f"{source.title} is {context.done(use)} here"),
    ]
    notes = [
        "images go through caches of their own, so this is undefined even for one pixel in one work-item",
        f"help: {mend}",
    ]
    return context.finding("races", Fault("image-alias", write), Wording(message, locations, notes))


def _argument(context: FaultContext, index: int) -> NamedObject:
    buffer = context.launch.arguments[index]
    assert isinstance(buffer, BufferArgument)
    return NamedObject(context.kernel.objects[index], buffer.size, buffer)


def _accesses(context: FaultContext, index: int) -> Iterator[Party]:
    """Yield the instructions that may access memory through an argument."""
    variable = context.kernel.objects[index]
    for site, instruction in enumerate(context.instructions):
        for action, (pointer, *_) in OPERATIONS[instruction.op].accesses:
            if variable in context.dependence.variables_behind(instruction.args[pointer]):
                is_load = instruction.op == "atomic" and not instruction.detail.may_write
                yield Party(site, None, "read" if is_load else action)
