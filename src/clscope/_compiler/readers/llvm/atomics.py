"""LLVM's own atomic instructions and fences, which clang writes for its `__sync` and `__atomic` builtins."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from clscope._compiler.readers.common.body import space_of
from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.llvm.operands import LlvmOperands
from clscope._compiler.readers.llvm.syntax import split
from clscope._ir.code import Atomic, Fence
from clscope._ir.details import BOTH_FENCES, AtomicOperation, AtomicUpdate
from clscope._ir.memory_orders import FenceOrder, MemoryOrder, MemoryScope
from clscope._ir.types import I16, I32, I64, INTEGERS, PTR, Type
from clscope._ir.values import Constant, Operand

_OPERATIONS: dict[str, AtomicOperation] = {
    "xchg": "xchg", "add": "add", "sub": "sub", "and": "and", "or": "or", "xor": "xor",
    "min": "smin", "max": "smax", "umin": "umin", "umax": "umax",
    "fadd": "fadd", "fsub": "fsub", "fmin": "fmin", "fmax": "fmax",
}  # fmt: skip
_ORDERS = {
    "unordered": MemoryOrder.RELAXED, "monotonic": MemoryOrder.RELAXED, "acquire": MemoryOrder.ACQUIRE,
    "release": MemoryOrder.RELEASE, "acq_rel": MemoryOrder.ACQ_REL, "seq_cst": MemoryOrder.SEQ_CST,
}  # fmt: skip
# Any other scope is the device's or wider.
_SCOPES = {
    "singlethread": MemoryScope.WORK_ITEM,
    "subgroup": MemoryScope.SUB_GROUP,
    "workgroup": MemoryScope.WORK_GROUP,
}
_ORDERING = re.compile(rf'(?: ?syncscope\("(.*)"\))?((?: ?\b(?:{"|".join(_ORDERS)}))+)$')


def _take_ordering(text: str) -> tuple[str, MemoryScope, list[MemoryOrder]]:
    """Return what stands before the scope and the orders that end a text, and then those."""
    found = _ORDERING.search(text)
    if found is None:
        raise ValueError(text)
    scope = _SCOPES.get(found[1], MemoryScope.DEVICE)
    return text[: found.start()], scope, [_ORDERS[word] for word in found[2].split()]


def _emit(
    reader: LlvmOperands, operation: AtomicOperation, operands: Sequence[str], type: Type | None = None
) -> tuple[Operand, list[Operand]]:
    """Append an atomic whose operands are the pointer and the values. Return its result, and the values."""
    body, (last, scope, orders) = reader.body, _take_ordering(operands[-1])
    (pointer, (address,)), *typed = map(reader.typed, (*operands[:-1], last))
    type, values = type or typed[0][0].scalar, [lanes[0] for _, lanes in typed]
    if (whole := INTEGERS[type.bits]) not in (I16, I32, I64):
        raise Unreadable(f"atomic operations on {type.bits} bits are not supported")
    bits = [body.convert("ptrtoint" if type is PTR else "bitcast", value, whole) for value in values]
    failure_order = orders[1] if operation == "cmpxchg" else MemoryOrder.RELAXED
    update = AtomicUpdate(space_of(pointer), operation, orders[0], scope, failure_order)
    old = body.one(Atomic, whole, (address, *bits), update)
    return body.convert("inttoptr" if type is PTR else "bitcast", old, type), values


def read_load(reader: LlvmOperands, text: str) -> Lanes:
    type, source, _ = split(text)
    return (_emit(reader, "load", [source], reader.types[type].scalar)[0],)


def read_store(reader: LlvmOperands, text: str) -> Lanes:
    value, target, _ = split(text)
    pointer = _take_ordering(target)[0]
    _emit(reader, "store", [pointer, value + target.removeprefix(pointer)])
    return ()


def _update(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    name, _, text = text.partition(" ")
    if name not in _OPERATIONS:
        raise Unreadable(f"the atomic operation `{name}` is not supported")
    return (_emit(reader, _OPERATIONS[name], split(text)[:-1])[0],)


def _compare_exchange(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    old, (expected, _) = _emit(reader, "cmpxchg", split(text)[:-1])
    return old, reader.body.compare("eq", old, expected)


def _fence(reader: LlvmOperands, op: str, flags: str, text: str) -> Lanes:
    _, scope, (order,) = _take_ordering(text)
    return reader.body.emit(Fence, (), (Constant(I32, BOTH_FENCES),), FenceOrder(order, scope))


HANDLERS: dict[str, Callable[[LlvmOperands, str, str, str], Lanes]] = {
    "atomicrmw": _update,
    "cmpxchg": _compare_exchange,
    "fence": _fence,
}
