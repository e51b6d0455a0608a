"""Keeps track of where the value of each of the IR's registers is, as a function is written."""

from __future__ import annotations

from collections.abc import Callable

from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.codegen.arithmetic import constant_value
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import object_field
from clscope._engines.compiled.codegen.text import BITS_TYPE, LLVM_TYPE, LlvmValue, Writer
from clscope._ir.types import PTR
from clscope._ir.values import Constant, Operand, Register, Variable


class Registers:
    """The registers of a function that tracks neither objects nor undefined bits.

    Inside a segment, a register is just its latest value. Between segments it lives in stack slots.
    """

    def __init__(self, flow: Flow, write: Writer) -> None:
        self.flow, self.write = flow, write
        self._values: dict[Operand, LlvmValue] = {}
        self._assigned: dict[Register, None] = {}
        self._slots: dict[Register, dict[str, str]] = {}
        # For a register that stays in the frame, a function that gives the places of its parts there.
        self.in_frame: dict[Register, Callable[[], dict[str, str]]] = {}

    def begin_segment(self) -> None:
        self._values, self._assigned = {}, {}

    def parts(self, register: Register) -> dict[str, str]:
        """Return the LLVM type of each field of a register's `LlvmValue` that varies."""
        return {"bits": LLVM_TYPE[register.type]}

    def blank(self, register: Register) -> LlvmValue:
        """Return a `LlvmValue` with the fields that do not vary."""
        return LlvmValue(register.type, "0")

    def slots(self, register: Register) -> dict[str, str]:
        """Return the stack slot of each of a register's parts, as the last operand of a load or a store."""
        if register in self.in_frame:
            return self.in_frame[register]()
        if register not in self._slots:
            parts = self.parts(register).items()
            self._slots[register] = {
                part: self.write.entry.fresh(f"alloca {self.slot_type(register, type)}")
                for part, type in parts
            }
        return self._slots[register]

    def slot_type(self, register: Register, type: str) -> str:
        """Return the LLVM type of the slot for a part of this type."""
        return type

    def load_part(self, register: Register, type: str, address: str) -> str:
        return self.write(f"load {type}, ptr {address}")

    def read(self, operand: Operand) -> LlvmValue:
        if operand not in self._values:
            self._values[operand] = self.fetch(operand)
        return self._values[operand]

    def fetch(self, operand: Operand) -> LlvmValue:
        """Return the value of an operand that this segment has not met yet."""
        if isinstance(operand, Constant):
            return constant_value(operand)
        assert isinstance(operand, Register)
        slots, parts = self.slots(operand), self.parts(operand).items()
        loaded = {part: self.load_part(operand, type, slots[part]) for part, type in parts}
        return self.blank(operand)._replace(**loaded)  # type: ignore[arg-type]

    def assign(self, register: Register, value: LlvmValue) -> None:
        self._values[register] = value
        self._assigned[register] = None

    def store(self, register: Register, value: LlvmValue) -> None:
        for part, type in self.parts(register).items():
            self.write.do(f"store {type} {getattr(value, part)}, ptr {self.slots(register)[part]}")

    def store_live(self, segment: Segment) -> None:
        """Store the registers that this segment assigned and that a later one reads."""
        for register in self._assigned:
            if segment.live_out & self.flow.bit_of.get(register, 0) and self.parts(register):
                self.store(register, self._values[register])


class KernelRegisters(Registers):
    """A kernel's registers, which also carry a pointer's object, a shadow and an origin where those can vary.

    `steady` has the values of the registers that never change for a work-item. They need no slots.
    """

    def __init__(self, context: KernelContext) -> None:
        super().__init__(context.flow, context.write)
        self.facts, self.variant = context.facts, context.variant
        self._context = context
        self.steady: dict[Operand, LlvmValue] = {}

    def parts(self, register: Register) -> dict[str, str]:
        if register in self.facts.steady:
            return {}
        parts = {"bits": LLVM_TYPE[register.type]}
        if register.type is PTR and self.facts.only_target(register) is None:
            parts["object"] = "i64"
        return parts | self.shadow_parts(register)

    def shadow_parts(self, register: Register) -> dict[str, str]:
        if register not in self.facts.maybe_undefined:
            return {}
        return {"shadow": BITS_TYPE[register.type], "origin": "i64"}

    def blank(self, register: Register) -> LlvmValue:
        return LlvmValue(register.type, "0", str(self.facts.only_target(register) or 0))

    def fetch(self, operand: Operand) -> LlvmValue:
        if isinstance(operand, Variable):
            lead = "0"
            if operand.argument is not None and operand.argument in self.variant.leading:
                lead = object_field(self._context, LlvmValue(PTR, "0", str(operand.argument + 1)), "lead")
            return LlvmValue(PTR, lead, str(self.facts.numbers[operand]), variable=operand)
        if isinstance(operand, Constant):
            is_undefined = not operand.defined and "uninit" in self.variant.checks
            return constant_value(operand)._replace(shadow="-1" if is_undefined else "0")
        return self.steady.get(operand) or super().fetch(operand)
