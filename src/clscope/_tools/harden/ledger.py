"""Numbers a program's objects and sites, and lays out the table in which lost pointers are looked up."""

from __future__ import annotations

from typing import Any

from clscope._tools.harden.program import Program, parameters
from clscope._tools.harden.provenance import Provenance
from clscope._tools.harden.syntax import Node
from clscope._tools.harden.text import decoded


class Ledger:
    """Numbers start at 1. `objects` and `sites` are in the form that the description gives them."""

    def __init__(self, program: Program, provenance: Provenance) -> None:
        self._syntax = syntax = program.syntax
        self._bits = provenance.bits
        self.objects: list[dict[str, Any]] = []
        self.sites: list[dict[str, Any]] = []
        self._numbers: dict[Node, int] = {}
        self._site_numbers: dict[tuple[Node, str], int] = {}
        self.strings = {node: f"_cls_string_{number}" for number, node in enumerate(provenance.strings, 1)}
        defined = [node for node in syntax.top if node.kind == "VarDecl" and node.initialiser]
        self.constants = [*(node for node in defined if syntax.type(node).kind != "opaque"), *self.strings]

        self.slots: dict[Node, int] = {}
        self.ranges: dict[str, range] = {}
        self.table_size = 0
        for space in sorted(provenance.lost_spaces):
            shared = {"constant": self.constants, "private": provenance.published}.get(space, [])
            first = self.table_size
            # Only one kernel runs at a time, so the objects of different kernels share slots.
            for kernel in program.kernels:
                things = [*shared, *self._owned(kernel, space)]
                self.slots.update({thing: first + place for place, thing in enumerate(things)})
                self.table_size = max(self.table_size, first + len(things))
            self.ranges[space] = range(first, self.table_size)

    def _owned(self, kernel: Node, space: str) -> list[Node]:
        if space == "private":
            return []
        type = self._syntax.type
        pointers = [
            p for p in parameters(kernel) if type(p).kind == "pointer" and type(p).target.space == space
        ]
        variables = [node for node in kernel.walk() if node.kind == "VarDecl" and type(node).kind != "opaque"]
        return [*pointers, *(variable for variable in variables if type(variable).space == space)]

    def bounds_of(self, thing: Node, name: str) -> str:
        """Return an expression for the bounds of a variable, a string or a compound literal."""
        needs = f"{self._bits[thing]:#x}" if thing in self._bits else "0"
        return f"_CLS_OF({name}, {self.number(thing)}, {needs})"

    def number(self, thing: Node, *, argument: int | None = None) -> int:
        """Return the number of an object or, with `argument`, of the memory that a parameter points to."""
        key = thing if argument is None else Node(thing.data, None, {})
        if key not in self._numbers:
            type = self._syntax.type(thing)
            type = type if argument is None else type.target
            element = type.leaf.value().spelled().replace("_cls_", "")
            entry = {
                "name": thing.name or self._excerpt(thing),
                "address_space": type.space,
                "element": element,
            }
            self.objects.append(entry | ({} if argument is None else {"argument": argument}))
            self._numbers[key] = len(self.objects)
        return self._numbers[key]

    def site(self, node: Node, access: str) -> tuple[int, int]:
        """Return the number and the line of an access."""
        text = self._syntax.text
        file, line = text.origin(node.start)
        if (node, access) not in self._site_numbers:
            function = node.enclosing("FunctionDecl")
            entry = {"file": file, "line": line, "function": function.name if function else ""}
            self.sites.append(entry | {"access": access, "text": self._excerpt(node)})
            self._site_numbers[node, access] = len(self.sites)
        return self._site_numbers[node, access], line

    def _excerpt(self, node: Node) -> str:
        text = decoded(" ".join(self._syntax.source(node).split()))
        return text if len(text) <= 80 else f"{text[:77]}..."
