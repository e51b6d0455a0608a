"""Turns an engine's faults into findings, which use the names in the kernel's source."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._device.faults import CHECK_OF_KIND, Fault
from clscope._device.launch import Launch
from clscope._findings.explain import collectives, divergence, hazards, images, memory, races, values
from clscope._findings.explain.causes import find_causes
from clscope._findings.explain.context import FaultContext, Wording
from clscope._findings.explain.evidence import Evidence
from clscope._findings.explain.grouping import grouped
from clscope._findings.explain.stops import explain_stop
from clscope._findings.record import FindingRecord
from clscope._ir.module import Kernel

__all__ = ["explain", "explain_stop"]

# The function that words a fault, by its kind or else by its check.
_WORDERS: dict[str, Callable[[FaultContext, Fault], Wording]] = {
    "mem": memory.word_access,
    "type": memory.word_subscript,
    "divergence": divergence.word,
    "races": races.word,
    "uniform-writes": races.word,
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
    for fault in faults:
        check = CHECK_OF_KIND[fault.kind]
        word = _WORDERS.get(fault.kind) or _WORDERS[check]
        worded[Evidence(context, fault)] = context.finding(check, fault, word(context, fault))
    return grouped(worded, find_causes(context, list(worded)), is_silenced)
