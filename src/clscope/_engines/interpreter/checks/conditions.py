"""The faults that the compiler has written into a kernel, each as a `fault_if` on a condition."""

from __future__ import annotations

from clscope._engines.interpreter.arithmetic import signed
from clscope._engines.interpreter.state import FaultLog, ItemStep, Observer
from clscope._ir.types import I64


class ConditionCheck(Observer):
    """Reports each `fault_if` whose condition holds. The log leaves out those of checks that are off."""

    ops = frozenset({"fault_if"})

    def __init__(self, log: FaultLog) -> None:
        self._log = log

    def executed(self, step: ItemStep) -> None:
        instruction, (holds, *values) = step.operation.instruction, step.args
        if instruction.op == "fault_if" and holds and not step.undefined:
            self._log.add(instruction.detail.kind, step.party, values=[signed(I64, bits) for bits in values])
