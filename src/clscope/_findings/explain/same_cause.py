"""Decides which of a launch's faults are one mistake that shows at several places.

Each fault gets *marks* from the code and from the run, and faults that share a mark share their cause. As in
`causes.py`, a wrong link would bury a second bug, so a mark says that one change would mend all that have it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.hand_offs import BrokenHandOff
from clscope._findings.explain.paths import ANY_BARRIER
from clscope._findings.explain.sequence import crosses_barrier, order_of, site_of
from clscope._ir.details import Slot, fence_for

_RACES = {"read-write", "write-write", "atomic-plain", "same-value", "cas-seed"}
_WRONG_OBJECT = {"read-only", "write-only", "mapped", "freed-svm", "undeclared-svm", "dead-pointer"}
_WRONG_INDEX = {"out-of-bounds", "misaligned", "array-index"}


class Mark(NamedTuple):
    """Something that the faults of one cause have in common, and the words for that."""

    reason: str
    facts: Hashable


def marks_of(context: FaultContext, faults: Sequence[Evidence]) -> dict[Evidence, list[Mark]]:
    """Return each fault's marks, with the most telling one first."""
    marks = {fault: list(_own_marks(context, fault)) for fault in faults}
    races = [fault for fault in faults if fault.kind in _RACES]
    if len(races) > 1:
        for race, mark in _Races(context, races).marks():
            marks[race].append(mark)
    return marks


def _own_marks(context: FaultContext, fault: Evidence) -> Iterator[Mark]:
    kind, access, instruction = fault.kind, fault.access, context.instructions[fault.site]
    if fault.check == "uninit" and fault.fault.other and access.site is not None:
        yield from _unset_variable(context, fault)
    elif kind in _WRONG_OBJECT:
        yield Mark("it is the same memory", (kind, access.object))
    elif kind == "null-pointer":
        if nulls := frozenset(v for v in context.arguments_behind(access) if context.value_of(v) is None):
            yield Mark("it is the same null pointer", nulls)
    elif kind in _WRONG_INDEX:
        index, side = context.index_form(access), access.offset < 0
        yield Mark("it is another operand of that line", (kind, access.object, access.action, fault.line))
        if index and (target := context.object(access)):
            yield Mark("the index differs only by a constant", (kind, access.object, index, side))
            uses = frozenset((each.work_item, target.element_at(each.offset)) for each in fault.fault.samples)
            yield Mark("the same work-items use the same index", (kind, index, uses))
    elif kind == "divide-by-zero":
        divisor = context.forms.of(instruction.args[1])
        if divisor.terms:
            yield Mark("it is the same divisor", divisor)
    elif kind == "barrier-missed":
        for branch in context.dependence.splitting_branches(fault.site):
            yield Mark("one branch keeps them from both", (branch, fault.fault.values))


def _unset_variable(context: FaultContext, fault: Evidence) -> Iterator[Mark]:
    read, instruction = fault.access, context.instruction(fault.access)
    if isinstance(instruction.detail, Slot):
        variable = instruction.detail.variable
        if variable.name:  # each call of a function has its own copy of the variable
            yield Mark("it is the same unset variable", (variable.name, variable.declared[:3]))
    elif read.object:
        # One array can have two parts that are left unset for different reasons.
        yield Mark("it comes from the same read", (read.object, context.line_of(read)))
        yield Mark("it is the same unset element", (read.object, read.offset))
        if index := context.index_form(read):
            yield Mark("the index differs only by a constant", (read.object, index, context.line_shape(read)))


class _Races:
    """The races of a launch, of which some are *collisions*: all update one element, or write on one line.

    No barrier mends a collision, so a missing barrier beside one is another bug.
    """

    def __init__(self, context: FaultContext, races: Sequence[Evidence]) -> None:
        self._context, self._races = context, races
        colliding = {site for race in races if is_collision(context, race) for site in race.sites}
        self._collisions = [race for race in races if race.sites <= colliding]
        others = (race for race in races if not race.sites <= colliding)
        self._orders = {race: order_of(context, race.fault) for race in others}

    def marks(self) -> Iterator[tuple[Evidence, Mark]]:
        yield from self._mended_by_one_barrier()
        yield from self._broken_hand_offs()
        yield from self._sharing_an_access()
        for race in self._collisions:
            yield from ((race, Mark("they update the same elements", site)) for site in race.sites)
        for race in self._races:
            lines = frozenset(map(self._context.line_of, race.parties))
            yield race, Mark("it is another operand of that line", (race.kind, race.access.object, lines))
            yield race, Mark("it is in a copy of that line", self._shape(race))

    def _mended_by_one_barrier(self) -> Iterator[tuple[Evidence, Mark]]:
        shared: dict[Hashable, list[int]] = {}  # the points that would mend all the races of each set
        orders = [(race, order) for race, order in self._orders.items() if order and not race.spans_groups]
        for race, order in sorted(orders, key=lambda each: each[1].points.bit_count()):
            lacks_flag = crosses_barrier(race.fault)
            sets = shared.setdefault(needs := (self._flag(race), lacks_flag), [])
            number = next((n for n, points in enumerate(sets) if points & order.points), len(sets))
            if number == len(sets):
                sets.append(order.points)
            sets[number] &= order.points
            reason = "one barrier lacks the flag for both" if lacks_flag else "one barrier would order both"
            yield race, Mark(reason, (needs, number))

    def _broken_hand_offs(self) -> Iterator[tuple[Evidence, Mark]]:
        for race in self._orders:
            assert race.fault.other
            defects = BrokenHandOff(self._context, race.fault.other, race.access, self._flag(race)).defects
            if defects:
                yield race, Mark("the same hand-off fails", frozenset(defect.site for defect in defects))

    def _sharing_an_access(self) -> Iterator[tuple[Evidence, Mark]]:
        """Where no barrier can stand, the mistake is an access itself, whatever it races with."""
        context, uniform = self._context, self._context.dependence.uniform_points
        blamed = {
            context.place_of(party)
            for race, order in self._orders.items()
            if len(set(map(context.group_of, race.parties))) == 1 and not (order and order.points & uniform)
            for party in race.parties
        }
        for race in self._orders:
            for place in map(context.place_of, race.parties):
                if place in blamed or race.spans_groups:
                    yield race, Mark("one access is in both", (place, race.access.object))

    def _shape(self, race: Evidence) -> Hashable:
        context, order = self._context, self._orders.get(race)
        parties = order[:2] if order else sorted(race.parties, key=site_of)
        sides = tuple(
            (party.action, context.index_form(party), context.line_shape(party)) for party in parties
        )
        return race.kind, race.access.object, race.spans_groups, crosses_barrier(race.fault), sides

    def _flag(self, race: Evidence) -> int:
        return fence_for(self._context.kernel.objects[race.access.object - 1].space)


def is_collision(context: FaultContext, race: Evidence) -> bool:
    """Say whether a race is between two work-items that make the same write, or the same update."""
    actions = {party.action: site_of(party) for party in race.parties}
    if actions.keys() != {"read", "write"}:
        return len(race.sites) == 1
    read, write, dependence = actions["read"], actions["write"], context.dependence
    if not context.paths.points_between(read, write, ANY_BARRIER, same_iteration=True):
        return False
    # If only some of the readers go on to write, because of who they are, a barrier may be all that it lacks.
    choosing = set(dependence.splitting_branches(write)) - set(dependence.splitting_branches(read))
    return dependence.is_update(read, write) and (not choosing or dependence.value_decides(read, write))
