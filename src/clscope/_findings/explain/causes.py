"""Decides which of a launch's faults follow from others.

A wrong link buries a second bug under the first, and a missing link costs only one finding more. So each
rule asks for evidence: the same bytes, work-items or groups in the run (`evidence.py`), and an order or a
dependence in the code (`dependence.py`). To add a rule, write its test and mark it `@_rule`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from itertools import count
from typing import NamedTuple

from clscope._device.faults import CHECK_OF_KIND
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.hand_offs import BrokenHandOff
from clscope._findings.record import Relation
from clscope._ir.details import fence_for
from clscope._ir.types import PTR, Space
from clscope._ir.values import Constant

_UNINIT = {kind for kind, check in CHECK_OF_KIND.items() if check == "uninit"}
_RACES_WITH_READ = {"read-write", "atomic-plain"}
_RACES = _RACES_WITH_READ | {"write-write", "same-value"}
_GIVE_ZERO = {"out-of-bounds", "null-pointer", "wild-pointer", "dead-pointer", "freed-svm", "divide-by-zero"}
_OUT_OF_STEP = {"barrier-mismatch", "barrier-iteration"}  # some work-items are now a barrier ahead
_SPLIT_GROUP = _OUT_OF_STEP | {"barrier-missed", "collective-missed"}
_BAD_COPIES = {"copy-mismatch", "copy-missed"}

_Test = Callable[[FaultContext, Evidence, Evidence], bool]  # says whether the first fault explains the second


class Cause(NamedTuple):
    """A fault that explains another, and the words for how it does.

    If it is silenced, it `takes_along` an effect of its own check, unless the first release showed that.
    """

    fault: Evidence
    relation: Relation
    reason: str
    takes_along: bool


class _CauseRule(NamedTuple):
    """One way in which faults of some kinds explain faults of others.

    With `same_bytes`, the causes that pass the test must together cover all the bytes of the effect.
    """

    causes: Set[str]
    effects: Set[str]
    test: _Test
    reason: str
    same_bytes: bool
    relation: Relation
    takes_along: bool


_RULES: list[_CauseRule] = []  # where several fit, the first gives the reason


def _rule(
    causes: Set[str],
    effects: Set[str],
    reason: str,
    same_bytes: bool = False,
    relation: Relation = "consequence",
    takes_along: bool = True,
) -> Callable[[_Test], _Test]:
    def register(test: _Test) -> _Test:
        _RULES.append(_CauseRule(causes, effects, test, reason, same_bytes, relation, takes_along))
        return test

    return register


def find_causes(context: FaultContext, faults: Sequence[Evidence]) -> dict[Evidence, list[Cause]]:
    """Return, for each fault, the others that explain it."""
    found: dict[Evidence, list[Cause]] = {fault: [] for fault in faults}
    for rule in _RULES:
        candidates = [fault for fault in faults if fault.kind in rule.causes]
        for effect in (fault for fault in faults if fault.kind in rule.effects):
            causes = [each for each in candidates if each is not effect and rule.test(context, each, effect)]
            if rule.same_bytes:
                causes = [cause for cause in causes if effect.shares_bytes_with(cause)]
                if not effect.touched_only_bytes_of(causes):
                    continue
            found[effect] += [Cause(cause, rule.relation, rule.reason, rule.takes_along) for cause in causes]
    return found


# One bug that shows as two kinds


@_rule({"out-of-bounds"}, {"array-index"}, "the index first leaves its array", relation="same-bug")
@_rule({"write-write"}, {"same-value"}, "the writes sometimes agree", relation="same-bug")
def _same_place(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    return cause.places == effect.places


@_rule({"read-write"}, {"write-write", "same-value"}, "the line's writes race too", relation="same-bug")
def _same_update(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """In `total += x`, the writes race with each other as well as with the reads."""
    return cause.write_within_line is not None and cause.write_within_line == effect.write_within_line


@_rule(_RACES, {"atomic-scope"}, "the atomics that should order them race too", relation="same-bug")
def _same_hand_off(context: FaultContext, race: Evidence, effect: Evidence) -> bool:
    """A scope that is too narrow for a hand-off is too narrow for its atomics."""
    earlier, target = race.fault.other, context.object(race.access)
    if earlier is None or target is None:
        return False
    hand_off = BrokenHandOff(context, earlier, race.fault.party, fence_for(target.variable.space))
    return any(defect.site in effect.sites for defect in hand_off.defects)


@_rule({"atomic-scope"}, {"atomic-scope"}, "it is on the same object", relation="same-bug")
def _same_narrow_atomic(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """Each pair of the atomics on one object races, and the first pair stands for them all."""
    is_first = sorted(cause.sites) < sorted(effect.sites)
    return is_first and cause.access.object == effect.access.object


# What follows from a bad access


@_rule({"undefined-address", "misaligned"}, _RACES, "the bad addresses collide")
@_rule({"array-index"}, _RACES | _UNINIT, "the bad index lands there", same_bytes=True)
@_rule({"write-only", "mapped"}, _UNINIT, "it comes from the forbidden read")
def _same_access(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """The bad access is a party to the race, or the read of the undefined value."""
    # A bad index is seen by a `subscript`, which stands before the access that it is for.
    site = next(site for site in count(cause.site) if context.instructions[site].op != "subscript")
    sites = {effect.access.site} if effect.check == "uninit" else effect.sites
    return site in sites and effect.only_in_work_items_of(cause)


@_rule({"out-of-bounds"}, _UNINIT, "none of the bad write is made", same_bytes=True)
def _write_was_refused(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """A write that is partly out of bounds is not made at all, so its other bytes stay undefined."""
    read = effect.access.site
    return (
        cause.access.action == "write" and read is not None and context.dependence.leads_to(cause.site, read)
    )


@_rule(
    _GIVE_ZERO,
    _RACES | {"divide-by-zero", "null-pointer", "array-index"},
    "it uses the zero that clscope gave instead",
)
def _uses_made_up_zero(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """A refused read or division gives zero, which its work-item then divides by or uses in an address."""
    return _feeds(context, cause.site, effect) and effect.only_in_work_items_of(cause)


def _feeds(context: FaultContext, source: int, effect: Evidence) -> bool:
    """Say whether a fault's divisor or address is computed from an instruction's result."""
    args = [arg for site in effect.sites for arg in context.instructions[site].args]
    operands = args[1:] if effect.kind == "divide-by-zero" else [arg for arg in args if arg.type is PTR]
    return not context.dependence.values_from(source).isdisjoint(operands)


# What follows from a race


@_rule(_RACES, _UNINIT, "the read comes before the racing write", same_bytes=True)
def _read_before_racing_write(context: FaultContext, race: Evidence, effect: Evidence) -> bool:
    """Had the racing write come first, it would have defined what the read found undefined."""
    dependence, read = context.dependence, effect.access.site
    write = next((party.site for party in race.parties if context.overwrites(party)), None)
    if read is None or write is None or race.access.object != effect.access.object:
        return False
    if dependence.is_update(read, write):  # it would only have passed the undefined value on
        return False
    if race.spans_groups:
        return True
    is_meant_to_follow = dependence.leads_to(read, write) and not dependence.leads_to(write, read)
    return not is_meant_to_follow and (
        read in race.sites or dependence.run_between_same_barriers(read, write)
    )


@_rule(_RACES_WITH_READ, _UNINIT, "the copy comes before the racing write")
def _copied_before_racing_write(context: FaultContext, race: Evidence, effect: Evidence) -> bool:
    """A struct that is copied too early takes its undefined bytes along to the copy."""
    target, read = context.object(effect.access), effect.access.site
    if target is None or read is None or not any(map(context.overwrites, race.parties)):
        return False
    copies = context.dependence.writes_to(target.variable)
    early = [party.site for party in race.parties if party.action == "read"]
    return any(copy in early and context.dependence.leads_to(copy, read) for copy in copies)


@_rule(_RACES_WITH_READ, {"divide-by-zero"}, "the racing read gives the divisor")
def _divides_by_raced_value(context: FaultContext, race: Evidence, effect: Evidence) -> bool:
    return any(_feeds(context, site, effect) for site in race.sites) and _shares_raced_value(race, effect)


@_rule(_RACES_WITH_READ, _SPLIT_GROUP, "the racing read decides who gets there")
def _branches_on_raced_value(context: FaultContext, race: Evidence, effect: Evidence) -> bool:
    decides = context.dependence.value_decides
    is_decided = any(decides(access, barrier) for access in race.sites for barrier in effect.sites)
    return is_decided and _shares_raced_value(race, effect)


def _shares_raced_value(race: Evidence, effect: Evidence) -> bool:
    # Of many reads that race with one write, an engine may list only a few, so work-items cannot be compared.
    return race.spans_groups or effect.only_in_groups_of(race)


# What follows from a group that disagrees


@_rule({"undefined-branch"}, _SPLIT_GROUP, "the branch decides who gets there")
def _branch_decides_barrier(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    is_decided = any(context.dependence.decides(cause.site, barrier) for barrier in effect.sites)
    return is_decided and effect.only_in_groups_of(cause)


@_rule(_OUT_OF_STEP, {"barrier-missed"}, "the group is out of step")
def _barrier_comes_later(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    follows = any(
        site == effect.site or context.dependence.leads_to(site, effect.site) for site in cause.sites
    )
    return follows and effect.only_in_groups_of(cause)


@_rule(
    {"collective-missed", "barrier-missed"}, {"collective-missed", "barrier-missed"}, "they are out of step"
)
def _same_absence(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """Those that miss one collective are not there for the next, if one branch skips both."""
    if "collective" not in (context.instructions[cause.site].op, context.instructions[effect.site].op):
        return False
    is_first = (cause.site, sorted(cause.sites)) < (effect.site, sorted(effect.sites))
    is_alike = cause.site == effect.site or context.dependence.are_skipped_together(cause.site, effect.site)
    return is_first and is_alike and effect.only_in_groups_of(cause)


@_rule(_SPLIT_GROUP | {"barrier-flags"}, _RACES, "the group's disagreement leaves them unordered")
def _barrier_would_order(context: FaultContext, cause: Evidence, race: Evidence) -> bool:
    """The race is within a group that disagreed on a barrier, and that barrier stands between its parties."""
    if race.spans_groups or not race.only_in_groups_of(cause):
        return False
    return any(_fences(context, site, race) and _lies_between(context, site, race) for site in cause.sites)


def _fences(context: FaultContext, barrier: int, race: Evidence) -> bool:
    """Say whether a barrier, or a wait, is one that could order a race's accesses."""
    instruction, target = context.instructions[barrier], context.object(race.access)
    if instruction.op == "wait" or target is None:
        return any(map(context.is_copy, race.parties))
    if instruction.op == "collective" and instruction.detail.form != "barrier":
        return False
    flags = instruction.args[0]
    return not isinstance(flags, Constant) or bool(flags.bits & fence_for(target.variable.space))


def _lies_between(context: FaultContext, barrier: int, race: Evidence) -> bool:
    dependence, first, last = context.dependence, min(race.sites), max(race.sites)
    # In a loop the barrier is between any two accesses, but those of one update race within each iteration.
    if not first < barrier < last and (first == last or dependence.is_update(first, last)):
        return False
    return any(
        dependence.leads_to(before, barrier) and dependence.leads_to(barrier, after)
        for before, after in ((first, last), (last, first))
    )


@_rule(_SPLIT_GROUP, _UNINIT, "part of the group skips its writes")
def _write_was_skipped(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    """The work-items that skip a barrier also skip their writes to the memory that is read after it."""
    dependence, target, read = context.dependence, context.object(effect.access), effect.access.site
    if target is None or read is None or target.variable.space is Space.PRIVATE:
        return False
    return effect.only_in_groups_of(cause) and any(
        dependence.leads_to(write, barrier) and dependence.are_skipped_together(write, barrier)
        for barrier in cause.sites
        if dependence.leads_to(barrier, read)
        for write in dependence.writes_to(target.variable)
    )


@_rule(_BAD_COPIES, _UNINIT, "the copy is not made as written")
def _reads_target_of_copy(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    dependence, target, read = context.dependence, context.object(effect.access), effect.access.site
    if target is None or read is None or not effect.only_in_groups_of(cause):
        return False
    return cause.site in dependence.writes_to(target.variable) and dependence.leads_to(cause.site, read)


@_rule(_BAD_COPIES | {"wait-missing"}, _RACES, "the copy is a party to it")
def _races_with_copy(context: FaultContext, cause: Evidence, race: Evidence) -> bool:
    return not cause.sites.isdisjoint(race.sites) and race.only_in_groups_of(cause)


@_rule(
    {"copy-missed"}, {"wait-mismatch"}, "those that skip the copy do not have its event", takes_along=False
)
def _wait_follows_copy(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    return context.dependence.leads_to(cause.site, effect.site) and effect.only_in_groups_of(cause)


@_rule({"wait-mismatch"}, _RACES | {"wait-missing"}, "the wait does not cover the copy")
def _copy_precedes_wait(context: FaultContext, cause: Evidence, effect: Evidence) -> bool:
    copies = [party.site for party in effect.parties if party.site is not None and context.is_copy(party)]
    is_earlier = any(context.dependence.leads_to(copy, cause.site) for copy in copies)
    return is_earlier and effect.only_in_groups_of(cause)
