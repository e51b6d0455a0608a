"""Turns a flat kernel into an LLVM module, with the probes that its variant asks for."""

from __future__ import annotations

from collections.abc import Callable, Container

from clscope._base.collector import collector_paused
from clscope._engines.compiled.checks.arith import Division, Overflow
from clscope._engines.compiled.checks.races import Races
from clscope._engines.compiled.checks.tallies import Counts, Footprints
from clscope._engines.compiled.checks.uninit import Uninit
from clscope._engines.compiled.codegen.body import KernelWriter, context_for
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.routine import write_helper
from clscope._engines.compiled.codegen.text import Writer, module_of
from clscope._engines.compiled.layout import KernelLayout, gather_constants
from clscope._engines.compiled.variant import Variant
from clscope._ir.module import Kernel
from clscope._ir.types import Space
from clscope._ir.values import OFFSET_BITS

# Each probe with its checks, in the order in which they see an instruction. `races` comes after these,
# and the tests for `mem`, `type` and `divergence` are part of `codegen` and the scheduler.
_PROBES: dict[type[Probe], set[str]] = {
    Division: {"arith"},
    Overflow: {"overflow", "hazards"},
    Uninit: {"uninit"},
}


@collector_paused()
def emit(
    kernel: Kernel,
    variant: Variant,
    extra_probe: Callable[[KernelContext], Probe] | None = None,
    probe_pauses: Container[int] = (),
) -> tuple[str, KernelLayout]:
    """Return the module's text and its layout. The extra probe can pause a work-item at `probe_pauses`."""
    declarations: dict[str, str] = {}
    context = context_for(kernel, variant, Writer(declarations), probe_pauses)
    races = Races(context) if "races" in variant.checks else None
    counts = Counts(context) if variant.counts else None
    optional = [
        races,
        counts,
        Footprints(context) if variant.footprints else None,
        extra_probe and extra_probe(context),
    ]
    probes = [probe(context) for probe, checks in _PROBES.items() if checks.intersection(variant.checks)]
    probes += [probe for probe in optional if probe]
    writer = KernelWriter(context, probes)
    functions = [writer.text(), *(write_helper(helper, declarations) for helper in kernel.helpers.values())]
    text = module_of([*writer.services.globals, *functions], declarations)

    addresses: dict[object, int] = {
        variable: number << OFFSET_BITS for variable, number in context.facts.numbers.items()
    }
    return text, KernelLayout(
        placements=context.placements,
        constants=gather_constants(kernel, context.placements, context.bytes_used[Space.CONSTANT], addresses),
        local_bytes=context.bytes_used[Space.LOCAL],
        frame_size=writer.pauses.frame_size,
        site_count=sum(map(len, kernel.blocks)),
        yields=context.flow.yields,
        ordering=context.ordering,
        has_copies=any(instruction.op == "async_copy" for instruction in kernel.instructions()),
        exchange=writer.pauses.exchanges.distance if writer.pauses.exchanges.frame_bytes else None,
        orders_sub_groups=bool(races and races.orders_sub_groups),
        watches=races.sharing.watches if races else {},
        hands_off=races.sharing.handed_spaces if races else 0,
        objects_by_site=races.sharing.objects_by_site if races else {},
        counted_sites=counts.sites if counts else (),
    )
