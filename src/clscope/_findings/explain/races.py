"""The wording of `races` and `uniform-writes` findings, which says what fails to order the two accesses."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from clscope._device.faults import Fault, Party, Sample
from clscope._findings.explain import clues, sequence
from clscope._findings.explain.collectives import notes_on_sub_group_barriers
from clscope._findings.explain.context import FENCE_NAMES, FaultContext, Wording, fence_flags
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.hand_offs import SCOPE_NOTE, BrokenHandOff, scope_holding
from clscope._findings.explain.names import NamedObject
from clscope._findings.explain.same_cause import is_collision
from clscope._findings.record import LocationRecord
from clscope._ir.code import Atomic, Terminator
from clscope._ir.details import IMAGE_FENCE, fence_for
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.operations import operations_where
from clscope._ir.types import Space
from clscope._ir.values import Constant

_FIRST_NAMED = ("read", "write", "atomic", None)  # the order in which a message names the two accesses
_BARRIERS_AND_BRANCHES = operations_where(lambda properties: properties.ends_block) | {"barrier"}
_LOCKING = frozenset({"xchg", "cmpxchg"})
_LEGACY_HAND_OFF = (
    "an atomic flag hands data over only with mem_fence({}) before it is set, and again after it is seen"
)
_C11_HAND_OFF = (
    "an atomic hands data over only if a release follows the one access, and an acquire precedes the other"
)
_NOBODY_WAITS = "an atomic whose result is not used waits for nothing, so it orders nothing"
_NO_BARRIER = ", with no barrier between them"
_SEED = ", but the read only seeds a compare-and-exchange loop"
_SEED_NOTE = "the exchange tests what was read, so the result is right; to be strict, read it with an atomic"
_APART = {
    MemoryScope.DEVICE: ", which are in different groups",
    MemoryScope.WORK_GROUP: ", which are in different sub-groups",
}


class _Reason(NamedTuple):
    """Why two accesses are not ordered: the end of the message, further locations, and notes."""

    ending: str
    locations: Sequence[LocationRecord] = ()
    notes: Sequence[str] = ()


def word(context: FaultContext, fault: Fault) -> Wording:
    later, earlier = fault.party, fault.other
    assert earlier
    target = context.object(later)
    assert target
    first, second = sorted((earlier, later), key=lambda party: _FIRST_NAMED.index(party.action))
    across_groups = context.group_of(first) != context.group_of(second)
    locations = [
        context.location(
            party, f"{context.done(party)} by {context.describe_local_id(party, with_group=across_groups)}"
        )
        for party in (first, second)
    ]
    named, other = (context.object(party) or target for party in (first, second))
    start, size = _shared(named, first, other, second)
    name = named.part(start, size)
    then = "by" if context.done(first) == context.done(second) else f"{context.done(second)} by"
    same = " with the same value" if fault.kind == "same-value" else ""
    first_actor, second_actor = context.describe_actor(first), context.describe_actor(second)
    message = f"{name} is {context.done(first)}{same} by {first_actor} and {then} {second_actor}"
    notes = [named.description()]
    if other.variable is not named.variable:
        relation = "are the same buffer" if named.buffer == other.buffer else "overlap in one buffer"
        alias = other.part(*_shared(other, second, named, first))
        notes.append(f"{other.title} and {named.title} {relation}: this is also {alias}")

    space = Space.LOCAL if target.variable.space is Space.LOCAL else Space.GLOBAL
    if fault.kind == "atomic-scope":
        reason = _narrow_scope(context, earlier, later)
        locations = [
            at._replace(label=f"{at.label}, with {_scope_of(context, party).spelling}")
            for at, party in zip(locations, (first, second), strict=True)
        ]
    elif fault.kind == "cas-seed":
        reason = _Reason(_SEED, notes=[_SEED_NOTE])
    elif later.object in context.kernel.images_with_own_fence():
        reason = _missing_image_fence(context, fault)
    else:
        reason = _broken_hand_off(context, earlier, later, space) or _missing_barrier(context, fault, space)
    reason = reason._replace(notes=notes_on_sub_group_barriers(context, first, second) or reason.notes)
    samples = [
        Sample(
            *((item, partner) if first is later or not partner else (partner, item)),
            offset + start - later.offset,
        )
        for item, partner, offset, _ in fault.samples
    ]
    wording = Wording(
        message + reason.ending, [*locations, *reason.locations], [*notes, *reason.notes], named, samples
    )
    if across_groups or fault.kind in ("atomic-scope", "cas-seed"):
        return wording
    return _told_in_order(context, fault, wording, name, lacks_barrier=reason.ending == _NO_BARRIER)


def _told_in_order(
    context: FaultContext, fault: Fault, wording: Wording, name: str, *, lacks_barrier: bool
) -> Wording:
    """Add which access comes first, the barriers around the pair, and whether lockstep would order it."""
    if is_collision(context, Evidence(context, fault)):
        return wording
    order = sequence.order_of(context, fault)
    if lacks_barrier:
        wording = wording._replace(landmarks=list(sequence.barriers_around(context, fault, order)))
    if order is None:
        return wording
    if lacks_barrier and (when := sequence.when_second(context, order)):
        first, second = (f"{context.done(party)} by {context.describe_actor(party)}" for party in order[:2])
        message = f"{name} is {first}, and then {second} {when}, before any barrier"
        wording = wording._replace(message=message, plain_message=wording.message)
    lockstep = clues.lockstep(context, fault) if lacks_barrier else []
    description, *rest = wording.notes
    return wording._replace(notes=[description, sequence.order_note(context, order), *rest, *lockstep])


def _scope_of(context: FaultContext, party: Party) -> MemoryScope:
    instruction = context.instruction(party)
    assert isinstance(instruction, Atomic)
    return instruction.detail.scope


def _narrow_scope(context: FaultContext, earlier: Party, later: Party) -> _Reason:
    needed = scope_holding(context, earlier, later)
    who = (
        "the atomics need"
        if max(_scope_of(context, party) for party in (earlier, later)) < needed
        else "both atomics need"
    )
    return _Reason(f"{_APART.get(needed, '')}: {who} {needed.spelling}", notes=[SCOPE_NOTE])


def _broken_hand_off(context: FaultContext, earlier: Party, later: Party, space: Space) -> _Reason | None:
    defects = BrokenHandOff(context, earlier, later, fence_for(space)).defects
    if not defects:
        return None
    apart = _APART[MemoryScope.DEVICE] if context.group_of(earlier) != context.group_of(later) else ""
    return _Reason(
        f"{apart}: {', and '.join(defect.need for defect in defects)}",
        [context.location(Party(defect.site, None), defect.label) for defect in defects],
        [defect.note for defect in defects],
    )


def _missing_barrier(context: FaultContext, fault: Fault, space: Space) -> _Reason:
    later, earlier, flag = fault.party, fault.other, fence_for(space)
    assert earlier
    across_groups = context.group_of(earlier) != context.group_of(later)
    advice = _advice(context, fault, flag, across_groups)
    if across_groups:
        note = "no barrier can order different groups: use atomics, or split the kernel in two"
        return _Reason(_APART[MemoryScope.DEVICE], notes=[note, *advice])
    if context.is_copy(earlier):
        note = "a copy may touch its source and its destination at any time until wait_group_events"
        return _Reason(", before the wait for that copy", notes=[note, *advice])
    if sequence.crosses_barrier(fault):
        return _Reason(
            f", and the barrier between them does not fence {space} memory",
            _lacking_flag(context, earlier, later, flag),
            [f"help: add {FENCE_NAMES[flag]} to the barrier's flags", *advice],
        )
    return _Reason(_NO_BARRIER, notes=advice)


def _missing_image_fence(context: FaultContext, fault: Fault) -> _Reason:
    later, earlier = fault.party, fault.other
    assert earlier
    if context.group_of(earlier) != context.group_of(later):
        note = (
            "nothing can order different groups' use of an image: split the kernel in two, or use two images"
        )
        return _Reason(_APART[MemoryScope.DEVICE], notes=[note])
    if sequence.crosses_barrier(fault):
        return _Reason(
            ", and the barrier between them does not fence images",
            _lacking_flag(context, earlier, later, IMAGE_FENCE),
            ["help: add CLK_IMAGE_MEM_FENCE to the barrier's flags"],
        )
    return _Reason(_NO_BARRIER, notes=["help: a barrier needs CLK_IMAGE_MEM_FENCE here"])


def _advice(context: FaultContext, fault: Fault, flag: int, across_groups: bool) -> list[str]:
    """Return a note on atomics, if some may be meant to order the accesses, or if one is needed."""
    assert fault.other and fault.party.site is not None
    if fault.kind == "atomic-plain":
        return ["an atomic is safe only against other atomics"]
    atomics = context.atomics
    if any(across_groups or each.operation in _LOCKING for each in atomics.values()):
        before = [
            each for site, each in atomics.items() if context.dependence.leads_to(site, fault.party.site)
        ]
        if before and not any(each.is_observed for each in before):
            return [_NOBODY_WAITS]
        is_legacy = any(each.is_legacy for each in atomics.values())
        return [_LEGACY_HAND_OFF.format(FENCE_NAMES[flag]) if is_legacy else _C11_HAND_OFF]
    is_update = fault.kind == "read-write" and context.place_of(fault.party) == context.place_of(fault.other)
    return ["help: to let many work-items update one element, use an atomic function"] * (
        is_update and not across_groups
    )


def _shared(named: NamedObject, party: Party, other: NamedObject, other_party: Party) -> tuple[int, int]:
    """Return the offset and the size, in `named`, of the bytes that two accesses have in common."""
    shift = other.buffer.offset - named.buffer.offset if named.buffer and other.buffer else 0
    start = max(party.offset, other_party.offset + shift)
    end = min(party.offset + party.size, other_party.offset + shift + other_party.size)
    return (start, end - start) if start < end else (party.offset, party.size)


def _lacking_flag(context: FaultContext, earlier: Party, later: Party, flag: int) -> list[LocationRecord]:
    if (site := barrier_between(context, earlier, later, flag)) is None:
        return []
    flags = context.instructions[site].args[0]
    bits = flags.bits if isinstance(flags, Constant) else 0
    label = f"has only {fence_flags(bits)}" if bits else f"lacks {FENCE_NAMES[flag]}"
    return [context.location(Party(site, None), label)]


def barrier_between(context: FaultContext, earlier: Party, later: Party, flag: int) -> int | None:
    """Return a barrier that lacks the flag, on a path between the accesses where no barrier has it."""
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
            return passed
        instruction, args = context.instructions[site], context.instructions[site].args
        if isinstance(instruction, Terminator):
            paths += [(starts[block], passed) for block in instruction.detail]
        elif instruction.op != "barrier":
            paths.append((site + 1, passed))
        elif not (isinstance(args[0], Constant) and args[0].bits & flag):
            paths.append((site + 1, site if passed is None else passed))
    return None
