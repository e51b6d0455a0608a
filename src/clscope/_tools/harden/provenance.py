"""Finds which objects each pointer may point into, and so how its bounds are known.

A pointer in a variable, a parameter or a result carries its bounds in a second variable. One that has been
through memory or an integer has none, so its accesses are checked against a table of the kernel's
objects. To *publish* an object is to put it in that table.

A private object is *short-lived* if a pointer to it may outlive it. Each of those has one bit of a `ulong`.
Bounds name the bits of their objects, and each function knows the bits that are alive, so one AND tells
whether a pointer dangles.

The analysis ignores the order of statements, so it can only err towards checking more.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from clscope._tools.harden.builtins_2 import SPACE_CASTS
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.program import (
    ParsedProgram,
    is_access,
    is_printed,
    lifetime,
    parameters,
    takes_address,
)
from clscope._tools.harden.runtime_bounds import IN_GENERIC

MOST_SHORT_LIVED = 64  # the bits of a `ulong`

_Vertex = TypeVar("_Vertex")
# Stands for all of memory, as a source or a destination of pointers.
_MEMORY = AstNode({"kind": "memory"}, None, {})
_KEEPS_OBJECT = ("BitCast", "NoOp", "AddressSpaceConversion")


class Provenance:
    """The result of that analysis for one program.

    `lookup_spaces` are the address spaces that need the table, `published` the private objects that go in it,
    and `liveness_bits` each short-lived object's bit.
    """

    def __init__(self, program: ParsedProgram) -> None:
        self._program = program
        self._syntax = program.syntax
        nodes = [node for top in self._syntax.top for node in top.walk(evaluated=True)]
        taken = [node for node in nodes if takes_address(node) and not _only_indexes(node)]
        self._addressed = {
            root for root, follows in (program.root(n.children[0]) for n in taken) if not follows
        }
        self.strings = [
            node for node in nodes if node.kind == "StringLiteral" and _decays(node) and not is_printed(node)
        ]
        self.lookup_spaces: set[str] = set()
        self._changed: set[AstNode | None] = set()
        self._assigned_from: dict[AstNode, set[AstNode]] = defaultdict(set)
        self._flows_to: dict[AstNode, set[AstNode]] = defaultdict(set)
        for node in nodes:
            for destination, value in self._moves(node):
                for source in self._sources(value):
                    self._flows_to[source].add(destination)
                    if node.kind not in ("CallExpr", "ReturnStmt"):
                        self._assigned_from[destination].add(source)
            if node.kind.endswith("Operator") and node.op in ("=", "+=", "-=", "++", "--"):
                self._changed.add(program.variable(node.children[0]))
            if self._needs_lookup(node):
                space = self._syntax.type(node).target.space
                self.lookup_spaces.update(IN_GENERIC if space == "generic" else [space])
        self._refuse_unlisted_objects()
        private = [
            object_node
            for object_node in self._addressed
            if self._syntax.type(object_node).space == "private"
        ]
        private.sort(key=lambda object_node: object_node.at)
        self.published = [
            object_node for object_node in private if _MEMORY in reachable(self._flows_to, object_node)
        ]
        if "private" not in self.lookup_spaces:
            self.published = []
        short_lived = [
            object_node
            for object_node in private
            if object_node in self.published or self._is_outlived(object_node)
        ]
        if len(short_lived) > MOST_SHORT_LIVED:
            reason = (
                f"pointers to more than {MOST_SHORT_LIVED} private variables are stored or may outlive them"
            )
            raise self._syntax.refusal(short_lived[MOST_SHORT_LIVED], reason)
        self.liveness_bits = {object_node: 1 << number for number, object_node in enumerate(short_lived)}

    def _refuse_unlisted_objects(self) -> None:
        """Refuse a stored pointer to a lasting object that a kernel's first lines cannot name."""
        for node in sorted(self._addressed, key=lambda node: node.at) if self.lookup_spaces else ():
            in_function = node.enclosing("FunctionDecl") is not None
            if _MEMORY not in reachable(self._flows_to, node):
                continue
            if node.kind == "CompoundLiteralExpr" and not in_function:
                reason = "a compound literal at program scope cannot be pointed to; make it a variable"
                raise self._syntax.refusal(node, reason)
            if in_function and node.data.get("storageClass") == "static":
                reason = (
                    f"the address of the static variable `{node.name}` is stored; move it to program scope"
                )
                raise self._syntax.refusal(node, reason)

    def carries_bounds(self, variable: AstNode | None) -> bool:
        """Say whether a variable is a pointer with bounds beside it. One whose address is taken is not."""
        if variable is None or not variable.kind.endswith("VarDecl") or variable in self._addressed:
            return False
        type = self._syntax.type(variable)
        return type.kind == "pointer" and type.space == "private"

    def _only_parameter(self, variable: AstNode) -> AstNode | None:
        found = reachable(self._assigned_from, variable) | {variable}
        starts = [node for node in found if node.kind != "VarDecl" or not self.carries_bounds(node)]
        if len(starts) != 1 or not self.carries_bounds(starts[0]):
            return None
        # Bounds are converted with their pointer, so pointers to different address spaces cannot share them.
        return starts[0] if len({self._syntax.type(node).target.space for node in found}) == 1 else None

    def owner(self, variable: AstNode) -> AstNode:
        """Return the parameter that a pointer variable always points into, or else the variable."""
        return self._only_parameter(variable) or variable

    def stays_in_one_object(self, variable: AstNode) -> bool:
        return self._only_parameter(variable) is not None

    def never_changes(self, variable: AstNode) -> bool:
        return variable not in self._changed

    def living(self, at: int) -> int:
        """Return the mask of the short-lived objects that are alive at an offset in the text."""
        return sum(bit for object_node, bit in self.liveness_bits.items() if at in lifetime(object_node))

    def _moves(self, node: AstNode) -> Iterator[tuple[AstNode, AstNode]]:
        """Yield a destination and a pointer for each pointer that a node copies."""
        moves: list[tuple[AstNode | None, AstNode | None]] = []
        if node.kind == "VarDecl":
            moves = [(node if self.carries_bounds(node) else _MEMORY, node.initialiser)]
        elif node.kind == "BinaryOperator" and node.op == "=":
            variable = self._program.variable(node.children[0])
            moves = [(variable if self.carries_bounds(variable) else _MEMORY, node.children[1])]
        elif node.kind == "InitListExpr" or node.op == "PointerToIntegral":
            moves = [(_MEMORY, child) for child in node.children]
        elif node.kind == "ReturnStmt":
            moves = [(node.enclosing("FunctionDecl"), node.initialiser)]
        elif callee := self._program.callee(node):
            for parameter, argument in zip(parameters(callee), node.children[1:], strict=False):
                moves.append((parameter if self.carries_bounds(parameter) else _MEMORY, argument))
        for destination, value in moves:
            if destination and value and self._syntax.is_pointer(value):
                yield destination, value

    def _sources(self, pointer: AstNode) -> list[AstNode]:
        """Return the objects, pointer variables and functions that a pointer comes straight from."""
        program = self._program
        node = pointer.without_parentheses()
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

    def passed_through(self, node: AstNode) -> list[AstNode]:
        """Return the operands of a pointer expression that point into the same object as it does."""
        if node.kind == "ConditionalOperator" or node.op == ",":
            return node.children[1:]
        if node.kind in ("ParenExpr", "ConstantExpr") or node.op in _KEEPS_OBJECT:
            return node.children
        if node.kind == "CallExpr" and not self._program.callee(node):
            return node.children[1:] if node.children[0].as_written().name in SPACE_CASTS else []
        if node.kind == "BinaryOperator" and node.op in ("+", "-"):
            return [child for child in node.children if self._syntax.is_pointer(child)]
        return []

    def variable_read(self, node: AstNode) -> AstNode | None:
        """Return the variable with bounds whose value, old or new, a pointer expression has."""
        if node.op not in ("LValueToRValue", "=", "+=", "-=", "++", "--"):
            return None
        variable = self._program.variable(node.children[0])
        return variable if self.carries_bounds(variable) else None

    def _needs_lookup(self, node: AstNode) -> bool:
        """Say whether a node gives a pointer that comes from memory or from an integer."""
        reads = node.op in ("LValueToRValue", "IntegralToPointer", "=", "+=", "-=", "++", "--")
        if not reads and not (is_access(node) and node.data["valueCategory"] == "prvalue"):
            return False
        discarded = node.op == "=" and node.parent is not None and node.parent.kind == "CompoundStmt"
        return not discarded and self._syntax.is_pointer(node) and not self.variable_read(node)

    def _is_outlived(self, object_node: AstNode) -> bool:
        function = object_node.enclosing("FunctionDecl")
        end = lifetime(object_node).stop
        return any(
            holder is function
            or (holder.enclosing("FunctionDecl") is function and lifetime(holder).stop > end)
            for holder in reachable(self._flows_to, object_node)
        )


def _only_indexes(node: AstNode) -> bool:
    return node.op == "ArrayToPointerDecay" and node.parent is not None and is_access(node.parent)


def _decays(node: AstNode) -> bool:
    return next(outer for outer in node.ancestors() if outer.kind != "ParenExpr").op == "ArrayToPointerDecay"


def reachable(edges: Mapping[_Vertex, set[_Vertex]], start: _Vertex) -> set[_Vertex]:
    found: set[_Vertex] = set()
    waiting = [start]
    while waiting:
        new = edges.get(waiting.pop(), set()) - found
        found |= new
        waiting += (vertex for vertex in new if vertex is not _MEMORY)
    return found
