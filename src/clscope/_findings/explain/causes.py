"""One bug is one finding: leaves out the faults that only follow from another of the same launch."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import count

from clscope._device.faults import CHECK_OF_KIND, SAMPLES, Fault, Party
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.dependence import Dependence
from clscope._ir.types import PTR, Space
from clscope._ir.values import Operand

_RACES = frozenset({"read-write", "write-write", "atomic-plain", "same-value"})
_REFUSED = frozenset({"out-of-bounds", "null-pointer", "wild-pointer", "dead-pointer"})
_ARITHMETIC = frozenset({"divide-by-zero", "divide-overflow", "signed-overflow"})
_OUT_OF_STEP = frozenset({"barrier-missed", "barrier-mismatch", "barrier-iteration"})
_PARTLY_DONE = _OUT_OF_STEP | {"barrier-flags", "copy-mismatch", "copy-missed", "wait-mismatch"}


def bug_of(context: FaultContext, fault: Fault) -> Hashable:
    """Return what the faults of one finding share."""
    if _is_uninit(fault) and fault.other and fault.other.object:
        # One array that was never cleared is one bug, however many reads lead from it to this use.
        return fault.kind, context.place_of(fault.party), fault.other.object
    return fault.kind, context.places_of(fault)


def without_consequences(context: FaultContext, faults: Sequence[Fault]) -> list[Fault]:
    """Each rule leaves a cause for whatever it takes out, so a launch with a fault always has a finding."""
    kept = _without_echoes(context, _without_strays(context, faults))
    if len({fault.kind for fault in kept}) > 1:
        dependence = Dependence(context.kernel)
        for rule in (_without_made_up_values, _without_early_reads, _without_disarray):
            kept = rule(context, dependence, kept)
    return _without_twins(context, kept)


def _without_echoes(context: FaultContext, faults: Sequence[Fault]) -> list[Fault]:
    # Work-items collide at an address that is garbage, or that straddles elements.
    wild = {fault.party.site for fault in faults if fault.kind in ("undefined-address", "misaligned")}
    # A copy that is never waited for races with all that comes after it.
    wild |= {fault.party.site for fault in faults if fault.kind == "wait-missing"}
    kept = [fault for fault in faults if not (fault.kind in _RACES and _sites(fault) & wild)]

    # A group that disagrees on a wait leaves some copy without one.
    if any(fault.kind == "wait-mismatch" for fault in faults):
        kept = [fault for fault in kept if fault.kind != "wait-missing"]

    # An index that runs out of its array may go on, out of the whole object.
    outside = {context.place_of(fault.party) for fault in kept if fault.kind == "out-of-bounds"}
    return [f for f in kept if not (f.kind == "array-index" and context.place_of(f.party) in outside)]


def _without_strays(context: FaultContext, faults: Sequence[Fault]) -> list[Fault]:
    """An access that misses its place lands on another's, and a write leaves its own place unwritten.

    What a read finds where it has no business is of no interest either.
    """
    strays = [(fault, _access_of(context, fault)) for fault in faults if fault.kind == "array-index"]
    missed = {fault.party.object for fault, site in strays if context.instructions[site].op == "store"}
    missed |= {f.party.object for f in faults if f.kind == "out-of-bounds" and f.party.action == "write"}
    forbidden = {site for _, site in strays} | {
        _site(f) for f in faults if f.kind in ("write-only", "mapped")
    }

    def follows(fault: Fault) -> bool:
        if _is_uninit(fault):
            return bool(fault.other and (fault.other.object in missed or fault.other.site in forbidden))
        return fault.kind in _RACES and any(
            site in _sites(fault) and _keeps_to(fault, stray) for stray, site in strays
        )

    return [fault for fault in faults if not follows(fault)]


def _without_made_up_values(
    context: FaultContext, dependence: Dependence, faults: list[Fault]
) -> list[Fault]:
    """A refused read or division gives zero, which its work-item may then divide by, or use as an index."""
    kept = faults
    for cause in faults:
        if cause in kept and (cause.kind in _REFUSED or cause.kind == "divide-by-zero"):
            values = dependence.values_from(_sites(cause))
            kept = [
                f for f in kept if f is cause or not (_rests_on(context, f, values) and _keeps_to(f, cause))
            ]
    return kept


def _without_early_reads(context: FaultContext, dependence: Dependence, faults: list[Fault]) -> list[Fault]:
    """A read that comes too early finds memory that is not yet written, and may split the group."""
    racy = {site for fault in faults if CHECK_OF_KIND[fault.kind] == "races" for site in _sites(fault)}
    # Not every line that reads a raced byte is listed, so the whole object is in doubt.
    early = (fault for fault in faults if fault.kind in ("read-write", "atomic-plain"))
    objects = {party.object for fault in early for party in (fault.party, fault.other) if party}
    values = dependence.values_from(racy)
    doubtful = dependence.branches_on(values)
    doubtful += [_site(fault) for fault in faults if fault.kind == "undefined-branch"]

    def follows(fault: Fault) -> bool:
        if _is_uninit(fault):
            read = fault.other
            if read is None or read.site is None:
                return False
            # A struct that is copied too early takes its undefined bytes along, into private memory.
            is_copied = _space_of(context, read) is Space.PRIVATE and any(
                context.instructions[site].op == "copy" and dependence.leads_to(site, read.site)
                for site in racy
            )
            return is_copied or read.object in objects
        if fault.kind in _OUT_OF_STEP:
            return any(dependence.decides(branch, site) for branch in doubtful for site in _sites(fault))
        return fault.kind in _ARITHMETIC and _rests_on(context, fault, values)

    return [fault for fault in faults if not follows(fault)]


def _without_disarray(context: FaultContext, dependence: Dependence, faults: list[Fault]) -> list[Fault]:
    """What part of a group skips orders nothing, and leaves that part's share of memory unwritten."""
    skipped = {site for fault in faults if fault.kind in _PARTLY_DONE for site in _sites(fault)}
    # Those who have waited elsewhere are a barrier behind, or ahead, when the others end.
    shifted = [_site(f) for f in faults if f.kind in ("barrier-mismatch", "barrier-iteration")]

    def follows(fault: Fault) -> bool:
        other = fault.other
        if fault.kind == "barrier-missed":
            return any(site == _site(fault) or dependence.leads_to(site, _site(fault)) for site in shifted)
        if other is None or other.site is None:
            return False
        if _is_uninit(fault):
            is_shared = _space_of(context, other) in (Space.LOCAL, Space.GLOBAL)
            return is_shared and any(dependence.leads_to(site, other.site) for site in skipped)
        if fault.kind not in _RACES or context.group_of(fault.party) != context.group_of(other):
            return False
        return any(
            dependence.leads_to(first, site) and dependence.leads_to(site, last)
            for first, last in ((other.site, _site(fault)), (_site(fault), other.site))
            for site in skipped
        )

    return [fault for fault in faults if not follows(fault)]


def _without_twins(context: FaultContext, faults: list[Fault]) -> list[Fault]:
    # Writes that differ are now and then the same.
    differing = {context.places_of(fault) for fault in faults if fault.kind == "write-write"}
    kept = [f for f in faults if not (f.kind == "same-value" and context.places_of(f) in differing)]

    # In `total += x`, the writes race with each other as well as with the reads.
    updates = {_one_line(context, fault) for fault in kept if fault.kind == "read-write"} - {None}
    return [
        f for f in kept if not (f.kind in ("write-write", "same-value") and _one_line(context, f) in updates)
    ]


def _rests_on(context: FaultContext, fault: Fault, values: set[Operand]) -> bool:
    """Say whether one of these values is a fault's operand, or a part of its address."""
    operands: Iterable[Operand] = ()
    if fault.kind in _ARITHMETIC:
        operands = context.instruction(fault.party).args[fault.kind == "divide-by-zero" :]
    elif fault.kind in _RACES or fault.kind in ("null-pointer", "array-index"):
        operands = (
            arg for site in _sites(fault) for arg in context.instructions[site].args if arg.type is PTR
        )
    return not values.isdisjoint(operands)


def _keeps_to(fault: Fault, cause: Fault) -> bool:
    """Say whether a fault is seen only where a work-item that had the other one takes part."""
    items = {sample.work_item for sample in cause.samples}
    return cause.happened > SAMPLES or all(
        s.work_item in items or s.other_item in items for s in fault.samples
    )


def _access_of(context: FaultContext, fault: Fault) -> int:
    """Return the site of the access that a bad index is for."""
    return next(site for site in count(_site(fault)) if context.instructions[site].op != "subscript")


def _space_of(context: FaultContext, party: Party) -> Space | None:
    return source.variable.space if (source := context.object(party)) else None


def _is_uninit(fault: Fault) -> bool:
    return CHECK_OF_KIND[fault.kind] == "uninit"


def _site(fault: Fault) -> int:
    assert fault.party.site is not None
    return fault.party.site


def _sites(fault: Fault) -> set[int]:
    return {party.site for party in (fault.party, fault.other) if party and party.site is not None}


def _one_line(context: FaultContext, fault: Fault) -> Hashable:
    """Return the write's place and object, if both sides of a race are on one line."""
    parties = [party for party in (fault.party, fault.other) if party]
    lines = {context.instruction(party).at[:2] for party in parties}
    writes = {(context.place_of(party), party.object) for party in parties if party.action == "write"}
    return writes.pop() if len(lines) == 1 and len(writes) == 1 else None
