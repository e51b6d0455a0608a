"""Mends for atomics that should order a race's accesses: a stronger order, a wider scope, or fences."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._device.faults import Fault
from clscope._findings.explain.context import FENCE_NAMES, FaultContext
from clscope._findings.explain.hand_offs import BrokenHandOff, scope_holding
from clscope._findings.explain.sequence import site_of
from clscope._ir.code import Atomic, Fence
from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._session.mending import layout
from clscope._session.mending.barriers import flag_for, with_flag
from clscope._session.mending.drafts import Change, Edit, combined
from clscope._session.mending.syntax import Node, Syntax


def stronger(syntax: Syntax, context: FaultContext, race: Fault) -> Iterator[Change]:
    """Yield the weakest change that could complete a hand-off, and then stronger ones."""
    earlier, later, flag = race.other, race.party, flag_for(context, race)
    assert earlier
    scope = scope_holding(context, earlier, later)
    if race.kind == "atomic-scope":
        yield combined(_wider(syntax, context, site_of(party), scope) for party in (earlier, later))
        return
    hand_off = BrokenHandOff(context, earlier, later, flag)
    sites = [defect.site for defect in hand_off.defects]
    if not sites:
        yield from _legacy_fences(syntax, context, race, flag)
        return
    write, read = hand_off.atomics
    scopes = [_wider(syntax, context, site, scope) for site in sites]
    fences = (
        context.instructions[site].at for site in sites if isinstance(context.instructions[site], Fence)
    )
    flags = [change for at in fences for change in with_flag(syntax, at, flag)]
    orders = [
        _ordered(syntax, context, site, releases=site == write, acquires=site == read) for site in sites
    ]
    total = [
        _arguments(syntax, context, site, "memory_order", MemoryOrder.SEQ_CST.spelling) for site in sites
    ]
    strongest = [Change(f"use {MemoryOrder.SEQ_CST.spelling}", edits) for edits in total]
    for changes in ([*orders, *scopes], [*orders, *scopes, *flags], [*strongest, *scopes]):
        yield combined(change for change in changes if change.edits)


def _wider(syntax: Syntax, context: FaultContext, site: int, scope: MemoryScope) -> Change:
    instruction = context.instructions[site]
    is_narrow = isinstance(instruction, Atomic | Fence) and instruction.detail.scope < scope
    edits = _arguments(syntax, context, site, "memory_scope", scope.spelling) if is_narrow else ()
    return Change(f"widen the scope to {scope.spelling}", edits)


def _ordered(syntax: Syntax, context: FaultContext, site: int, *, releases: bool, acquires: bool) -> Change:
    """Give an atomic the order that its sides of a hand-off need, beside the order that it has."""
    atomic, edits = context.instructions[site], []
    if isinstance(atomic, Atomic):
        now = atomic.detail.order
        wanted = {
            (True, True): MemoryOrder.SEQ_CST if now is MemoryOrder.SEQ_CST else MemoryOrder.ACQ_REL,
            (True, False): MemoryOrder.RELEASE,
            (False, True): MemoryOrder.ACQUIRE,
        }[releases or now.releases, acquires or now.acquires]
        orders = _of_type(syntax, context, site, "memory_order")
        edits += [layout.rewriting(each, wanted.spelling) for each in orders[:1] if wanted is not now]
        if acquires and not atomic.detail.failure_order.acquires:
            edits += [layout.rewriting(each, MemoryOrder.ACQUIRE.spelling) for each in orders[1:]]
    return Change("strengthen the memory order", tuple(edits))


def _arguments(syntax: Syntax, context: FaultContext, site: int, type: str, text: str) -> tuple[Edit, ...]:
    return tuple(layout.rewriting(each, text) for each in _of_type(syntax, context, site, type))


def _of_type(syntax: Syntax, context: FaultContext, site: int, type: str) -> list[Node]:
    """Return the arguments of one type, of the call that an instruction comes from."""
    call = syntax.call_at(context.instructions[site].at)
    return [each for each in call.children[1:] if type in each.type] if call and call.is_spelled_out else []


def _legacy_fences(syntax: Syntax, context: FaultContext, race: Fault, flag: int) -> Iterator[Change]:
    """A flag or a lock of OpenCL 1.x needs a fence after the one access, and another before the other."""
    assert race.other
    atomics = context.atomics.values()
    if race.kind == "atomic-plain" or not any(each.is_legacy and each.is_observed for each in atomics):
        return
    fence = f"mem_fence({FENCE_NAMES[flag]});"
    nodes = (syntax.at(context.instruction(party).at) for party in (race.other, race.party))
    statements = [each for node in nodes if node for each in layout.statements_around(node)[:1]]
    if len(statements) == 2:
        first, second = statements
        releasing, acquiring = layout.after(first, fence), layout.before(second, fence)
        both = [layout.replacing(first, [fence, layout.text_of(first), fence])] if first is second else []
        for edits in ([releasing], [acquiring], both or [releasing, acquiring]):
            yield Change("add a fence to the hand-off", tuple(edits))
