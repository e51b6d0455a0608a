"""Mends for an access outside a buffer: a guard, against an argument that gives the size.

The size itself is never written into the code, as it would hold for this launch alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement

from clscope._device.faults import Fault
from clscope._findings.explain.context import FaultContext
from clscope._session.mending import expressions, layout
from clscope._session.mending.drafts import Change
from clscope._session.mending.syntax import Node, Syntax


def guards(syntax: Syntax, context: FaultContext, fault: Fault) -> Iterator[Change]:
    frames, target = syntax.frames(context.instruction(fault.party).at), context.object(fault.party)
    if not (frames and target and target.buffer):
        return
    yield from _surplus_work_items(context, fault, frames[-1].function())
    if len(frames) == 1:
        yield from _guarded_index(context, fault, frames[0], target.variable.name, target.elements)


def _surplus_work_items(context: FaultContext, fault: Fault, kernel: Node) -> Iterator[Change]:
    """End the work-items that are there only because the range was rounded up."""
    range = context.launch.range
    body = next(each for each in kernel.children if each.kind == "CompoundStmt")
    for statement in (each for each in body.children if each.kind == "DeclStmt"):
        for variable in statement.children:
            if (axis := _global_id_axis(variable)) is None:
                continue
            lowest = min(sample.work_item[axis] for sample in fault.samples)
            end = range.offset[axis] + range.global_size[axis]
            for argument, size in context.integer_arguments.items():
                if 0 < size <= lowest and (size == lowest or size > end - range.local_size[axis]):
                    guard = f"if ({variable.name} >= {argument.name})\n{layout.one_level(statement)}return;"
                    yield Change(
                        f"end the work-items past `{argument.name}`", (layout.after(statement, guard),)
                    )


def _global_id_axis(variable: Node) -> int | None:
    """Return `n` if a variable is declared as `get_global_id(n)`."""
    value = variable.children[0].as_written() if variable.children else variable
    value = value.children[0].as_written() if value.kind == "CStyleCastExpr" else value
    axis = value.children[1].as_written().data.get("value") if value.callee == "get_global_id" else None
    return int(axis) if axis in ("0", "1", "2") else None


def _guarded_index(
    context: FaultContext, fault: Fault, at: Node, buffer: str, elements: int
) -> Iterator[Change]:
    """Skip a write, or give zero for a read, as clscope did."""
    update = expressions.change_to(at)
    nearby = update.children[0].walk() if update else (at, *at.ancestors())
    subscripts = (each for each in nearby if each.kind == "ArraySubscriptExpr" and each.is_spelled_out)
    element = next((each for each in subscripts if each.children[0].as_written().name == buffer), None)
    if element is None or expressions.has_effects(index := element.children[1]):
        return
    sizes = {variable.name: value for variable, value in context.integer_arguments.items()}
    limits = [name for name, size in sizes.items() if size == elements]
    limits += [
        f"{a} * {b}" for a, b in combinations_with_replacement(sizes, 2) if sizes[a] * sizes[b] == elements
    ]
    text = index.text if index.as_written().op in ("+", "-", "*") else expressions.operand(index)
    for test in [f"{text} >= 0"] if fault.party.offset < 0 else [f"{text} < {limit}" for limit in limits]:
        if update is None:
            edit = layout.rewriting(element, f"({test} ? {element.text} : 0)")
        elif layout.is_statement(update):
            edit = layout.replacing(update, [layout.block(f"if ({test})", [layout.text_of(update)], update)])
        else:
            return
        yield Change(f"guard the index of `{buffer}`", (edit,))
