"""Makes one finding of each bug, and lists under it the faults that it causes. No fault is left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import NamedTuple

from clscope._device.faults import SAMPLES
from clscope._findings.explain.causes import Cause
from clscope._findings.explain.clues import LOCKSTEP
from clscope._findings.explain.context import FaultContext
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.same_cause import marks_of
from clscope._findings.record import FindingRecord, Related


class _Listing(NamedTuple):
    """The fault at the start of a chain of causes, and the last link of the chain, if it has any."""

    root: Evidence
    cause: Cause | None = None


def grouped(
    context: FaultContext,
    worded: Mapping[Evidence, FindingRecord],
    causes: Mapping[Evidence, Sequence[Cause]],
    is_silenced: Callable[[FindingRecord], bool],
) -> list[FindingRecord]:
    """Return the findings, given each fault's own wording and the faults that explain it."""
    listings = _listings(causes, cache(lambda fault: is_silenced(worded[fault])))
    faults_of_bug: dict[Hashable, list[Evidence]] = defaultdict(list)
    # An occurrence that nothing explains makes its bug a finding, and is the one to describe it.
    for fault in sorted(worded, key=lambda fault: listings[fault].cause is not None):
        faults_of_bug[_bug_of(fault)].append(fault)

    findings: dict[Hashable, FindingRecord] = {}
    for bug, faults in faults_of_bug.items():
        finding = _merged(worded[fault] for fault in faults)
        root, cause = listings[faults[0]]
        if cause is None:
            findings[bug] = finding
        else:
            above = findings[_bug_of(root)]
            relation = cause.relation if cause.fault is root else "consequence"
            related = (*above.related, Related(relation, cause.reason, finding))
            findings[_bug_of(root)] = above._replace(related=related)
    if len(findings) == 1:
        return list(findings.values())
    unexplained = [fault for fault in worded if listings[fault].cause is None]
    return list(_one_for_each_cause(context, findings, unexplained, is_silenced))


def _one_for_each_cause(
    context: FaultContext,
    findings: Mapping[Hashable, FindingRecord],
    faults: Sequence[Evidence],
    is_silenced: Callable[[FindingRecord], bool],
) -> Iterator[FindingRecord]:
    """Yield the first finding of each cause, with the others listed under it.

    A suppression silences only the places that it matches, so those are never joined to the rest.
    """
    silenced = {bug: is_silenced(finding) for bug, finding in findings.items()}
    marks: dict[Hashable, list[tuple[str, Hashable]]] = defaultdict(list)
    bugs_with: dict[Hashable, list[Hashable]] = defaultdict(list)
    for fault, own in marks_of(context, faults).items():
        for mark in own:
            key = mark, fault.check, silenced[bug := _bug_of(fault)]
            marks[bug].append((mark.reason, key))
            bugs_with[key].append(bug)
    reasons: dict[Hashable, str] = {}
    for first, finding in findings.items():
        if first in reasons:
            continue
        reasons[first], members = "", [first]
        for member in members:
            for reason, shared in marks[member]:
                joining = dict.fromkeys(
                    (bug for bug in bugs_with.pop(shared, ()) if bug not in reasons), reason
                )
                reasons |= joining
                members += joining
        yield reduce(_with_place, ((findings[bug], reasons[bug]) for bug in members[1:]), finding)


def _with_place(finding: FindingRecord, place: tuple[FindingRecord, str]) -> FindingRecord:
    other, reason = place
    related = (*finding.related, Related("same-bug", reason, other._replace(related=())), *other.related)
    return finding._replace(related=related, notes=_notes_true_of_both(finding, other))


def _notes_true_of_both(finding: FindingRecord, other: FindingRecord) -> tuple[str, ...]:
    if any(LOCKSTEP in note for note in other.notes):
        return finding.notes
    return tuple(note for note in finding.notes if LOCKSTEP not in note)


def _listings(
    causes: Mapping[Evidence, Sequence[Cause]], is_silenced: Callable[[Evidence], bool]
) -> dict[Evidence, _Listing]:
    """Follow each fault's causes to one that has none.

    Nobody reads what is listed under a silenced finding, so only faults of its own check go there.
    """
    listings = {fault: _Listing(fault) for fault in causes if not causes[fault]}
    while waiting := [fault for fault in causes if fault not in listings]:
        placed_before = len(listings)
        for fault in waiting:
            for cause in (cause for cause in causes[fault] if cause.fault in listings):
                root = listings[cause.fault].root
                if (cause.takes_along and root.check == fault.check) or not is_silenced(root):
                    listings[fault] = _Listing(root, cause)
                    break
        if len(listings) == placed_before:
            # Either a fault's causes are all silenced, or the faults that are left explain each other.
            orphans = [fault for fault in waiting if all(each.fault in listings for each in causes[fault])]
            first = (orphans or waiting)[0]
            listings[first] = _Listing(first)
    return listings


def _bug_of(fault: Evidence) -> Hashable:
    """Return what the faults of one finding share."""
    if fault.check == "uninit" and fault.fault.other and fault.access.object:
        # One array that was never cleared is one bug, however many reads lead from it to this use.
        return fault.kind, fault.place, fault.access.object
    if fault.check == "hazards":
        return fault.kind, fault.line  # one change mends a whole expression
    return fault.kind, fault.places


def _merged(findings: Iterable[FindingRecord]) -> FindingRecord:
    merged, *rest = findings
    for finding in rest:
        occurrences = (merged.occurrences + finding.occurrences)[:SAMPLES]
        notes = _notes_true_of_both(merged, finding)
        merged = merged._replace(count=merged.count + finding.count, occurrences=occurrences, notes=notes)
    return merged
