"""Chooses the changes that are worth trying for a finding. To add a mend, yield it from `_for_fault`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clscope._device.faults import Fault
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.same_cause import is_collision
from clscope._ir.details import LOCAL_FENCE
from clscope._ir.types import Space
from clscope._session.mending import barriers, bounds, branches, copies, hand_offs, layout, updates
from clscope._session.mending.drafts import Change, combined
from clscope._session.mending.guarding import FULL_FLAGS
from clscope._session.mending.syntax import Syntax

_RACES = ("read-write", "write-write", "same-value", "atomic-plain", "atomic-scope")
_SPLIT_GROUP = ("barrier-missed", "barrier-mismatch", "barrier-iteration", "copy-missed")
MENDABLE = (*_RACES, *_SPLIT_GROUP, "barrier-flags", "wait-missing", "copy-mismatch", "out-of-bounds")


def candidates(syntax: Syntax, context: FaultContext, faults: Sequence[Fault]) -> list[Change]:
    """Return the changes for the faults of one finding: for its first place, and for all places at once."""
    choices = [
        found
        for fault in faults
        if (found := [each for each in _for_fault(syntax, context, fault) if each.edits])
    ]
    if not choices:
        return []
    changes = [*choices[0][:2], combined(found[0] for found in choices), *choices[0][2:]]
    unique: dict[frozenset[object], Change] = {}
    for change in changes:
        unique.setdefault(frozenset(change.edits), change)
    return list(unique.values())


def _for_fault(syntax: Syntax, context: FaultContext, fault: Fault) -> Iterator[Change]:
    at = context.instruction(fault.party).at
    if fault.kind in _RACES:
        yield from _for_race(syntax, context, fault)
    elif fault.kind in _SPLIT_GROUP:
        yield from branches.uniform_barrier(syntax, at)
        if fault.other and fault.other.site is not None:
            yield from branches.uniform_barrier(syntax, context.instruction(fault.other).at)
    elif fault.kind == "barrier-flags" and (call := syntax.call_at(at)) and call.is_spelled_out:
        yield Change(
            "give the barrier the same flags in all", (layout.rewriting(call.children[1], FULL_FLAGS),)
        )
    elif fault.kind == "wait-missing":
        yield from copies.added_wait(syntax, at)
    elif fault.kind == "copy-mismatch":
        yield from copies.pointers_of_group(syntax, at)
    elif fault.kind == "out-of-bounds":
        yield from bounds.guards(syntax, context, fault)


def _for_race(syntax: Syntax, context: FaultContext, race: Fault) -> Iterator[Change]:
    evidence = Evidence(context, race)
    collides, parties = is_collision(context, evidence), evidence.parties
    is_in_group = context.group_of(parties[0]) == context.group_of(parties[1])
    space = Space.LOCAL if barriers.flag_for(context, race) == LOCAL_FENCE else Space.GLOBAL
    plain = [
        party for party in parties if party.action == "write" or (party.action == "read" and not collides)
    ]
    atomic = [list(updates.atomic_update(syntax, context.instruction(each).at, space)) for each in plain]
    if any(map(context.is_copy, parties)):
        for party in (each for each in parties if not context.is_copy(each)):
            yield from copies.earlier_wait(syntax, context.instruction(party).at)
    yield from hand_offs.stronger(syntax, context, race)
    if all(atomic):  # each access is atomic already, or is part of an update
        yield combined(change for found in atomic for change in found)
    # A barrier inside `total += x` would only have all work-items write the same wrong total.
    if is_in_group and not collides and race.kind != "atomic-scope":
        yield from barriers.ordering(syntax, context, race)
