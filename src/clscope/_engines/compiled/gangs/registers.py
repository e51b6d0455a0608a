"""Keeps track of where each register's value is, in gang code."""

from __future__ import annotations

from collections.abc import Container

from clscope._engines.compiled.analysis.flow import Flow
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.registers import KernelRegisters, Registers
from clscope._engines.compiled.codegen.text import LlvmValue
from clscope._engines.compiled.gangs.divergence import Divergence
from clscope._engines.compiled.gangs.text import GangWriter
from clscope._ir.values import Operand, Register


class GangRegisters(Registers):
    """Registers whose stack slots are vectors if they are varying.

    `needed_by_waiting` has the bits of the registers whose old values waiting members need. A store to one
    changes only the active members.
    """

    write: GangWriter

    def __init__(self, flow: Flow, write: GangWriter, divergence: Divergence) -> None:
        Registers.__init__(self, flow, write)
        self.divergence, self.needed_by_waiting = divergence, 0

    def slot_type(self, register: Register, type: str) -> str:
        return self.write.vector(type) if register in self.divergence.varying else type

    def load_part(self, register: Register, type: str, address: str) -> str:
        write = self.write.wide if register in self.divergence.varying else self.write
        return write(f"load {self.slot_type(register, type)}, ptr {address}")

    def store(self, register: Register, value: LlvmValue) -> None:
        if register not in self.divergence.varying:
            return super().store(register, value)
        write, slots = self.write, self.slots(register)
        for part, type in self.parts(register).items():
            new = getattr(value, part)
            if self.needed_by_waiting & self.flow.bit_of.get(register, 0):
                new = write.select(write.mask, type, new, self.load_part(register, type, slots[part]))
            write.do(f"store {write.typed(type, new)}, ptr {slots[part]}")
        return None

    def clear(self) -> None:
        """Give a value to each register that any member, active or not, can read before it is assigned."""
        unassigned = self.flow.registers(self.flow.segments[0].live_in)
        blended = (each for each in self.flow.shared if each in self.divergence.blended)
        for register in dict.fromkeys([*unassigned, *blended]):
            for part, type in self.parts(register).items():
                slot = self.slots(register)[part]
                self.write.do(f"store {self.slot_type(register, type)} zeroinitializer, ptr {slot}")


class KernelGangRegisters(GangRegisters, KernelRegisters):
    """A kernel's registers. The shadow of one that is `maybe_unset` is a flag for all its bits."""

    def __init__(
        self, context: KernelContext, divergence: Divergence, maybe_unset: Container[Operand]
    ) -> None:
        KernelRegisters.__init__(self, context)
        self.divergence, self.needed_by_waiting, self._maybe_unset = divergence, 0, maybe_unset

    def shadow_parts(self, register: Register) -> dict[str, str]:
        return {"shadow": "i1"} if register in self._maybe_unset else {}
