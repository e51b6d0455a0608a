"""The wording of `uninit`, `arith` and `overflow` findings."""

from __future__ import annotations

from clscope._base.scalars import SCALAR_NAMES
from clscope._device.faults import Fault, Party
from clscope._findings.explain.collectives import meeting_at, word_absent_lane
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.names import NamedObject
from clscope._ir.details import Slot
from clscope._ir.types import Space

# What an undefined value does, and the label of the place where it does it.
_USES = {
    "undefined-branch": ("decides a branch in {actor}", "decides this branch"),
    "undefined-address": ("decides an address in {actor}", "decides this address"),
    "undefined-store": ("is written to {destination} by {actor}", "written here"),
    "undefined-print": ("is printed by {actor}", "printed here"),
}
_CHOICES = {
    "barrier": ("is given to a barrier as its flags by {actor}", "decides what this barrier orders"),
    "async_copy": ("is given to an async copy as its event by {actor}", "pass 0 here for a new event"),
}
_NEVER_WRITTEN = {
    Space.PRIVATE: "a private variable has no value until it is assigned one",
    Space.LOCAL: "local memory holds nothing until the group writes to it",
    Space.GLOBAL: "neither the host nor a kernel has written this part of the buffer",
    Space.CONSTANT: "neither the host nor a kernel has written this part of the buffer",
}
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "sdiv": "/", "srem": "%"}


def word_undefined(context: FaultContext, fault: Fault) -> Wording:
    party, (use, label) = fault.party, _USES[fault.kind]
    if fault.kind == "undefined-branch":
        use, label = _CHOICES.get(context.instruction(party).op, (use, label))
    written = context.object(party) if fault.kind == "undefined-store" else None
    destination = written.part(party.offset, party.size) if written else "global memory"
    use = use.format(actor=context.describe_actor(party), destination=destination)
    locations = [context.location(party, label)]
    if fault.other and (meeting := meeting_at(context, fault.other)):
        value, label, notes = word_absent_lane(context, fault.other, meeting)
        return Wording(f"{value} {use}", [*locations, context.location(fault.other, label)], notes, written)
    if fault.other is None or (origin := _origin(context, fault.other)) is None:
        note = "it comes from no variable: a function may have ended without returning a value"
        return Wording(f"an uninitialised value {use}", locations, [note], written)
    source, name = origin
    across_groups = context.group_of(fault.other) != context.group_of(party)
    reader = context.describe_local_id(fault.other, with_group=across_groups)
    locations.append(context.location(fault.other, f"{name} is uninitialised when {reader} reads it here"))
    notes = [source.description(), _NEVER_WRITTEN[source.variable.space]]
    return Wording(f"an uninitialised value from {name} {use}", locations, notes, written)


def _origin(context: FaultContext, read: Party) -> tuple[NamedObject, str] | None:
    """Return the object that an undefined value was first read from, and the name of the part."""
    if read.site is None:
        return None
    results, detail = context.instruction(read).results, context.instruction(read).detail
    if isinstance(detail, Slot):
        variable = NamedObject(detail.variable, detail.variable.size or 0)
        return (
            (variable, variable.part(detail.offset, results[0].type.size)) if detail.variable.name else None
        )
    source = context.object(read)
    return source and (source, source.part(read.offset, read.size))


def word_arithmetic(context: FaultContext, fault: Fault) -> Wording:
    party = fault.party
    op, (result,) = context.instruction(party).op, context.instruction(party).results
    actor, member, type = (
        context.describe_actor(party),
        context.describe_local_id(party),
        SCALAR_NAMES["signed", result.type.bits],
    )
    if fault.kind == "divide-by-zero":
        doing = "takes a remainder" if op.endswith("rem") else "divides an integer"
        location = context.location(party, f"the divisor is 0 in {member}")
        return Wording(
            f"{actor} {doing} by zero",
            [location],
            ["clscope gives 0; a real device may give anything, or crash"],
        )
    most = (1 << result.type.bits - 1) - 1
    if fault.kind == "divide-overflow":
        message = f"{actor} computes {type.upper()}_MIN {_SYMBOLS[op]} -1, which overflows `{type}`"
        note = f"the quotient is {most + 1}, and the largest `{type}` is {most}"
    else:
        left, right = fault.values
        exact = {"add": left + right, "sub": left - right, "mul": left * right}[op]
        message = f"{actor} computes {left} {_SYMBOLS[op]} {right}, which overflows `{type}`"
        limit = f"largest `{type}` is {most}" if exact > 0 else f"smallest `{type}` is {-most - 1}"
        note = f"the result is {exact}, and the {limit}"
    return Wording(message, [context.location(party, f"overflows in {member}")], [note])
