"""Mends for a barrier that only part of a group reaches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from clscope._ir.types import Position
from clscope._session.mending import expressions, layout
from clscope._session.mending.drafts import Change
from clscope._session.mending.guarding import BARRIERS, CannotRewrite, Guarding, has_barrier, if_head
from clscope._session.mending.syntax import Node, Syntax

_LOOPS = ("ForStmt", "WhileStmt", "DoStmt")


def uniform_barrier(syntax: Syntax, barrier: Position) -> Iterator[Change]:
    """Yield ways for all to reach a barrier, for each statement around it or before it, the nearest first."""
    for frame in syntax.frames(barrier):
        for statement in layout.statements_around(frame):
            for mend in (_out_of_branch, _one_call_for_both_arms, _same_iterations, _later_exit):
                with suppress(CannotRewrite):
                    yield from mend(syntax, statement)
    for frame in syntax.frames(barrier)[:1]:
        for statement in layout.statements_around(frame):
            yield from _after_statement(statement)


def out_of_nearest_branch(syntax: Syntax, barrier: Position) -> Iterator[Change]:
    around = (each for frame in syntax.frames(barrier)[:1] for each in layout.statements_around(frame))
    with suppress(CannotRewrite):
        for statement in [each for each in around if each.kind == "IfStmt"][:1]:
            yield from _out_of_branch(syntax, statement)


def _out_of_branch(syntax: Syntax, statement: Node) -> Iterator[Change]:
    if statement.kind == "IfStmt":
        guarding = Guarding(syntax, [statement], statement.start)
        statements = guarding.branch(statement)
        if guarding.hides_a_name():
            statements = [layout.block("", statements, statement)]
        moved = "the barrier" if any(each.callee in BARRIERS for each in statement.walk()) else "the copy"
        yield Change(f"move {moved} out of its branch", (layout.replacing(statement, statements),))


def _later_exit(syntax: Syntax, statement: Node) -> Iterator[Change]:
    """Put off an earlier `if (c) return;` or `if (c) continue;` until after the block's last barrier."""
    block = statement.parent
    if block is None or block.kind != "CompoundStmt":
        return
    earlier = block.children[: block.children.index(statement)]
    if (early := next((each for each in reversed(earlier) if _is_early_exit(each)), None)) is None:
        return
    (test, arm), last = early.children, [each for each in block.children if has_barrier(syntax, each)][-1]
    *leaving, exit = layout.statements_of(arm)
    region = block.children[block.children.index(early) + 1 : block.children.index(last) + 1]
    is_final = exit.kind == "ReturnStmt" and block.parent is block.function()
    guarding = Guarding(syntax, [early, *region], 0 if is_final else block.start)
    statements, leaves, stays = guarding.test(test)
    statements += [*guarding.guarded(leaving, leaves), *guarding.guarded(region, stays)]
    if last is not block.children[-1] or not is_final:
        statements.append(f"{if_head(leaves)}\n{layout.one_level(early)}{layout.text_of(exit)}")
    word = "return" if exit.kind == "ReturnStmt" else "continue"
    yield Change(f"{word} only after the barrier", (layout.replacing(early, statements, last),))


def _is_early_exit(statement: Node) -> bool:
    """Say whether a statement is an `if`, with no `else`, that ends by leaving."""
    if statement.kind != "IfStmt" or len(statement.children) != 2 or not statement.is_spelled_out:
        return False
    return any(
        each.kind in ("ReturnStmt", "ContinueStmt")
        for each in layout.statements_of(statement.children[1])[-1:]
    )


def _same_iterations(syntax: Syntax, loop: Node) -> Iterator[Change]:
    """Run `for (int i = me; i < n; i += size)` as often in each work-item as in the one that starts at 0."""
    if loop.kind != "ForStmt" or len(loop.children) != 4 or not loop.is_spelled_out:
        return
    start, test, step, body = loop.children
    counter = start.children[0] if start.kind == "DeclStmt" else start
    is_counting = test.op in ("<", "<=") and test.children[0].as_written().declaration == counter.declaration
    if not (
        is_counting and counter.children and step.op in ("+=", "++") and expressions.is_harmless(counter)
    ):
        return
    if not expressions.variables_changed([body]).isdisjoint(expressions.variables_in([counter, test])):
        return
    inside = Guarding(syntax, [body], body.start).guarded(layout.statements_of(body), test.text)
    distance = f"{counter.name} - {expressions.operand(counter.children[0])}"
    head = f"for ({start.text} {distance} {test.op} {test.children[1].text}; {step.text})"
    edit = layout.replacing(loop, [layout.block(head, inside, loop)])
    yield Change("make every work-item run the loop equally often", (edit,))


def _after_statement(statement: Node) -> Iterator[Change]:
    """Put one barrier after a `switch` or a loop, in place of those in it."""
    barriers = [each for each in statement.walk() if each.callee in BARRIERS and layout.is_statement(each)]
    if statement.kind in ("SwitchStmt", *_LOOPS) and barriers and statement.is_spelled_out:
        emptied = layout.text_of(statement, [layout.removing(each) for each in barriers])
        edit = layout.replacing(statement, [emptied, f"{barriers[0].text};"])
        yield Change(
            f"move the barrier out of the {'loop' if statement.kind in _LOOPS else 'switch'}", (edit,)
        )


def _one_call_for_both_arms(syntax: Syntax, statement: Node) -> Iterator[Change]:
    """If both arms begin by calling a function that has a barrier, call it once, before the branch."""
    if statement.kind != "IfStmt" or len(statement.children) != 3 or not statement.is_spelled_out:
        return
    test, *arms = statement.children
    calls = [
        each
        for arm in arms
        for first in layout.statements_of(arm)[:1]
        if first.is_expression or first.kind in ("DeclStmt", "ReturnStmt")
        for each in first.walk()
        if each.callee not in ("", *BARRIERS) and has_barrier(syntax, each) and each.is_spelled_out
    ]
    if len(calls) != 2 or calls[0].callee != calls[1].callee or not all(map(Node.holds, arms, calls)):
        return
    statements, taken, _ = Guarding(syntax, calls, statement.start).test(test)
    pairs = zip(calls[0].children[1:], calls[1].children[1:], strict=True)
    arguments = (
        one.text if one.text == other.text else f"{taken} ? {one.text} : {other.text}" for one, other in pairs
    )
    call, edits = f"{calls[0].callee}({', '.join(arguments)});", [layout.rewriting(test, taken)]
    if calls[0].type == "void":
        edits += map(layout.removing, calls)
    else:
        name = syntax.fresh_name("result", statement)
        call = f"{expressions.declaring(calls[0], name)} = {call}"
        edits += (layout.rewriting(each, name) for each in calls)
    edit = layout.replacing(statement, [*statements, call, layout.text_of(statement, edits)])
    yield Change(f"call `{calls[0].callee}` once for both arms of the branch", (edit,))
