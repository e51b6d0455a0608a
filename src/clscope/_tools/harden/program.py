"""A program's functions, variables and objects, and the calls between them."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from clscope._tools.harden.syntax import Node, Syntax

_CONTROL = ("IfStmt", "WhileStmt", "DoStmt", "ForStmt", "SwitchStmt")
_KERNEL = ("OpenCLKernelAttr", "DeviceKernelAttr")


class Program:
    """Functions are known by their first declaration, and `definitions` leads from that to the body."""

    def __init__(self, syntax: Syntax) -> None:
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

    def definition(self, node: Node) -> Node | None:
        """Return the definition of the function that a node names or declares."""
        declared = self.syntax.declaration(node)
        return self.definitions.get(declared) if declared else None

    def callee(self, node: Node) -> Node | None:
        """Return the function that a node calls, if it is a call to one of the program's own."""
        return self.definition(node.children[0].written()) if node.kind == "CallExpr" else None

    def variable(self, node: Node) -> Node | None:
        """Return the variable that an expression simply names."""
        node = node.bare()
        declared = self.syntax.declaration(node) if node.kind == "DeclRefExpr" else None
        return declared if declared and declared.kind.endswith("VarDecl") else None

    def root(self, place: Node) -> tuple[Node, bool]:
        """Return what a place is part of, and whether that is a pointer to follow rather than an object."""
        syntax = self.syntax
        while True:
            place = place.bare()
            if not is_access(place):
                return self.variable(place) or place, False
            base = next((child for child in place.children if syntax.is_pointer(child)), place.children[0])
            if base.bare().op == "ArrayToPointerDecay":
                place = base.bare().children[0]
            elif syntax.is_pointer(base):
                return base, True
            else:
                place = base

    def returns_pointer(self, function: Node) -> bool:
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


def is_kernel(function: Node) -> bool:
    return bool(function.of_kind(*_KERNEL))


def parameters(function: Node) -> list[Node]:
    return function.of_kind("ParmVarDecl")


def is_access(node: Node) -> bool:
    """Say whether an expression picks a part of an object, or follows a pointer."""
    if node.kind == "UnaryOperator":
        return node.op == "*"
    return node.kind in ("ArraySubscriptExpr", "MemberExpr", "ExtVectorElementExpr")


def takes_address(node: Node) -> bool:
    return node.op == "ArrayToPointerDecay" or (node.kind == "UnaryOperator" and node.op == "&")


def is_printed(node: Node) -> bool:
    """Say whether a string goes straight to `printf`, which is the one place where it must stay a literal."""
    for ancestor in node.ancestors():
        if ancestor.kind == "CallExpr":
            return ancestor.children[0].written().name == "printf"
        if ancestor.kind not in ("ParenExpr", "ImplicitCastExpr", "ConditionalOperator"):
            break
    return False


def lifetime(thing: Node) -> range:
    """Return the offsets at which a private variable or a compound literal is alive."""
    inner = thing
    for outer in thing.ancestors():
        if outer.kind in _CONTROL and inner.kind != "DeclStmt":
            return range(thing.at, inner.end)
        if outer.kind in ("CompoundStmt", "ForStmt", "FunctionDecl"):
            return range(thing.at, outer.end)
        inner = outer
    return range(0)
