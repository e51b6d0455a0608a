"""A node of clang's syntax tree, and the corrections that clang's nodes need."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.text import PreprocessedText


class AstNode:
    """A declaration, statement, expression or attribute. It covers `start` to `end` of the text."""

    __slots__ = ("children", "data", "end", "kind", "parent", "start", "typedefs")

    def __init__(self, data: dict[str, Any], parent: AstNode | None, typedefs: dict[str, CType]) -> None:
        self.kind: str = data["kind"]
        self.data = data
        self.parent = parent
        self.typedefs = typedefs
        self.children: list[AstNode] = []
        begin, end = (data.get("range", {}).get(side, {}) for side in ("begin", "end"))
        self.start: int = begin.get("offset", -1)
        self.end: int = end.get("offset", -1) + end.get("tokLen", 0)

    @property
    def name(self) -> str:
        return str(self.data.get("name") or self.data.get("referencedDecl", {}).get("name", ""))

    @property
    def op(self) -> str:
        """An operator, or the kind of a cast."""
        return str(self.data.get("opcode") or self.data.get("castKind", ""))

    @property
    def at(self) -> int:
        """Where a declaration's name is; where anything else starts."""
        return int(self.data.get("loc", {}).get("offset", self.start))

    @property
    def is_expression(self) -> bool:
        return "valueCategory" in self.data

    @property
    def initialiser(self) -> AstNode | None:
        return next((child for child in self.children if child.is_expression), None)

    def of_kind(self, *kinds: str) -> list[AstNode]:
        return [child for child in self.children if child.kind in kinds]

    def walk(self, *, evaluated: bool = False) -> Iterator[AstNode]:
        """Yield this node and those below it, in order. `evaluated` leaves out the operands of `sizeof`."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            if not evaluated or node.kind != "UnaryExprOrTypeTraitExpr":
                waiting += reversed(node.children)

    def ancestors(self) -> Iterator[AstNode]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def enclosing(self, *kinds: str) -> AstNode | None:
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def without_parentheses(self) -> AstNode:
        """Return the expression inside any parentheses."""
        node = self
        while node.kind == "ParenExpr":
            node = node.children[0]
        return node

    def as_written(self) -> AstNode:
        """Return the expression inside any parentheses and implicit conversions."""
        node = self
        while node.kind in ("ParenExpr", "ImplicitCastExpr", "ConstantExpr"):
            node = node.children[0]
        return node


def correct(node: AstNode, text: PreprocessedText) -> None:
    """clang ends `(int2)(0)` at the zero, and puts a constant sampler's value in place of its name."""
    first = node.children[0] if node.children else None
    if node.kind == "CallExpr" and first and first.start < 0 and len(node.children) == 2:
        _correct_space_cast(node, text)
    elif first and node.is_expression and first.data.get("reportedStart") == node.start:
        node.data["reportedStart"], node.start = node.start, first.start
    if node.kind == "CStyleCastExpr":
        operand = text.closing(text.index_at(node.start)) + 1
        if text.word(operand) == "(":
            node.end = max(node.end, text.tokens[text.closing(operand)].end)
    for place, child in enumerate(node.children):
        if node.kind == "CallExpr" and child.op == "IntToOCLSampler" and child.start < node.start:
            child.start, child.end = text.listed(text.index_at(node.children[0].end) + 1)[place - 1]
            child.kind = "SamplerName"
            child.children = []
            del child.data["castKind"]
    node.end = max([node.end, *(child.end for child in node.children if child.is_expression)])


def _correct_space_cast(call: AstNode, text: PreprocessedText) -> None:
    """clang starts `to_global(p)` and its kin at the argument, and does not say that the argument is read."""
    named, argument = call.children
    name = text.tokens[text.index_at(argument.start) - 2]
    call.data["reportedStart"], call.start = call.start, name.start
    for part in named.walk():
        part.start, part.end = name.start, name.end
    if argument.data["valueCategory"] == "lvalue":
        cast = "ArrayToPointerDecay" if argument.data["type"]["qualType"].endswith("]") else "LValueToRValue"
        data = {"kind": "ImplicitCastExpr", "castKind": cast, "valueCategory": "prvalue"}
        read = AstNode(data | {"type": argument.data["type"]}, call, call.typedefs)
        read.start, read.end, read.children = argument.start, argument.end, [argument]
        call.children[1] = argument.parent = read
