"""The `arith` and `overflow` checks. They skip undefined operands, which `uninit` deals with."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._device.faults import overflow_kind
from clscope._engines.compiled.codegen.arithmetic import as_word, division_faults
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.text import LLVM_TYPE, LlvmValue, literal
from clscope._engines.compiled.codegen.undefined import all_defined
from clscope._ir.code import Instruction
from clscope._ir.operations import OPERATIONS


class Division(Probe):
    """Reports an integer division by zero, and the one quotient that overflows."""

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        if OPERATIONS[instruction.op].judged_by == "arith" and literal(args[1].bits) in (None, 0, -1):
            by_zero, overflows = division_faults(self.write, instruction.op, *args)
            for kind, happens in (("divide-by-zero", by_zero), ("divide-overflow", overflows)):
                if happens != "false":
                    with self.write.when(self.write.all(happens, all_defined(self.write, *args))):
                        self.context.report(kind)


class Overflow(Probe):
    """Reports signed additions, subtractions and multiplications that overflow."""

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        if kind := overflow_kind(instruction, self.context.variant.checks):
            write, (left, right) = self.write, args
            overflows = write.overflows(instruction.op, LLVM_TYPE[left.type], left.bits, right.bits)
            with write.when(write.all(overflows, all_defined(write, *args))):
                self.context.report(kind, *(as_word(write, arg, "sext") for arg in args))
