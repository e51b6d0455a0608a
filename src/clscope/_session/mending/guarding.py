"""Rewrites code that only some work-items run, so that all of them reach its barriers.

    if (c) { A; barrier; B; }    becomes    if (c) { A; }  barrier;  if (c) { B; }

A variable that is used on both sides of a barrier is declared outside the guard. Each work-item still runs
the same statements as before, apart from barriers and from computations whose results it never uses.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise, zip_longest

from clscope._session.mending import expressions, layout
from clscope._session.mending.drafts import Edit
from clscope._session.mending.syntax import Node, Syntax

BARRIERS = ("barrier", "work_group_barrier")
_COLLECTIVES = re.compile(r"barrier|wait_group_events|(?:async_)?work_group_\w+")
FULL_FLAGS = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"


class CannotRewrite(Exception):
    """The code has a form that a mend does not handle."""


class _Barrier(str):
    """The text of a barrier that all work-items now reach."""

    __slots__ = ()


def has_barrier(syntax: Syntax, node: Node) -> bool:
    """Say whether a statement has a call that the whole group must make, or calls a function that does."""
    called = {each.callee for each in node.walk()} - {""}
    own = (function for function in syntax.functions if function.name in called)
    return any(map(_COLLECTIVES.fullmatch, called)) or any(has_barrier(syntax, each) for each in own)


class Guarding:
    """The rewriting of some statements, its `region`. `hoisted` gathers the variables that it moves outward.

    Work-items that skip the region never again use a variable that is declared from `dead_from` on.
    """

    def __init__(self, syntax: Syntax, region: Sequence[Node], dead_from: int) -> None:
        self._syntax, self._dead_from = syntax, dead_from
        self._changed = expressions.variables_changed(region)
        self._declared = {
            each.declaration: each for each in region[0].function().walk() if each.kind.endswith("VarDecl")
        }
        self.hoisted: list[Node] = []

    def hides_a_name(self) -> bool:
        """Say whether a variable that was moved outward shares its name with another."""
        return any(
            one is not other and one.name == other.name
            for one in self.hoisted
            for other in self._declared.values()
        )

    def test(self, node: Node, outer: str = "") -> tuple[list[str], str, str]:
        """Return statements to run first, and a condition and its opposite that can be tested repeatedly."""
        outer = f"{outer} && " if outer else ""
        holds, fails = outer + expressions.condition(node), outer + expressions.negation(node)
        if expressions.is_harmless(node) and self._changed.isdisjoint(expressions.variables_in([node])):
            return [], holds, fails
        name = self._syntax.fresh_name("taken", node)
        return [f"const bool {name} = {holds};"], name, f"{outer}!{name}"

    def branch(self, statement: Node, outer: str = "") -> list[str]:
        """Return an `if` without its branch around any barrier. Its two arms share their barriers in turn."""
        if not statement.is_spelled_out:
            raise CannotRewrite
        test, *arms = statement.children
        result, *conditions = self.test(test, outer)
        parts = [
            _between_barriers(self.guarded(layout.statements_of(arm), condition))
            for arm, condition in zip(arms, conditions, strict=False)
        ]
        for alike in zip_longest(*parts, fillvalue=[]):
            statements = [text for part in alike for text in part]
            barriers = [text for text in statements if isinstance(text, _Barrier)]
            result += (text for text in statements if not isinstance(text, _Barrier))
            differ = len({re.sub(r"//.*|\s", "", text) for text in barriers}) > 1
            result += [_Barrier(f"barrier({FULL_FLAGS});")] if differ else barriers[:1]
        return result

    def guarded(self, statements: Sequence[Node], condition: str, *, in_loop: bool = False) -> list[str]:
        """Return statements that run only under a condition, although their barriers always do."""
        if any(one.end > other.start for one, other in pairwise(statements)):
            raise CannotRewrite  # one macro makes several of them
        result: list[str] = []
        for is_for_all, group in groupby(statements, lambda each: self._is_for_all(each, in_loop=in_loop)):
            run = list(group)
            if is_for_all:
                result += (text for each in run for text in self._for_all(each, condition))
            else:
                result += self._for_some(run, condition)
        return result

    def _is_for_all(self, statement: Node, *, in_loop: bool) -> bool:
        """All must also step the counter of a loop that has a barrier."""
        if has_barrier(self._syntax, statement):
            return True
        target = expressions.target_of(statement)
        variable = target and target.kind == "DeclRefExpr" and self._declared.get(target.declaration)
        is_own = bool(variable and variable.start >= self._dead_from)
        return in_loop and is_own and all(map(expressions.is_harmless, statement.children))

    def _for_all(self, statement: Node, condition: str) -> list[str]:
        if statement.callee in BARRIERS:
            return [_Barrier(_with_comments(statement))]
        if not has_barrier(self._syntax, statement) or _is_copy_or_wait(statement):
            return [_with_comments(statement)]
        if statement.kind == "IfStmt":
            return self.branch(statement, condition)
        if statement.kind == "CompoundStmt":
            return self.guarded(statement.children, condition)
        loop = statement.children[-1] if statement.kind == "AttributedStmt" else statement
        if loop.kind not in ("ForStmt", "WhileStmt") or not loop.is_spelled_out:
            raise CannotRewrite
        *head, body = loop.children
        changed = (expressions.target_of(each) for part in head for each in part.walk())
        variables = (self._declared.get(target.declaration) for target in changed if target)
        if not all(each and each.start >= self._dead_from for each in variables):
            raise CannotRewrite
        inside = self.guarded(layout.statements_of(body), condition, in_loop=True)
        return [layout.block(loop.file.text[statement.start : body.start].rstrip(), inside, loop)]

    def _for_some(self, run: Sequence[Node], condition: str) -> list[str]:
        assert run[0].parent
        later = expressions.variables_in(each for each in run[0].parent.children if each.start >= run[-1].end)
        outside: list[str] = []
        inside: list[str] = []
        for statement in run:
            variables = statement.children if statement.kind == "DeclStmt" else []
            values = [value for each in variables for value in each.children if value.is_expression]
            is_shared = any(
                each.type.startswith(("__local", "volatile __local")) and "*" not in each.type
                for each in variables
            )
            if not is_shared and later.isdisjoint(each.declaration for each in variables):
                inside.append(_with_comments(statement))
                continue
            self.hoisted += variables
            if not values or (not inside and all(map(expressions.is_harmless, values))):
                outside.append(_with_comments(statement))
                continue
            outside += map(_declaration, variables)
            assignments = " ".join(
                f"{each.name} = {each.children[0].text};" for each in variables if each.children
            )
            inside.append(_with_comments(statement, layout.rewriting(statement, assignments)))
        return [*outside, layout.block(if_head(condition), inside, run[0])] if inside else outside


def _is_copy_or_wait(statement: Node) -> bool:
    calls = (each.callee for each in statement.walk())
    is_simple = statement.is_expression or statement.kind == "DeclStmt"
    return is_simple and any(each.startswith(("async_", "wait_group")) for each in calls)


def if_head(condition: str) -> str:
    depths = accumulate({"(": 1, ")": -1}.get(each, 0) for each in condition[:-1])
    return f"if {condition}" if condition.startswith("(") and all(depths) else f"if ({condition})"


def _declaration(variable: Node) -> str:
    """Return a variable's declaration without its first value."""
    if "[" in variable.type or any(
        each.kind == "InitListExpr" or not each.is_expression for each in variable.children
    ):
        raise CannotRewrite
    is_number = re.search(r"\*|\b(?:bool|char|short|int|long|half|float|double)\b", variable.type)
    zero = " = 0" if variable.children and is_number else ""
    return f"{expressions.declaring(variable, variable.name)}{zero};"


def _with_comments(statement: Node, *edits: Edit) -> str:
    """Return a statement with whatever stands between it and the one before."""
    block = statement.parent
    if block is None or block.kind != "CompoundStmt":
        return layout.text_of(statement, edits)
    place = block.children.index(statement)
    start = layout.end_of(block.children[place - 1]) if place else block.start + 1
    return layout.text_of(statement, edits, start)


def _between_barriers(statements: Sequence[str]) -> Iterator[list[str]]:
    """Yield the runs of statements that each end with a barrier, and then the rest."""
    run: list[str] = []
    for text in statements:
        run.append(text)
        if isinstance(text, _Barrier):
            yield run
            run = []
    yield run
