"""The wording of what goes wrong at the functions that a group or a sub-group calls together."""

from __future__ import annotations

from math import prod

from clscope._device.faults import Fault, Party
from clscope._findings.explain.context import FaultContext, Wording, fence_flags
from clscope._ir.code import Collective
from clscope._ir.meetings import Meeting

_FOR_THOSE_PRESENT = "the `sub_group_non_uniform_` functions work among whichever work-items reach them"


def meeting_at(context: FaultContext, party: Party) -> Meeting | None:
    detail = context.instruction(party).detail if party.site is not None else None
    return detail if isinstance(detail, Meeting) else None


def _place_in_sub_group(context: FaultContext, party: Party) -> tuple[int, int, int]:
    """Return the number of a party's sub-group, its lane there, and how many lanes that sub-group has."""
    assert party.work_item is not None
    size, (_, number) = context.launch.sub_group_size, context.launch.range.numbers_of(party.work_item)
    sub_group, lane = divmod(number, size)
    return sub_group, lane, min(size, prod(context.group_size(party)) - sub_group * size)


def word_missed(context: FaultContext, fault: Fault) -> Wording:
    party, absent, meeting = fault.party, fault.other, meeting_at(context, fault.party)
    assert absent is not None and meeting is not None
    (arrived,), (sub_group, _, size) = fault.values, _place_in_sub_group(context, party)
    member, other = context.describe_local_id(party), context.describe_local_id(absent)
    elsewhere = []
    if absent.site is None:
        label = f"{member} waits here, but {other} has ended"
    elif absent.site == party.site:
        label = f"{member} waits here, and so does {other}, but in another iteration of a loop"
    else:
        label, elsewhere = f"{member} waits here", [context.location(absent, f"{other} has gone on to here")]
    reach = "reaches" if arrived == 1 else "reach"
    message = (
        f"only {arrived} of the {size} work-items of sub-group {sub_group} {reach} this `{meeting.name}`"
    )
    notes = ["every work-item of a sub-group must reach it, in the same iteration of any loop"]
    if meeting.form not in ("barrier", "gather"):
        notes.append(f"help: let the others take part with a neutral value; or {_FOR_THOSE_PRESENT}")
    return Wording(message, [context.location(party, label), *elsewhere], notes, attendance=(arrived, size))


def word_argument(context: FaultContext, fault: Fault) -> Wording:
    party, other, meeting = fault.party, fault.other, meeting_at(context, fault.party)
    assert other is not None and meeting is not None
    actors = f"{context.describe_actor(other)} and {context.describe_actor(party)}"
    different = f"{'' if meeting.agreed.endswith('s') else 'a '}different {meeting.agreed}"
    locations = [
        context.location(each, f"{_shown(meeting, value)} {context.describe_local_id(each)}")
        for each, value in zip((party, other), fault.values, strict=True)
    ]
    scope = "sub-group" if meeting.is_in_sub_group else "group"
    notes = [f"every work-item of the {scope} must give the same {meeting.agreed}"]
    if meeting.agreed == "lane":
        notes.append("help: with `sub_group_shuffle`, each work-item can name a lane of its own")
    return Wording(f"{actors} give `{meeting.name}` {different}", locations, notes)


def _shown(meeting: Meeting, key: int) -> str:
    if meeting.agreed in ("pointer", "coordinates"):
        return "as it is called by"
    return f"{fence_flags(key) if meeting.form == 'barrier' else key} in"


def word_absent_lane(context: FaultContext, read: Party, meeting: Meeting) -> tuple[str, str, list[str]]:
    """Return the name of an undefined value that a shuffle gave, a label for the shuffle, and notes."""
    if not meeting.is_in_sub_group:
        label = f"{context.describe_local_id(read)} names a work-item that its group does not have"
        return f"a value that `{meeting.name}` takes from outside the group", label, []
    sub_group, lane, size = _place_in_sub_group(context, read)
    label = f"{context.describe_local_id(read)}, which is lane {lane}, names a lane that is absent"
    notes = ["the result is undefined if that lane lies outside the sub-group, or does not reach the call"]
    if size < context.launch.sub_group_size:
        notes.append(
            f"sub-group {sub_group} is short: it has {size} lanes of {context.launch.sub_group_size}"
        )
    return f"a value that `{meeting.name}` takes from an absent lane", label, notes


def notes_on_sub_group_barriers(context: FaultContext, first: Party, second: Party) -> list[str]:
    """Return a note for a race within a group, if a collective that does not order it lies in between."""
    if None in (first.work_item, second.work_item) or context.group_of(first) != context.group_of(second):
        return []
    ours, theirs = (_place_in_sub_group(context, party)[0] for party in (first, second))
    if first.site is None or second.site is None:
        return []
    for each in _collectives_between(context, first.site, second.site):
        called = f"the `{each.detail.name}`" + (f" at line {each.at.line}" if each.at.line else "")
        if each.detail.form == "barrier" and ours != theirs:
            return [
                f"{called} orders only one sub-group, and these work-items are in "
                f"sub-groups {min(ours, theirs)} and {max(ours, theirs)}",
                "help: `work_group_barrier` orders the whole group",
            ]
        if each.detail.form != "barrier" and (ours == theirs or not each.detail.is_in_sub_group):
            return [f"{called} brings them together, but only a barrier orders memory"]
    return []


def _collectives_between(context: FaultContext, one: int, other: int) -> list[Collective]:
    """Return the calls that can run between two sites, with the barriers first."""
    leads_to = context.dependence.leads_to
    found = [
        each
        for site, each in enumerate(context.instructions)
        if each.op == "collective" and each.detail.name
        if any(leads_to(start, site) and leads_to(site, end) for start, end in ((one, other), (other, one)))
    ]
    return sorted(found, key=lambda each: each.detail.form != "barrier")
