"""Decides whether a kernel can run as gangs."""

from __future__ import annotations

from clscope._engines.compiled.analysis.sharing import Sharing
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.gangs.shape import Unsuited
from clscope._engines.compiled.runtime.gang_structs import UPDATES
from clscope._ir.code import Atomic
from clscope._ir.operations import memory_accesses
from clscope._ir.types import PTR, Space

# The checks whose every fault is a doubt. Gangs would pass over those of any other in silence.
_KNOWN_CHECKS = {
    "mem", "type", "divergence", "races", "uninit", "arith", "hazards", "uniform-writes",
    "cas-seeds", "overflow",
}  # fmt: skip
_FREE_SAVES, _SAVES_PER_INSTRUCTION = 4000, 2


def require_suited(context: KernelContext, sharing: Sharing) -> None:
    """Raise `Unsuited` for what concerns the whole kernel. The writer does so for single instructions."""
    variant, code = context.variant, [instruction for _, instruction in context.flow.instructions()]
    if context.ordering.matters or context.ordering.switches or sharing.handed_spaces:
        raise Unsuited("its work-items can tell in which order they run")
    if unknown := set(variant.checks) - _KNOWN_CHECKS:
        raise Unsuited(f"gangs do not test what `{min(unknown)}` checks")
    if variant.counts or variant.footprints:
        raise Unsuited("its instructions or the bytes that it touches are to be counted")
    meetings = [each.detail for each in code if each.op == "collective"]
    if variant.lockstep or not all(each.is_in_sub_group for each in meetings):
        raise Unsuited("it has meetings that one gang cannot hold")
    if sharing.watches and (
        context.kernel.images_with_own_fence() or any(each.form == "barrier" for each in meetings)
    ):
        raise Unsuited("its accesses can be ordered in other ways than by the group's barriers")
    if variant.has_addresses:
        for each in code:
            moved = each.args[1:] if each.op == "store" else each.results if each.op == "load" else ()
            if each.op in ("ptrtoint", "inttoptr") or any(lane.type is PTR for lane in moved):
                raise Unsuited("it turns pointers into addresses")
    saves = sum(segment.live_out.bit_count() for segment in context.flow.segments if segment.pause)
    if saves > _FREE_SAVES + _SAVES_PER_INSTRUCTION * len(code):
        raise Unsuited("saving its registers at each barrier would make code of quadratic size")
    _require_plain_atomics(context, sharing)


def _require_plain_atomics(context: KernelContext, sharing: Sharing) -> None:
    """No atomic's result may be used. Global ones are put off, so nothing else may touch their objects."""
    code = list(context.flow.instructions())
    used = {argument for _, instruction in code for argument in instruction.args}
    deferred, accessed = set[int](), set[int]()
    for site, instruction in code:
        objects = {
            n
            for each in memory_accesses(instruction)
            for n in sharing.objects_reached(each.pointer, each.space)
        }
        if not isinstance(instruction, Atomic):
            accessed |= objects
            continue
        update, (result,) = instruction.detail, instruction.results
        if (
            result in used
            or update.operation not in UPDATES
            or result.type.size < 4
            or update.space is Space.PRIVATE
        ):
            raise Unsuited("it has an atomic that is not a plain update")
        if update.space is not Space.LOCAL:
            deferred |= objects
            if site in sharing.watched or (context.ordering.mixes_updates and sharing.has_aliases):
                raise Unsuited("its atomics could race, or might not commute")
    if deferred & accessed:
        raise Unsuited("it mixes atomics and plain accesses")
