"""Literals, and the contents of constant variables."""

from __future__ import annotations

import struct
from collections.abc import Mapping

from clscope._compiler.readers.common.layouts import MOST_CONSTANT_BYTES, TypeLayout, Unreadable
from clscope._compiler.readers.llvm.syntax import TypeTable, split, unescaped
from clscope._ir.types import F16, F64
from clscope._ir.values import Constant, Variable

_WORDS = {"true": 1, "false": 0, "null": 0, "zeroinitializer": 0}
_BLANK = ("zeroinitializer", "undef", "poison", "null")


def scalar(layout: TypeLayout, text: str) -> Constant:
    type = layout.scalar
    if text in _WORDS:
        return Constant(type, _WORDS[text])
    if not type.is_float:
        return Constant(type, int(text) & ((1 << layout.bits) - 1))
    if type is F16:
        return Constant(type, int(text[3:], 16))
    # A float is written as the double of the same value.
    raw = bytes.fromhex(text[2:].zfill(16)) if text.startswith("0x") else struct.pack(">d", float(text))
    bits = int.from_bytes(raw)
    if type is F64:
        return Constant(type, bits)
    sign, exponent, fraction = bits >> 63, bits >> 52 & 0x7FF, bits & (1 << 52) - 1
    if exponent == 0x7FF:
        # An infinity or a NaN is repacked by hand, as the processor would make a signalling NaN quiet.
        # A float has a sign, 8 bits of exponent, and the top 23 of the double's 52 bits of fraction.
        return Constant(type, sign << 31 | 0xFF << 23 | fraction >> 52 - 23)
    return Constant(type, int.from_bytes(struct.pack(">f", *struct.unpack(">d", raw))))


def elements(layout: TypeLayout, text: str) -> list[str]:
    """Return the type and value of each part of a vector, array or struct literal."""
    if text.startswith("splat ("):
        return [text[7:-1]] * layout.count
    if text.startswith('c"'):
        return [f"i8 {byte}" for byte in unescaped(text[2:-1])]
    return split((text[2:-2] if layout.kind == "struct" and text[0] == "<" else text[1:-1]).strip())


def expression(text: str) -> tuple[str, str]:
    """Return a constant expression's operation and its operands."""
    head, _, operands = text.partition(" (")
    return head.partition(" ")[0], operands[:-1]


class LlvmInitialiser:
    """Fills in constant variables. `variables` has all of the module's, by `@name`."""

    def __init__(self, types: TypeTable, variables: Mapping[str, Variable]) -> None:
        self._types, self._variables = types, variables

    def fill(self, variable: Variable, layout: TypeLayout, text: str) -> None:
        if layout.size > MOST_CONSTANT_BYTES:
            raise Unreadable(f"a constant is larger than the limit of {MOST_CONSTANT_BYTES >> 20} MiB")
        data = bytearray(layout.size)
        self._write(variable, data, 0, layout, text)
        variable.initial = bytes(data)

    def _write(self, variable: Variable, data: bytearray, at: int, layout: TypeLayout, text: str) -> None:
        if text in _BLANK:
            return
        if text.startswith('c"'):
            data[at : at + layout.size] = unescaped(text[2:-1])
        elif layout.kind in ("vector", "array", "struct"):
            for (offset, part), element in zip(layout.parts(), elements(layout, text), strict=True):
                self._write(variable, data, at + offset, part, self._types.take(element)[1])
        elif text[0] == "@" or text[-1] == ")":
            target, addend = self._address(text)
            if target is None:
                data[at : at + layout.size] = (addend & layout.scalar.mask).to_bytes(layout.size, "little")
            elif layout.size == 8:
                variable.pointers += ((at, target, addend),)
            else:
                raise Unreadable("a constant holds part of an address")
        else:
            data[at : at + layout.size] = scalar(layout, text).bits.to_bytes(layout.size, "little")

    def _address(self, text: str) -> tuple[Variable | None, int]:
        if text[0] == "@":
            if text not in self._variables:
                raise Unreadable("pointers to functions are not supported")
            return self._variables[text], 0
        if text[-1] != ")":
            return None, 0 if text in _BLANK else int(text)
        op, operands = expression(text)
        if op in ("bitcast", "addrspacecast", "inttoptr", "ptrtoint"):
            return self._address(self._types.take(operands.rpartition(" to ")[0])[1])
        if op != "getelementptr":
            raise Unreadable(f"`{op}` in the value of a constant is not supported")
        type, base, *steps = split(operands)
        layout, (first, *path) = self._types[type], [int(step.rpartition(" ")[2]) for step in steps]
        target, addend = self._address(self._types.take(base)[1])
        return target, addend + first * layout.size + layout.offset_of(path)
