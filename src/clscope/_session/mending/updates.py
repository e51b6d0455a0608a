"""Mends for a plain update that many work-items make to one element: the same update, made atomically."""

from __future__ import annotations

import re
from collections.abc import Iterator

from clscope._ir.types import Position, Space
from clscope._session.mending import expressions, layout
from clscope._session.mending.drafts import Change, Edit
from clscope._session.mending.syntax import Node, Syntax

_FUNCTIONS = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor", "min": "min", "max": "max"}
_PREFIXES = {"int": "atomic", "unsigned int": "atomic", "long": "atom", "unsigned long": "atom"}
_CHOICES = ("min", "max", "fmin", "fmax")
_DESCRIPTION = "make the update atomic"


def atomic_update(syntax: Syntax, access: Position, space: Space) -> Iterator[Change]:
    """Yield the atomic form of the update that an access belongs to, if there is one."""
    update = (node := syntax.at(access)) and expressions.change_to(node)
    if update is None or not update.is_spelled_out:
        return
    target = update.children[0].as_written()
    type = re.sub(r"\b(?:volatile|__\w+) ", "", target.type)
    if update.kind == "UnaryOperator" and type in _PREFIXES:
        call = f"{_PREFIXES[type]}_{'inc' if update.op == '++' else 'dec'}({expressions.address_of(target)})"
        gives_old = update.data.get("isPostfix") or layout.is_statement(update)
        yield Change(
            _DESCRIPTION, (layout.rewriting(update, call if gives_old else f"({call} {update.op[0]} 1)"),)
        )
    elif layout.is_statement(update) and (parts := _operation(update, target)):
        statement, operator, value = parts
        if (
            type in _PREFIXES
            and operator in _FUNCTIONS
            and not re.search("float|double|half", value.as_written().type)
        ):
            call = f"{_PREFIXES[type]}_{_FUNCTIONS[operator]}({expressions.address_of(target)}, {value.text})"
            yield Change(_DESCRIPTION, (Edit(statement.file, statement.start, statement.stop, f"{call};"),))
        elif type == "float":
            loop = _exchange_loop(syntax, statement, target, operator, value, space)
            yield Change(
                f"{_DESCRIPTION}, with a compare-and-exchange loop", (layout.replacing(statement, loop),)
            )


def _operation(update: Node, target: Node) -> tuple[Node, str, Node] | None:
    """Return the statement that makes an update, its operator or function, and its other operand."""
    if update.kind == "CompoundAssignOperator":
        return update, update.op[:-1], update.children[1]
    if update.op != "=" or expressions.has_effects(target):
        return None
    value = update.children[1].as_written()
    if (value.kind == "BinaryOperator" or value.callee in _CHOICES) and value.is_spelled_out:
        left, right = value.children[-2:]
        if _is_same(left, target):
            return update, value.op or value.callee, right
        if _is_same(right, target) and value.op in ("", "+", "*", "&", "|", "^"):
            return update, value.op or value.callee, left
    # `if (x > best) best = x;`
    for branch in layout.statements_around(update)[1:2]:
        test = branch.children[0].as_written()
        is_alone = branch.kind == "IfStmt" and list(map(layout.statements_of, branch.children[1:])) == [
            [update]
        ]
        if (
            is_alone
            and test.op in ("<", "<=", ">", ">=")
            and test.is_spelled_out
            and not expressions.has_effects(test)
        ):
            greater, less = test.children if test.op[0] == ">" else test.children[::-1]
            for operator, new, old in (("max", greater, less), ("min", less, greater)):
                if _is_same(new, value) and _is_same(old, target):
                    return branch, operator, update.children[1]
    return None


def _is_same(one: Node, other: Node) -> bool:
    return one.as_written().text.split() == other.as_written().text.split()


def _exchange_loop(
    syntax: Syntax, statement: Node, target: Node, operator: str, value: Node, space: Space
) -> list[str]:
    """OpenCL 1.2 has no atomic arithmetic on floats."""
    cell, term, old, seen = (syntax.fresh_name(name, statement) for name in ("cell", "term", "old", "seen"))
    current = f"as_float({old})"
    new = f"{operator}({current}, {term})" if operator in _CHOICES else f"{current} {operator} {term}"
    steps = [f"{old} = {seen};", f"{seen} = atomic_cmpxchg({cell}, {old}, as_uint({new}));"]
    address = expressions.operand(target.children[0]) if target.op == "*" else f"&{target.text}"
    return [
        f"volatile {space} uint *{cell} = (volatile {space} uint *){address};",
        f"float {term} = {value.text};",
        f"uint {old}, {seen} = 0;",
        f"{layout.block('do', steps, statement)} while ({seen} != {old});",
    ]
