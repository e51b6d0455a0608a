"""Writes a function's segments as LLVM blocks: all of a builtin's helper, and the basis of a kernel."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.codegen.arithmetic import as_integer, compute, constant_value, from_integer
from clscope._engines.compiled.codegen.registers import Registers
from clscope._engines.compiled.codegen.text import BITS_TYPE, LlvmValue, Writer
from clscope._ir.code import Instruction, Terminator
from clscope._ir.module import Function
from clscope._ir.types import Type
from clscope._ir.values import Constant


class FunctionWriter:
    """Writes arithmetic, calls and control flow, which are all that a builtin's helper has."""

    def __init__(self, registers: Registers) -> None:
        self.registers, self.flow, self.write = registers, registers.flow, registers.write

    def write_segments(self) -> None:
        for number in self.flow.order:
            self.write.begin(f"s{number}")
            self.registers.begin_segment()
            self.write_segment(number, self.flow.segments[number])

    def write_segment(self, number: int, segment: Segment) -> None:
        for site, instruction in segment.code:
            if isinstance(instruction, Terminator):
                self.registers.store_live(segment)
                self.terminate(site, instruction, segment.successors)
            else:
                self.execute(site, instruction)

    def execute(self, site: int, instruction: Instruction) -> None:
        results = self.evaluate(instruction, [self.registers.read(arg) for arg in instruction.args])
        for register, value in zip(instruction.results, results, strict=True):
            self.registers.assign(register, value)

    def evaluate(self, instruction: Instruction, args: Sequence[LlvmValue]) -> list[LlvmValue]:
        """Write an instruction that only computes, and return its results."""
        if instruction.op != "call":
            return [compute(self.write, instruction, args)]
        types = [result.type for result in instruction.results]
        lanes, passed = _aggregate(types), ", ".join(arg.typed for arg in args)
        returned = self.write(f'call fastcc {lanes} @"helper.{instruction.detail}"({passed})')
        words = (self.write(f"extractvalue {lanes} {returned}, {place}") for place in range(len(types)))
        return [from_integer(self.write, type, word) for type, word in zip(types, words, strict=True)]

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        args = [self.registers.read(arg) for arg in instruction.args]
        if targets:
            self.branch(instruction, args, [f"s{target}" for target in targets])
        else:
            self.finish(instruction, args)

    def branch(self, instruction: Instruction, args: Sequence[LlvmValue], labels: Sequence[str]) -> None:
        """Write a terminator that leads to these blocks."""
        if instruction.op == "jump":
            self.write.do(f"br label %{labels[0]}")
        elif instruction.op == "branch":
            self.write.branch(args[0].bits, labels[0], labels[1])
        else:
            cases = {case.bits: label for case, label in reversed([*zip(args, labels, strict=True)][1:])}
            rows = " ".join(f"{BITS_TYPE[args[0].type]} {case}, label %{to}" for case, to in cases.items())
            self.write.do(f"switch {args[0].typed}, label %{labels[0]} [{rows}]")

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        """Write a terminator that leaves the function."""
        lanes, returned = _aggregate([arg.type for arg in args]), "zeroinitializer"
        for place, arg in enumerate(args):
            word = f"{BITS_TYPE[arg.type]} {as_integer(self.write, arg)}"
            returned = self.write(f"insertvalue {lanes} {returned}, {word}, {place}")
        self.write.do(f"ret {lanes} {returned}")


def _aggregate(types: Sequence[Type]) -> str:
    """Return a helper's return type. Floats go as integers, since x86's float stack would alter NaNs."""
    return f"{{{', '.join(BITS_TYPE[type] for type in types)}}}"


def write_helper(function: Function, declarations: dict[str, str]) -> str:
    """Return the LLVM function for a builtin's helper."""
    flow = Flow(function.blocks, lambda instruction: isinstance(instruction, Terminator))
    writer = FunctionWriter(Registers(flow, Writer(declarations)))
    parameters = {
        register: LlvmValue(register.type, f"%p{n}") for n, register in enumerate(function.parameters)
    }
    for register in writer.flow.registers(writer.flow.segments[0].live_in):
        writer.registers.store(
            register, parameters.get(register) or constant_value(Constant(register.type, 0))
        )
    writer.write.do("br label %s0")
    writer.write_segments()
    signature = ", ".join(value.typed for value in parameters.values())
    head = (
        f'define internal fastcc {_aggregate(function.returns)} @"helper.{function.name}"({signature}) #0 {{'
    )
    return "\n".join([head, "entry:", *writer.write.entry.lines, *writer.write.lines, "}"])
