"""Says which memory a stop is about, so that it can be shown."""

from __future__ import annotations

from typing import NamedTuple

from clscope._debugger.findings import LocatedFinding
from clscope._debugger.replay import Replay
from clscope._debugger.scope import split_pointer
from clscope._device.launch import BufferArgument
from clscope._engines.compiled.stepping.stepper import Stepper
from clscope._ir.details import Slot
from clscope._ir.types import Position
from clscope._ir.values import Variable


class Focus(NamedTuple):
    """Some bytes of an object, which may lie outside it. An access outside an image has its `pixel`."""

    number: int
    offset: int
    size: int
    pixel: tuple[int, ...] = ()


def focus_of(replay: Replay) -> Focus | None:
    stop = replay.stop
    stepper = replay.stepper
    if stop.place is not None:
        number, offset = split_pointer(stepper.addresses.to_pointer(int(stop.place.address[0])))
        return Focus(number, offset, stop.place.type.size)
    return _of_finding(stepper, stop.findings[0], stop.side or 0) if stop.findings else None


def _of_finding(stepper: Stepper, located: LocatedFinding, side: int) -> Focus | None:
    """Return the memory that was accessed or, for an uninitialised value, the memory that it came from."""
    fault = located.fault
    party = fault.other if located.finding.check == "uninit" and fault.other else located.sides[side]
    kernel = stepper.launch.program.kernel(stepper.launch.kernel)
    if party.site is None:
        return None
    instruction = list(kernel.instructions())[party.site]
    if isinstance(slot := instruction.detail, Slot):
        number = stepped_object(stepper, slot.variable, instruction.at)
        return Focus(number, slot.offset, instruction.results[0].type.size) if number else None
    if not 0 < party.object <= len(kernel.objects):
        return None
    variable = kernel.objects[party.object - 1]
    given = None if variable.argument is None else stepper.launch.arguments[variable.argument]
    is_outside_image = fault.kind == "out-of-bounds" and isinstance(given, BufferArgument) and given.image
    number = stepped_object(stepper, variable, variable.declared)
    return (
        Focus(number, party.offset, party.size, fault.values if is_outside_image else ()) if number else None
    )


def stepped_object(stepper: Stepper, variable: Variable, at: Position) -> int:
    """Return the number that the stepped kernel has for one of the ordinary kernel's variables, or 0.

    A function's variable has a copy for each call, and `at` is a position inside the call that is meant.
    """
    if variable.argument is not None:
        return variable.argument + 1
    copies = [
        (each.declared.caller != at.caller, number)
        for number, each in enumerate(stepper.kernel.objects, 1)
        if each is variable
        or (each.name and each.argument is None and (each.name, each.declared[:4]) == _identity(variable))
    ]
    return min(copies)[1] if copies else 0


def _identity(variable: Variable) -> object:
    return variable.name, variable.declared[:4]
