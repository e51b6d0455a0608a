"""The instructions that only compute a value. A handler takes the operation, its flags and its operands."""

from __future__ import annotations

from collections.abc import Callable

from clscope._compiler.readers.common.lanes import Lanes, as_op, shuffled
from clscope._compiler.readers.llvm.operands import LlvmOperands
from clscope._compiler.readers.llvm.syntax import split
from clscope._ir.code import ConvertOp
from clscope._ir.values import Constant

_CASTS: dict[str, ConvertOp] = {
    "trunc": "trunc", "zext": "zext", "sext": "sext", "fptrunc": "fconvert", "fpext": "fconvert",
    "sitofp": "sitofp", "uitofp": "uitofp", "fptosi": "fptosi", "fptoui": "fptoui",
    "ptrtoint": "ptrtoint", "ptrtoaddr": "ptrtoint", "inttoptr": "inttoptr",
}  # fmt: skip
ARITHMETIC = (
    "add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor", "shl", "lshr", "ashr",
    "fadd", "fsub", "fmul", "fdiv", "frem",
)  # fmt: skip


def _arithmetic(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    first, second = split(text)
    layout, left = reader.typed(first)
    right = reader.value(layout, second)
    if op == "frem":
        return reader.body.builtin("fmod", [layout.shape()] * 2, layout, left + right)
    return reader.body.arithmetic(as_op(op), layout, left, right, signed="nsw" in flags and op != "shl")


def _compare(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    predicate, _, operands = text.partition(" ")
    first, second = split(operands)
    layout, left = reader.typed(first)
    compare = reader.body.compare_integers if op == "icmp" else reader.body.compare_floats
    return compare(predicate, layout, left, reader.value(layout, second))


def _cast(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    operand, _, type = text.rpartition(" to ")
    (source, value), target = reader.typed(operand), reader.types[type]
    if op in _CASTS:
        return reader.body.cast(_CASTS[op], value, source, target)
    return reader.body.reinterpret(value, source, target)


def _negate(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    return reader.body.unary("fneg", reader.typed(text)[1])


def _freeze(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    return reader.typed(text)[1]


def _select(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    return reader.body.choose(*(reader.typed(part)[1] for part in split(text)))


def _extract_element(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    vector, (index,) = (reader.typed(part)[1] for part in split(text))
    return (reader.body.extract(vector, index),)


def _insert_element(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    vector, value, index = split(text)
    return reader.body.insert(
        reader.typed(vector, gaps=True)[1], *reader.typed(value)[1], *reader.typed(index)[1]
    )


def _shuffle(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    first, second, mask = (reader.typed(part, gaps=True)[1] for part in split(text))
    return shuffled(first + second, [p.bits if isinstance(p, Constant) and p.defined else -1 for p in mask])


def _member(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    whole, *rest = split(text)
    layout, value = reader.typed(whole, gaps=True)
    lanes, _ = layout.part([int(index) for index in rest[op == "insertvalue" :]])
    if op == "extractvalue":
        return value[lanes]
    return (*value[: lanes.start], *reader.typed(rest[0])[1], *value[lanes.stop :])


HANDLERS: dict[str, Callable[[LlvmOperands, str, str, str], Lanes]] = {
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    **dict.fromkeys((*_CASTS, "bitcast", "addrspacecast"), _cast),
    **dict.fromkeys(("icmp", "fcmp"), _compare),
    **dict.fromkeys(("extractvalue", "insertvalue"), _member),
    "extractelement": _extract_element,
    "fneg": _negate,
    "freeze": _freeze,
    "insertelement": _insert_element,
    "select": _select,
    "shufflevector": _shuffle,
}
