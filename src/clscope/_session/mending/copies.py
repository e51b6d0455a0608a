"""Mends for async copies: a wait that is missing or late, and a pointer that is each work-item's own."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._ir.types import Position
from clscope._session.mending import expressions, layout
from clscope._session.mending.drafts import Change
from clscope._session.mending.syntax import Node, Syntax


def added_wait(syntax: Syntax, at: Position) -> Iterator[Change]:
    if not (copy := syntax.call_at(at)):
        return
    for statement in layout.statements_around(copy)[:1]:
        if statement is copy:
            event = syntax.fresh_name("copied", copy)
            wait = f"wait_group_events(1, &{event});"
            edit = layout.replacing(statement, [f"event_t {event} = {layout.text_of(statement)}", wait])
        elif event := _event_of(statement):
            edit = layout.after(statement, f"wait_group_events(1, &{event});")
        else:
            return
        yield Change("wait for the copy", (edit,))


def _event_of(statement: Node) -> str:
    """Return the variable in which a statement keeps a copy's event."""
    if statement.kind == "DeclStmt":
        return statement.children[-1].name
    target = expressions.target_of(statement)
    return target.text if target else ""


def earlier_wait(syntax: Syntax, access: Position) -> Iterator[Change]:
    """Move the next wait to just before an access."""
    for statement in (each for frame in syntax.frames(access) for each in layout.statements_around(frame)):
        later = (
            (each for each in statement.parent.children if each.start > statement.start)
            if statement.parent
            else ()
        )
        if wait := next((each for each in later if each.callee == "wait_group_events"), None):
            edits = layout.before(statement, layout.text_of(wait)), layout.removing(wait)
            yield Change("wait for the copy before its memory is used", edits)


def pointers_of_group(syntax: Syntax, at: Position) -> Iterator[Change]:
    """A copy whose pointer moves on with each work-item is probably meant to start where the first does."""
    if (copy := syntax.call_at(at)) and copy.is_spelled_out:
        edits = [layout.rewriting(each, f"{each.text} - get_local_id(0)") for each in copy.children[1:3]]
        for chosen in (edits[1:], edits[:1], edits):
            yield Change("give the copy the pointer of the group's first work-item", tuple(chosen))
