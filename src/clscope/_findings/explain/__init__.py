"""Turns an engine's faults into findings, which use the names in the kernel's source."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from clscope._device.faults import CHECK_OF_KIND, Fault
from clscope._device.launch import Launch
from clscope._findings.explain import clues, collectives, divergence, hazards, images, memory, races, values
from clscope._findings.explain.causes import find_causes
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.grouping import grouped
from clscope._findings.explain.stops import explain_stop
from clscope._findings.record import FindingRecord
from clscope._ir.cas_loops import seeding_reads
from clscope._ir.module import Kernel

__all__ = ["explain", "explain_stop"]

# The function that words a fault, by its kind or else by its check.
_WORDERS: dict[str, Callable[[FaultContext, Fault], Wording]] = {
    "mem": memory.word_access,
    "type": memory.word_subscript,
    "divergence": divergence.word,
    "races": races.word,
    "uniform-writes": races.word,
    "cas-seeds": races.word,
    "uninit": values.word_undefined,
    "arith": values.word_arithmetic,
    "overflow": values.word_arithmetic,
    "collective-missed": collectives.word_missed,
    "collective-argument": collectives.word_argument,
    "image-format": images.word_format,
    "image-fence": images.word_missing_fence,
    "image-sampler": images.word_sampler,
    "deciding-overflow": hazards.word_deciding_overflow,
    "mul24-range": hazards.word_mul24,
    "conversion-range": hazards.word_conversion,
    "builtin-domain": hazards.word_domain,
    "type-punning": hazards.word_punning,
}


def explain(
    launch: Launch,
    kernel: Kernel,
    faults: Sequence[Fault],
    number: int | None = None,
    is_silenced: Callable[[FindingRecord], bool] = lambda finding: False,
) -> list[FindingRecord]:
    """Return a finding for each bug, with what follows from it listed under it. `number` is the launch's."""
    if not faults:
        return []
    context = FaultContext(launch, kernel, number)
    worded = {}
    for fault in _with_seeds_apart(kernel, faults):
        check = CHECK_OF_KIND[fault.kind]
        wording = (_WORDERS.get(fault.kind) or _WORDERS[check])(context, fault)
        if check != "hazards":
            wording = wording._replace(
                notes=[*clues.macro_bodies(context, wording.locations), *wording.notes]
            )
        worded[Evidence(context, fault)] = context.finding(check, fault, wording)
    return grouped(context, worded, find_causes(context, list(worded)), is_silenced)


def _with_seeds_apart(kernel: Kernel, faults: Sequence[Fault]) -> Iterator[Fault]:
    """Give the kind `cas-seed` to the races of reads that an engine watches only for that check."""
    seeds = seeding_reads(kernel)
    for fault in faults:
        sites = {party.site for party in (fault.party, fault.other) if party}
        is_seed = fault.kind in ("atomic-plain", "read-write") and not seeds.isdisjoint(sites)
        yield fault._replace(kind="cas-seed") if is_seed else fault
