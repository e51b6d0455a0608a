"""Finds where each pointer may come from.

A pointer in a variable, a parameter or a result is *followed*: its bounds travel beside it. One that has been
through memory or an integer is *lost*, and its bounds are found again by its address, in a table of the
kernel's objects. A private object is *mortal* if a pointer to it may outlive it; each of those has a bit,
and bounds count as empty wherever a bit that they need is not among the living.

The analysis ignores the order of statements, so it can only err towards checking more.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from clscope._tools.harden.program import Program, is_access, is_printed, lifetime, parameters, takes_address
from clscope._tools.harden.syntax import Node

MORTAL_LIMIT = 64

_Vertex = TypeVar("_Vertex")
_MEMORY = Node({"kind": "memory"}, None, {})
_KEEPS_OBJECT = ("BitCast", "NoOp", "AddressSpaceConversion")


class Provenance:
    def __init__(self, program: Program) -> None:
        self._program, self._syntax = program, program.syntax
        nodes = [node for top in self._syntax.top for node in top.walk(evaluated=True)]
        taken = [node for node in nodes if takes_address(node) and not _only_indexes(node)]
        self._addressed = {
            root for root, follows in (program.root(n.children[0]) for n in taken) if not follows
        }
        self.strings = [
            node for node in nodes if node.kind == "StringLiteral" and _decays(node) and not is_printed(node)
        ]
        self.lost_spaces: set[str] = set()
        self._changed: set[Node | None] = set()
        self._assigned_from: dict[Node, set[Node]] = defaultdict(set)
        self._to: dict[Node, set[Node]] = defaultdict(set)
        for node in nodes:
            for destination, value in self._moves(node):
                for source in self._sources(value):
                    self._to[source].add(destination)
                    if node.kind not in ("CallExpr", "ReturnStmt"):
                        self._assigned_from[destination].add(source)
            if node.kind.endswith("Operator") and node.op in ("=", "+=", "-=", "++", "--"):
                self._changed.add(program.variable(node.children[0]))
            if self._loses(node):
                self.lost_spaces.add(self._syntax.type(node).target.space)
        private = [thing for thing in self._addressed if self._syntax.type(thing).space == "private"]
        private.sort(key=lambda thing: thing.at)
        self.published = [thing for thing in private if _MEMORY in reachable(self._to, thing)]
        if "private" not in self.lost_spaces:
            self.published = []
        mortal = [thing for thing in private if thing in self.published or self._is_outlived(thing)]
        if len(mortal) > MORTAL_LIMIT:
            reason = f"pointers to more than {MORTAL_LIMIT} private variables are stored or may outlive them"
            raise self._syntax.refusal(mortal[MORTAL_LIMIT], reason)
        self.bits = {thing: 1 << number for number, thing in enumerate(mortal)}

    def is_followed(self, variable: Node | None) -> bool:
        if variable is None or not variable.kind.endswith("VarDecl") or variable in self._addressed:
            return False
        type = self._syntax.type(variable)
        return type.kind == "pointer" and type.space == "private"

    def _only_parameter(self, variable: Node) -> Node | None:
        found = reachable(self._assigned_from, variable) | {variable}
        starts = [node for node in found if node.kind != "VarDecl" or not self.is_followed(node)]
        return starts[0] if len(starts) == 1 and self.is_followed(starts[0]) else None

    def owner(self, variable: Node) -> Node:
        """Return the parameter that a followed variable always points into, or else the variable."""
        return self._only_parameter(variable) or variable

    def stays_in_one_object(self, variable: Node) -> bool:
        return self._only_parameter(variable) is not None

    def never_changes(self, variable: Node) -> bool:
        return variable not in self._changed

    def living(self, at: int) -> int:
        return sum(bit for thing, bit in self.bits.items() if at in lifetime(thing))

    def _moves(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """Yield each pointer that a node hands on, after the place where it goes."""
        moves: list[tuple[Node | None, Node | None]] = []
        if node.kind == "VarDecl":
            moves = [(node if self.is_followed(node) else _MEMORY, node.initialiser)]
        elif node.kind == "BinaryOperator" and node.op == "=":
            variable = self._program.variable(node.children[0])
            moves = [(variable if self.is_followed(variable) else _MEMORY, node.children[1])]
        elif node.kind == "InitListExpr" or node.op == "PointerToIntegral":
            moves = [(_MEMORY, child) for child in node.children]
        elif node.kind == "ReturnStmt":
            moves = [(node.enclosing("FunctionDecl"), node.initialiser)]
        elif callee := self._program.callee(node):
            for parameter, argument in zip(parameters(callee), node.children[1:], strict=False):
                moves.append((parameter if self.is_followed(parameter) else _MEMORY, argument))
        for destination, value in moves:
            if destination and value and self._syntax.is_pointer(value):
                yield destination, value

    def _sources(self, pointer: Node) -> list[Node]:
        """Return the objects, followed variables and functions that a pointer comes straight from."""
        program, node = self._program, pointer.bare()
        if takes_address(node):
            root, follows = program.root(node.children[0])
            return self._sources(root) if follows else [root]
        if node.op == "NullToPointer":
            return [node]
        if operands := self.passed_through(node):
            return [source for operand in operands for source in self._sources(operand)]
        if variable := self.variable_read(node):
            return [variable]
        return [program.callee(node) or _MEMORY]

    def passed_through(self, node: Node) -> list[Node]:
        """Return the operands of a pointer expression whose object it has."""
        if node.kind == "ConditionalOperator" or node.op == ",":
            return node.children[1:]
        if node.kind in ("ParenExpr", "ConstantExpr") or node.op in _KEEPS_OBJECT:
            return node.children
        if node.kind == "BinaryOperator" and node.op in ("+", "-"):
            return [child for child in node.children if self._syntax.is_pointer(child)]
        return []

    def variable_read(self, node: Node) -> Node | None:
        """Return the followed variable whose value, old or new, a pointer expression has."""
        if node.op not in ("LValueToRValue", "=", "+=", "-=", "++", "--"):
            return None
        variable = self._program.variable(node.children[0])
        return variable if self.is_followed(variable) else None

    def _loses(self, node: Node) -> bool:
        reads = node.op in ("LValueToRValue", "IntegralToPointer", "=", "+=", "-=", "++", "--")
        if not reads and not (is_access(node) and node.data["valueCategory"] == "prvalue"):
            return False
        discarded = node.op == "=" and node.parent is not None and node.parent.kind == "CompoundStmt"
        return not discarded and self._syntax.is_pointer(node) and not self.variable_read(node)

    def _is_outlived(self, thing: Node) -> bool:
        function, end = thing.enclosing("FunctionDecl"), lifetime(thing).stop
        return any(
            holder is function
            or (holder.enclosing("FunctionDecl") is function and lifetime(holder).stop > end)
            for holder in reachable(self._to, thing)
        )


def _only_indexes(node: Node) -> bool:
    return node.op == "ArrayToPointerDecay" and node.parent is not None and is_access(node.parent)


def _decays(node: Node) -> bool:
    return next(outer for outer in node.ancestors() if outer.kind != "ParenExpr").op == "ArrayToPointerDecay"


def reachable(edges: Mapping[_Vertex, set[_Vertex]], start: _Vertex) -> set[_Vertex]:
    found: set[_Vertex] = set()
    waiting = [start]
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += (vertex for vertex in new if vertex is not _MEMORY)
    return found
