"""Rewrites the operators that both read and write a place."""

from __future__ import annotations

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.operands import OperandRewriter
from clscope._tools.harden.places import AccessPath, grouped, is_simple, sequence

INCREMENTS = ("++", "--")
_INDEX = CType("scalar", "long")


def update(rewriter: OperandRewriter, node: AstNode, used: bool) -> str:
    """Rewrite `+=`, `++` and their kin as a load and a store, so that `a += b * c` is still fused."""
    syntax = rewriter.plan.syntax
    target = node.children[0]
    type = syntax.type(target).value()
    op = node.op[0] if node.op in INCREMENTS else node.op[:-1]
    source = node.children[1] if len(node.children) > 1 else None
    computed = syntax.printed_type(node, "computeResultType") if source else type
    divides = source is not None and op in ("/", "%") and rewriter.may_trap(computed, source)
    place = rewriter.place(target)
    one = f"({type.spelled()})1" if type.kind == "vector" else "1"
    operand = rewriter.value(source) if source else one
    if place.is_safe and not divides:
        return rewriter.spliced(node, [(target, place.text()), *([(source, operand)] if source else [])])

    setup: list[str] = []
    if source and _has_effects(rewriter, source):
        operand = _in_temporary(rewriter, operand, syntax.type(source), setup)
    if not place.is_safe:
        place = _repeatable(rewriter, rewriter.through_pointer(place), setup)
    old = place.text() if place.is_safe else rewriter.checked(place, target, "")
    keeps_old = used and node.data.get("isPostfix")
    if keeps_old:
        old = _in_temporary(rewriter, old, type, setup)
    if divides:
        new = f"{rewriter.plan.helpers.division(op, computed)}({old}, {operand})"
    else:
        new = f"{old} {op} {grouped(operand)}"
    store = f"{old} = {new}" if place.is_safe else rewriter.checked(place, target, "write", new)
    return sequence([*setup, store], old) if keeps_old else sequence(setup, store)


def _has_effects(rewriter: OperandRewriter, node: AstNode) -> bool:
    return any(
        part.kind == "CompoundAssignOperator"
        or part.op in ("=", *INCREMENTS)
        or rewriter.plan.program.callee(part)
        or (part.kind == "CallExpr" and part.children[0].as_written().name.startswith("atom"))
        for part in node.walk(evaluated=True)
    )


def _in_temporary(rewriter: OperandRewriter, text: str, type: CType, setup: list[str]) -> str:
    if is_simple(text):
        return text
    name = rewriter.temporaries.temporary(type)
    setup.append(f"{name} = {text}")
    return name


def _repeatable(rewriter: OperandRewriter, place: AccessPath, setup: list[str]) -> AccessPath:
    """Return a place whose text can be evaluated twice."""
    setup += place.root.setup
    root = place.root._replace(text=_in_temporary(rewriter, place.root.text, place.type.pointer(), setup))
    steps = [
        step._replace(text=_in_temporary(rewriter, step.text, _INDEX, setup))
        if step.kind in ("element", "lane")
        else step
        for step in place.steps
    ]
    return place._replace(root=root, steps=tuple(steps))
