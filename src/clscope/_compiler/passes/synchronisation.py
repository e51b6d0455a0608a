"""Settles what a flat kernel's atomics, fences and barriers mean, where that depends on the whole kernel.

- An atomic whose result nothing uses cannot be waiting for anything, so it is not *observed*, and acquires
  nothing. Otherwise a progress counter would order whatever happens to run one after the other.
- SPIR-V has one form for an atomic of OpenCL 1.x and for a relaxed one of C11 with a group's scope. It is
  taken to be of 1.x, which works between groups, unless its object is declared with an atomic type.
- In a kernel with OpenCL 1.x atomics, `mem_fence` and `barrier` have the device's scope.
- An atomic carries hand-offs of its own address space. It carries the other's too if the specification or
  the habits of 1.x say so.
"""

from __future__ import annotations

from clscope._ir.code import Atomic, Barrier, Block, Fence, Instruction
from clscope._ir.details import BOTH_FENCES, AtomicUpdate, fence_for
from clscope._ir.memory_orders import MemoryOrder, MemoryScope
from clscope._ir.types import SourceType, Space
from clscope._ir.uses import Roots, roots_of_pointers, used_operands
from clscope._ir.values import Constant

_ATOMIC_TYPES = frozenset((
    "atomic_int", "atomic_uint", "atomic_long", "atomic_ulong", "atomic_intptr_t", "atomic_uintptr_t",
    "atomic_size_t", "atomic_ptrdiff_t", "atomic_flag", "atomic_half", "atomic_float", "atomic_double",
))  # fmt: skip


def settle_synchronisation(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    code = [instruction for block in blocks for instruction in block]
    atomics = [each for each in code if isinstance(each, Atomic)]
    if not atomics:
        return blocks
    roots = roots_of_pointers(code)
    used = used_operands(code, roots)
    awaited = frozenset().union(*(roots[each.args[0]] for each in atomics if each.results[0] in used))
    has_legacy_atomics = any(_dated(each.detail, roots[each.args[0]]).is_legacy for each in atomics)
    fences_both = any(_may_name_both_spaces(each) for each in code if isinstance(each, Fence | Barrier))

    def settled(instruction: Instruction) -> Instruction:
        if isinstance(instruction, Atomic):
            update = _dated(instruction.detail, roots[instruction.args[0]])
            # Once another atomic has seen a value, an acquiring read of it is as good as a fence.
            confirms = update.order.acquires and _may_meet(awaited, roots[instruction.args[0]])
            is_observed = update.may_read and (instruction.results[0] in used or confirms)
            carries = _carried_spaces(update, fences_both)
            return instruction.with_detail(update._replace(is_observed=is_observed, carries=carries))
        if isinstance(instruction, Fence | Barrier) and instruction.detail.is_legacy and has_legacy_atomics:
            return instruction.with_detail(instruction.detail._replace(scope=MemoryScope.DEVICE))
        return instruction

    return tuple(tuple(map(settled, block)) for block in blocks)


def _dated(update: AtomicUpdate, objects: Roots) -> AtomicUpdate:
    """Decide whether an atomic from SPIR-V, which may be of 1.x, is."""
    if not update.is_legacy or update.scope is MemoryScope.DEVICE:
        return update
    if any(variable and _holds_atomics(variable.source_type, set()) for variable in objects):
        return update._replace(is_legacy=False)
    return update._replace(scope=MemoryScope.DEVICE)


def _holds_atomics(type: SourceType | None, seen: set[SourceType]) -> bool:
    if type is None or type in seen:
        return False
    seen.add(type)
    parts = [type.element, *(member.type for member in type.members)]
    return type.name in _ATOMIC_TYPES or any(_holds_atomics(part, seen) for part in parts)


def _may_name_both_spaces(fence: Fence | Barrier) -> bool:
    flags = fence.args[0]
    return not isinstance(flags, Constant) or flags.bits & BOTH_FENCES == BOTH_FENCES


def _carried_spaces(update: AtomicUpdate, fences_both: bool) -> int:
    if update.space not in (Space.GLOBAL, Space.LOCAL):
        return 0
    is_seq_cst = MemoryOrder.SEQ_CST in (update.order, update.failure_order)
    return BOTH_FENCES if update.is_legacy or is_seq_cst or fences_both else fence_for(update.space)


def _may_meet(first: Roots, second: Roots) -> bool:
    return bool(first and second) and (None in first | second or not first.isdisjoint(second))
