"""Writes statements into source, laid out like the lines around them.

New statements are text that starts at the left margin. They are indented as they are put in place.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from clscope._session.mending.drafts import Edit
from clscope._session.mending.syntax import Node

_BREAK = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/[ \t]*)?(?=[\r\n])")
_LABELS = ("CaseStmt", "DefaultStmt", "LabelStmt")
_WITH_BODY_LAST = ("ForStmt", "WhileStmt", "SwitchStmt", *_LABELS)


def is_statement(node: Node) -> bool:
    """Say whether a node stands where a statement does, as the head of a loop does not."""
    parent = node.parent
    if parent is None or parent.kind == "CompoundStmt":
        return parent is not None
    if parent.kind in ("IfStmt", "DoStmt"):
        return (node is parent.children[0]) == (parent.kind == "DoStmt")
    return parent.kind in _WITH_BODY_LAST and node is parent.children[-1]


def statements_around(node: Node) -> list[Node]:
    """Return the statements that hold a node, from the innermost out. Braces alone count only in a block."""
    found = (each for each in (node, *node.ancestors()) if is_statement(each) and each.kind not in _LABELS)
    return [each for each in found if each.kind != "CompoundStmt" or _is_in_block(each)]


def statements_of(body: Node) -> list[Node]:
    return body.children if body.kind == "CompoundStmt" else [body]


def _is_in_block(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.kind in ("CompoundStmt", *_LABELS)


def indent_of(node: Node) -> str:
    line = node.file.text[_line_start(node) : node.start]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _line_start(node: Node) -> int:
    return max(node.file.text.rfind(mark, 0, node.start) for mark in "\r\n") + 1


def one_level(node: Node) -> str:
    """Return the indentation by which a node's function sets off a block."""
    function = node.function()
    body = next(each for each in function.children if each.kind == "CompoundStmt")
    return indent_of(body.children[0]).removeprefix(indent_of(function)) or "  "


def end_of(statement: Node) -> int:
    """Return where a statement ends, with any comment that follows it on its line."""
    rest = _REST_OF_LINE.match(statement.file.text, statement.stop)
    return rest.end() if rest else statement.stop


def text_of(statement: Node, edits: Sequence[Edit] = (), start: int | None = None) -> str:
    """Return a statement at the left margin, with some edits. `start` takes in the comments above it."""
    text, upto = "", statement.start if start is None else start
    for edit in sorted(edits):
        text, upto = text + statement.file.text[upto : edit.start] + edit.text, edit.end
    lines = _BREAK.split((text + statement.file.text[upto : end_of(statement)]).strip())
    return "\n".join(line.removeprefix(indent_of(statement)) for line in lines)


def block(head: str, statements: Sequence[str], near: Node) -> str:
    """Return statements in braces, after a head such as `if (x)`."""
    return f"{head} {{{_indented(['', *statements], one_level(near))}\n}}".lstrip()


def _indented(statements: Sequence[str], indent: str) -> str:
    return re.sub(r"\n(?!\n)", f"\n{indent}", "\n".join(statements))


def replacing(first: Node, statements: Sequence[str], last: Node | None = None) -> Edit:
    """Return the edit that puts statements in place of one, or of those from `first` to `last`."""
    file, end = first.file, end_of(last or first)
    if _is_in_block(first):
        return Edit(file, first.start, end, _indented(statements, indent_of(first)))
    assert first.parent
    head = file.text[first.parent.start : first.start].rstrip()
    start = first.start if "//" in _BREAK.split(head)[-1] else first.parent.start + len(head)
    return Edit(file, start, end, " " + _indented([block("", statements, first)], indent_of(first.parent)))


def removing(statement: Node) -> Edit:
    text, start = statement.file.text, _line_start(statement)
    if not _is_in_block(statement) or (statement.parent and statement.parent.kind in _LABELS):
        return Edit(statement.file, statement.start, statement.stop, ";" if _is_in_block(statement) else "{}")
    if (ending := _BREAK.match(text, end_of(statement))) and not text[start : statement.start].strip():
        return Edit(statement.file, start, ending.end(), "")
    return Edit(statement.file, statement.start, statement.stop, "")


def after(statement: Node, new: str) -> Edit:
    if not _is_in_block(statement):
        return replacing(statement, [text_of(statement), new])
    end = end_of(statement)
    return Edit(statement.file, end, end, _indented(["", new], indent_of(statement)))


def before(statement: Node, new: str) -> Edit:
    if not _is_in_block(statement):
        return replacing(statement, [new, text_of(statement)])
    return Edit(statement.file, statement.start, statement.start, _indented([new, ""], indent_of(statement)))


def rewriting(expression: Node, text: str) -> Edit:
    return Edit(expression.file, expression.start, expression.end, text)
