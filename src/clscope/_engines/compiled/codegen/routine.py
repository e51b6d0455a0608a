"""Writes a flow's segments as LLVM blocks. On its own it writes a builtin's pure helper."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.codegen.arithmetic import as_integer, compute, constant_value, from_integer
from clscope._engines.compiled.codegen.text import BITS_TYPE, LLVM_TYPE, LlvmValue, Writer
from clscope._ir.code import Instruction
from clscope._ir.module import Function
from clscope._ir.types import Type
from clscope._ir.values import Constant, Operand, Register

TERMINATORS = frozenset({"jump", "branch", "switch", "return", "unreachable"})


class Routine:
    """Inside a segment a register is just its latest value. Between segments it lives in stack slots."""

    def __init__(self, flow: Flow, declarations: dict[str, str]) -> None:
        self.flow, self.write = flow, Writer(declarations)
        self.values: dict[Operand, LlvmValue] = {}
        self._assigned: dict[Register, None] = {}
        self._slots: dict[Register, dict[str, str]] = {}

    def parts(self, register: Register) -> dict[str, str]:
        """Return the LLVM type of each field of a register's `LlvmValue` that varies."""
        return {"bits": LLVM_TYPE[register.type]}

    def blank(self, register: Register) -> LlvmValue:
        """Return a `LlvmValue` with the fields that do not vary."""
        return LlvmValue(register.type, "0")

    def slots(self, register: Register) -> dict[str, str]:
        if register not in self._slots:
            parts = self.parts(register).items()
            self._slots[register] = {part: self.write.entry.fresh(f"alloca {type}") for part, type in parts}
        return self._slots[register]

    def read(self, operand: Operand) -> LlvmValue:
        if operand not in self.values:
            self.values[operand] = self.fetch(operand)
        return self.values[operand]

    def fetch(self, operand: Operand) -> LlvmValue:
        """Return the value of an operand that this segment has not met yet."""
        if isinstance(operand, Constant):
            return constant_value(operand)
        assert isinstance(operand, Register)
        slots, parts = self.slots(operand), self.parts(operand).items()
        loaded = {part: self.write(f"load {type}, ptr {slots[part]}") for part, type in parts}
        return self.blank(operand)._replace(**loaded)  # type: ignore[arg-type]

    def assign(self, register: Register, value: LlvmValue) -> None:
        self.values[register] = value
        self._assigned[register] = None

    def store(self, register: Register, value: LlvmValue) -> None:
        for part, type in self.parts(register).items():
            self.write.do(f"store {type} {getattr(value, part)}, ptr {self.slots(register)[part]}")

    def write_segments(self) -> None:
        for number in self.flow.order:
            self.write.begin(f"s{number}")
            self.values, self._assigned = {}, {}
            self.write_segment(number, self.flow.segments[number])

    def write_segment(self, number: int, segment: Segment) -> None:
        for site, instruction in segment.code:
            if instruction.op in TERMINATORS:
                self.store_live(segment)
                self.terminate(site, instruction, segment.successors)
            else:
                self.execute(site, instruction)

    def store_live(self, segment: Segment) -> None:
        for register in self._assigned:
            if segment.live_out & self.flow.bit_of.get(register, 0) and self.parts(register):
                self.store(register, self.values[register])

    def execute(self, site: int, instruction: Instruction) -> None:
        results = self.evaluate(instruction, [self.read(arg) for arg in instruction.args])
        for register, value in zip(instruction.results, results, strict=True):
            self.assign(register, value)

    def evaluate(self, instruction: Instruction, args: Sequence[LlvmValue]) -> list[LlvmValue]:
        if instruction.op != "call":
            return [compute(self.write, instruction, args)]
        types = [result.type for result in instruction.results]
        lanes, passed = _aggregate(types), ", ".join(arg.typed for arg in args)
        returned = self.write(f'call fastcc {lanes} @"helper.{instruction.detail}"({passed})')
        words = (self.write(f"extractvalue {lanes} {returned}, {place}") for place in range(len(types)))
        return [from_integer(self.write, type, word) for type, word in zip(types, words, strict=True)]

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        args, write = [self.read(arg) for arg in instruction.args], self.write
        if instruction.op == "jump":
            write.do(f"br label %s{targets[0]}")
        elif instruction.op == "branch":
            write.branch(args[0].bits, f"s{targets[0]}", f"s{targets[1]}")
        elif instruction.op == "switch":
            cases = {case.bits: target for case, target in reversed([*zip(args, targets, strict=True)][1:])}
            rows = " ".join(f"{BITS_TYPE[args[0].type]} {case}, label %s{to}" for case, to in cases.items())
            write.do(f"switch {args[0].typed}, label %s{targets[0]} [{rows}]")
        else:
            self.finish(instruction, args)

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        lanes, returned = _aggregate([arg.type for arg in args]), "zeroinitializer"
        for place, arg in enumerate(args):
            word = f"{BITS_TYPE[arg.type]} {as_integer(self.write, arg)}"
            returned = self.write(f"insertvalue {lanes} {returned}, {word}, {place}")
        self.write.do(f"ret {lanes} {returned}")


def _aggregate(types: Sequence[Type]) -> str:
    """Floats return as integers. On x86 a fourth would take the x87 stack, which alters NaNs."""
    return f"{{{', '.join(BITS_TYPE[type] for type in types)}}}"


def write_helper(function: Function, declarations: dict[str, str]) -> str:
    routine = Routine(Flow(function.blocks, lambda instruction: instruction.op in TERMINATORS), declarations)
    parameters = {
        register: LlvmValue(register.type, f"%p{n}") for n, register in enumerate(function.parameters)
    }
    for register in routine.flow.registers(routine.flow.segments[0].live_in):
        routine.store(register, parameters.get(register) or constant_value(Constant(register.type, 0)))
    routine.write.do("br label %s0")
    routine.write_segments()
    signature = ", ".join(value.typed for value in parameters.values())
    head = (
        f'define internal fastcc {_aggregate(function.returns)} @"helper.{function.name}"({signature}) #0 {{'
    )
    return "\n".join([head, "entry:", *routine.write.entry.lines, *routine.write.lines, "}"])
