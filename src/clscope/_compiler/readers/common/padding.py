"""Finds the padding in structs that are copied to global memory, where undefined bytes are no bug.

A copy carries no type. The debug information gives one for most pointers, and it alone tells padding from
an array of chars and knows a union's members. Otherwise the layout that the code last indexed by serves.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clscope._compiler.readers.common.layouts import TypeLayout
from clscope._ir.code import Instruction
from clscope._ir.types import SourceType, Space
from clscope._ir.values import Constant, Operand, Variable

_MOST_BYTES = 1 << 24
_MOST_STEPS = 64


def mark_padding(blocks: list[list[Instruction]], layouts: Mapping[tuple[Operand, int], TypeLayout]) -> None:
    """Fill in each copy's `padding`. `layouts` has the type that a pointer points to, by its size."""
    made: dict[Operand, Instruction] = {
        i.results[0]: i for block in blocks for i in block if i.op in ("offset", "load")
    }
    for block in blocks:
        for place, instruction in enumerate(block):
            if instruction.op != "copy" or instruction.detail.to.space not in (Space.GLOBAL, Space.GENERIC):
                continue
            to, source, size = instruction.args
            if not isinstance(size, Constant) or size.bits > _MOST_BYTES:
                continue
            found = [type for end in (source, to) for type in _targets(end, made) if type.size == size.bits]
            found += (
                layouts[end, size.bits].source_type for end in (source, to) if (end, size.bits) in layouts
            )
            if found and any(padding := padding_of(found[0])):
                block[place] = instruction.with_detail(instruction.detail._replace(padding=padding))


def padding_of(type: SourceType) -> bytes:
    """Return a byte for each of the type's, which is 1 if a complete value may leave it unwritten."""
    if type.kind in ("array", "vector") and type.element and 0 < type.count * type.element.size <= type.size:
        return (padding_of(type.element) * type.count).ljust(type.size, b"\1")
    if type.kind not in ("struct", "union"):
        return bytes(type.size)
    members = [member for member in type.members if 0 <= member.offset <= type.size - member.type.size]
    if type.kind == "union" and members:
        masks = [padding_of(member.type).ljust(type.size, b"\1") for member in members]
        return bytes(map(any, zip(*masks, strict=True)))
    padding = bytearray(b"\1" * type.size)
    for member in members:
        padding[member.offset : member.offset + member.type.size] = padding_of(member.type)
    return bytes(padding)


def _targets(pointer: Operand, made: Mapping[Operand, Instruction], steps: int = 0) -> Iterator[SourceType]:
    """Yield the declared types of the objects that start where a pointer points, outermost first."""
    distance = 0
    while (step := made.get(pointer)) and step.op == "offset" and steps < _MOST_STEPS:
        pointer, index = step.args
        distance += index.signed * step.detail.scale if isinstance(index, Constant) else 0
        steps += 1
    type = pointer.source_type if isinstance(pointer, Variable) else None
    if step and steps < _MOST_STEPS:
        type = next((t.element for t in _targets(step.args[0], made, steps + 1) if t.kind == "pointer"), None)
    for _ in range(_MOST_STEPS):
        if type is None or type.size <= 0:
            return
        distance %= type.size  # every element of an array is like the first
        if distance == 0:
            yield type
        if type.kind == "array":
            type = type.element
        elif member := next((m for m in type.members if 0 <= distance - m.offset < m.type.size), None):
            type, distance = member.type, distance - member.offset
        else:
            return
