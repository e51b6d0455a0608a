"""Rewrites expressions.

An expression is taken in one of three ways: as a `value`, as a `pointer` together with its bounds, or as a
`place` to load from or store to. Whatever has to happen first, such as filling a temporary, is its `setup`,
which the nearest value around it puts in front with the comma operator. Text that needs no change is copied.
"""

from __future__ import annotations

from collections.abc import Iterable

from clscope._tools.harden import calls, updates
from clscope._tools.harden.c_types import CType
from clscope._tools.harden.frame import Frame, Plan
from clscope._tools.harden.helpers import Step
from clscope._tools.harden.places import Place, Pointer, grouped, is_simple, sequence
from clscope._tools.harden.program import is_access, is_kernel, is_printed, takes_address
from clscope._tools.harden.samplers import sampler_text
from clscope._tools.harden.syntax import Node
from clscope._tools.harden.text import Edit


class Expressions:
    def __init__(self, plan: Plan, frame: Frame) -> None:
        self.plan, self.frame = plan, frame
        self._program, self._syntax, self._provenance = plan.program, plan.syntax, plan.provenance

    def spliced(self, node: Node, parts: Iterable[tuple[Node, str]]) -> str:
        edits = [Edit(part.start, part.end, text) for part, text in parts]
        return self._syntax.text.edited(node.start, node.end, edits)

    def value(self, node: Node, *, used: bool = True) -> str:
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
        if node.kind == "CompoundAssignOperator" or node.op in updates.CHANGES:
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

    def unevaluated(self, node: Node) -> str:
        """Return an expression that the compiler works out, with nothing changed but names and samplers."""
        parts = []
        for part in node.walk():
            if part.op == "IntToOCLSampler":
                parts.append((part, self.value(part)))
            elif name := self.plan.renamed.get(self._program.variable(part) or part):
                parts.append((part.bare(), name))
        return self.spliced(node, parts)

    def _argument(self, node: Node) -> str:
        outer = node
        while outer.kind == "ImplicitCastExpr":
            outer = outer.children[0]
        return f"({self.value(node)})" if outer.op == "," else self.value(node)

    def may_trap(self, type: CType, divisor: Node) -> bool:
        return type.is_integer and not self._syntax.constant(divisor)

    def pointer(self, node: Node) -> Pointer:
        syntax, frame = self._syntax, self.frame
        if node.op == "NullToPointer":
            return Pointer([], f"({syntax.type(node).value().spelled()})0", "_CLS_NOTHING")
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
            return inner._replace(text=self.spliced(node, parts), at_start=at_start)
        if variable := self._provenance.variable_read(node):
            bounds = self._while_alive(frame.bounds(variable), node)
            if node.op == "=":
                return Pointer([self.value(node, used=False)], self.plan.name(variable), bounds)
            return Pointer([], self.value(node), bounds, self._is_kernels_argument(variable))
        held = frame.temporary(syntax.type(node))
        if self._program.callee(node):
            call, bounds = calls.call(self, node)
            return Pointer([f"{held} = {call}"], held, self._while_alive(bounds, node))
        slots = self.plan.ledger.ranges.get(syntax.type(node).target.space)
        if slots is None:
            raise syntax.refusal(node, "the object that this pointer points into cannot be found")
        bounds = f"_cls_find(_cls, {slots.start}, {slots.stop}, (_cls_size){held}, {frame.living(node)})"
        return Pointer([f"{held} = {self._argument(node)}"], held, bounds)

    def _is_kernels_argument(self, variable: Node) -> bool:
        function = variable.parent
        if function is None or not is_kernel(function) or function in self._program.called:
            return False
        return self._provenance.never_changes(variable)

    def _while_alive(self, bounds: str, node: Node) -> str:
        if self._provenance.bits and self._syntax.type(node).target.space == "private":
            return f"_cls_alive({bounds}, {self.frame.living(node)})"
        return bounds

    def _choice(self, node: Node) -> Pointer:
        held, bounds = self.frame.temporary(self._syntax.type(node)), self.frame.new_bounds()
        parts = [(node.children[0], self.value(node.children[0]))]
        for branch in node.children[1:]:
            chosen = self.pointer(branch)
            parts.append((branch, sequence([*chosen.setup, f"{bounds} = {chosen.bounds}"], chosen.text)))
        return Pointer([f"{held} = {self.spliced(node, parts)}"], held, bounds)

    def _address(self, node: Node) -> Pointer:
        place = self._in_memory(self.place(node.children[0]))
        if any(step.kind in ("swizzle", "lane") for step in place.steps):
            raise self._syntax.refusal(node, "a vector's lane has no address")
        setup, bounds = place.root.setup, place.root.bounds
        if place.thing in self._provenance.published and place.thing in self.plan.ledger.slots:
            setup = [*setup, f"_cls_publish(_cls, {self.plan.ledger.slots[place.thing]}, {bounds})"]
        return Pointer(setup, place.text() if node.op != "&" else f"&{place.text()}", bounds)

    def place(self, node: Node) -> Place:
        syntax, node = self._syntax, node.bare()
        if not is_access(node):
            thing = self._program.variable(node) or node
            return Place(Pointer([], self.value(node), ""), syntax.type(node), (), False, thing)
        base = next((child for child in node.children if syntax.is_pointer(child)), node.children[0])
        index = next((child for child in node.children if child is not base), None)
        text, number = (self._argument(index), syntax.constant(index)) if index else ("0", 0)
        if base.bare().op == "ArrayToPointerDecay":
            array = base.bare().children[0]
            length = syntax.type(array).length or 0
            # A member declared with one element is the old way to end a struct with a list of any length.
            bound = 0 if length == 1 and array.bare().kind == "MemberExpr" else length
            place, steps = (
                self.place(array),
                [Step("element", text, number is not None and number < length, bound)],
            )
        elif syntax.is_pointer(base):
            place = Place(self.pointer(base), syntax.type(base).target, (), True)
            steps = [Step("element", text, False)]
        else:
            place, lanes = self.place(base), syntax.type(base).length or 0
            steps = [Step("lane", text, number is not None and number < lanes, lanes)] if index else []
        if node.kind == "ExtVectorElementExpr" or (node.kind == "MemberExpr" and node.name):
            name = syntax.text.word(syntax.text.index_at(node.end) - 1)
            steps.append(Step("member" if node.kind == "MemberExpr" else "swizzle", f".{name}"))
        root = place.root if place.follows or place.steps else place.root._replace(text=self._primary(place))
        return place._replace(root=root, steps=(*place.steps, *steps))

    def _primary(self, place: Place) -> str:
        assert place.thing
        postfix = place.thing.kind in ("CallExpr", "StringLiteral") or is_simple(place.root.text)
        return place.root.text if postfix else f"({place.root.text})"

    def _in_memory(self, place: Place) -> Place:
        """Give a place's object a name, if it has none, and its bounds."""
        if place.follows or place.root.bounds:
            return place
        thing, setup, name = place.thing, place.root.setup, place.root.text
        assert thing
        if thing.kind == "CompoundLiteralExpr":
            type = place.type.pointer()
            held = self.frame.temporary(type)
            # To clang a compound literal is in no address space, so its address needs a detour.
            setup, name = [*setup, f"{held} = ({type.spelled()})(_cls_size)&{name}"], f"(*{held})"
        elif not thing.kind.endswith("VarDecl") and thing not in self.plan.renamed:
            if place.type.kind == "array":
                raise self._syntax.refusal(thing, "this array can be used only as an argument of `printf`")
            held = self.frame.temporary(place.type)
            setup, name = [*setup, f"{held} = {name}"], held
            place = place._replace(type=place.type.value())
        return place._replace(root=Pointer(setup, name, self.plan.ledger.bounds_of(thing, name), True))

    def through_pointer(self, place: Place) -> Place:
        """Return the same place as a helper takes it: behind a pointer."""
        if place.follows:
            return place
        place = self._in_memory(place)
        if place.type.kind == "array":
            return place._replace(type=place.type.target, follows=True)
        root = place.root._replace(text=f"&{place.root.text}")
        return place._replace(root=root, steps=(Step("element", "0", bound=1), *place.steps), follows=True)

    def checked(self, place: Place, node: Node, access: str, *stored: str) -> str:
        """Return the call that loads from a place behind a pointer or, given a value, stores to it."""
        root, type = place.root, self._syntax.type(node)
        helper = self.plan.helpers.access(bool(stored), place.type, place.steps, type, root.at_start)
        indices = [step.text for step in place.steps if step.kind in ("element", "lane")]
        arguments = [root.bounds, root.text, *indices, *stored, *self.frame.site(node, access)]
        return f"{helper}({', '.join(arguments)})"

    def _load(self, node: Node) -> str:
        place = self.place(node)
        if place.is_safe:
            return sequence(place.root.setup, place.text())
        if self._syntax.type(node).name == "void":
            return sequence(place.root.setup, f"(void){grouped(place.root.text)}")
        place = self.through_pointer(place)
        return sequence(place.root.setup, self.checked(place, node, "read"))

    def _assign(self, node: Node, used: bool) -> str:
        target, source = node.children
        variable = self._program.variable(target)
        if variable and self.has_own_bounds(variable):
            new, name = self.pointer(source), self.plan.name(variable)
            steps = [*new.setup, f"{name} = {new.text}", f"{self.frame.bounds(variable)} = {new.bounds}"]
            return sequence(steps, name) if used else sequence(steps[:-1], steps[-1])
        place = self.place(target)
        if place.is_safe:
            return self.spliced(node, [(target, place.text()), (source, self.value(source))])
        place = self.through_pointer(place)
        return sequence(place.root.setup, self.checked(place, target, "write", self.value(source)))

    def has_own_bounds(self, variable: Node) -> bool:
        """Say whether assigning to a variable can change the object that it points into."""
        return self._provenance.is_followed(variable) and not self._provenance.stays_in_one_object(variable)


def _operands(node: Node) -> list[Node]:
    """Return an expression's operands. Those of an initialiser are its leaves, however it is braced."""
    found: dict[int, Node] = {}
    for child in node.children:
        for operand in _operands(child) if child.kind == "InitListExpr" else [child]:
            if operand.is_expression and operand.start >= 0:
                found[operand.start] = operand
    return list(found.values())
