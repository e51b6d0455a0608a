"""Writes LLVM IR as text, which is many times quicker than building it as objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from clscope._ir.types import F32, F64, Type
from clscope._ir.values import Variable

# A half is held as its 16 bits, and a pointer as its offset beside its object's number.
LLVM_TYPE = {type: str(type) if type in (F32, F64) else f"i{type.bits}" for type in Type}
BITS_TYPE = {type: f"i{type.bits}" for type in Type}

# Attributes for calls. The less that a call may do to a kernel's memory, the more LLVM can keep in registers.
PURE = "nounwind willreturn nobuiltin memory(none)"
RUNTIME_STATE_ONLY = "nounwind memory(inaccessiblemem: readwrite)"
COLD_REPORT = "cold nounwind memory(argmem: read, inaccessiblemem: readwrite)"
ARGUMENT_MEMORY = "nounwind memory(argmem: readwrite, inaccessiblemem: readwrite)"
ANY_MEMORY = "nounwind"

# Accesses under different tags never overlap, which lets LLVM move one past another. In the metadata, node 0
# is the root, node 1 is empty, each region then has two nodes (a type and a tag), and the weights are last.
_REGIONS = ("buffers", "local", "private", "known", "state", "cells")
TAG = {region: f"!tbaa !{3 + 2 * place}" for place, region in enumerate(_REGIONS)}
LIKELY, UNLIKELY = f"!prof !{2 + 2 * len(_REGIONS)}", f"!prof !{3 + 2 * len(_REGIONS)}"
INVARIANT = "!invariant.load !1"
METADATA = "\n".join([
    '!0 = !{!"memory"}',
    "!1 = !{}",
    *(
        f'!{n} = !{{!"{region}", !0}}\n!{n + 1} = !{{!{n}, !{n}, i64 0}}'
        for n, region in zip(range(2, 99, 2), _REGIONS, strict=False)
    ),
    f'{LIKELY[6:]} = !{{!"branch_weights", i32 100000, i32 1}}',
    f'{UNLIKELY[6:]} = !{{!"branch_weights", i32 1, i32 100000}}',
])  # fmt: skip


class LlvmValue(NamedTuple):
    """A register's value, as LLVM operands.

    A pointer's `bits` are its offset. `shadow` has a bit set for each undefined bit, and `origin` says where
    they came from. `variable` is set on a pointer that was just formed from that variable's own address.
    """

    type: Type
    bits: str
    object: str = "0"
    shadow: str = "0"
    origin: str = "0"
    variable: Variable | None = None

    @property
    def typed(self) -> str:
        return f"{LLVM_TYPE[self.type]} {self.bits}"


def literal(operand: str) -> int | None:
    """Return an operand's value, if it is an integer constant."""
    return int(operand) if operand[0] in "-0123456789" else None


def signed(number: int) -> str:
    """Return a number as an i64 constant, wrapping."""
    return str((number + (1 << 63)) % (1 << 64) - (1 << 63))


def suffix_for(type: str) -> str:
    """Return a scalar type as it is written in the names of intrinsics."""
    return {"float": "f32", "double": "f64"}.get(type, type)


def module_of(definitions: Iterable[str], declarations: dict[str, str]) -> str:
    """Return the text of a module."""
    return "\n".join([*definitions, *declarations.values(), "attributes #0 = { nounwind }", METADATA])


def _type_in(argument: str) -> str:
    return argument[: argument.index(">") + 1] if argument[0] == "<" else argument.partition(" ")[0]


class Section:
    """Straight-line code that dominates its users, in which each expression is written once."""

    def __init__(self, prefix: str) -> None:
        self.lines: list[str] = []
        self._prefix = prefix
        self._names: dict[str, str] = {}

    def __call__(self, expression: str) -> str:
        if expression not in self._names:
            self._names[expression] = self.fresh(expression)
        return self._names[expression]

    def fresh(self, expression: str) -> str:
        name = f"%{self._prefix}{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name


class Writer:
    """Writes one function. `entry` runs once, first; calling the writer appends an expression to the body."""

    def __init__(self, declarations: dict[str, str]) -> None:
        self.entry = Section("e")
        self.lines: list[str] = []
        self.label = "entry"
        self._declarations = declarations
        self._labels = 0

    def __call__(self, expression: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def do(self, statement: str) -> None:
        self.lines.append(statement)

    def new_label(self) -> str:
        self._labels += 1
        return f"b{self._labels}"

    def begin(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def branch(self, condition: str, then: str, otherwise: str, weight: str = "") -> None:
        self.do(f"br i1 {condition}, label %{then}, label %{otherwise}{weight and ', '}{weight}")

    @contextmanager
    def when(self, condition: str, weight: str = UNLIKELY) -> Iterator[None]:
        """Run what is written in the `with` block only if the condition holds."""
        body, after = self.new_label(), self.new_label()
        self.branch(condition, body, after, weight)
        self.begin(body)
        yield
        self.do(f"br label %{after}")
        self.begin(after)

    def calling(self, result: str, name: str, attributes: str, *arguments: str) -> str:
        """Declare a function and return the expression that calls it. An untyped argument is an i64."""
        typed = [argument if " " in argument else f"i64 {argument}" for argument in arguments]
        if name not in self._declarations:
            parameters = ", ".join(map(_type_in, typed))
            self._declarations[name] = f"declare {result} @{name}({parameters}) {attributes}"
        return f"call {result} @{name}({', '.join(typed)})"

    def define(self, name: str, text: Callable[[], str]) -> None:
        """Add a function to the module, unless it is there."""
        if name not in self._declarations:
            self._declarations[name] = text()

    def binary(self, op: str, type: str, left: str, right: str | int) -> str:
        """Write an instruction, such as `add` or `icmp eq`, with two operands of one type."""
        return self(f"{op} {type} {left}, {right}")

    def negated(self, type: str, operand: str) -> str:
        """Flip the sign of a float."""
        return self(f"fneg {type} {operand}")

    def cast(self, op: str, source: str, operand: str, target: str) -> str:
        return self(f"{op} {source} {operand} to {target}")

    def saturated(self, op: str, source: str, operand: str, target: str) -> str:
        """Convert a float to the nearest integer towards zero that the target type can hold."""
        name = f"llvm.{op}.sat.{target}.{suffix_for(source)}"
        return self(self.calling(target, name, "", f"{source} {operand}"))

    def intrinsic(self, name: str, type: str, *operands: str, flag: str | None = None) -> str:
        """Call an LLVM intrinsic whose operands and result have one type. A `flag` is passed after them."""
        typed = [f"{type} {each}" for each in operands] + ([f"i1 {flag}"] if flag else [])
        return self(self.calling(type, f"llvm.{name}.{suffix_for(type)}", "", *typed))

    def overflows(self, op: str, type: str, left: str, right: str) -> str:
        """Return whether a signed `add`, `sub` or `mul` overflows."""
        pair, name = f"{{{type}, i1}}", f"llvm.s{op}.with.overflow.{type}"
        both = self(self.calling(pair, name, "", f"{type} {left}", f"{type} {right}"))
        return self(f"extractvalue {pair} {both}, 1")

    def pure_call(self, result: str, name: str, type: str, *operands: str) -> str:
        """Call a function of the runtime or of the C library that only computes, on operands of one type."""
        return self(self.calling(result, name, PURE, *(f"{type} {each}" for each in operands)))

    def clear(self, address: str, size: int, tag: str) -> None:
        """Set `size` bytes to zero."""
        call = self.calling("void", "llvm.memset.p0.i64", "", f"ptr {address}", "i8 0", str(size), "i1 false")
        self.do(f"{call}, {tag}")

    def add(self, left: str, right: str | int) -> str:
        """Add two i64s."""
        known, other = literal(left), literal(str(right))
        if known is not None and other is not None:
            return signed(known + other)
        return left if other == 0 else str(right) if known == 0 else self.binary("add", "i64", left, right)

    def past(self, pointer: str, distance: str | int) -> str:
        """Return the address `distance` bytes after a pointer."""
        return pointer if distance in (0, "0") else self(f"getelementptr i8, ptr {pointer}, i64 {distance}")

    def all(self, *conditions: str) -> str:
        result = "true"
        for condition in conditions:
            if condition != "true":
                result = condition if result == "true" else self.binary("and", "i1", result, condition)
        return result

    def any(self, *conditions: str) -> str:
        result = "false"
        for condition in conditions:
            if condition != "false":
                result = condition if result == "false" else self.binary("or", "i1", result, condition)
        return result

    def select(self, condition: str, type: str, then: str, otherwise: str) -> str:
        if then == otherwise or condition == "true":
            return then
        if condition == "false":
            return otherwise
        return self._chosen(condition, type, then, otherwise)

    def _chosen(self, condition: str, type: str, then: str, otherwise: str) -> str:
        return self(f"select i1 {condition}, {type} {then}, {type} {otherwise}")
