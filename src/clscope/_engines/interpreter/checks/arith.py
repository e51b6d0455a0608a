"""The `arith` and `overflow` checks: does each integer operation have a true result that fits?"""

from __future__ import annotations

import operator

from clscope._device.faults import overflow_kind
from clscope._engines.interpreter.arithmetic import signed
from clscope._engines.interpreter.state import FaultLog, ItemStep, Observer
from clscope._ir.operations import operations_where

_EXACT = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


class DivisionCheck(Observer):
    """Reports division by zero, and of the lowest signed integer by -1."""

    ops = operations_where(lambda properties: properties.judged_by == "arith")

    def __init__(self, log: FaultLog) -> None:
        self._log = log

    def executed(self, step: ItemStep) -> None:
        op, (result,) = step.operation.instruction.op, step.operation.instruction.results
        dividend, divisor = step.args
        if step.undefined:
            return
        if divisor == 0:
            self._log.add("divide-by-zero", step.party)
        elif op in ("sdiv", "srem") and dividend == 1 << result.type.bits - 1 and divisor == result.type.mask:
            self._log.add("divide-overflow", step.party)


class OverflowCheck(Observer):
    """Reports signed arithmetic whose exact result does not fit its type."""

    ops = frozenset(_EXACT)

    def __init__(self, log: FaultLog) -> None:
        self._log = log

    def executed(self, step: ItemStep) -> None:
        instruction = step.operation.instruction
        if (kind := overflow_kind(instruction, self._log.checks)) and not step.undefined:
            op, (result,) = instruction.op, instruction.results
            operands = [signed(result.type, bits) for bits in step.args]
            if _EXACT[op](*operands) != signed(result.type, step.results[0]):
                self._log.add(kind, step.party, values=operands)
