"""The `mem` and `type` checks: is each access to memory that the work-item may use in that way?"""

from __future__ import annotations

from clscope._engines.interpreter.arithmetic import signed
from clscope._engines.interpreter.memory import Transfer
from clscope._engines.interpreter.state import FaultLog, GroupCopy, ItemStep, Observer
from clscope._ir.operations import operations_where
from clscope._ir.types import I64, Space

# A collective operation's accesses are the group's, and are told of by events of their own.
ACCESSES = operations_where(lambda properties: properties.accesses and not properties.is_collective)


class AccessCheck(Observer):
    """Reports bad pointers and indices, misaligned accesses, and those that a buffer does not allow."""

    ops = ACCESSES | {"wait", "subscript", "unreachable"}

    def __init__(self, log: FaultLog) -> None:
        self._log = log

    def executed(self, step: ItemStep) -> None:
        instruction = step.operation.instruction
        if instruction.op == "unreachable":
            self._log.add("unreachable", step.party)
        elif instruction.op == "subscript":
            self._check_subscript(step, instruction.detail.bound)
        else:
            for transfer in step.transfers:
                self._check(transfer)

    def copy_began(self, copy: GroupCopy) -> None:
        for transfer in copy.transfers:
            self._check(transfer)

    def _check_subscript(self, step: ItemStep, bound: int) -> None:
        index, (transfer,) = step.args[1], step.transfers
        if index >= bound and transfer.region and not step.undefined:
            party = transfer.party._replace(action=None)
            self._log.add("array-index", party, values=(signed(I64, index), bound))

    def _check(self, transfer: Transfer) -> None:
        if transfer.undefined_address:
            return
        if transfer.problem:
            self._log.add(transfer.problem, transfer.party, values=transfer.texel)
            return
        if transfer.misaligned_for:
            self._log.add("misaligned", transfer.party, values=(transfer.misaligned_for,))
        reads = transfer.action != "write" and not transfer.is_write_only
        writes = transfer.action != "read" and not transfer.is_read_only
        buffer = transfer.region and transfer.region.buffer
        if writes and (transfer.space is Space.CONSTANT or (buffer and not buffer.writable)):
            self._log.add("read-only", transfer.party)
        if buffer:
            if buffer.svm and buffer.svm.state == "undeclared":
                self._log.add("undeclared-svm", transfer.party)
            if reads and not buffer.readable:
                self._log.add("write-only", transfer.party)
            start = buffer.offset + transfer.starts[0]
            mappings = (each for each in buffer.mapped if writes or each.for_writing)
            if any(start < each.end and each.start < start + transfer.size for each in mappings):
                self._log.add("mapped", transfer.party)
