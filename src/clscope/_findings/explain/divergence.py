"""The wording of `divergence` findings."""

from __future__ import annotations

from math import prod

from clscope._device.faults import Fault, Party
from clscope._findings.explain.collectives import meeting_at
from clscope._findings.explain.context import FaultContext, Wording, fence_flags
from clscope._findings.record import LocationRecord

_EVERYONE = "every work-item of a group must reach the same {thing}, in the same iteration of any loop"
_SAME_ARGUMENTS = (
    "the whole group makes one {thing} together, so its arguments cannot depend on the work-item"
)

# Each kind's message, the label of its party, the label of the other, and a note.
_WORDS = {
    "barrier-mismatch": (
        "{other} and {party} wait at different {things}",
        "{member} waits here",
        "{other_member} waits here",
        _EVERYONE,
    ),
    "barrier-iteration": (
        "{other} and {party} reach this {thing} in different iterations of a loop",
        "reached by {other_member} and by {member}",
        "",
        _EVERYONE,
    ),
    "barrier-flags": (
        "{other} and {party} give this barrier different flags",
        "{flags} in {member}",
        "{other_flags} in {other_member}",
        "every work-item of a group must give a barrier the same flags",
    ),
    "barrier-missed": (
        "only {arrived} of the group's {size} work-items {reach} this {thing}",
        "{member} waits here, but {other_member} has ended",
        "",
        _EVERYONE,
    ),
    "copy-mismatch": (
        "{other} and {party} begin this async copy with different arguments",
        "as {member} calls it",
        "as {other_member} calls it",
        _SAME_ARGUMENTS,
    ),
    "copy-missed": (
        "only {arrived} of the group's {size} work-items {reach} this async copy",
        "begun by {member}",
        "",
        _EVERYONE,
    ),
    "wait-mismatch": (
        "{other} and {party} wait here for different events",
        "as {member} calls it",
        "as {other_member} calls it",
        _SAME_ARGUMENTS,
    ),
    "wait-missing": (
        "the group ends without waiting for this async copy",
        "begun here",
        "",
        "help: pass the event that it returns to wait_group_events",
    ),
    "wait-invalid": (
        "{party} waits for an event that belongs to no async copy in flight",
        "{member} waits here",
        "",
        "an event comes from an async copy, and can be waited for once",
    ),
}
_THINGS = {"barrier": "barrier", "wait": "wait", "async_copy": "async copy"}


def word(context: FaultContext, fault: Fault) -> Wording:
    party, other = fault.party, fault.other or fault.party
    values = (*fault.values, 0, 0)
    things = [_thing(context, p) for p in (party, other) if p.site is not None]
    fields = {
        "party": context.describe_actor(party._replace(action=None)),
        "other": context.describe_actor(other._replace(action=None)),
        "member": context.describe_local_id(party._replace(action=None)),
        "other_member": context.describe_local_id(other._replace(action=None)),
        "thing": things[0],
        "things": "barriers" if set(things) == {"barrier"} else "places",
        "arrived": f"{values[0]:,}",
        "reach": "reaches" if values[0] == 1 else "reach",
        "size": f"{prod(context.group_size(party)):,}",
        "flags": fence_flags(values[0]),
        "other_flags": fence_flags(values[1]),
    }
    message, label, other_label, note = (text.format_map(fields) for text in _WORDS[fault.kind])
    locations = [context.location(party, label)]
    if other_label and other.site is not None:
        locations.append(context.location(other, other_label))
    if fault.kind == "barrier-mismatch" and context.place_of(party) == context.place_of(other):
        message = f"{fields['other']} and {fields['party']} reach this {things[0]} through different calls"
        note = "a barrier in a function is a different barrier at each call of that function"
        locations = _different_calls(context, party, other) or locations
    is_missed = fault.kind in ("barrier-missed", "copy-missed")
    attendance = (values[0], prod(context.group_size(party))) if is_missed else None
    return Wording(message, locations, [note], attendance=attendance)


def _thing(context: FaultContext, party: Party) -> str:
    meeting = meeting_at(context, party)
    return f"`{meeting.name}`" if meeting else _THINGS.get(context.instruction(party).op, "barrier")


def _different_calls(context: FaultContext, party: Party, other: Party) -> list[LocationRecord]:
    """Point at the barrier once, and at the two calls where the two work-items' call stacks differ."""
    calls = context.instruction(party).at.caller, context.instruction(other).at.caller
    while calls[0] and calls[1] and calls[0][:3] == calls[1][:3]:
        calls = calls[0].caller, calls[1].caller
    if not (calls[0] and calls[1] and calls[0].line):
        return []
    return [
        context.location(party, "both wait here")._replace(stack=()),
        context.location_at(calls[0], f"{context.describe_local_id(party)} comes through this call", party),
        context.location_at(calls[1], f"{context.describe_local_id(other)} comes through this call", other),
    ]
