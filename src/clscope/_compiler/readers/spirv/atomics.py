"""Atomics, fences and barriers. They become calls of builtins, with OpenCL C's orders and scopes."""

from __future__ import annotations

from collections.abc import Mapping

from clscope._compiler.builtins.atomics import SCOPES
from clscope._compiler.readers.common.body import space_of
from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers
from clscope._ir.details import BOTH_FENCES, IMAGE_FENCE, AtomicOperation, Shape
from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._ir.types import F16, F32, F64, I32, I64, Space
from clscope._ir.values import Constant, Operand

GROUP_SCOPE, SUB_GROUP_SCOPE = 2, 3
_C_SCOPES = {scope: value for value, scope in SCOPES.items()}
# SPIR-V's scopes. Any other is the device's or wider.
_SCOPES = {
    GROUP_SCOPE: MemoryScope.WORK_GROUP,
    SUB_GROUP_SCOPE: MemoryScope.SUB_GROUP,
    4: MemoryScope.WORK_ITEM,
}
# The bits of a memory semantics operand that give its order. With none of them, it is relaxed.
_ORDERS = {
    0x2: MemoryOrder.ACQUIRE, 0x4: MemoryOrder.RELEASE, 0x6: MemoryOrder.ACQ_REL, 0x8: MemoryOrder.ACQ_REL,
    0x10: MemoryOrder.SEQ_CST,
}  # fmt: skip
_ORDER_BITS = 0x1E
_SPACES_SHIFT = 8  # the bits for local and global memory are those of a fence's flags, this far up
_IMAGES_SHIFT = 9  # and the bit for images is this far up

# The operation, and the operands that are implied.
_ATOMICS: dict[str, tuple[AtomicOperation, tuple[int, ...]]] = {
    "AtomicLoad": ("load", ()), "AtomicStore": ("store", ()), "AtomicExchange": ("xchg", ()),
    "AtomicCompareExchange": ("cmpxchg", ()), "AtomicCompareExchangeWeak": ("cmpxchg", ()),
    "AtomicIIncrement": ("add", (1,)), "AtomicIDecrement": ("sub", (1,)),
    "AtomicIAdd": ("add", ()), "AtomicISub": ("sub", ()),
    "AtomicSMin": ("smin", ()), "AtomicUMin": ("umin", ()),
    "AtomicSMax": ("smax", ()), "AtomicUMax": ("umax", ()),
    "AtomicAnd": ("and", ()), "AtomicOr": ("or", ()), "AtomicXor": ("xor", ()),
    "AtomicFAddEXT": ("fadd", ()), "AtomicFMinEXT": ("fmin", ()), "AtomicFMaxEXT": ("fmax", ()),
}  # fmt: skip
_ONLY_IN_C11 = frozenset({"load", "store", "fadd", "fmin", "fmax"})
_SCALAR_NAMES = {I32: "int", I64: "long", F16: "half", F32: "float", F64: "double"}
_LEGACY_FENCES = {
    MemoryOrder.ACQ_REL: "mem_fence",
    MemoryOrder.ACQUIRE: "read_mem_fence",
    MemoryOrder.RELEASE: "write_mem_fence",
}
_INT = Shape("int")


def _translated(reader: SpirvOperands, key: Operand, table: Mapping[int, int], default: int) -> Operand:
    if isinstance(key, Constant):
        return Constant(I32, int(table.get(key.bits, default)))
    result: Operand = Constant(I32, int(default))
    for theirs, ours in table.items():
        result = reader.body.select(reader.body.compare("eq", key, theirs), Constant(I32, int(ours)), result)
    return result


def _field(reader: SpirvOperands, id: int, shift: int, mask: int) -> Operand:
    word = reader.scalar(id)
    if isinstance(word, Constant):
        return Constant(I32, word.bits >> shift & mask)
    return reader.body.apply("and", reader.body.apply("lshr", word, shift), mask)


def _flags(reader: SpirvOperands, semantics: int) -> Operand:
    spaces = _field(reader, semantics, _SPACES_SHIFT, BOTH_FENCES)
    images = _field(reader, semantics, _IMAGES_SHIFT, IMAGE_FENCE)
    if isinstance(spaces, Constant) and isinstance(images, Constant):
        return Constant(I32, spaces.bits | images.bits)
    return reader.body.apply("or", spaces, images)


def _order(reader: SpirvOperands, semantics: int) -> Operand:
    return _translated(reader, _field(reader, semantics, 0, _ORDER_BITS), _ORDERS, MemoryOrder.RELAXED)


def _scope(reader: SpirvOperands, id: int) -> Operand:
    table = {number: _C_SCOPES[scope] for number, scope in _SCOPES.items()}
    return _translated(reader, reader.scalar(id), table, _C_SCOPES[MemoryScope.DEVICE])


def _is_group(scope: Operand) -> bool:
    return scope == Constant(I32, _C_SCOPES[MemoryScope.WORK_GROUP])


def _call(reader: SpirvOperands, step: BodyStatement, name: str, *args: Operand) -> Lanes:
    return reader.body.builtin(name, [_INT] * len(args), step.type, args)


def _barrier(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    execution, memory, semantics = step.words
    flags, scope = _flags(reader, semantics), _scope(reader, memory)
    if reader.declared.number(execution) == SUB_GROUP_SCOPE:
        return _call(reader, step, "sub_group_barrier", flags, scope)
    if reader.declared.number(execution) != GROUP_SCOPE:
        raise Unreadable(f"`Op{step.op}` is only supported for a work-group or a sub-group")
    return _call(reader, step, "work_group_barrier", flags, *([] if _is_group(scope) else [scope]))


def _fence(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    scope, flags, order = (
        _scope(reader, step.words[0]),
        _flags(reader, step.words[1]),
        _order(reader, step.words[1]),
    )
    if _is_group(scope) and isinstance(order, Constant):  # older translators give `mem_fence` no order
        return _call(reader, step, _LEGACY_FENCES.get(MemoryOrder(order.bits), "mem_fence"), flags)
    return _call(reader, step, "atomic_work_item_fence", flags, order, scope)


def _atomic(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    """Translators write a 1.x atomic as a relaxed one with a group's scope, although it works between groups.

    So that form may be either, and the pass `synchronisation` decides.
    """
    operation, implied = _ATOMICS[step.op]
    (pointer, (address,)), scope = reader.typed(step.words[0]), _scope(reader, step.words[1])
    first_value = 4 if operation == "cmpxchg" else 3
    orders = [_order(reader, semantics) for semantics in step.words[2:first_value]]
    values = [reader.scalar(id) for id in reversed(step.words[first_value:])]  # the expected value comes last
    values += [Constant(step.type.scalar, value) for value in implied]
    type, space = values[0].type if values else step.type.scalar, space_of(pointer)
    if type not in _SCALAR_NAMES:
        raise Unreadable(f"atomic operations on {type.bits} bits are not supported")
    may_be_legacy = (
        _is_group(scope)
        and orders[0] == Constant(I32, MemoryOrder.RELAXED)
        and operation not in _ONLY_IN_C11
        and space in (Space.GLOBAL, Space.LOCAL)
    )
    ordering = [] if may_be_legacy else [*orders, scope]
    scalar = Shape(_SCALAR_NAMES[type])
    shapes = [scalar._replace(space=space), *[scalar] * len(values), *[_INT] * len(ordering)]
    return reader.body.builtin(f"atomic.{operation}", shapes, step.type, (address, *values, *ordering))


def _flag(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    name = "atomic_flag_clear" if step.op == "AtomicFlagClear" else "atomic_flag_test_and_set"
    pointer, (address,) = reader.typed(step.words[0])
    args = address, _order(reader, step.words[2]), _scope(reader, step.words[1])
    return reader.body.builtin(name, [Shape("int", space=space_of(pointer)), _INT, _INT], step.type, args)


HANDLERS = handlers({
    "ControlBarrier": _barrier,
    "MemoryBarrier": _fence,
    " ".join(_ATOMICS): _atomic,
    "AtomicFlagTestAndSet AtomicFlagClear": _flag,
})  # fmt: skip
