"""Moves private variables whose address never escapes into registers.

Such a variable cannot be reached out of bounds or after its death, so nothing is lost to the checks. Each
read keeps a `Slot`, which lets an undefined value say where it came from.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from clscope._compiler.passes.addresses import Addresses
from clscope._ir.code import Instruction, Load, Move, Store
from clscope._ir.details import Slot
from clscope._ir.module import Function
from clscope._ir.values import Constant, Operand, Register, Variable, undefined

Registers = dict[Variable, dict[int, Register]]


def promote(function: Function, *, mirror: bool) -> Function:
    """With `mirror`, a named variable's memory is still written, though never read, for the debugger."""
    slots = _fixed_addresses(function)
    registers = _choose_registers(function, slots)
    mirrored = {variable for variable in registers if mirror and variable.name}

    def rewrite(instruction: Instruction) -> Iterator[Instruction]:
        slot = slots.get(instruction.args[0]) if instruction.args else None
        if slot is None or slot.variable not in registers:
            yield instruction
            return
        yield from _on_registers(instruction, slot, registers[slot.variable])
        if slot.variable in mirrored and instruction.op != "load":
            yield instruction

    return function._replace(
        blocks=tuple(tuple(new for old in block for new in rewrite(old)) for block in function.blocks),
        variables=tuple(v for v in function.variables if v not in registers or v in mirrored),
    )


def _on_registers(
    instruction: Instruction, slot: Slot, registers: dict[int, Register]
) -> Iterator[Instruction]:
    at = instruction.at
    match instruction.op:
        case "load":
            for result, lane in zip(instruction.results, instruction.detail.offsets, strict=True):
                place = slot.offset + lane
                yield Move((result,), (registers[place],), Slot(slot.variable, place), at)
        case "store":
            for value, lane in zip(instruction.args[1:], instruction.detail.offsets, strict=True):
                yield Move((registers[slot.offset + lane],), (value,), None, at)
        case "begin":
            for register in registers.values():
                yield Move((register,), (undefined(register.type),), None, at)


def _fixed_addresses(function: Function) -> dict[Operand, Slot]:
    """Return the operands that always point to one place in one of the function's variables."""
    addresses = Addresses(function)
    slots: dict[Operand, Slot] = {variable: Slot(variable, 0) for variable in function.variables}
    for pointer in addresses.steps:
        distance = 0
        for step in addresses.chain(pointer):
            base, index = step.args
            if not isinstance(index, Constant) or not index.defined:
                break
            distance += index.signed * step.detail.scale
            if isinstance(base, Variable) and base in slots:
                slots[pointer] = Slot(base, distance)
    return slots


def _choose_registers(function: Function, slots: dict[Operand, Slot]) -> Registers:
    """Return a register for each lane of each variable that is only ever read and written lane by lane."""
    registers: Registers = {variable: {} for variable in function.variables}
    refused = set()
    for block in function.blocks:
        for instruction in block:
            for place, operand in enumerate(instruction.args):
                slot = slots.get(operand)
                if slot and (place or not _fits(instruction, slot, slots, registers[slot.variable])):
                    refused.add(slot.variable)
    return {v: lanes for v, lanes in registers.items() if v not in refused and not _overlap(lanes)}


def _fits(
    instruction: Instruction, slot: Slot, slots: dict[Operand, Slot], lanes: dict[int, Register]
) -> bool:
    """Say whether this use of a variable works on registers, and add those it needs to `lanes`."""
    if instruction.op == "offset":
        return instruction.results[0] in slots
    if not isinstance(instruction, (Load, Store)):
        return instruction.op in ("begin", "end")
    values = instruction.results or instruction.args[1:]
    for value, lane in zip(values, instruction.detail.offsets, strict=True):
        place = slot.offset + lane
        inside = 0 <= place <= (slot.variable.size or 0) - value.type.size
        if not inside or lanes.setdefault(place, Register(value.type)).type is not value.type:
            return False
    return not slot.offset % instruction.detail.align


def _overlap(lanes: dict[int, Register]) -> bool:
    return any(first + lanes[first].type.size > second for first, second in pairwise(sorted(lanes)))
