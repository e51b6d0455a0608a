"""Words an engine's faults as findings, in the names that the author used."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence

from clscope._device.faults import CHECK_OF_KIND, SAMPLES, Fault
from clscope._device.launch import Launch
from clscope._findings.explain import divergence, memory, races, values
from clscope._findings.explain.causes import bug_of, without_consequences
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.stops import explain_stop
from clscope._findings.record import FindingRecord
from clscope._ir.module import Kernel

__all__ = ["explain", "explain_stop"]

_WORDERS: dict[str, Callable[[FaultContext, Fault], Wording]] = {
    "mem": memory.word_access,
    "type": memory.word_subscript,
    "divergence": divergence.word,
    "races": races.word,
    "uniform-writes": races.word,
    "uninit": values.word_undefined,
    "arith": values.word_arithmetic,
    "overflow": values.word_arithmetic,
}


def explain(
    launch: Launch,
    kernel: Kernel,
    faults: Sequence[Fault],
    number: int | None = None,
    is_silenced: Callable[[FindingRecord], bool] = lambda finding: False,
) -> list[FindingRecord]:
    """Return a finding for each bug. `number` is the launch's."""
    if not faults:
        return []
    context = FaultContext(launch, kernel, number)
    findings: dict[Hashable, FindingRecord] = {}
    for fault, finding in _causes(context, faults, is_silenced):
        if first := findings.get(key := bug_of(context, fault)):
            occurrences = (first.occurrences + finding.occurrences)[:SAMPLES]
            finding = first._replace(count=first.count + finding.count, occurrences=occurrences)
        findings[key] = finding
    return list(findings.values())


def _causes(
    context: FaultContext, faults: Sequence[Fault], is_silenced: Callable[[FindingRecord], bool]
) -> Iterator[tuple[Fault, FindingRecord]]:
    """A finding that nobody will read does not stand in for those of other checks."""
    shown, silenced = [], set()
    for fault in without_consequences(context, faults):
        check = CHECK_OF_KIND[fault.kind]
        finding = context.finding(check, fault, _WORDERS[check](context, fault))
        if is_silenced(finding):
            silenced.add(check)
            yield fault, finding
        else:
            shown.append((fault, finding))
    if silenced:
        kept = {id(fault) for fault, _ in shown}
        rest = [fault for fault in faults if id(fault) in kept or CHECK_OF_KIND[fault.kind] not in silenced]
        yield from _causes(context, rest, is_silenced)
    else:
        yield from shown
