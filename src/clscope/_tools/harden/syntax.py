"""clang's syntax tree of the preprocessed text, with declarations and types resolved."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from clscope._base.errors import BuildError
from clscope._compiler.frontend.options import CompileOptions
from clscope._tools.harden.c_types import CType, UnknownType, read_type
from clscope._tools.harden.nodes import AstNode, correct
from clscope._tools.harden.preprocess import BOUNDARY, declarations
from clscope._tools.harden.text import PreprocessedText, TextEdit
from clscope._tools.harden.tree_dump import dump_tree

_FOLDED: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_,
    "/": lambda a, b: a // b if b else -1, "<<": lambda a, b: a << b if b < 31 else -1,
}  # fmt: skip


class SyntaxTree:
    """A parsed program. `top` has its declarations at file scope, and methods resolve names and types."""

    def __init__(self, text: PreprocessedText, options: CompileOptions, name: str, header: str = "") -> None:
        self.text = text
        language = tuple(word for word in options.arguments if word.startswith("-cl-"))
        source = text.characters.encode("latin-1")
        everything = dump_tree(
            source, header + declarations(text), CompileOptions(language, dialect=options.dialect), name
        )
        first = next(place for place, data in enumerate(everything) if data.get("name") == BOUNDARY) + 1
        self._declared: dict[str, AstNode] = {}
        self._types: dict[AstNode, CType] = {}
        self._typedefs: dict[str, CType] = {}
        self.records: dict[str, AstNode] = {}
        self._selections: list[AstNode] = []
        self.top = [self._build(data, None) for data in everything[first:] if not data.get("isImplicit")]

    def _build(self, data: dict[str, Any], parent: AstNode | None) -> AstNode:
        while data["kind"] in ("ExprWithCleanups", "MaterializeTemporaryExpr"):  # these have no text
            (data,) = data["inner"]
        node = AstNode(data, parent, self._typedefs)
        if node.kind == "GenericSelectionExpr":
            data["inner"] = next(choice["inner"] for choice in data["inner"] if choice.get("selected"))
            self._selections.append(node)
        if node.kind.endswith("Decl"):
            self._declared[data["id"]] = node
        if any("expansionLoc" in side for side in data.get("range", {}).values()):
            raise self.refusal(parent or node, "a macro of OpenCL C is undefined and its name used here")
        for inner in (*data.pop("inner", ()), *data.pop("array_filler", ())):
            if inner and not inner["kind"].endswith(("Type", "Comment")):
                node.children.append(self._build(inner, node))
        correct(node, self.text)
        if node.kind in ("CompoundStmt", "ForStmt"):
            self._typedefs = node.typedefs
        elif node.kind == "TypedefDecl":
            with suppress(BuildError):  # only a use of the type is a fault
                alias = {"alias": node.name} if node.of_kind("AlignedAttr") and not parent else {}
                self._typedefs = self._typedefs | {node.name: self.type(node)._replace(**alias)}  # type: ignore[arg-type]
        elif node.kind == "EnumDecl":
            signed = any(str(part.data.get("value")).startswith("-") for part in node.walk())
            self._typedefs = self._typedefs | {
                f"enum {node.name}": CType("scalar", "int" if signed else "uint")
            }
        elif node.kind == "RecordDecl" and data.get("completeDefinition"):
            self.records[f"{data['tagUsed']} {node.name}"] = node
        return node

    def without_selections(self) -> PreprocessedText | None:
        """Return the text with each `_Generic` replaced by its choice, if it has any.

        The driver then cannot make another choice, which would not have been rewritten.
        """
        edits = []
        for node in self._selections:
            (chosen,) = node.children
            edits += [TextEdit(node.start, chosen.start, "("), TextEdit(chosen.end, node.end, ")")]
        text = self.text
        return PreprocessedText(text.edited(0, len(text.characters), edits), text.origins) if edits else None

    def refusal(self, node: AstNode, reason: str) -> BuildError:
        return self.text.refusal(max(node.at, 0), reason)

    def source(self, node: AstNode) -> str:
        return self.text.characters[node.start : node.end]

    def declaration(self, node: AstNode) -> AstNode | None:
        """Return the first declaration of what a node names or declares, unless that is OpenCL's own."""
        data = node.data
        found = self._declared.get(data.get("referencedMemberDecl") or data.get("referencedDecl", data)["id"])
        while found and found.data.get("previousDecl") in self._declared:
            found = self._declared[found.data["previousDecl"]]
        return found

    def type(self, node: AstNode) -> CType:
        if node not in self._types:
            self._types[node] = self._derived_type(node) or self.printed_type(node, "type")
        return self._types[node]

    def printed_type(self, node: AstNode, field: str) -> CType:
        printed = node.data[field]
        for spelling in filter(None, (printed["qualType"], printed.get("desugaredQualType"))):
            with suppress(UnknownType):
                return read_type(spelling, node.typedefs)
        if re.search(r"\((anonymous|unnamed)", printed["qualType"]):
            return CType("record")
        raise self.refusal(node, f"the type `{printed['qualType']}` is not supported")

    def _derived_type(self, node: AstNode) -> CType | None:
        """Follow a pointer back to its declaration: a typedef in its printed type may be hidden here."""
        if node.kind == "DeclRefExpr":
            declared = self._declared.get(node.data["referencedDecl"]["id"])
            return self.type(declared) if declared and declared.kind.endswith("VarDecl") else None
        if node.kind == "ParenExpr":
            return self.type(node.children[0])
        if node.op == "LValueToRValue":
            return self.type(node.children[0]).value()
        if node.op == "ArrayToPointerDecay":
            return self.type(node.children[0]).target.pointer()
        if node.kind == "UnaryOperator" and node.op == "&":
            return self.type(node.children[0]).pointer()
        if node.kind == "MemberExpr" and (member := self.declaration(node)):
            base = self.type(node.children[0])
            whole = base.target if base.kind == "pointer" else base
            return self.type(member).qualified(whole.space, whole.qualifiers)
        if node.kind == "CallExpr" and (callee := self._callee(node)):
            return self.type(callee).target
        if node.op in ("+", "-", "++", "--", "+=", "-=", "=") and node.data["type"]["qualType"].endswith("*"):
            return next((t.value() for t in map(self.type, node.children) if t.kind == "pointer"), None)
        if node.kind == "ArraySubscriptExpr" or (node.kind == "UnaryOperator" and node.op == "*"):
            return next((t.target for t in map(self.type, node.children) if t.kind == "pointer"), None)
        return None

    def _callee(self, call: AstNode) -> AstNode | None:
        named = call.children[0].as_written()
        return self.declaration(named) if named.kind == "DeclRefExpr" else None

    def is_pointer(self, node: AstNode) -> bool:
        return self.type(node).kind == "pointer"

    def constant(self, node: AstNode) -> int | None:
        """Return the value of an expression that is plainly a small number, the same on every driver."""
        value: int | None = None
        if node.kind == "IntegerLiteral":
            value = int(node.data["value"])
        elif node.kind in ("ParenExpr", "ConstantExpr") or node.op in ("IntegralCast", "VectorSplat", "NoOp"):
            value = self.constant(node.children[0])
            if value and value > 127 and self.type(node).name.endswith(("char", "short")):
                return None
        elif node.kind == "BinaryOperator" and node.op in _FOLDED and self.type(node).kind == "scalar":
            right = self.constant(node.children[1])
            left = None if right is None else self.constant(node.children[0])
            value = None if left is None or right is None else _FOLDED[node.op](left, right)
        return value if value is not None and 0 <= value < 1 << 31 else None
