"""The contents of constant variables."""

from __future__ import annotations

from clscope._compiler.readers.common.layouts import MOST_CONSTANT_BYTES, TypeLayout, Unreadable
from clscope._compiler.readers.spirv.declarations import Declarations
from clscope._compiler.readers.spirv.grammar import OPCODES
from clscope._ir.values import Constant, Variable

_Contents = tuple[bytes, tuple[tuple[int, Variable, int], ...]]
_CASTS = ("Bitcast", "ConvertPtrToU", "ConvertUToPtr", "PtrCastToGeneric", "GenericCastToPtr")


class SpirvInitialiser:
    """Lays constants out in memory. One constant may be a part of many, so each is laid out once."""

    def __init__(self, declared: Declarations) -> None:
        self._declared = declared
        self._known: dict[int, _Contents] = {}

    def fill(self, variable: Variable, constant: int) -> None:
        variable.initial, variable.pointers = self._contents(constant)
        if len(variable.initial) != variable.size:
            raise KeyError(constant)

    def _layout(self, id: int) -> TypeLayout:
        declared = self._declared
        return (
            declared.values[id][0]
            if id in declared.values
            else declared.types[declared.composites[id].words[0]]
        )

    def _contents(self, id: int) -> _Contents:
        if id not in self._known:
            self._known[id] = self._lay_out(id, self._layout(id))
        return self._known[id]

    def _lay_out(self, id: int, layout: TypeLayout) -> _Contents:
        if layout.size > MOST_CONSTANT_BYTES:
            raise Unreadable(f"a constant is larger than the limit of {MOST_CONSTANT_BYTES >> 20} MiB")
        statement = self._declared.composites.get(id)
        if statement is None or statement.op == "SpecConstantOp":
            target, bits = self._scalar(id)
            if target is None:
                return (bits & layout.scalar.mask).to_bytes(layout.size, "little"), ()
            if layout.size != 8:
                raise Unreadable("a constant holds part of an address")
            return bytes(8), ((0, target, bits),)
        if not statement.op.endswith("Composite"):
            return bytes(layout.size), ()
        if layout.count != len(statement.words[2:]):
            raise KeyError(id)
        data, pointers = bytearray(layout.size), []
        for (start, part), constant in zip(layout.parts(), statement.words[2:], strict=True):
            piece, addresses = self._contents(constant)
            if len(piece) != part.size:
                raise KeyError(constant)
            data[start : start + part.size] = piece
            pointers += [(start + at, target, addend) for at, target, addend in addresses]
        return bytes(data), tuple(pointers)

    def _scalar(self, id: int) -> tuple[Variable | None, int]:
        """Return a number, or an address as a variable and a distance from it."""
        if id in self._declared.values:
            (lane,) = self._declared.values[id][1]
            return (
                (lane, 0)
                if isinstance(lane, Variable)
                else (None, lane.bits if isinstance(lane, Constant) else 0)
            )
        statement = self._declared.composites[id]
        if statement.op != "SpecConstantOp":
            return None, 0
        _, _, opcode, base, *rest = statement.words
        op, (target, distance) = OPCODES[opcode], self._scalar(base)
        if op in _CASTS:
            return target, distance
        if not op.endswith("AccessChain") or (layout := self._layout(base).element) is None:
            raise Unreadable(f"`Op{op}` in the value of a constant is not supported")
        indices = [
            Constant(self._layout(index).scalar, self._declared.number(index)).signed for index in rest
        ]
        if "Ptr" in op:
            distance += indices.pop(0) * layout.size
        return target, distance + layout.offset_of(indices)
