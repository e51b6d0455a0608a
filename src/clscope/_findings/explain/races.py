"""The wording of `races` and `uniform-writes` findings, which says what fails to order the two accesses."""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate

from clscope._device.faults import Fault, Party, Sample
from clscope._findings.explain.context import DONE, FENCE_NAMES, FaultContext, Wording, fence_flags, fence_for
from clscope._findings.explain.names import NamedObject
from clscope._findings.record import LocationRecord
from clscope._ir.code import Terminator
from clscope._ir.operations import operations_where
from clscope._ir.types import Space
from clscope._ir.values import Constant

_FIRST_NAMED = ("read", "write", "atomic", None)  # the order in which a message names the two accesses
_BARRIERS_AND_BRANCHES = operations_where(lambda properties: properties.ends_block) | {"barrier"}
_LOCKING = frozenset({"xchg", "cmpxchg"})
_HAND_OFF = (
    "an atomic flag hands data over only with mem_fence({}) before it is set, and again after it is seen"
)


def word(context: FaultContext, fault: Fault) -> Wording:
    later, earlier = fault.party, fault.other
    assert earlier
    target = context.object(later)
    assert target
    first, second = sorted((earlier, later), key=lambda party: _FIRST_NAMED.index(party.action))
    across_groups = context.group_of(first) != context.group_of(second)
    locations = [
        context.location(
            party, f"{DONE[party.action]} by {context.describe_local_id(party, with_group=across_groups)}"
        )
        for party in (first, second)
    ]
    named, other = (context.object(party) or target for party in (first, second))
    start, size = _shared(named, first, other, second)
    name = named.part(start, size)
    then = "by" if first.action == second.action else f"{DONE[second.action]} by"
    same = " with the same value" if fault.kind == "same-value" else ""
    first_actor, second_actor = context.describe_actor(first), context.describe_actor(second)
    message = f"{name} is {DONE[first.action]}{same} by {first_actor} and {then} {second_actor}"
    notes = [named.description()]
    if other.variable is not named.variable:
        relation = "are the same buffer" if named.buffer == other.buffer else "overlap in one buffer"
        alias = other.part(*_shared(other, second, named, first))
        notes.append(f"{other.title} and {named.title} {relation}: this is also {alias}")

    space = Space.LOCAL if target.variable.space is Space.LOCAL else Space.GLOBAL
    flag = fence_for(space)
    if across_groups:
        message += ", which are in different groups"
        notes.append("no barrier can order different groups: use atomics, or split the kernel in two")
    elif context.is_copy(earlier):
        message += ", before the wait for that copy"
        notes.append("a copy may touch its source and its destination at any time until wait_group_events")
    elif fault.values and fault.values[0]:
        message += f", and the barrier between them does not fence {space} memory"
        locations += _barrier_between(context, earlier, later, flag)
        notes.append(f"help: add {FENCE_NAMES[flag]} to the barrier's flags")
    else:
        message += ", with no barrier between them"
    atomics = {each.detail.operation for each in context.instructions if each.op == "atomic"}
    if fault.kind == "atomic-plain":
        notes.append("an atomic is safe only against other atomics")
    elif (across_groups and atomics) or atomics & _LOCKING:
        notes.append(_HAND_OFF.format(FENCE_NAMES[flag]))
    elif (
        fault.kind == "read-write"
        and context.place_of(first) == context.place_of(second)
        and not across_groups
    ):
        notes.append("help: to let many work-items update one element, use an atomic function")
    samples = [
        Sample(
            *((item, partner) if first is later or not partner else (partner, item)),
            offset + start - later.offset,
        )
        for item, partner, offset, _ in fault.samples
    ]
    return Wording(message, locations, notes, named, samples)


def _shared(named: NamedObject, party: Party, other: NamedObject, other_party: Party) -> tuple[int, int]:
    """Return the offset and the size, in `named`, of the bytes that two accesses have in common."""
    shift = other.buffer.offset - named.buffer.offset if named.buffer and other.buffer else 0
    start = max(party.offset, other_party.offset + shift)
    end = min(party.offset + party.size, other_party.offset + shift + other_party.size)
    return (start, end - start) if start < end else (party.offset, party.size)


def _barrier_between(context: FaultContext, earlier: Party, later: Party, flag: int) -> list[LocationRecord]:
    """Point at a barrier that lacks the flag, on a path between the accesses where no barrier has it."""
    starts = [0, *accumulate(map(len, context.kernel.blocks))]
    stops = [
        site
        for site, each in enumerate(context.instructions)
        if each.op in _BARRIERS_AND_BRANCHES or site == later.site
    ]
    assert earlier.site is not None
    paths: list[tuple[int, int | None]] = [(earlier.site + 1, None)]  # a site, and the barrier passed
    seen = set()
    for start, passed in paths:
        site = stops[bisect_left(stops, start)]
        if (site, passed is None) in seen:
            continue
        seen.add((site, passed is None))
        if site == later.site and passed is not None:
            flags = context.instructions[passed].args[0]
            label = (
                f"has only {fence_flags(flags.bits)}"
                if isinstance(flags, Constant) and flags.bits
                else f"lacks {FENCE_NAMES[flag]}"
            )
            return [context.location(Party(passed, None), label)]
        instruction, args = context.instructions[site], context.instructions[site].args
        if isinstance(instruction, Terminator):
            paths += [(starts[block], passed) for block in instruction.detail]
        elif instruction.op != "barrier":
            paths.append((site + 1, passed))
        elif not (isinstance(args[0], Constant) and args[0].bits & flag):
            paths.append((site + 1, site if passed is None else passed))
    return []
