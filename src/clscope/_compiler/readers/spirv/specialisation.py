"""Specialisation constants: gives them their values, and works out the integers that depend on them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence

from clscope._compiler.readers.spirv.grammar import OPCODES, Decoration
from clscope._compiler.readers.spirv.words import Statement, byte_order, statements
from clscope._ir.values import Constant

_NUMBERS = {name: number for number, name in OPCODES.items()}
_BOOLEANS = ("SpecConstantFalse", "SpecConstantTrue")


def constant_sizes(code: bytes) -> dict[int, int]:
    """Return the size in bytes of each of a module's specialisation constants, by its `SpecId`."""
    return {spec_id: size for spec_id, size, _, _ in _constants(code)}


def specialised(code: bytes, values: Mapping[int, bytes]) -> bytes:
    """Return a module in which these values, by `SpecId`, have replaced the defaults."""
    module, order = bytearray(code), byte_order(code)
    for spec_id, size, is_signed, (op, words, place) in _constants(code):
        if len(values.get(spec_id, b"")) != size:
            continue
        value = int.from_bytes(values[spec_id], "little", signed=is_signed)
        if op in _BOOLEANS:  # its value is its opcode
            new = [len(words) + 1 << 16 | _NUMBERS[_BOOLEANS[bool(value)]]]
        else:
            place += 12  # past the opcode, the type and the id
            new = [value >> 32 * index & 0xFFFFFFFF for index in range(len(words) - 2)]
        module[place : place + 4 * len(new)] = b"".join(word.to_bytes(4, order) for word in new)
    return bytes(module)


def _constants(code: bytes) -> list[tuple[int, int, bool, Statement]]:
    """Return each constant's `SpecId`, its size, whether its type is signed, and its instruction."""
    spec_ids: dict[int, int] = {}
    types: dict[int, tuple[int, bool]] = {}
    found = []
    for statement in statements(code):
        match statement[:2]:
            case "Decorate", (id, Decoration.SPEC_ID, spec_id):
                spec_ids[id] = spec_id
            case "TypeBool", (id,):
                types[id] = 1, False
            case "TypeInt" | "TypeFloat", (id, bits, *signedness):
                types[id] = bits // 8, any(signedness)
            case "SpecConstant" | "SpecConstantTrue" | "SpecConstantFalse", (type, id, *_):
                if id in spec_ids and type in types:
                    found.append((spec_ids[id], *types[type], statement))
    return found


def _quotient(a: int, b: int) -> int:
    """Divide as C does, towards zero."""
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift(shift: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda value, count: shift(value, count % 64)


# fmt: off
_ON_UNSIGNED: dict[str, Callable[..., int]] = {
    "UConvert": int, "IAdd": operator.add, "ISub": operator.sub, "IMul": operator.mul, "Not": operator.invert,
    "UDiv": operator.floordiv, "UMod": operator.mod, "Select": lambda condition, a, b: a if condition else b,
    "ShiftLeftLogical": _shift(operator.lshift), "ShiftRightLogical": _shift(operator.rshift),
    "BitwiseAnd": operator.and_, "BitwiseOr": operator.or_, "BitwiseXor": operator.xor,
    "LogicalAnd": operator.and_, "LogicalOr": operator.or_, "LogicalNot": operator.not_,
    "LogicalEqual": operator.eq, "LogicalNotEqual": operator.ne,
    "IEqual": operator.eq, "INotEqual": operator.ne,
    "ULessThan": operator.lt, "ULessThanEqual": operator.le,
    "UGreaterThan": operator.gt, "UGreaterThanEqual": operator.ge,
}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    "SConvert": int, "SNegate": operator.neg, "ShiftRightArithmetic": _shift(operator.rshift),
    "SDiv": _quotient, "SRem": lambda a, b: a - b * _quotient(a, b), "SMod": operator.mod,
    "SLessThan": operator.lt, "SLessThanEqual": operator.le,
    "SGreaterThan": operator.gt, "SGreaterThanEqual": operator.ge,
}
# fmt: on


def folded(opcode: int, operands: Sequence[Constant]) -> int | None:
    """Return the result of an `OpSpecConstantOp` on integers, or None if it must be left to the kernel."""
    op = OPCODES.get(opcode, "")
    try:
        if op in _ON_SIGNED:
            return _ON_SIGNED[op](*(each.signed for each in operands))
        return int(_ON_UNSIGNED[op](*(each.bits for each in operands))) if op in _ON_UNSIGNED else None
    except ZeroDivisionError:
        return None
