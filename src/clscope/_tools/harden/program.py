"""A program's functions, variables and objects, and the calls between them."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.syntax import SyntaxTree

_CONTROL = ("IfStmt", "WhileStmt", "DoStmt", "ForStmt", "SwitchStmt")
_KERNEL = ("OpenCLKernelAttr", "DeviceKernelAttr")


class ParsedProgram:
    """A program's functions and call graph. Recursion is refused.

    A function is known by its first declaration, and `definitions` leads from that to the body.
    """

    def __init__(self, syntax: SyntaxTree) -> None:
        self.syntax = syntax
        self.definitions = {
            syntax.declaration(node) or node: node
            for node in syntax.top
            if node.kind == "FunctionDecl" and node.of_kind("CompoundStmt")
        }
        self.kernels = [function for function in self.definitions.values() if is_kernel(function)]
        self.calls = {
            function: [node for node in function.walk(evaluated=True) if self.callee(node)]
            for function in self.definitions.values()
        }
        self.called = {self.callee(call) for calls in self.calls.values() for call in calls}
        self._refuse_recursion()

    def definition(self, node: AstNode) -> AstNode | None:
        """Return the definition of the function that a node names or declares."""
        declared = self.syntax.declaration(node)
        return self.definitions.get(declared) if declared else None

    def callee(self, node: AstNode) -> AstNode | None:
        """Return the function that a node calls, if it is a call to one of the program's own."""
        return self.definition(node.children[0].as_written()) if node.kind == "CallExpr" else None

    def variable(self, node: AstNode) -> AstNode | None:
        """Return the variable that an expression simply names."""
        node = node.without_parentheses()
        declared = self.syntax.declaration(node) if node.kind == "DeclRefExpr" else None
        return declared if declared and declared.kind.endswith("VarDecl") else None

    def root(self, place: AstNode) -> tuple[AstNode, bool]:
        """Return what a place is part of, and whether that is a pointer to follow rather than an object."""
        syntax = self.syntax
        while True:
            place = place.without_parentheses()
            if not is_access(place):
                return self.variable(place) or place, False
            base = next((child for child in place.children if syntax.is_pointer(child)), place.children[0])
            if base.without_parentheses().op == "ArrayToPointerDecay":
                place = base.without_parentheses().children[0]
            elif syntax.is_pointer(base):
                return base, True
            else:
                place = base

    def returns_pointer(self, function: AstNode) -> bool:
        return self.syntax.type(function).target.kind == "pointer"

    def _refuse_recursion(self) -> None:
        graph = {
            caller: [self.callee(call) or caller for call in calls] for caller, calls in self.calls.items()
        }
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            call = next(call for call in self.calls[cycle[0]] if self.callee(call) is cycle[1])
            names = " calls ".join(f"`{function.name}`" for function in cycle)
            raise self.syntax.refusal(call, f"recursion could overflow the stack: {names}") from None


def is_kernel(function: AstNode) -> bool:
    return bool(function.of_kind(*_KERNEL))


def parameters(function: AstNode) -> list[AstNode]:
    return function.of_kind("ParmVarDecl")


def is_access(node: AstNode) -> bool:
    """Say whether an expression picks a part of an object, or follows a pointer."""
    if node.kind == "UnaryOperator":
        return node.op == "*"
    return node.kind in ("ArraySubscriptExpr", "MemberExpr", "ExtVectorElementExpr")


def takes_address(node: AstNode) -> bool:
    return node.op == "ArrayToPointerDecay" or (node.kind == "UnaryOperator" and node.op == "&")


def is_printed(node: AstNode) -> bool:
    """Say whether a string goes straight to `printf`, which is the one place where it must stay a literal."""
    for ancestor in node.ancestors():
        if ancestor.kind == "CallExpr":
            return ancestor.children[0].as_written().name == "printf"
        if ancestor.kind not in ("ParenExpr", "ImplicitCastExpr", "ConditionalOperator"):
            break
    return False


def lifetime(object_node: AstNode) -> range:
    """Return the offsets at which a private variable or a compound literal is alive."""
    inner = object_node
    for outer in object_node.ancestors():
        if outer.kind in _CONTROL and inner.kind != "DeclStmt":
            return range(object_node.at, inner.end)
        if outer.kind in ("CompoundStmt", "ForStmt", "FunctionDecl"):
            return range(object_node.at, outer.end)
        inner = outer
    return range(0)
