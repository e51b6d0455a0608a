"""Barriers, fences, atomics and async copies."""

from __future__ import annotations

from clscope._compiler.readers.common.body import space_of
from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers
from clscope._ir.code import Atomic, Barrier, Fence, Wait
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE, AtomicOperation, AtomicUpdate, FenceOrder, Shape
from clscope._ir.types import I32, I64, INTEGERS
from clscope._ir.values import Constant, Operand

_GROUP_SCOPE = 2
_ACQUIRE, _RELEASE = 0x2 | 0x8 | 0x10, 0x4 | 0x8 | 0x10  # each with the two orders that include it
_SPACES_SHIFT = 8  # the bits for local and global memory are those of a fence's flags, this far up
_BOTH_SPACES = Constant(I32, LOCAL_FENCE | GLOBAL_FENCE)
# The operation, and the operands that are implied. A load is an exchange that changes nothing.
_ATOMICS: dict[str, tuple[AtomicOperation, tuple[int, ...]]] = {
    "AtomicLoad": ("cmpxchg", (0, 0)), "AtomicStore": ("xchg", ()), "AtomicExchange": ("xchg", ()),
    "AtomicCompareExchange": ("cmpxchg", ()), "AtomicCompareExchangeWeak": ("cmpxchg", ()),
    "AtomicIIncrement": ("add", (1,)), "AtomicIDecrement": ("sub", (1,)),
    "AtomicIAdd": ("add", ()), "AtomicISub": ("sub", ()),
    "AtomicSMin": ("smin", ()), "AtomicUMin": ("umin", ()),
    "AtomicSMax": ("smax", ()), "AtomicUMax": ("umax", ()),
    "AtomicAnd": ("and", ()), "AtomicOr": ("or", ()), "AtomicXor": ("xor", ()),
}  # fmt: skip


def _require_group_scope(reader: SpirvOperands, step: BodyStatement) -> None:
    if reader.declared.number(step.words[0]) != _GROUP_SCOPE:
        raise Unreadable(f"`Op{step.op}` is only supported for a whole work-group")


def _flags(reader: SpirvOperands, semantics: Operand) -> Operand:
    if isinstance(semantics, Constant):
        return Constant(I32, semantics.bits >> _SPACES_SHIFT & _BOTH_SPACES.bits)
    return reader.body.apply("and", reader.body.apply("lshr", semantics, _SPACES_SHIFT), _BOTH_SPACES)


def _order(semantics: Operand) -> FenceOrder:
    bits = semantics.bits if isinstance(semantics, Constant) else _ACQUIRE | _RELEASE
    return FenceOrder(releases=bool(bits & _RELEASE), acquires=bool(bits & _ACQUIRE))


def _barrier(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _require_group_scope(reader, step)
    return reader.body.emit(Barrier, (), (_flags(reader, reader.scalar(step.words[2])),), None)


def _fence(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    semantics = reader.scalar(step.words[1])
    order = _order(semantics)  # older translators give `mem_fence` none
    return reader.body.emit(
        Fence, (), (_flags(reader, semantics),), order if any(order) else FenceOrder(True, True)
    )


def _atomic(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    body, (operation, implied) = reader.body, _ATOMICS[step.op]
    (pointer, (address,)), order = reader.typed(step.words[0]), _order(reader.scalar(step.words[2]))
    given = step.words[:3:-1] if "Compare" in step.op else step.words[3:]
    values = [*map(reader.scalar, given), *(Constant(step.type.scalar, value) for value in implied)]
    type = values[0].type
    if (whole := INTEGERS[type.bits]) not in (I32, I64):
        raise Unreadable(f"atomic operations on {type.bits} bits are not supported")
    if order.releases and step.op != "AtomicLoad":
        body.emit(Fence, (), (_BOTH_SPACES,), FenceOrder(releases=True, acquires=False))
    args = (address, *(body.convert("bitcast", value, whole) for value in values))
    old = body.one(Atomic, whole, args, AtomicUpdate(space_of(pointer), operation))
    if step.op == "AtomicStore":
        return ()
    if order.acquires:
        body.emit(Fence, (), (_BOTH_SPACES,), FenceOrder(releases=False, acquires=True))
    return (body.convert("bitcast", old, type),)


def _async_copy(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _require_group_scope(reader, step)
    to, source, count, stride, event = map(reader.typed, step.words[1:])
    shapes = [to[0].shape(), source[0].shape(), count[0].shape(signed=False), stride[0].shape(signed=False)]
    args = to[1] + source[1] + count[1] + stride[1] + event[1]
    return reader.body.builtin("async_work_group_strided_copy", [*shapes, Shape("event_t")], step.type, args)


def _wait(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _require_group_scope(reader, step)
    count, events = map(reader.scalar, step.words[1:])
    return reader.body.emit(Wait, (), (reader.body.resize(count, I32), events), None)


HANDLERS = handlers({
    "ControlBarrier": _barrier,
    "MemoryBarrier": _fence,
    " ".join(_ATOMICS): _atomic,
    "GroupAsyncCopy": _async_copy,
    "GroupWaitEvents": _wait,
})  # fmt: skip
