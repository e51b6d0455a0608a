"""Rewrites expressions.

An expression is taken in one of three ways: as a `value`, as a `pointer` together with its bounds, or as a
`place` to load from or store to. Whatever has to happen first, such as filling a temporary, is its `setup`,
which the nearest value around it puts in front with the comma operator. Text that needs no change is copied.
"""

from __future__ import annotations

from collections.abc import Iterable

from clscope._tools.harden import calls, updates
from clscope._tools.harden.c_types import CType
from clscope._tools.harden.helpers import AccessStep
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.places import AccessPath, BoundedPointer, grouped, is_simple, sequence
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.program import is_access, is_kernel, is_printed, takes_address
from clscope._tools.harden.runtime_bounds import IN_GENERIC, SPACE_BITS, converted
from clscope._tools.harden.samplers import sampler_text
from clscope._tools.harden.temporaries import Temporaries
from clscope._tools.harden.text import TextEdit


class ExpressionRewriter:
    """Gives the hardened text of the expressions of one function."""

    def __init__(self, plan: RewritePlan, temporaries: Temporaries) -> None:
        self.plan = plan
        self.temporaries = temporaries
        self._program = plan.program
        self._syntax = plan.syntax
        self._provenance = plan.provenance

    def spliced(self, node: AstNode, parts: Iterable[tuple[AstNode, str]]) -> str:
        """Return a node's source, with new text in place of some of its parts."""
        edits = [TextEdit(part.start, part.end, text) for part, text in parts]
        return self._syntax.text.edited(node.start, node.end, edits)

    def value(self, node: AstNode, *, used: bool = True) -> str:
        """Return the hardened text of an expression. Unless it is `used`, only its effects are kept."""
        syntax = self._syntax
        if node.op == "IntToOCLSampler":
            return sampler_text(syntax, node.children[0], webcl=self.plan.webcl)
        variable = self._program.variable(node)
        if variable and syntax.type(variable).name == "sampler_t" and variable.parent is None:
            return sampler_text(syntax, node, webcl=self.plan.webcl)  # clang cannot copy such a constant
        if node.kind in ("DeclRefExpr", "StringLiteral"):
            return self.plan.renamed.get(variable or node) or syntax.source(node)
        if node.kind in ("ConstantExpr", "UnaryExprOrTypeTraitExpr", "PredefinedExpr"):
            return self.unevaluated(node)
        if takes_address(node) and not is_printed(node):
            pointer = self.pointer(node)
            return sequence(pointer.setup, pointer.text)
        if is_access(node):
            return self._load(node)
        if node.kind == "CallExpr":
            return calls.call(self, node)[0]
        if node.kind == "CompoundAssignOperator" or node.op in updates.INCREMENTS:
            return updates.update(self, node, used)
        if node.op == "=":
            return self._assign(node, used)
        if node.op in ("/", "%") and self.may_trap(syntax.type(node), node.children[1]):
            helper = self.plan.helpers.division(node.op, syntax.type(node))
            return f"{helper}({self._argument(node.children[0])}, {self._argument(node.children[1])})"
        if node.op == ",":
            left, right = node.children
            return self.spliced(
                node, [(left, self.value(left, used=False)), (right, self.value(right, used=used))]
            )
        return self.spliced(node, [(part, self.value(part)) for part in _operands(node)])

    def unevaluated(self, node: AstNode) -> str:
        """Return an expression that the compiler works out, with nothing changed but names and samplers."""
        parts = []
        for part in node.walk():
            if part.op == "IntToOCLSampler":
                parts.append((part, self.value(part)))
            elif name := self.plan.renamed.get(self._program.variable(part) or part):
                parts.append((part.without_parentheses(), name))
        return self.spliced(node, parts)

    def _argument(self, node: AstNode) -> str:
        outer = node
        while outer.kind == "ImplicitCastExpr":
            outer = outer.children[0]
        return f"({self.value(node)})" if outer.op == "," else self.value(node)

    def may_trap(self, type: CType, divisor: AstNode) -> bool:
        """Say whether a division needs a check: it is of integers, and not by a positive constant."""
        return type.is_integer and not self._syntax.constant(divisor)

    def pointer(self, node: AstNode) -> BoundedPointer:
        """Return the hardened text of a pointer expression, with its bounds."""
        syntax = self._syntax
        temporaries = self.temporaries
        if node.op == "NullToPointer":
            return BoundedPointer([], f"({syntax.type(node).value().spelled()})0", "_CLS_NOTHING")
        if takes_address(node):
            return self._address(node)
        if node.kind == "ConditionalOperator":
            return self._choice(node)
        if operands := self._provenance.passed_through(node):
            inner = self.pointer(operands[0])
            if node.op == ",":
                return inner._replace(setup=[self.value(node.children[0], used=False), *inner.setup])
            parts = [
                (part, inner.text if part is operands[0] else self.value(part)) for part in node.children
            ]
            at_start = inner.at_start and (node.kind == "ParenExpr" or node.op == "NoOp")
            bounds = inner.bounds
            if self.plan.target.has_generic_pointers:
                bounds = converted(
                    bounds, syntax.type(operands[0]).target.space, syntax.type(node).target.space
                )
            return BoundedPointer(inner.setup, self.spliced(node, parts), bounds, at_start)
        if variable := self._provenance.variable_read(node):
            bounds = self._while_alive(temporaries.bounds(variable), node)
            if node.op == "=":
                return BoundedPointer([self.value(node, used=False)], self.plan.name(variable), bounds)
            return BoundedPointer([], self.value(node), bounds, self._is_kernels_argument(variable))
        held = temporaries.temporary(syntax.type(node))
        if self._program.callee(node):
            call, bounds = calls.call(self, node)
            return BoundedPointer([f"{held} = {call}"], held, self._while_alive(bounds, node))
        space = syntax.type(node).target.space
        if not self._provenance.lookup_spaces.issuperset(IN_GENERIC if space == "generic" else [space]):
            raise syntax.refusal(node, "the object that this pointer points into cannot be found")
        bounds = f"_cls_find(_cls, {SPACE_BITS[space]}, (_cls_size){held}, {temporaries.living(node)})"
        return BoundedPointer([f"{held} = {self._argument(node)}"], held, bounds)

    def _is_kernels_argument(self, variable: AstNode) -> bool:
        function = variable.parent
        if function is None or not is_kernel(function) or function in self._program.called:
            return False
        return self._provenance.never_changes(variable)

    def _while_alive(self, bounds: str, node: AstNode) -> str:
        if self._provenance.liveness_bits and self._syntax.type(node).target.space in ("private", "generic"):
            return f"_cls_alive({bounds}, {self.temporaries.living(node)})"
        return bounds

    def _choice(self, node: AstNode) -> BoundedPointer:
        held = self.temporaries.temporary(self._syntax.type(node))
        bounds = self.temporaries.new_bounds()
        parts = [(node.children[0], self.value(node.children[0]))]
        for branch in node.children[1:]:
            chosen = self.pointer(branch)
            parts.append((branch, sequence([*chosen.setup, f"{bounds} = {chosen.bounds}"], chosen.text)))
        return BoundedPointer([f"{held} = {self.spliced(node, parts)}"], held, bounds)

    def _address(self, node: AstNode) -> BoundedPointer:
        place = self._in_memory(self.place(node.children[0]))
        if any(step.kind in ("swizzle", "lane") for step in place.steps):
            raise self._syntax.refusal(node, "a vector's lane has no address")
        setup = place.root.setup
        bounds = place.root.bounds
        if place.object_node in self._provenance.published and place.object_node in self.plan.numbering.slots:
            setup = [*setup, self.plan.numbering.publishing(place.object_node, bounds)]
        return BoundedPointer(setup, place.text() if node.op != "&" else f"&{place.text()}", bounds)

    def place(self, node: AstNode) -> AccessPath:
        """Return the path to the memory that an expression names."""
        syntax = self._syntax
        node = node.without_parentheses()
        if not is_access(node):
            object_node = self._program.variable(node) or node
            return AccessPath(
                BoundedPointer([], self.value(node), ""), syntax.type(node), (), False, object_node
            )
        base = next((child for child in node.children if syntax.is_pointer(child)), node.children[0])
        index = next((child for child in node.children if child is not base), None)
        text, number = (self._argument(index), syntax.constant(index)) if index else ("0", 0)
        if base.without_parentheses().op == "ArrayToPointerDecay":
            array = base.without_parentheses().children[0]
            length = syntax.type(array).length or 0
            # A member declared with one element is the old way to end a struct with a list of any length.
            bound = 0 if length == 1 and array.without_parentheses().kind == "MemberExpr" else length
            place = self.place(array)
            steps = [AccessStep("element", text, number is not None and number < length, bound)]
        elif syntax.is_pointer(base):
            place = AccessPath(self.pointer(base), syntax.type(base).target, (), True)
            steps = [AccessStep("element", text, False)]
        else:
            place = self.place(base)
            lanes = syntax.type(base).length or 0
            steps = [AccessStep("lane", text, number is not None and number < lanes, lanes)] if index else []
        if node.kind == "ExtVectorElementExpr" or (node.kind == "MemberExpr" and node.name):
            name = syntax.text.word(syntax.text.index_at(node.end) - 1)
            steps.append(AccessStep("member" if node.kind == "MemberExpr" else "swizzle", f".{name}"))
        root = place.root if place.follows or place.steps else place.root._replace(text=self._primary(place))
        return place._replace(root=root, steps=(*place.steps, *steps))

    def _primary(self, place: AccessPath) -> str:
        assert place.object_node
        postfix = place.object_node.kind in ("CallExpr", "StringLiteral") or is_simple(place.root.text)
        return place.root.text if postfix else f"({place.root.text})"

    def _in_memory(self, place: AccessPath) -> AccessPath:
        """Give a place's object a name, if it has none, and its bounds."""
        if place.follows or place.root.bounds:
            return place
        object_node = place.object_node
        setup = place.root.setup
        name = place.root.text
        assert object_node
        if object_node.kind == "CompoundLiteralExpr":
            type = place.type.pointer()
            held = self.temporaries.temporary(type)
            # To clang a compound literal is in no address space, so its address needs a detour.
            setup = [*setup, f"{held} = ({type.spelled()})(_cls_size)&{name}"]
            name = f"(*{held})"
        elif not object_node.kind.endswith("VarDecl") and object_node not in self.plan.renamed:
            if place.type.kind == "array":
                raise self._syntax.refusal(
                    object_node, "this array can be used only as an argument of `printf`"
                )
            held = self.temporaries.temporary(place.type)
            setup = [*setup, f"{held} = {name}"]
            name = held
            place = place._replace(type=place.type.value())
        return place._replace(
            root=BoundedPointer(setup, name, self.plan.numbering.bounds_of(object_node, name), True)
        )

    def through_pointer(self, place: AccessPath) -> AccessPath:
        """Return the same place as a helper takes it: behind a pointer."""
        if place.follows:
            return place
        place = self._in_memory(place)
        if place.type.kind == "array":
            return place._replace(type=place.type.target, follows=True)
        root = place.root._replace(text=f"&{place.root.text}")
        return place._replace(
            root=root, steps=(AccessStep("element", "0", bound=1), *place.steps), follows=True
        )

    def checked(self, place: AccessPath, node: AstNode, access: str, *stored: str) -> str:
        """Return the call that loads from a place behind a pointer or, given a value, stores to it."""
        root = place.root
        type = self._syntax.type(node)
        helper = self.plan.helpers.access(bool(stored), place.type, place.steps, type, root.at_start)
        indices = [step.text for step in place.steps if step.kind in ("element", "lane")]
        arguments = [root.bounds, root.text, *indices, *stored, *self.temporaries.site(node, access)]
        return f"{helper}({', '.join(arguments)})"

    def _load(self, node: AstNode) -> str:
        place = self.place(node)
        if place.is_safe:
            return sequence(place.root.setup, place.text())
        if self._syntax.type(node).name == "void":
            return sequence(place.root.setup, f"(void){grouped(place.root.text)}")
        place = self.through_pointer(place)
        return sequence(place.root.setup, self.checked(place, node, "read"))

    def _assign(self, node: AstNode, used: bool) -> str:
        target, source = node.children
        variable = self._program.variable(target)
        if variable and self.has_own_bounds(variable):
            new = self.pointer(source)
            name = self.plan.name(variable)
            steps = [
                *new.setup,
                f"{name} = {new.text}",
                f"{self.temporaries.bounds(variable)} = {new.bounds}",
            ]
            return sequence(steps, name) if used else sequence(steps[:-1], steps[-1])
        place = self.place(target)
        if place.is_safe:
            return self.spliced(node, [(target, place.text()), (source, self.value(source))])
        place = self.through_pointer(place)
        return sequence(place.root.setup, self.checked(place, target, "write", self.value(source)))

    def has_own_bounds(self, variable: AstNode) -> bool:
        """Say whether assigning to a variable can change the object that it points into."""
        return self._provenance.carries_bounds(variable) and not self._provenance.stays_in_one_object(
            variable
        )


def _operands(node: AstNode) -> list[AstNode]:
    """Return an expression's operands. Those of an initialiser are its leaves, however it is braced."""
    found: dict[int, AstNode] = {}
    for child in node.children:
        for operand in _operands(child) if child.kind == "InitListExpr" else [child]:
            if operand.is_expression and operand.start >= 0:
                found[operand.start] = operand
    return list(found.values())
