"""Rewrites calls, so that each pointer is handed over with its bounds."""

from __future__ import annotations

from clscope._tools.harden import builtins
from clscope._tools.harden.builtins_2 import with_indices_limited
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.operands import OperandRewriter
from clscope._tools.harden.overloads import BuiltinOverload
from clscope._tools.harden.places import sequence


def call(rewriter: OperandRewriter, node: AstNode) -> tuple[str, str]:
    """Return a call, and the variable that receives the bounds of its result."""
    syntax = rewriter.plan.syntax
    plan = rewriter.plan
    named, *arguments = node.children
    callee = rewriter.plan.program.callee(node)
    name = named.as_written().name
    wrapper = None if callee else builtins.wrapper_for(name)
    types = [syntax.type(argument) for argument in arguments] if callee or wrapper else []
    if not callee and (not wrapper or any(type.name == "sampler_t" for type in types)):
        values = with_indices_limited(name, [rewriter.value(argument) for argument in arguments])
        return rewriter.spliced(node, zip(arguments, values, strict=True)), ""
    setup = []
    bounds = []
    texts = []
    for argument, type in zip(arguments, types, strict=True):
        if type.kind == "pointer":
            pointer = rewriter.pointer(argument)
            setup += pointer.setup
            bounds.append(pointer.bounds)
            texts.append(pointer.text)
        else:
            texts.append(rewriter.value(argument))
    result = ""
    if wrapper:
        constants = {
            place: written.name
            for place, written in enumerate(argument.as_written() for argument in arguments)
            if written.kind == "DeclRefExpr"
            and written.name.startswith("memory_")
            and not syntax.declaration(written)
        }
        name = wrapper.define(plan.helpers, BuiltinOverload(name, types, syntax.type(node), constants))
        texts = [
            *bounds,
            *texts,
            *(rewriter.temporaries.site(node, wrapper.access) if wrapper.access else ()),
        ]
    elif callee:
        name = plan.called_name(callee)
        texts = texts + bounds
        if rewriter.plan.program.returns_pointer(callee):
            texts.append(f"&{(result := rewriter.temporaries.new_bounds())}")
        texts += ["_cls"] if plan.has_context else []
        texts += [rewriter.temporaries.living(node)] if rewriter.plan.provenance.liveness_bits else []
    return sequence(setup, f"{name}({', '.join(texts)})"), result
