"""Says why an atomic fails to hand data over: which order, scope or fence flag it lacks.

A fault has only the two accesses that race. So this looks in the code for an atomic write that can follow
the first and an atomic read of the same object that can precede the second, and describes the pair that
comes nearest to being a hand-off.
"""

from __future__ import annotations

from typing import NamedTuple

from clscope._device.faults import Party
from clscope._findings.explain.context import FENCE_NAMES, FaultContext
from clscope._ir.code import Barrier, Fence
from clscope._ir.details import AtomicUpdate
from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._ir.types import PTR
from clscope._ir.values import Constant


class Defect(NamedTuple):
    """What one instruction lacks. `need` is a clause for the message, and `label` stands under the code."""

    site: int
    need: str
    label: str
    note: str


class _Side(NamedTuple):
    """The words for one side of a hand-off."""

    order: MemoryOrder
    atomic: str
    fence: str
    misplaced: str


_RELEASE = _Side(MemoryOrder.RELEASE, "the atomic that publishes it", "the release fence", "after")
_ACQUIRE = _Side(MemoryOrder.ACQUIRE, "the atomic that receives it", "the acquire fence", "before")
_ORDER_NOTE = "an atomic hands data over only if its write is a release and its read is an acquire"
SCOPE_NOTE = "a scope must hold the work-items of both sides"


def scope_holding(context: FaultContext, first: Party, second: Party) -> MemoryScope:
    """Return the narrowest scope that holds two parties' work-items."""
    if not (first.work_item and second.work_item) or context.group_of(first) != context.group_of(second):
        return MemoryScope.DEVICE
    launch = context.launch
    width, height, _ = launch.range.size_of(launch.range.group_id(first.work_item))
    local_ids = map(launch.range.local_id, (first.work_item, second.work_item))
    sub_groups = {(x + width * (y + height * z)) // launch.sub_group_size for x, y, z in local_ids}
    return MemoryScope.SUB_GROUP if len(sub_groups) == 1 else MemoryScope.WORK_GROUP


class BrokenHandOff:
    """The hand-off that was probably meant to order two accesses. `flag` is the fence flag of their space.

    `atomics` are the sites of its write and its read. It has none, and no defects, if the kernel has no pair
    of C11 atomics between the accesses.
    """

    def __init__(self, context: FaultContext, earlier: Party, later: Party, flag: int) -> None:
        assert earlier.site is not None and later.site is not None
        self._context, self._flag, self._leads_to = context, flag, context.dependence.leads_to
        self._earlier, self._later = earlier.site, later.site
        self._scope = scope_holding(context, earlier, later)
        self._updates = {site: update for site, update in context.atomics.items() if not update.is_legacy}
        writes = [
            site
            for site, update in self._updates.items()
            if update.operation != "load" and self._leads_to(self._earlier, site)
        ]
        reads = [
            site for site in self._updates if self._leads_to(site, self._later) and self._is_awaited(site)
        ]
        pairs = {(w, r): self._defects(w, r) for w in writes for r in reads if self._share_an_object(w, r)}
        self.atomics: tuple[int, ...] = min(
            pairs, key=lambda pair: (len(pairs[pair]), pair[0] < self._earlier, -pair[1]), default=()
        )
        self.defects = next((found for pair, found in pairs.items() if pair == self.atomics), [])

    def _is_awaited(self, site: int) -> bool:
        """Say whether an atomic's result decides a branch or the later access's address."""
        values, code = self._context.dependence.values_from(site), self._context.instructions
        deciding = [each.args[0] for each in code if each.op in ("branch", "switch")]
        deciding += (arg for arg in code[self._later].args if arg.type is PTR)
        stored = [arg for each in code if each.op == "store" for arg in each.args[1:]]
        is_shared_with_group = any(each.op == "barrier" for each in code) and not values.isdisjoint(stored)
        return self._updates[site].is_observed and (is_shared_with_group or not values.isdisjoint(deciding))

    def _share_an_object(self, first: int, second: int) -> bool:
        behind, code = self._context.dependence.variables_behind, self._context.instructions
        return not set(behind(code[first].args[0])).isdisjoint(behind(code[second].args[0]))

    def _defects(self, write: int, read: int) -> list[Defect]:
        found = [self._defect(_RELEASE, write), self._defect(_ACQUIRE, read)]
        defects = list({defect.site: defect for defect in found if defect}.values())
        update = self._updates[read]
        if write == read and all(found) and update.order is MemoryOrder.RELAXED and len(defects) == 1:
            need = f"the atomic that hands it over needs {self._needs(update, MemoryOrder.ACQ_REL)}"
            return [defects[0]._replace(need=need)]
        if not defects and update.operation == "cmpxchg" and not self._has_fence(_ACQUIRE, read):
            need = f"{_ACQUIRE.atomic} needs {MemoryOrder.ACQUIRE.spelling} on failure too"
            label = f"has {update.failure_order.spelling} when it fails"
            return [] if update.failure_order.acquires else [Defect(read, need, label, _ORDER_NOTE)]
        return defects

    def _needs(self, update: AtomicUpdate, order: MemoryOrder) -> str:
        return order.spelling + (f" and {self._scope.spelling}" if update.scope < self._scope else "")

    def _defect(self, side: _Side, site: int) -> Defect | None:
        """Return what keeps one side from ordering its access, if anything does."""
        update = self._updates[site]
        spaces = update.released_spaces if side is _RELEASE else update.acquired_spaces(wrote=True)
        if (spaces & self._flag and update.scope >= self._scope) or self._has_fence(side, site):
            return None
        if spaces & self._flag:
            need = f"{side.atomic} needs {self._scope.spelling}"
            return Defect(site, need, f"has {update.scope.spelling}", SCOPE_NOTE)
        if defect := self._defect_of_fences(side, site):
            return defect
        if spaces:
            need = f"{side.atomic} needs {MemoryOrder.SEQ_CST.spelling}"
            note = "an atomic with a weaker order hands over only its own address space"
            return Defect(site, need, f"orders only {update.space} memory", note)
        order = side.order if update.order is MemoryOrder.RELAXED else MemoryOrder.ACQ_REL
        if update.operation in ("load", "store"):
            order = side.order
        return Defect(
            site,
            f"{side.atomic} needs {self._needs(update, order)}",
            f"has {update.order.spelling}",
            _ORDER_NOTE,
        )

    def _fences(self, side: _Side, atomic: int) -> dict[int, Fence | Barrier]:
        """Return the fences and barriers that could serve one side, on the right side of its atomic."""
        return {
            site: each
            for site, each in enumerate(self._context.instructions)
            if isinstance(each, Fence | Barrier)
            if (each.detail.order.releases if side is _RELEASE else each.detail.order.acquires)
            if (self._leads_to(site, atomic) if side is _RELEASE else self._leads_to(atomic, site))
        }

    def _covers_access(self, side: _Side, fence: int) -> bool:
        return (
            self._leads_to(self._earlier, fence) if side is _RELEASE else self._leads_to(fence, self._later)
        )

    def _names_space(self, fence: Fence | Barrier) -> bool:
        flags = fence.args[0]
        return not isinstance(flags, Constant) or bool(flags.bits & self._flag)

    def _has_fence(self, side: _Side, atomic: int) -> bool:
        return any(
            self._covers_access(side, site) and self._names_space(fence) and fence.detail.scope >= self._scope
            for site, fence in self._fences(side, atomic).items()
        )

    def _defect_of_fences(self, side: _Side, atomic: int) -> Defect | None:
        """Return what is wrong with the fence that is nearest to serving one side, if it has any."""
        fences = {site: each for site, each in self._fences(side, atomic).items() if isinstance(each, Fence)}
        if not fences:
            return None
        site = max(
            fences, key=lambda site: (self._covers_access(side, site), self._names_space(fences[site]))
        )
        fence, name = fences[site], FENCE_NAMES[self._flag]
        if not self._covers_access(side, site):
            need = f"the access comes {side.misplaced} {side.fence}"
            return Defect(
                site,
                need,
                "does not cover that access",
                "a fence must stand between the access and the atomic",
            )
        if not self._names_space(fence):
            return Defect(
                site,
                f"{side.fence} needs {name}",
                f"lacks {name}",
                "a fence orders only the spaces that it names",
            )
        note = SCOPE_NOTE
        if fence.detail.is_legacy:
            note = "beside C11 atomics, mem_fence has a group's scope: use atomic_work_item_fence"
        return Defect(
            site, f"{side.fence} needs {self._scope.spelling}", f"has {fence.detail.scope.spelling}", note
        )
