"""Asks about a pointer and its object. What is known before the launch becomes a constant."""

from __future__ import annotations

from ctypes import sizeof

from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG
from clscope._engines.compiled.codegen.text import INVARIANT, LlvmValue, Writer, literal
from clscope._engines.compiled.codegen.undefined import any_undefined
from clscope._engines.compiled.runtime.structs import ACTIONS, SPACES, AccessMode, ObjectRow
from clscope._ir.operations import Action
from clscope._ir.types import I32, Space

# An `AccessMode` is passed as one little-endian word. This is the lowest bit of each of its fields.
_MODE_SHIFT = {name: 8 * getattr(AccessMode, name).offset for name, *_ in AccessMode._fields_}


def object_field(context: KernelContext, pointer: LlvmValue, name: str, type: str = "i64") -> str:
    """Return a field of the `ObjectRow` of the object that a pointer points to."""
    write, number, count = context.write, literal(pointer.object), len(context.placements) + 1
    table, distance = context.plan("objects", "ptr"), getattr(ObjectRow, name).offset
    if number is not None:
        place = write.entry(
            f"getelementptr i8, ptr {table}, i64 {min(number, count) * sizeof(ObjectRow) + distance}"
        )
        return write.entry(f"load {type}, ptr {place}")
    row = write.intrinsic("umin", "i64", pointer.object, str(count))
    place = write.past(write(f"getelementptr [{sizeof(ObjectRow)} x i8], ptr {table}, i64 {row}"), distance)
    return write(f"load {type}, ptr {place}, {INVARIANT}")


def space_of(context: KernelContext, pointer: LlvmValue) -> LlvmValue:
    return LlvmValue(I32, context.write(f"trunc i64 {object_field(context, pointer, 'space')} to i32"))


def access_mode(
    write: Writer,
    space: Space,
    action: Action,
    align: int,
    *decisive: LlvmValue,
    lead: int = 0,
    only: Action | None = None,
) -> str:
    """Return the runtime's `AccessMode`. It is quiet if any of the `decisive` values is undefined."""
    fixed = (
        SPACES[space] << _MODE_SHIFT["space"]
        | ACTIONS.index(action) << _MODE_SHIFT["action"]
        | (align.bit_length() - 1) << _MODE_SHIFT["align_shift"]
        | ACTIONS.index(only) << _MODE_SHIFT["only"]
        | lead << _MODE_SHIFT["lead"]
    )
    return write.select(
        any_undefined(write, *decisive), "i64", str(fixed | 1 << _MODE_SHIFT["quiet"]), str(fixed)
    )


def is_dead(context: KernelContext, pointer: LlvmValue, space: Space) -> str:
    """Return whether a pointer, if it is to a private variable, has outlived it."""
    if space is not Space.PRIVATE or (pointer.variable and pointer.variable not in context.ended):
        return "false"
    placement = context.placement_of(pointer, space)
    flag = context.write.past(
        context.frame, placement.alive if placement else object_field(context, pointer, "alive")
    )
    return context.write(f"icmp eq i8 {context.write(f'load i8, ptr {flag}, {DATA_TAG[space]}')}, 0")


def with_dead_flag(write: Writer, mode: str, is_dead: str) -> str:
    """Return an `AccessMode` with its `dead` field set if the condition holds."""
    return write.add(mode, write.select(is_dead, "i64", str(1 << _MODE_SHIFT["dead"]), "0"))


def is_inside(
    context: KernelContext, pointer: LlvmValue, space: Space, action: Action, offset: str, size: int
) -> str:
    """Return whether `size` bytes at `offset` are within the limit of the pointer's object."""
    write, placement = context.write, context.placement_of(pointer, space)
    if action != "read" and space is Space.CONSTANT:
        return "false"
    if placement and placement.size is not None:
        limit, known = max(placement.size - size + 1, 0), literal(offset)
        return (
            write.binary("icmp ult", "i64", offset, limit)
            if known is None
            else str(0 <= known < limit).lower()
        )
    # The limit is shortened by the access's size, and not the offset lengthened, so that nothing can wrap.
    extent = object_field(context, pointer, "read_limit" if action == "read" else "write_limit")
    shortened = write.calling("i64", "llvm.usub.sat.i64", "", extent, str(size - 1))
    if placement:
        return write.binary("icmp ult", "i64", offset, write.entry(shortened))
    is_right_space = write(f"icmp eq i64 {object_field(context, pointer, 'space')}, {SPACES[space]}")
    return write.all(is_right_space, write.binary("icmp ult", "i64", offset, write(shortened)))


def is_aligned(write: Writer, pointer: LlvmValue, align: int) -> str:
    if align == 1:
        return "true"
    if (known := literal(pointer.bits)) is not None:
        return str(known % align == 0).lower()
    return write.binary("icmp eq", "i64", write.binary("and", "i64", pointer.bits, align - 1), 0)


def address_of(context: KernelContext, pointer: LlvmValue, space: Space, offset: str) -> str:
    """Return the native address of the byte at `offset` in the pointer's object."""
    write, placement = context.write, context.placement_of(pointer, space)
    if space in (Space.GLOBAL, Space.CONSTANT):
        return write.past(object_field(context, pointer, "data", "ptr"), offset)
    base = context.frame if space is Space.PRIVATE else context.worker("memory", "ptr")
    start = (
        placement.distance
        if placement and placement.size is not None
        else object_field(context, pointer, "data")
    )
    return write.past(write.past(base, start), offset)


def known_address(context: KernelContext, pointer: LlvmValue, space: Space, offset: str, address: str) -> str:
    """Return where the known bits are of the byte at `offset`, whose own address is `address`."""
    if space in (Space.PRIVATE, Space.LOCAL):
        return known_in_worker(context, address)
    if not context.placement_of(pointer, space):
        offset = context.write(f"and i64 {offset}, {object_field(context, pointer, 'known_mask')}")
    return context.write.past(object_field(context, pointer, "known", "ptr"), offset)


def known_in_worker(context: KernelContext, address: str) -> str:
    """Return where the known bits of private or local memory are."""
    distance = f"sub i64 {context.worker('known')}, {context.worker('memory')}"
    return context.write.past(address, context.write.entry(distance))
