"""Atomics, fences and barriers: those of OpenCL 1.x, those of C11, and `cl_ext_float_atomics`.

An instruction's order and scope are fixed. Where a program computes one, the expansion is a switch with an
instruction for each value.

The SPIR-V reader calls `atomic.OPERATION`, which no program can name. It takes the operands of the
instruction, and then the order, the order on failure and the scope. Without those it may be of 1.x.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar, get_args

from clscope._compiler.builtins.call import SCALARS, BuiltinCall, Expansion, access, is_signed
from clscope._compiler.builtins.lane import Lane, switch
from clscope._ir.code import Atomic, Barrier, Fence, Load, Store
from clscope._ir.details import AtomicOperation, AtomicUpdate, operand_count
from clscope._ir.memory_orders import LEGACY_FENCE, FenceOrder, MemoryOrder, MemoryScope
from clscope._ir.types import I32, INTEGERS, Space
from clscope._ir.values import Constant

# By their values in OpenCL C. The last of each is what a call means if it names none.
_ORDERS = {order.value: order for order in MemoryOrder}
_FAILURE_ORDERS = {0: MemoryOrder.RELAXED, 2: MemoryOrder.ACQUIRE, 5: MemoryOrder.SEQ_CST}
SCOPES = {
    0: MemoryScope.WORK_ITEM,
    4: MemoryScope.SUB_GROUP,
    1: MemoryScope.WORK_GROUP,
    2: MemoryScope.DEVICE,
}

# Each with its operation on signed integers, on unsigned ones and on floats.
_UPDATES: dict[str, tuple[AtomicOperation, ...]] = {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "min": ("smin", "umin", "fmin"),
    "max": ("smax", "umax", "fmax"),
    "and": ("and", "and"),
    "or": ("or", "or"),
    "xor": ("xor", "xor"),
}
_LEGACY_UPDATES: dict[str, tuple[AtomicOperation, ...]] = {
    **_UPDATES,
    "inc": ("add", "add"),
    "dec": ("sub", "sub"),
    "xchg": ("xchg", "xchg", "xchg"),
    "cmpxchg": ("cmpxchg", "cmpxchg"),
}
_Choice = TypeVar("_Choice")


def choosing(
    key: Lane | None,
    choices: Mapping[int, _Choice],
    expand: Callable[[_Choice], Sequence[Lane]],
    *results: Lane,
) -> Sequence[Lane]:
    """Expand for the choice that a key names, or else for the last. `results` only give the types."""
    *_, default = choices.values()
    if key is None:
        return expand(default)
    if isinstance(key.operand, Constant):
        return expand(choices.get(key.operand.bits, default))
    known = key.code.constant(I32, list(choices)[-1])
    for value in list(choices)[:-1]:
        known = Lane(key.code, key.code.builder.select(key.eq(value).operand, key.operand, known.operand))
    return switch(known, {value: partial(expand, choice) for value, choice in choices.items()}, results)


def _operation_on(call: BuiltinCall, operations: Sequence[AtomicOperation]) -> AtomicOperation:
    scalar = call.builtin.parameters[0].scalar
    return operations[2 if SCALARS[scalar].is_float else 0 if is_signed(scalar) else 1]


def _emit(call: BuiltinCall, operands: Sequence[Lane], update: AtomicUpdate) -> list[Lane]:
    """Append one atomic, and return the old value in the type that it works on."""
    model = call.code.constant(SCALARS[call.builtin.parameters[0].scalar], 0)
    args = [call.args[0][0], *(operand.as_integer() for operand in operands)]
    (old,) = call.code.emit(Atomic, [INTEGERS[model.type.bits]], args, update)
    return [old.as_type_of(model)]


def _ordered(
    call: BuiltinCall, operation: AtomicOperation, operands: Sequence[Lane], given: Sequence[Lane]
) -> Lane:
    """Append a C11 atomic. `given` are the order, a cmpxchg's order on failure, and the scope, or fewer."""
    keys = iter(given)
    order_key = next(keys, None)
    failure_key = next(keys, None) if operation == "cmpxchg" else call.code.constant(I32, 0)
    scope_key = next(keys, None)
    zero = call.code.constant(SCALARS[call.builtin.parameters[0].scalar], 0)

    def with_all(order: MemoryOrder, failure: MemoryOrder, scope: MemoryScope) -> Sequence[Lane]:
        return _emit(call, operands, AtomicUpdate(call.space(0), operation, order, scope, failure))

    def with_orders(order: MemoryOrder, failure: MemoryOrder) -> Sequence[Lane]:
        return choosing(scope_key, SCOPES, partial(with_all, order, failure), zero)

    def with_order(order: MemoryOrder) -> Sequence[Lane]:
        return choosing(failure_key, _FAILURE_ORDERS, partial(with_orders, order), zero)

    return choosing(order_key, _ORDERS, with_order, zero)[0]


def _legacy(operations: Sequence[AtomicOperation], call: BuiltinCall) -> Sequence[Lane]:
    operands = call.scalars()[1:] or [call.code.constant(SCALARS[call.builtin.parameters[0].scalar], 1)]
    return _emit(call, operands, AtomicUpdate(call.space(0), _operation_on(call, operations), is_legacy=True))


def _c11(operations: Sequence[AtomicOperation], call: BuiltinCall) -> Sequence[Lane]:
    operation, rest = _operation_on(call, operations), call.scalars()[1:]
    count = operand_count(operation)
    old = _ordered(call, operation, rest[:count], rest[count:])
    return [] if operation == "store" else [old]


def _instruction(operation: AtomicOperation, call: BuiltinCall) -> Sequence[Lane]:
    if len(call.args) > 1 + operand_count(operation):
        return _c11([operation] * 3, call)
    update = AtomicUpdate(call.space(0), operation, scope=MemoryScope.WORK_GROUP, is_legacy=True)
    return _emit(call, call.scalars()[1:], update)


def _compare_exchange(call: BuiltinCall) -> Sequence[Lane]:
    """The weak form never fails without a reason, which the specification allows."""
    _, place, desired, *given = call.scalars()
    lane = access(call.space(1), desired.type, 1, 1)
    (expected,) = call.code.emit(Load, [desired.type], [place], lane)
    old = _ordered(call, "cmpxchg", [expected, desired], given)
    is_equal = old.as_integer().eq(expected.as_integer())
    if (
        lane.space is Space.PRIVATE
    ):  # nobody can see that it is written on success too, and no branch is needed
        call.code.emit(Store, (), [place, old], lane)
    else:
        with call.code.builder.when((~is_equal).operand):
            call.code.emit(Store, (), [place, old], lane)
    return [is_equal]


def _initialise(call: BuiltinCall) -> Sequence[Lane]:
    """`atomic_init` is not atomic."""
    place, value = call.scalars()
    return call.code.emit(Store, (), [place, value], access(call.space(0), value.type, 1, 1))


def _test_and_set(call: BuiltinCall) -> Sequence[Lane]:
    return [_ordered(call, "xchg", [call.code.constant(I32, 1)], call.scalars()[1:]).ne(0)]


def _clear(call: BuiltinCall) -> Sequence[Lane]:
    _ordered(call, "store", [call.code.constant(I32, 0)], call.scalars()[1:])
    return ()


def _legacy_fence(order: MemoryOrder, call: BuiltinCall) -> Sequence[Lane]:
    return call.code.emit(Fence, (), call.scalars(), LEGACY_FENCE._replace(order=order))


def _fence(call: BuiltinCall) -> Sequence[Lane]:
    flags, order_key, scope_key = call.scalars()

    def with_both(order: MemoryOrder, scope: MemoryScope) -> Sequence[Lane]:
        return call.code.emit(Fence, (), [flags], FenceOrder(order, scope))

    return choosing(order_key, _ORDERS, lambda order: choosing(scope_key, SCOPES, partial(with_both, order)))


def _barrier(call: BuiltinCall) -> Sequence[Lane]:
    flags, *scope_key = call.scalars()
    if not scope_key:
        return call.code.emit(Barrier, (), [flags], LEGACY_FENCE)
    return choosing(
        scope_key[0], SCOPES, lambda scope: call.code.emit(Barrier, (), [flags], FenceOrder(scope=scope))
    )


_C11: dict[str, Expansion] = {
    **{f"fetch_{name}": partial(_c11, operations) for name, operations in _UPDATES.items()},
    "load": partial(_c11, ["load"] * 3),
    "store": partial(_c11, ["store"] * 3),
    "exchange": partial(_c11, ["xchg"] * 3),
    "compare_exchange_strong": _compare_exchange,
    "compare_exchange_weak": _compare_exchange,
    "flag_test_and_set": _test_and_set,
    "flag_clear": _clear,
}

BUILTINS: dict[str, Expansion] = {
    **{
        f"{prefix}_{name}": partial(_legacy, operations)
        for prefix in ("atomic", "atom")
        for name, operations in _LEGACY_UPDATES.items()
    },
    **{f"atomic_{name}{suffix}": each for name, each in _C11.items() for suffix in ("", "_explicit")},
    **{f"atomic.{operation}": partial(_instruction, operation) for operation in get_args(AtomicOperation)},
    "atomic_init": _initialise,
    "atomic_work_item_fence": _fence,
    "mem_fence": partial(_legacy_fence, MemoryOrder.ACQ_REL),
    "read_mem_fence": partial(_legacy_fence, MemoryOrder.ACQUIRE),
    "write_mem_fence": partial(_legacy_fence, MemoryOrder.RELEASE),
    "barrier": _barrier,
    "work_group_barrier": _barrier,
}
