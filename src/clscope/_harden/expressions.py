"""Rewrites expressions.

An expression is taken in one of three ways: as a `value`, as a `pointer` together with its bounds, or as a
`place` to load from or store to. Whatever has to happen first, such as filling a temporary, is its `setup`,
which the nearest value around it puts in front with the comma operator. Text that needs no change is copied.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clscope._harden import builtins
from clscope._harden.c_types import CType
from clscope._harden.frame import Frame, Plan
from clscope._harden.helpers import Step
from clscope._harden.program import is_access, is_kernel, is_printed, takes_address
from clscope._harden.samplers import sampler_text
from clscope._harden.syntax import Node
from clscope._harden.text import Edit

_CHANGES = ("++", "--")
_INDEX = CType("scalar", "long")


class Pointer(NamedTuple):
    setup: list[str]
    text: str
    bounds: str
    at_start: bool = False


class Place(NamedTuple):
    """`steps` lead from `root`. That is a pointer to `type` if `follows`, and else an object of `type`."""

    root: Pointer
    type: CType
    steps: tuple[Step, ...]
    follows: bool
    thing: Node | None = None  # the object, unless the root is a pointer

    @property
    def is_safe(self) -> bool:
        return not self.follows and all(step.safe for step in self.steps)

    def text(self) -> str:
        path = "".join(s.text if s.kind in ("member", "swizzle") else f"[{s.text}]" for s in self.steps)
        return (_grouped(self.root.text) if self.follows else self.root.text) + path


def sequence(setup: Sequence[str], text: str) -> str:
    return f"({', '.join([*setup, text])})" if setup else text


def _is_simple(text: str) -> bool:
    return re.fullmatch(r"\w+", text) is not None


def _grouped(text: str) -> str:
    return text if _is_simple(text) else f"({text})"


class Expressions:
    def __init__(self, plan: Plan, frame: Frame) -> None:
        self._plan, self._frame = plan, frame
        self._program, self._syntax, self._provenance = plan.program, plan.syntax, plan.provenance

    def spliced(self, node: Node, parts: Iterable[tuple[Node, str]]) -> str:
        edits = [Edit(part.start, part.end, text) for part, text in parts]
        return self._syntax.text.edited(node.start, node.end, edits)

    def value(self, node: Node, *, used: bool = True) -> str:
        syntax = self._syntax
        if node.op == "IntToOCLSampler":
            return sampler_text(syntax, node.children[0], webcl=self._plan.webcl)
        variable = self._program.variable(node)
        if variable and syntax.type(variable).name == "sampler_t" and variable.parent is None:
            return sampler_text(syntax, node, webcl=self._plan.webcl)  # clang cannot copy such a constant
        if node.kind in ("DeclRefExpr", "StringLiteral"):
            return self._plan.renamed.get(variable or node) or syntax.source(node)
        if node.kind in ("ConstantExpr", "UnaryExprOrTypeTraitExpr", "PredefinedExpr"):
            return self.unevaluated(node)
        if takes_address(node) and not is_printed(node):
            pointer = self.pointer(node)
            return sequence(pointer.setup, pointer.text)
        if is_access(node):
            return self._load(node)
        if node.kind == "CallExpr":
            return self._call(node)[0]
        if node.kind == "CompoundAssignOperator" or node.op in _CHANGES:
            return self._update(node, used)
        if node.op == "=":
            return self._assign(node, used)
        if node.op in ("/", "%") and self._may_trap(syntax.type(node), node.children[1]):
            helper = self._plan.helpers.division(node.op, syntax.type(node))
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
            elif name := self._plan.renamed.get(self._program.variable(part) or part):
                parts.append((part.bare(), name))
        return self.spliced(node, parts)

    def _argument(self, node: Node) -> str:
        outer = node
        while outer.kind == "ImplicitCastExpr":
            outer = outer.children[0]
        return f"({self.value(node)})" if outer.op == "," else self.value(node)

    def _may_trap(self, type: CType, divisor: Node) -> bool:
        return type.is_integer and not self._syntax.constant(divisor)

    def pointer(self, node: Node) -> Pointer:
        syntax, frame = self._syntax, self._frame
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
                return Pointer([self.value(node, used=False)], self._plan.name(variable), bounds)
            return Pointer([], self.value(node), bounds, self._is_kernels_argument(variable))
        held = frame.temporary(syntax.type(node))
        if self._program.callee(node):
            call, bounds = self._call(node)
            return Pointer([f"{held} = {call}"], held, self._while_alive(bounds, node))
        slots = self._plan.ledger.ranges.get(syntax.type(node).target.space)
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
            return f"_cls_alive({bounds}, {self._frame.living(node)})"
        return bounds

    def _choice(self, node: Node) -> Pointer:
        held, bounds = self._frame.temporary(self._syntax.type(node)), self._frame.new_bounds()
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
        if place.thing in self._provenance.published and place.thing in self._plan.ledger.slots:
            setup = [*setup, f"_cls_publish(_cls, {self._plan.ledger.slots[place.thing]}, {bounds})"]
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
        postfix = place.thing.kind in ("CallExpr", "StringLiteral") or _is_simple(place.root.text)
        return place.root.text if postfix else f"({place.root.text})"

    def _in_memory(self, place: Place) -> Place:
        """Give a place's object a name, if it has none, and its bounds."""
        if place.follows or place.root.bounds:
            return place
        thing, setup, name = place.thing, place.root.setup, place.root.text
        assert thing
        if thing.kind == "CompoundLiteralExpr":
            type = place.type.pointer()
            held = self._frame.temporary(type)
            # To clang a compound literal is in no address space, so its address needs a detour.
            setup, name = [*setup, f"{held} = ({type.spelled()})(_cls_size)&{name}"], f"(*{held})"
        elif not thing.kind.endswith("VarDecl") and thing not in self._plan.renamed:
            if place.type.kind == "array":
                raise self._syntax.refusal(thing, "this array can be used only as an argument of `printf`")
            held = self._frame.temporary(place.type)
            setup, name = [*setup, f"{held} = {name}"], held
            place = place._replace(type=place.type.value())
        return place._replace(root=Pointer(setup, name, self._plan.ledger.bounds_of(thing, name), True))

    def _through_pointer(self, place: Place) -> Place:
        """Return the same place as a helper takes it: behind a pointer."""
        if place.follows:
            return place
        place = self._in_memory(place)
        if place.type.kind == "array":
            return place._replace(type=place.type.target, follows=True)
        root = place.root._replace(text=f"&{place.root.text}")
        return place._replace(root=root, steps=(Step("element", "0", bound=1), *place.steps), follows=True)

    def _checked(self, place: Place, node: Node, access: str, *stored: str) -> str:
        """Return the call that loads from a place behind a pointer or, given a value, stores to it."""
        root, type = place.root, self._syntax.type(node)
        helper = self._plan.helpers.access(bool(stored), place.type, place.steps, type, root.at_start)
        indices = [step.text for step in place.steps if step.kind in ("element", "lane")]
        arguments = [root.bounds, root.text, *indices, *stored, *self._frame.site(node, access)]
        return f"{helper}({', '.join(arguments)})"

    def _load(self, node: Node) -> str:
        place = self.place(node)
        if place.is_safe:
            return sequence(place.root.setup, place.text())
        if self._syntax.type(node).name == "void":
            return sequence(place.root.setup, f"(void){_grouped(place.root.text)}")
        place = self._through_pointer(place)
        return sequence(place.root.setup, self._checked(place, node, "read"))

    def _assign(self, node: Node, used: bool) -> str:
        target, source = node.children
        variable = self._program.variable(target)
        if variable and self.has_own_bounds(variable):
            new, name = self.pointer(source), self._plan.name(variable)
            steps = [*new.setup, f"{name} = {new.text}", f"{self._frame.bounds(variable)} = {new.bounds}"]
            return sequence(steps, name) if used else sequence(steps[:-1], steps[-1])
        place = self.place(target)
        if place.is_safe:
            return self.spliced(node, [(target, place.text()), (source, self.value(source))])
        place = self._through_pointer(place)
        return sequence(place.root.setup, self._checked(place, target, "write", self.value(source)))

    def has_own_bounds(self, variable: Node) -> bool:
        """Say whether assigning to a variable can change the object that it points into."""
        return self._provenance.is_followed(variable) and not self._provenance.stays_in_one_object(variable)

    def _update(self, node: Node, used: bool) -> str:
        """Rewrite `+=`, `++` and their kin as a load and a store, so that `a += b * c` is still fused."""
        syntax, target = self._syntax, node.children[0]
        type, op = syntax.type(target).value(), node.op[0] if node.op in _CHANGES else node.op[:-1]
        source = node.children[1] if len(node.children) > 1 else None
        computed = syntax.printed_type(node, "computeResultType") if source else type
        divides = source is not None and op in ("/", "%") and self._may_trap(computed, source)
        place = self.place(target)
        one = f"({type.spelled()})1" if type.kind == "vector" else "1"
        operand = self.value(source) if source else one
        if place.is_safe and not divides:
            return self.spliced(node, [(target, place.text()), *([(source, operand)] if source else [])])

        setup: list[str] = []
        if source and self._has_effects(source):
            operand = self._held(operand, syntax.type(source), setup)
        if not place.is_safe:
            place = self._repeatable(self._through_pointer(place), setup)
        old = place.text() if place.is_safe else self._checked(place, target, "")
        keeps_old = used and node.data.get("isPostfix")
        if keeps_old:
            old = self._held(old, type, setup)
        if divides:
            new = f"{self._plan.helpers.division(op, computed)}({old}, {operand})"
        else:
            new = f"{old} {op} {_grouped(operand)}"
        store = f"{old} = {new}" if place.is_safe else self._checked(place, target, "write", new)
        return sequence([*setup, store], old) if keeps_old else sequence(setup, store)

    def _has_effects(self, node: Node) -> bool:
        return any(
            part.kind == "CompoundAssignOperator"
            or part.op in ("=", *_CHANGES)
            or self._program.callee(part)
            or (part.kind == "CallExpr" and part.children[0].written().name.startswith("atom"))
            for part in node.walk(evaluated=True)
        )

    def _held(self, text: str, type: CType, setup: list[str]) -> str:
        if _is_simple(text):
            return text
        name = self._frame.temporary(type)
        setup.append(f"{name} = {text}")
        return name

    def _repeatable(self, place: Place, setup: list[str]) -> Place:
        """Return a place whose text can be evaluated twice."""
        setup += place.root.setup
        root = place.root._replace(text=self._held(place.root.text, place.type.pointer(), setup))
        steps = [
            step._replace(text=self._held(step.text, _INDEX, setup))
            if step.kind in ("element", "lane")
            else step
            for step in place.steps
        ]
        return place._replace(root=root, steps=tuple(steps))

    def _call(self, node: Node) -> tuple[str, str]:
        """Return a call, and the variable that receives the bounds of its result."""
        syntax, plan = self._syntax, self._plan
        named, *arguments = node.children
        callee, name = self._program.callee(node), named.written().name
        wrapper = None if callee else builtins.wrapper_for(name)
        types = [syntax.type(argument) for argument in arguments] if callee or wrapper else []
        if not callee and (not wrapper or any(type.name == "sampler_t" for type in types)):
            return self.spliced(node, [(argument, self.value(argument)) for argument in arguments]), ""
        setup, bounds, texts = [], [], []
        for argument, type in zip(arguments, types, strict=True):
            if type.kind == "pointer":
                pointer = self.pointer(argument)
                setup += pointer.setup
                bounds.append(pointer.bounds)
                texts.append(pointer.text)
            else:
                texts.append(self.value(argument))
        result = ""
        if wrapper:
            name = wrapper.define(plan.helpers, builtins.Call(name, types, syntax.type(node)))
            texts = [*bounds, *texts, *(self._frame.site(node, wrapper.access) if wrapper.access else ())]
        elif callee:
            name, texts = plan.called_name(callee), texts + bounds
            if self._program.returns_pointer(callee):
                texts.append(f"&{(result := self._frame.new_bounds())}")
            texts += ["_cls"] if plan.has_context else []
            texts += [self._frame.living(node)] if self._provenance.bits else []
        return sequence(setup, f"{name}({', '.join(texts)})"), result


def _operands(node: Node) -> list[Node]:
    """Return an expression's operands. Those of an initialiser are its leaves, however it is braced."""
    found: dict[int, Node] = {}
    for child in node.children:
        for operand in _operands(child) if child.kind == "InitListExpr" else [child]:
            if operand.is_expression and operand.start >= 0:
                found[operand.start] = operand
    return list(found.values())
