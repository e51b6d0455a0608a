"""Numbers a program's objects and accesses, and lays out the table in which bounds are looked up."""

from __future__ import annotations

from typing import Any

from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.program import ParsedProgram, parameters
from clscope._tools.harden.provenance import Provenance
from clscope._tools.harden.runtime_bounds import SPACE_BITS
from clscope._tools.harden.text import decoded


class Numbering:
    """The numbers, from 1, by which a report names objects and sites (accesses in the source).

    `objects` and `sites` are in the form that the JSON description gives them. `slots` has each object's
    index in the lookup table, and `shared` lists those of them that are at program scope.
    """

    def __init__(self, program: ParsedProgram, provenance: Provenance) -> None:
        self._syntax = syntax = program.syntax
        self._liveness_bits = provenance.liveness_bits
        self.objects: list[dict[str, Any]] = []
        self.sites: list[dict[str, Any]] = []
        self._numbers: dict[AstNode, int] = {}
        self._site_numbers: dict[tuple[AstNode, str], int] = {}
        self.strings = {node: f"_cls_string_{number}" for number, node in enumerate(provenance.strings, 1)}
        defined = {
            node.name: node
            for node in syntax.top
            if node.kind == "VarDecl" and (node.initialiser or node.data.get("storageClass") != "extern")
        }
        everywhere = [*(n for n in defined.values() if syntax.type(n).kind != "opaque"), *self.strings]

        self.slots: dict[AstNode, int] = {}
        self._spaces: dict[AstNode, str] = {}
        self.table_size = 0
        for space in sorted(provenance.lookup_spaces):
            common = [node for node in everywhere if syntax.type(node).space == space]
            common = provenance.published if space == "private" else common
            first = self.table_size
            # Only one kernel runs at a time, so the objects of different kernels share slots.
            for kernel in program.kernels:
                for slot, object_node in enumerate([*common, *self._owned(kernel, space)], first):
                    self.slots[object_node], self._spaces[object_node] = slot, space
                    self.table_size = max(self.table_size, slot + 1)
        self.shared = [node for node in everywhere if node in self.slots]

    def publishing(self, object_node: AstNode, bounds: str) -> str:
        """Return the call that puts an object's bounds in its slot."""
        space = SPACE_BITS[self._spaces[object_node]]
        return f"_cls_publish(_cls, {self.slots[object_node]}, {space}, {bounds})"

    def _owned(self, kernel: AstNode, space: str) -> list[AstNode]:
        """Return a kernel's pointer parameters and variables of one address space, other than private."""
        if space == "private":
            return []
        type = self._syntax.type
        pointers = [
            p for p in parameters(kernel) if type(p).kind == "pointer" and type(p).target.space == space
        ]
        variables = [
            node
            for node in kernel.walk()
            if node.kind == "VarDecl" and type(node).kind != "opaque" and type(node).space != "global"
        ]
        return [*pointers, *(variable for variable in variables if type(variable).space == space)]

    def bounds_of(self, object_node: AstNode, name: str) -> str:
        """Return an expression for the bounds of a variable, a string or a compound literal."""
        needs = f"{self._liveness_bits[object_node]:#x}" if object_node in self._liveness_bits else "0"
        return f"_CLS_OF({name}, {self.number(object_node)}, {needs})"

    def number(self, object_node: AstNode, *, argument: int | None = None) -> int:
        """Return the number of an object or, with `argument`, of the memory that a parameter points to."""
        key = object_node if argument is None else AstNode(object_node.data, None, {})
        if key not in self._numbers:
            type = self._syntax.type(object_node)
            type = type if argument is None else type.target
            element = type.leaf.value().spelled().replace("_cls_", "")
            entry = {
                "name": object_node.name or self._excerpt(object_node),
                "address_space": type.space,
                "element": element,
            }
            self.objects.append(entry | ({} if argument is None else {"argument": argument}))
            self._numbers[key] = len(self.objects)
        return self._numbers[key]

    def site(self, node: AstNode, access: str) -> tuple[int, int]:
        """Return the number and the line of an access."""
        text = self._syntax.text
        file, line = text.origin(node.start)
        if (node, access) not in self._site_numbers:
            function = node.enclosing("FunctionDecl")
            entry = {"file": file, "line": line, "function": function.name if function else ""}
            self.sites.append(entry | {"access": access, "text": self._excerpt(node)})
            self._site_numbers[node, access] = len(self.sites)
        return self._site_numbers[node, access], line

    def _excerpt(self, node: AstNode) -> str:
        text = decoded(" ".join(self._syntax.source(node).split()))
        return text if len(text) <= 80 else f"{text[:77]}..."
