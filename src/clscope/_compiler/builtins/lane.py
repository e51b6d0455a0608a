"""A notation for writing builtins: arithmetic on a `Lane` appends the instructions that compute it.

An expansion runs under every check, as if the author had written it. So it chooses with `choose`, never with
a branch, which would report an uninitialised value that the program may never use. Whatever is long, or must
branch, is `pure`: it becomes a helper function that no check looks inside.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar, cast

from clscope._ir.builder import Builder, InstructionMaker
from clscope._ir.code import Call, CompareOp, ComputeOp, ConvertOp, Detail, FaultIf, Move, Return, Switch
from clscope._ir.details import FaultLabel
from clscope._ir.module import Function
from clscope._ir.types import F16, F32, F64, FLOATS, I1, INTEGERS, Type
from clscope._ir.values import Constant, Operand, Register, constant

PRECISION = {F16: 11, F32: 24, F64: 53}


class LaneWriter(NamedTuple):
    """Where instructions go, and the helper functions that they may call."""

    builder: Builder
    helpers: dict[str, Function]

    def constant(self, type: Type, value: float, signed: bool = True) -> Lane:
        return Lane(self, constant(type, value), signed)

    def emit(
        self, kind: InstructionMaker[Detail], types: Sequence[Type], args: Sequence[Lane], detail: Detail
    ) -> list[Lane]:
        results = self.builder.emit(kind, types, [arg.operand for arg in args], detail)
        return [Lane(self, result) for result in results]

    def fault_if(self, condition: Lane, label: FaultLabel, *values: Lane) -> None:
        """Report a fault where a condition holds. A pure function cannot, as no check looks inside it."""
        self.emit(FaultIf, (), (condition, *values), label)


class Lane:
    """One scalar. Where signedness matters, an operator takes its left operand's."""

    __slots__ = ("code", "operand", "signed", "type")

    def __init__(self, code: LaneWriter, operand: Operand, signed: bool = True) -> None:
        self.code, self.operand, self.signed = code, operand, signed
        self.type: Type = operand.type

    def like(self, value: Lane | float) -> Lane:
        """Return a Python number as a constant of this lane's type, and a lane as it is."""
        return value if isinstance(value, Lane) else self.code.constant(self.type, value, self.signed)

    def apply(self, op: ComputeOp, *rest: Lane | float) -> Lane:
        others = (self.like(other).operand for other in rest)
        return Lane(self.code, self.code.builder.apply(op, self.operand, *others), self.signed)

    def _pick(self, on_float: ComputeOp, on_signed: ComputeOp, on_unsigned: ComputeOp) -> ComputeOp:
        return on_float if self.type.is_float else on_signed if self.signed else on_unsigned

    def __add__(self, other: Lane | float) -> Lane:
        return self.apply("fadd" if self.type.is_float else "add", other)

    def __sub__(self, other: Lane | float) -> Lane:
        return self.apply("fsub" if self.type.is_float else "sub", other)

    def __rsub__(self, other: float) -> Lane:
        return self.like(other) - self

    def __mul__(self, other: Lane | float) -> Lane:
        return self.apply("fmul" if self.type.is_float else "mul", other)

    def __truediv__(self, other: Lane | float) -> Lane:
        return self.apply("fdiv", other)

    def __rtruediv__(self, other: float) -> Lane:
        return self.like(other) / self

    def __neg__(self) -> Lane:
        return self.apply("fneg") if self.type.is_float else 0 - self

    def __abs__(self) -> Lane:
        if self.type.is_float:
            return self.apply("fabs")
        return choose(self < 0, -self, self) if self.signed else self

    def __and__(self, other: Lane | int) -> Lane:
        return self.apply("and", other)

    def __or__(self, other: Lane | int) -> Lane:
        return self.apply("or", other)

    def __xor__(self, other: Lane | int) -> Lane:
        return self.apply("xor", other)

    def __invert__(self) -> Lane:
        return self ^ -1

    def __lshift__(self, count: Lane | int) -> Lane:
        return self.apply("shl", count)

    def __rshift__(self, count: Lane | int) -> Lane:
        return self.apply("ashr" if self.signed else "lshr", count)

    def _compare(self, op: ComputeOp, left: Lane | float, right: Lane | float) -> Lane:
        operands = self.like(left).operand, self.like(right).operand
        return Lane(self.code, self.code.builder.compare(cast(CompareOp, op), *operands), False)

    def __lt__(self, other: Lane | float) -> Lane:
        return self._compare(self._pick("flt", "slt", "ult"), self, other)

    def __le__(self, other: Lane | float) -> Lane:
        return self._compare(self._pick("fle", "sle", "ule"), self, other)

    def __gt__(self, other: Lane | float) -> Lane:
        return self._compare(self._pick("flt", "slt", "ult"), other, self)

    def __ge__(self, other: Lane | float) -> Lane:
        return self._compare(self._pick("fle", "sle", "ule"), other, self)

    def eq(self, other: Lane | float) -> Lane:
        return self._compare("feq" if self.type.is_float else "eq", self, other)

    def ne(self, other: Lane | float) -> Lane:
        return self._compare("fne" if self.type.is_float else "ne", self, other)

    def __bool__(self) -> bool:
        raise TypeError("a lane has no value until the kernel runs")

    def to(self, type: Type, signed: bool = True) -> Lane:
        """Convert the value as a C cast does, except that a float saturates an integer."""
        op: ConvertOp
        if self.type.is_float:
            op = "fconvert" if type.is_float else "fptosi" if signed else "fptoui"
        elif type.is_float:
            op = "sitofp" if self.signed else "uitofp"
        else:
            op = "trunc" if type.bits < self.type.bits else "sext" if self.signed else "zext"
        return Lane(self.code, self.code.builder.convert(op, self.operand, type), signed)

    def as_integer(self, signed: bool = False) -> Lane:
        """Return the same bits as an integer."""
        return Lane(
            self.code, self.code.builder.convert("bitcast", self.operand, INTEGERS[self.type.bits]), signed
        )

    def as_float(self) -> Lane:
        return Lane(self.code, self.code.builder.convert("bitcast", self.operand, FLOATS[self.type.bits]))

    def as_type_of(self, model: Lane) -> Lane:
        return self.as_float() if model.type.is_float else self.as_integer(model.signed)

    def has(self, mask: int) -> Lane:
        """Test for any of these bits. Only they need be defined."""
        if isinstance(self.operand, Constant) and self.operand.defined:
            return self.code.constant(I1, bool(self.operand.bits & mask), False)
        return (self.as_integer() & mask).ne(0)

    def top_bit(self) -> Lane:
        return self if self.type is I1 else self.has(1 << self.type.bits - 1)

    def is_nan(self) -> Lane:
        return self.ne(self)

    def is_infinite(self) -> Lane:
        return abs(self).eq(math.inf)

    def is_finite(self) -> Lane:
        return abs(self) < math.inf

    def variable(self) -> Lane:
        """Return a copy that `assign` may change."""
        return Lane(self.code, self.code.builder.one(Move, self.type, (self.operand,), None), self.signed)

    def assign(self, value: Lane) -> None:
        self.code.builder.assign(cast(Register, self.operand), value.operand)


def choose(condition: Lane, then: Lane | float, otherwise: Lane | float) -> Lane:
    """Select between two values, of which at least one is a lane."""
    model = then if isinstance(then, Lane) else cast(Lane, otherwise)
    then, otherwise = model.like(then), model.like(otherwise)
    if isinstance(condition.operand, Constant) and condition.operand.defined:
        return then if condition.operand.bits else otherwise
    selected = model.code.builder.select(condition.operand, then.operand, otherwise.operand)
    return Lane(model.code, selected, model.signed)


def minimum(x: Lane, y: Lane | float) -> Lane:
    return choose(x > y, y, x)


def maximum(x: Lane, y: Lane | float) -> Lane:
    return choose(x < y, y, x)


def clamp(x: Lane, lowest: Lane | float, highest: Lane | float) -> Lane:
    return minimum(maximum(x, lowest), highest)


def limits(type: Type, signed: bool) -> tuple[int, int]:
    """Return an integer type's least and greatest values."""
    return (~(type.mask >> 1), type.mask >> 1) if signed else (0, type.mask)


def switch(key: Lane, cases: dict[int, Callable[[], Sequence[Lane]]], default: Sequence[Lane]) -> list[Lane]:
    """Compute only the case that the key names. This branches, so it belongs in a pure function."""
    builder = key.code.builder
    results = [lane.variable() for lane in default]
    after, blocks = builder.new_block(), [builder.new_block() for _ in cases]
    key.code.emit(Switch, (), (key, *map(key.like, cases)), (after, *blocks))
    for builder.current, case in zip(blocks, cases.values(), strict=True):
        for result, value in zip(results, case(), strict=True):
            result.assign(value)
        builder.jump(after)
    builder.current = after
    return results


_Definition = TypeVar("_Definition", bound=Callable[..., Lane | Sequence[Lane]])


def pure(definition: _Definition) -> _Definition:
    """Turn a function of lanes into a call to a helper function, which is built once for each overload.

    Keyword arguments are known as the code is written, and are part of the overload. Integer results are
    signed.
    """
    returns_one: dict[str, bool] = {}

    def call(*args: Lane, **fixed: object) -> Lane | Sequence[Lane]:
        code = args[0].code
        overload = [f"{'' if arg.signed else 'u'}{arg.type}" for arg in args] + list(map(str, fixed.values()))
        name = ".".join(["builtin", definition.__name__.strip("_"), *overload])
        if name not in code.helpers or name not in returns_one:
            inner = LaneWriter(Builder(), code.helpers)
            parameters = tuple(Register(arg.type) for arg in args)
            value = definition(
                *(Lane(inner, p, a.signed) for p, a in zip(parameters, args, strict=True)), **fixed
            )
            returns_one[name] = isinstance(value, Lane)
            values = [value] if isinstance(value, Lane) else value
            inner.emit(Return, (), values, ())
            types = tuple(value.type for value in values)
            code.helpers[name] = Function(name, parameters, types, inner.builder.finish(), pure=True)
        results = code.emit(Call, code.helpers[name].returns, args, name)
        return results[0] if returns_one[name] else results

    return cast(_Definition, call)
