"""Puts the hardened program together."""

from __future__ import annotations

from clscope._tools.harden import runtime
from clscope._tools.harden.expressions import ExpressionRewriter
from clscope._tools.harden.functions import hoisted_types, rewritten
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.program import is_kernel
from clscope._tools.harden.temporaries import Temporaries
from clscope._tools.harden.text import BREAK, OriginalLine, TextEdit, generated


def rewrite(plan: RewritePlan) -> list[tuple[str, OriginalLine]]:
    """Return the lines of the hardened program, each with the line of the original that it stands for."""
    syntax = plan.syntax
    text = plan.syntax.text
    edits: list[TextEdit] = []
    for node in syntax.top:
        if node.kind == "VarDecl" and (value := node.initialiser):
            edits.append(
                TextEdit(
                    value.start, value.end, ExpressionRewriter(plan, Temporaries(plan)).unevaluated(value)
                )
            )
        elif node.kind == "FunctionDecl":
            edits += _function(plan, node)
    strings = [
        f"__constant char {name}[] = {syntax.source(node)};\n"
        for node, name in plan.numbering.strings.items()
    ]
    body = generated("".join(strings)) + text.edited(0, len(text.characters), edits) + _shared_objects(plan)
    if not plan.clear_local:
        body = generated(_LEFT_TO_THE_DRIVER) + body
    pieces = runtime.pieces_for(
        body,
        plan.numbering.table_size,
        looks_up=bool(plan.provenance.lookup_spaces),
        generic=plan.target.has_generic_pointers,
    )
    whole = generated(pieces + "\n") + body
    lines = []
    for number, line in enumerate(whole.split("\n")):
        origin = text.origins[min(number, len(text.origins) - 1)]
        lines += [(part.rstrip(), origin) for part in line.split(BREAK)]
    return [
        entry for before, entry in zip([("", None), *lines], lines, strict=False) if entry[0] or before[0]
    ]


_LEFT_TO_THE_DRIVER = """\
#ifdef cl_khr_initialize_memory
#pragma OPENCL EXTENSION cl_khr_initialize_memory : enable
#endif
"""


def _function(plan: RewritePlan, function: AstNode) -> list[TextEdit]:
    text = plan.syntax.text
    callable_copy = ""
    if is_kernel(function) and plan.program.definition(function) in plan.program.called:
        callable_copy = text.edited(function.start, function.end, rewritten(plan, function, as_kernel=False))
        callable_copy += "\n" if function.of_kind("CompoundStmt") else ";\n"
    edits = rewritten(plan, function, as_kernel=is_kernel(function))
    before = hoisted_types(plan, function) + plan.helpers.take_new() + callable_copy
    if not before:
        return edits
    if any(other.start >= function.start and other.end < function.at for other in plan.syntax.top):
        raise plan.syntax.refusal(function, "a type must be defined ahead of the function that returns it")
    return [TextEdit(function.start, function.start, generated(f"{before}\n")), *edits]


def _shared_objects(plan: RewritePlan) -> str:
    """Return the function that publishes the objects at program scope. It must come after them all."""
    numbering = plan.numbering
    if not numbering.shared:
        return ""
    calls = [
        f"  {numbering.publishing(each, numbering.bounds_of(each, plan.name(each)))};\n"
        for each in numbering.shared
    ]
    return generated(f"static inline void _cls_publish_shared(_cls_context *_cls) {{\n{''.join(calls)}}}\n")
