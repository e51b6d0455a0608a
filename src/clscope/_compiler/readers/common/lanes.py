"""Arithmetic on values that are split into lanes.

Operations and predicates have LLVM's names. An integer of an odd width, which only an optimiser makes,
lives zero-extended in the next wider register.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._ir.builder import Builder
from clscope._ir.code import Builtin, CompareOp, Compute, ComputeOp, ConvertOp, SignedArithmetic
from clscope._ir.details import Overload, Shape
from clscope._ir.types import I1, I8, I64, INTEGERS, PTR, Type
from clscope._ir.values import Constant, Operand, constant, undefined

Lanes = tuple[Operand, ...]
TypedLanes = tuple[TypeLayout, Lanes]

_SIGNED = frozenset(("sdiv", "srem", "ashr", "slt", "sle"))
_OVERFLOWING = frozenset(("add", "sub", "mul"))
_ON_BOOLEANS: dict[str, ComputeOp] = {"add": "xor", "sub": "xor", "mul": "and"}
# Each predicate's comparison in the IR, and whether its operands are swapped.
_INTEGER_PREDICATES: dict[str, tuple[CompareOp, bool]] = {
    "eq": ("eq", False), "ne": ("ne", False),
    "slt": ("slt", False), "sle": ("sle", False), "sgt": ("slt", True), "sge": ("sle", True),
    "ult": ("ult", False), "ule": ("ule", False), "ugt": ("ult", True), "uge": ("ule", True),
}  # fmt: skip
_FLOAT_PREDICATES: dict[str, tuple[CompareOp, bool]] = {
    "oeq": ("feq", False), "une": ("fne", False),
    "olt": ("flt", False), "ole": ("fle", False), "ogt": ("flt", True), "oge": ("fle", True),
}  # fmt: skip
_OPPOSITES = {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt", "ueq": "one", "uno": "ord"}


class LaneBuilder(Builder):
    """A builder whose operations take and give whole values."""

    def arithmetic(
        self, op: ComputeOp, layout: TypeLayout, left: Lanes, right: Lanes, *, signed: bool = False
    ) -> Lanes:
        """With `signed`, overflow is a bug."""
        type = layout.scalar
        if layout.bits != type.bits:
            if op in _SIGNED:
                left, right = self._sign_extended(left, layout), self._sign_extended(right, layout)
            return self._masked(
                [self.compute(op, type, pair) for pair in zip(left, right, strict=True)], layout
            )
        if type is I1:
            op, signed = _ON_BOOLEANS.get(op, op), False
        kind = SignedArithmetic if signed and op in _OVERFLOWING else Compute
        return tuple([self.one(kind, type, pair, op) for pair in zip(left, right, strict=True)])

    def unary(self, op: ComputeOp, value: Lanes) -> Lanes:
        return tuple(self.apply(op, lane) for lane in value)

    def inverted(self, value: Lanes) -> Lanes:
        return tuple(self.apply("xor", lane, -1) for lane in value)

    def compare_integers(self, predicate: str, layout: TypeLayout, left: Lanes, right: Lanes) -> Lanes:
        op, swapped = _INTEGER_PREDICATES[predicate]
        if layout.scalar is I1:
            widen: ConvertOp = "sext" if op in _SIGNED else "zext"
            left, right = (tuple(self.convert(widen, lane, I8) for lane in side) for side in (left, right))
        elif op in _SIGNED and layout.bits != layout.scalar.bits:
            left, right = self._sign_extended(left, layout), self._sign_extended(right, layout)
        return self._compare(op, swapped, left, right)

    def compare_floats(self, predicate: str, layout: TypeLayout, left: Lanes, right: Lanes) -> Lanes:
        if predicate in _FLOAT_PREDICATES:
            return self._compare(*_FLOAT_PREDICATES[predicate], left, right)
        if predicate in _OPPOSITES:
            return self.inverted(self.compare_floats(_OPPOSITES[predicate], layout, left, right))
        if predicate == "one":
            pairs = zip(
                self._compare("flt", False, left, right), self._compare("flt", True, left, right), strict=True
            )
            return tuple(self.compute("or", I1, pair) for pair in pairs)
        if predicate == "ord":
            pairs = zip(
                self._compare("feq", False, left, left),
                self._compare("feq", False, right, right),
                strict=True,
            )
            return tuple(self.compute("and", I1, pair) for pair in pairs)
        return (Constant(I1, predicate == "true"),) * len(left)

    def choose(self, condition: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
        conditions = condition * len(then) if len(condition) == 1 else condition
        return tuple(self.select(*lanes) for lanes in zip(conditions, then, otherwise, strict=True))

    def cast(self, op: ConvertOp, value: Lanes, source: TypeLayout, target: TypeLayout) -> Lanes:
        """Convert each lane. For `trunc`, `zext` and `sext`, the widths decide whether to cut or extend."""
        type = target.scalar
        if source.bits != source.scalar.bits and op in ("sext", "sitofp"):
            value = self._sign_extended(value, source)
        if op in ("trunc", "zext", "sext"):
            lanes = [self.resize(lane, type, signed=op == "sext") for lane in value]
        elif op == "ptrtoint":
            lanes = [self.resize(self.convert(op, lane, I64), type) for lane in value]
        elif op == "inttoptr":
            lanes = [self.convert(op, self.resize(lane, I64), PTR) for lane in value]
        elif source.scalar is I1:
            lanes = [self.convert(op, self.resize(lane, I8, signed=op == "sitofp"), type) for lane in value]
        elif type is I1:
            lanes = [self.resize(self.convert(op, lane, I8), I1) for lane in value]
        else:
            lanes = [self.convert(op, lane, type) for lane in value]
        return tuple(lanes) if target.bits == type.bits else self._masked(lanes, target)

    def resize(self, lane: Operand, type: Type, *, signed: bool = False) -> Operand:
        """Cut or extend an integer."""
        if lane.type is type:
            return lane
        if isinstance(lane, Constant) and lane.defined:
            return constant(type, lane.signed if signed else lane.bits)
        return self.compute(
            "trunc" if type.bits < lane.type.bits else "sext" if signed else "zext", type, (lane,)
        )

    def reinterpret(self, value: Lanes, source: TypeLayout, target: TypeLayout) -> Lanes:
        """Give a value's bits another type. Lane 0 holds the lowest."""
        if source.scalar is target.scalar and source.bits == target.bits:
            return value
        if source.bits * source.count != target.bits * target.count:
            raise Unreadable("a bitcast changes the size of its value")
        if max(source.bits, target.bits) % min(source.bits, target.bits):
            raise Unreadable(f"a bitcast from {source.bits}-bit to {target.bits}-bit lanes is not supported")
        pieces = [self._as_integer(lane) for lane in value]
        type = INTEGERS[target.scalar.bits]
        if source.bits > target.bits:
            shifts = range(0, source.bits, target.bits)
            pieces = [self.resize(self._shifted("lshr", p, n), type) for p in pieces for n in shifts]
        elif source.bits < target.bits:
            each = target.bits // source.bits
            pieces = [
                self._joined(pieces[n : n + each], source.bits, type) for n in range(0, len(pieces), each)
            ]
        if target.bits != type.bits:
            return self._masked(pieces, target)
        op: ConvertOp = "inttoptr" if target.scalar is PTR else "bitcast"
        return tuple(self.convert(op, piece, target.scalar) for piece in pieces)

    def builtin(self, name: str, parameters: Sequence[Shape], result: TypeLayout, args: Lanes) -> Lanes:
        return self.emit(Builtin, result.types, args, Overload(name, tuple(parameters), result.shape()))

    def _compare(self, op: CompareOp, swapped: bool, left: Lanes, right: Lanes) -> Lanes:
        pairs = zip(right, left, strict=True) if swapped else zip(left, right, strict=True)
        return tuple([self.compute(op, I1, pair) for pair in pairs])

    def _as_integer(self, lane: Operand) -> Operand:
        type = INTEGERS[lane.type.bits]
        if isinstance(lane, Constant) and lane.type is not PTR:
            return lane._replace(type=type)
        return self.convert("ptrtoint" if lane.type is PTR else "bitcast", lane, type)

    def _shifted(self, op: ComputeOp, lane: Operand, count: int) -> Operand:
        return self.apply(op, lane, count) if count else lane

    def _joined(self, pieces: Sequence[Operand], bits: int, type: Type) -> Operand:
        total = self.resize(pieces[0], type)
        for number, piece in enumerate(pieces[1:], 1):
            total = self.apply("or", total, self._shifted("shl", self.resize(piece, type), number * bits))
        return total

    def _sign_extended(self, value: Lanes, layout: TypeLayout) -> Lanes:
        spare = layout.scalar.bits - layout.bits
        return tuple(self.apply("ashr", self.apply("shl", lane, spare), spare) for lane in value)

    def _masked(self, value: Sequence[Operand], layout: TypeLayout) -> Lanes:
        return tuple(self.apply("and", lane, (1 << layout.bits) - 1) for lane in value)


def shuffled(lanes: Lanes, picks: Sequence[int]) -> Lanes:
    """Return the lanes that `picks` name. A pick past the end gives an undefined lane."""
    return tuple([lanes[pick] if 0 <= pick < len(lanes) else undefined(lanes[0].type) for pick in picks])


def zeros(layout: TypeLayout) -> Lanes:
    return tuple(Constant(type, 0) for type in layout.types)


def as_op(name: str) -> ComputeOp:
    return cast(ComputeOp, name)
