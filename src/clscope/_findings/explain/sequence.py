"""Tells a race within a group in order: which access comes first, and the barriers around the two.

The engine says whether the group passed a barrier between the accesses. If it did not, they happened in no
order, and the one that is told is the code's: the only way from one to the other that passes no barrier.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clscope._device.faults import Fault, Party
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.paths import ANY_BARRIER
from clscope._findings.record import LocationRecord
from clscope._ir.details import fence_for

_MOST_BARRIERS = 2  # that are shown on each side
_NOUNS = {"read": "read", "write": "write", "atomic": "atomic"}


class RaceOrder(NamedTuple):
    """A race's accesses in order, and the points at which a barrier would come between them.

    `loop` is the first site of a loop, if the second access is in a later iteration of that.
    """

    first: Party
    second: Party
    points: int
    loop: int | None = None


def crosses_barrier(fault: Fault) -> bool:
    """Say whether a race's group passed a barrier between its accesses, which therefore lacks a flag."""
    return bool(fault.values and fault.values[0])


def order_of(context: FaultContext, fault: Fault) -> RaceOrder | None:
    """Return the order of a race between two work-items of one group, if the code gives it one."""
    earlier, later, paths, target = fault.other, fault.party, context.paths, context.object(fault.party)
    if earlier is None or target is None or context.group_of(earlier) != context.group_of(later):
        return None
    if context.is_copy(earlier) or context.is_copy(later):
        return None
    flags, pairs = ANY_BARRIER, [(earlier, later), (later, earlier)]
    if crosses_barrier(fault):
        flags, pairs = fence_for(target.variable.space), pairs[:1]
    for first, second in pairs:
        if points := paths.points_between(site_of(first), site_of(second), flags, same_iteration=True):
            return RaceOrder(first, second, points)
    for first, second in pairs:
        one, other = site_of(first), site_of(second)
        # Otherwise they may be in two arms of a branch, and in the same iteration.
        is_earlier_in_loop = paths.points_between(other, one, 0, same_iteration=True)
        if is_earlier_in_loop and (points := paths.points_between(one, other, flags)):
            return RaceOrder(first, second, points, paths.loop_around(one, other))
    return None


def site_of(party: Party) -> int:
    assert party.site is not None
    return party.site


def when_second(context: FaultContext, order: RaceOrder) -> str:
    """Return when the second access comes, such as `in the next iteration`, unless it simply follows."""
    first, second = (context.instruction(party).at for party in order[:2])
    is_in_helper = bool(first.caller) and first.function == second.function
    if order.loop is None:
        is_called_again = is_in_helper and first.caller != second.caller
        return f"in a later call of `{first.function}`" if is_called_again else ""
    which = "the next" if context.paths.has_barrier_in_each_iteration(order.loop) else "a later"
    if is_in_helper and context.instructions[order.loop].at.function != first.function:
        return f"in {which} iteration's call of `{first.function}`"
    return f"in {which} iteration"


def order_note(context: FaultContext, order: RaceOrder) -> str:
    first, second = (_NOUNS[party.action or "read"] for party in order[:2])
    if first == second:
        first, second = (f"{first} by {context.describe_actor(party)}" for party in order[:2])
    if when := when_second(context, order):
        return f"the {first} comes first, and the {second} {when} does not wait for it"
    return f"the {first} comes first in the code, and the {second} does not wait for it"


def barriers_around(context: FaultContext, fault: Fault, order: RaceOrder | None) -> Iterator[LocationRecord]:
    """Point at the barriers just before and just after a pair of accesses that have none between them."""
    assert fault.other
    first, second = map(site_of, order[:2] if order else (fault.other, fault.party))
    before, after = context.paths.barriers_before(first), context.paths.barriers_after(second)
    is_carried = order is not None and order.loop is not None
    if not is_carried:
        before = [site for site in before if site in context.paths.barriers_before(second)]
        after = [site for site in after if site in context.paths.barriers_after(first)]
    sides = [
        {context.place_of(Party(site, None)): site for site in sites if context.instructions[site].at.line}
        for sites in (before, after)
    ]
    if max(map(len, sides)) > _MOST_BARRIERS:
        return
    for place, site in (sides[0] | sides[1]).items():
        label = "the first barrier after both" if place in sides[1] else "the last barrier before both"
        if place in sides[0] and place in sides[1] and (is_carried or sides[0][place] != site):
            label = "both come after this barrier, and before it is reached again"
        yield context.location(Party(site, None), label)
