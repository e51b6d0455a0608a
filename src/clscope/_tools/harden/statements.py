"""Rewrites the statements of a function, and sees that every private variable starts as zero."""

from __future__ import annotations

from collections import defaultdict

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.expressions import ExpressionRewriter
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.places import sequence
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.program import lifetime
from clscope._tools.harden.temporaries import Temporaries
from clscope._tools.harden.text import TextEdit

_LABELS = ("CaseStmt", "DefaultStmt", "LabelStmt")


class StatementRewriter:
    """Makes the edits to one function's body."""

    def __init__(self, plan: RewritePlan, temporaries: Temporaries, function: AstNode) -> None:
        self._plan = plan
        self._temporaries = temporaries
        self._function = function
        self._syntax = plan.syntax
        self._text = plan.syntax.text
        self._expressions = ExpressionRewriter(plan, temporaries)

    def edits(self) -> list[TextEdit]:
        (body,) = self._function.of_kind("CompoundStmt")
        return [*self._jumps(body), *self._statement(body)]

    def _statement(self, node: AstNode) -> list[TextEdit]:
        if node.kind == "DeclStmt":
            return self._declarations(node)
        if node.kind == "ReturnStmt" and node.children and self._plan.program.returns_pointer(self._function):
            result = self._expressions.pointer(node.children[0])
            setup = [*result.setup, f"_cls_give(_cls_result, {result.bounds})"]
            return [_replacing(node.children[0], sequence(setup, result.text))]
        edits = []
        for child in node.children:
            if child.is_expression:
                edits.append(_replacing(child, self._expressions.value(child, used=self._is_used(child))))
            elif child.kind.endswith("Stmt"):
                edits += self._statement(child)
        return edits

    def _is_used(self, expression: AstNode) -> bool:
        statement = expression.parent
        assert statement
        if statement.kind == "ForStmt":
            before = self._text.index_at(expression.start) - 1
            after = self._text.index_at(expression.end)
            return self._text.word(before) == self._text.word(after) == ";"
        if statement.kind in ("IfStmt", "WhileStmt", "SwitchStmt"):
            return expression is statement.children[0]
        return statement.kind in ("ReturnStmt", "DoStmt")

    def _declarations(self, statement: AstNode) -> list[TextEdit]:
        syntax = self._syntax
        variables = statement.of_kind("VarDecl")
        if all(child.kind == "RecordDecl" for child in statement.children):
            return [_replacing(statement, ";")]  # the type is now at file scope
        if any(syntax.type(variable).space == "local" for variable in variables):
            # Local variables are now at the kernel's start, so whatever shared their statement is respelled.
            others = [variable for variable in variables if syntax.type(variable).space != "local"]
            lines = [
                f"{declaration_of(self._plan, v)} = {self._initial(v) or syntax.type(v).zero()};"
                for v in others
            ]
            return [_replacing(statement, " ".join(lines))]
        records = [r for r in statement.of_kind("RecordDecl") if r.data.get("completeDefinition")]
        edits = [_replacing(record, f"{record.data['tagUsed']} {record.name}") for record in records]
        for variable in variables:
            type = syntax.type(variable)
            if variable.initialiser:
                edits.append(_replacing(variable.initialiser, self._initial(variable)))
            elif type.space == "private" and variable.data.get("storageClass") != "extern":
                edits.append(self._zeroing(variable, type))
            if slot := self._publishing(variable):
                edits.append(TextEdit(statement.end, statement.end, slot))
        return edits

    def _initial(self, variable: AstNode) -> str:
        value = variable.initialiser
        type = self._syntax.type(variable)
        if value is None:
            return ""
        if type.space != "private":
            return self._expressions.unevaluated(value)
        for part in value.walk(evaluated=True):
            if part.kind == "DeclRefExpr" and self._syntax.declaration(part) is variable:
                raise self._syntax.refusal(
                    part, f"`{part.name}` is used in its own initialiser, before it is zero"
                )
        if not self._expressions.has_own_bounds(variable):
            return self._expressions.value(value)
        while value.kind == "InitListExpr" and value.children:
            value = value.children[0]
        pointer = self._expressions.pointer(value)
        return sequence(
            [*pointer.setup, f"{self._temporaries.bounds(variable)} = {pointer.bounds}"], pointer.text
        )

    def _zeroing(self, variable: AstNode, type: CType) -> TextEdit:
        if type.name == "sampler_t":
            raise self._syntax.refusal(variable, "a variable of type `sampler_t` must be initialised")
        tokens = self._text.outer_tokens(self._text.index_at(variable.at))
        end = next(token.start for token in tokens if token.text in (",", ";"))
        # An initialiser for an array of events crashes clang, and a private atomic may have none.
        is_only_wiped = (type.kind == "array" and type.leaf.kind == "opaque") or type.leaf.kind == "atomic"
        text = "" if is_only_wiped else f" = {type.zero()}"
        if type.leaf.kind == "record" or is_only_wiped:
            # An initialiser leaves out padding and a union's other members. A second declarator is the one
            # way to run code before the next variable of the statement is initialised.
            text += f", *{self._temporaries.unique_name('wiped')} = {self._wiping(variable)}"
        return TextEdit(end, end, text)

    def _wiping(self, variable: AstNode) -> str:
        name = self._plan.name(variable)
        return f"_cls_wipe(&{name}, sizeof {name})"

    def _publishing(self, variable: AstNode) -> str:
        numbering = self._plan.numbering
        if variable not in numbering.slots or self._syntax.type(variable).space != "constant":
            return ""
        bounds = numbering.bounds_of(variable, self._plan.name(variable))
        return f" {numbering.publishing(variable, bounds)};"

    def _jumps(self, body: AstNode) -> list[TextEdit]:
        """Make each jump that passes a declaration land first on code that zeroes the variable."""
        nodes = list(body.walk())
        labels = [node for node in nodes if node.kind in _LABELS]
        if not labels:
            return []
        gotos = defaultdict(list)
        for node in nodes:
            if node.kind == "GotoStmt":
                gotos[node.data["targetLabelDeclId"]].append(node)
        declared = [(node, lifetime(node)) for node in nodes if node.kind in ("VarDecl", "TypedefDecl")]
        edits = []
        for label in labels:
            visible = [(node, scope) for node, scope in declared if label.start in scope]
            switch = label.enclosing("SwitchStmt")
            for jump in gotos[label.data["declId"]] if label.kind == "LabelStmt" else filter(None, [switch]):
                passed = [
                    node for node, scope in visible if jump.start not in scope and self._holds_data(node)
                ]
                for variable in passed:
                    if any(other.name == variable.name and other.at > variable.at for other, _ in visible):
                        raise self._syntax.refusal(
                            jump, f"this jump passes two declarations of `{variable.name}`"
                        )
                if passed:
                    edits += self._landing(jump, label, " ".join(f"{self._wiping(v)};" for v in passed))
        return edits

    def _holds_data(self, node: AstNode) -> bool:
        return node.kind == "VarDecl" and self._syntax.type(node).space == "private"

    def _landing(self, jump: AstNode, label: AstNode, wipes: str) -> list[TextEdit]:
        """Return the edits that send a jump through `wipes`, which code that falls into the label skips."""
        name = self._temporaries.unique_name("label")
        if label.kind == "LabelStmt":
            landing = f"if (0) {{ {name}: {wipes} goto {self._plan.spelling(label)}; }} else "
            return [_replacing(jump, f"goto {name}"), TextEdit(label.start, label.start, landing)]
        after = label.children[-1].start
        return [
            TextEdit(label.start, label.start, "if (0) { "),
            TextEdit(after, after, f"{wipes} goto {name}; }} else {name}: "),
        ]


def declaration_of(plan: RewritePlan, node: AstNode) -> str:
    """Return a variable's or a member's declaration, in words that hold at file scope."""
    attributes = [
        f" __attribute__(({plan.syntax.source(a)}))" for a in node.of_kind("AlignedAttr", "PackedAttr")
    ]
    return plan.syntax.type(node).spelled(plan.name(node)) + "".join(attributes)


def _replacing(node: AstNode, text: str) -> TextEdit:
    return TextEdit(node.start, node.end, text)
