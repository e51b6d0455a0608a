"""Mends for a race within a group: a new barrier, or another flag for one that is there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clscope._device.faults import Fault
from clscope._findings.explain.context import FENCE_NAMES, FaultContext
from clscope._findings.explain.races import barrier_between
from clscope._findings.explain.sequence import crosses_barrier, order_of, site_of
from clscope._ir.details import IMAGE_FENCE, fence_for
from clscope._ir.types import Position
from clscope._session.mending import branches, expressions, layout
from clscope._session.mending.drafts import Change, Edit
from clscope._session.mending.syntax import Node, Syntax

_EXITS = ("ReturnStmt", "BreakStmt", "ContinueStmt", "GotoStmt")
_LOOPS = ("ForStmt", "WhileStmt", "DoStmt")


def flag_for(context: FaultContext, race: Fault) -> int:
    """Return the flag that a barrier or a fence needs to order a race's accesses."""
    if race.party.object in context.kernel.images_with_own_fence():
        return IMAGE_FENCE
    return fence_for(context.kernel.objects[race.party.object - 1].space)


def ordering(syntax: Syntax, context: FaultContext, race: Fault) -> Iterator[Change]:
    assert race.other
    flag, code = flag_for(context, race), context.instructions
    if crosses_barrier(race) and (site := barrier_between(context, race.other, race.party, flag)) is not None:
        yield from with_flag(syntax, code[site].at, flag)
    order = order_of(context, race)
    first, second = map(site_of, order[:2] if order else sorted((race.other, race.party), key=site_of))
    ones, others = syntax.frames(code[first].at), syntax.frames(code[second].at)
    if not (ones and others):
        return
    barrier = f"barrier({FENCE_NAMES[flag]});"
    is_carried = order is not None and order.loop is not None
    yield from (Change("add a barrier", (edit,)) for edit in _between(ones, others, barrier, is_carried))
    if code[first].op == "load" and ones == ones[:1] + others[1:]:
        yield from _reading_first(syntax, ones[0], others[0], barrier)
    # The code may have the barrier already, but skip it. Or the race may be between two iterations as well.
    for site in context.paths.barriers_after(second)[:2]:
        yield from branches.out_of_nearest_branch(syntax, code[site].at)
    for statement in layout.statements_around(others[0]):
        if any(each.kind in _LOOPS for each in statement.ancestors()):
            yield Change("add a barrier", (layout.after(statement, barrier),))


def with_flag(syntax: Syntax, at: Position, flag: int) -> Iterator[Change]:
    """Yield the change that adds a flag to a barrier or a fence. If a macro makes the call, it is to that."""
    if (call := syntax.call_at(at)) is None:
        return
    description = f"add {FENCE_NAMES[flag]} to the {'barrier' if 'barrier' in call.callee else 'fence'}"
    if call.is_spelled_out:
        flags = call.children[1]
        text = expressions.operand(flags) if flags.as_written().kind == "ConditionalOperator" else flags.text
        wider = FENCE_NAMES[flag] if text == "0" else f"{text} | {FENCE_NAMES[flag]}"
        yield Change(description, (layout.rewriting(flags, wider),))
    elif len(call.children) == 2 and (closing := syntax.spelling(call, "end")):
        file, offset = closing
        yield Change(description, (Edit(file, offset, offset, f" | {FENCE_NAMES[flag]}"),))


def _between(ones: Sequence[Node], others: Sequence[Node], new: str, is_carried: bool) -> Iterator[Edit]:
    """Yield the places for a statement between two accesses, each given with the calls that led to it.

    The outermost come first, as a barrier there runs least often, and is the least likely to be in a branch.
    """
    ones, others = list(ones), list(others)
    shared: list[Node] = []
    while len(ones) > 1 and len(others) > 1 and ones[-1] is others[-1]:
        shared.append(ones.pop())
        others.pop()
    leaving, entering = (
        [
            each
            for frame in own[::-1]
            for each in layout.statements_around(frame)[::-1]
            if not each.holds(rest[-1])
        ]
        for own, rest in ((ones, others), (others, ones))
    )
    leaving = [each for each in leaving if each.kind not in _EXITS]
    if is_carried:  # the place may also be in the loop that makes the call
        entering += (each for call in shared[::-1] for each in layout.statements_around(call)[:1])
    for depth in range(max(len(leaving), len(entering))):
        yield from (layout.after(each, new) for each in leaving[depth : depth + 1])
        yield from (layout.before(each, new) for each in entering[depth : depth + 1])


def _reading_first(syntax: Syntax, read: Node, write: Node, barrier: str) -> Iterator[Change]:
    """Take `a[i] = a[i + 1];` apart, so that all read before any writes."""
    for statement in layout.statements_around(write)[:1]:
        is_assignment = expressions.target_of(statement) and len(statement.children) == 2
        if is_assignment and statement.is_spelled_out and (value := statement.children[1]).holds(read):
            name = syntax.fresh_name("value", statement)
            statements = [
                f"{expressions.declaring(value, name)} = {value.text};",
                barrier,
                layout.text_of(statement, [layout.rewriting(value, name)]),
            ]
            yield Change(
                "add a barrier between the read and the write", (layout.replacing(statement, statements),)
            )
