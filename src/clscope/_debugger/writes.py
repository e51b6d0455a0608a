"""Finds the write that put a value where it is."""

from __future__ import annotations

from clscope._base.errors import UserError
from clscope._debugger.scope import split_pointer
from clscope._debugger.timeline import Moment, Timeline
from clscope._device.launch import BufferArgument
from clscope._engines.compiled.stepping.state import ANY, Spot, Touch, Trap
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.types import Space


def traps_on(stepper: Stepper, address: int, size: int, item: int, touch: Touch) -> tuple[Trap, ...]:
    """Return traps on some bytes as one work-item sees them, under every argument that leads to them."""
    number, offset = split_pointer(stepper.addresses.to_pointer(address))
    if (
        not 0 < number <= len(stepper.kernel.objects)
        or not 0 <= offset < stepper.planes(number).data.shape[1]
    ):
        raise UserError("That has no address inside a buffer or a variable.")
    variable = stepper.kernel.objects[number - 1]
    arguments = stepper.launch.arguments
    if variable.space is Space.PRIVATE:
        return (Trap(number, offset, offset + size, touch, group=stepper.group, item=item),)
    starts = {number: offset}
    if variable.argument is not None and isinstance(buffer := arguments[variable.argument], BufferArgument):
        for index, other in enumerate(arguments):
            if isinstance(other, BufferArgument) and other.allocation is buffer.allocation:
                starts[stepper.launch.object_of(index)] = offset + buffer.offset - other.offset
    return tuple(Trap(each, start, start + size, touch) for each, start in starts.items())


def go_to_last_write(timeline: Timeline, address: int, size: int, item: int) -> Spot | None:
    """Go to just before the last write to some bytes. If this launch has made none, stay."""
    stepper = timeline.stepper
    present = timeline.now
    traps = tuple(trap._replace(halts=False) for trap in traps_on(stepper, address, size, item, Touch.WRITE))
    timeline.enter(present.group)
    found = None
    for number, segment in enumerate(present.segments):
        timeline.replay(segment, traps)
        if hit := stepper.latest_hit():
            found = number, hit
    if found and found[1].phase == ANY:  # it is another group's
        return timeline.reach_hit(found[1], traps)
    if found:
        timeline.seek(Moment(present.group, present.segments[: found[0]]))
        timeline.replay(present.segments[found[0]], until=found[1])
        return found[1]
    if stepper.kernel.objects[traps[0].object - 1].space is Space.GLOBAL:
        if hit := timeline.last_hit_before(present.group, traps):
            return timeline.reach_hit(hit, traps)
        timeline.seek(present)
    return None
