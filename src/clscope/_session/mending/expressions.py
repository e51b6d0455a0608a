"""What the mends need to know of an expression, and ways to write one into another."""

from __future__ import annotations

import re
from collections.abc import Iterable

from clscope._session.mending.syntax import Node

_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_PURE_CALLS = re.compile(r"get_\w+|min|max|clamp|abs|mul24|mad24")
_BIND_TIGHTLY = (
    "DeclRefExpr",
    "IntegerLiteral",
    "FloatingLiteral",
    "CallExpr",
    "ParenExpr",
    "ArraySubscriptExpr",
    "MemberExpr",
)


def target_of(node: Node) -> Node | None:
    """Return what an assignment or an increment changes."""
    is_assignment = node.kind == "CompoundAssignOperator" or node.op in ("=", "++", "--")
    return node.children[0].as_written() if is_assignment else None


def change_to(node: Node) -> Node | None:
    """Return the assignment or the increment that a node is, or whose target it is a part of."""
    found = next((each for each in (node, *node.ancestors()) if target_of(each)), None)
    return found if found and (found is node or found.children[0].holds(node)) else None


def variables_in(nodes: Iterable[Node]) -> set[str]:
    """Return the ids of the declarations that some nodes name."""
    return {each.declaration for node in nodes for each in node.walk() if each.kind == "DeclRefExpr"}


def variables_changed(nodes: Iterable[Node]) -> set[str]:
    """Return the ids of the variables that some nodes assign, or take the address of."""
    changed = []
    for each in (each for node in nodes for each in node.walk()):
        target = each.children[0] if each.kind == "UnaryOperator" and each.op == "&" else target_of(each)
        while target and target.kind in ("MemberExpr", "ExtVectorElementExpr", "ParenExpr"):
            target = target.children[0]
        changed += [target] if target and target.kind == "DeclRefExpr" else []
    return variables_in(changed)


def has_effects(node: Node) -> bool:
    return any(
        target_of(each) or (each.callee and not _PURE_CALLS.fullmatch(each.callee)) for each in node.walk()
    )


def is_harmless(node: Node) -> bool:
    """Say whether any work-item can evaluate an expression at any time: it only computes on variables."""
    return not has_effects(node) and not any(map(_touches_memory_or_traps, node.walk()))


def _touches_memory_or_traps(node: Node) -> bool:
    if node.op in ("/", "%"):
        return node.children[1].as_written().kind != "IntegerLiteral"
    if node.kind == "DeclRefExpr":
        return "*" not in node.type and bool(re.search("__local|__global", node.type))
    is_dereference = node.kind == "UnaryOperator" and node.op == "*"
    return is_dereference or node.kind == "ArraySubscriptExpr" or bool(node.data.get("isArrow"))


def operand(node: Node) -> str:
    """Return an expression's text, in parentheses unless it needs none."""
    while node.kind == "ImplicitCastExpr":
        node = node.children[0]
    return node.text if node.kind in _BIND_TIGHTLY else f"({node.text})"


def condition(node: Node) -> str:
    """Return a condition's text, such that `&&` can join it to another."""
    inner = node.as_written()
    return node.text if inner.op in (*_OPPOSITES, "&&", "!") and inner.is_spelled_out else operand(node)


def negation(node: Node) -> str:
    inner = node.as_written()
    if inner.op == "!" and inner.is_spelled_out:
        return condition(inner.children[0])
    if (
        inner.op in _OPPOSITES
        and inner.is_spelled_out
        and not re.search("float|double|half", inner.children[0].type)
    ):
        return f"{inner.children[0].text} {_OPPOSITES[inner.op]} {inner.children[1].text}"
    return f"!{operand(node)}"


def address_of(target: Node) -> str:
    is_dereference = target.kind == "UnaryOperator" and target.op == "*" and target.is_spelled_out
    return target.children[0].text if is_dereference else f"&{target.text}"


def declaring(like: Node, name: str) -> str:
    """Return the declaration of a private variable that can be assigned, with the type of a node."""
    pointee, star, own = str(like.data["type"]["qualType"]).rpartition("*")
    own = re.sub(r"\b(?:const|volatile|restrict|__(?:private|local|global|constant))\b", "", own).strip()
    return f"{pointee}*{name}" if star else f"{own} {name}"
