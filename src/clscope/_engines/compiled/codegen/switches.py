"""Decides, after an atomic or a volatile load, whether a work-item is switched out.

`_device/schedule.py` gives the rule, and `Turns.switches_out` in the interpreter is the same code.
"""

from __future__ import annotations

from clscope._device.schedule import ALLOWANCE, MULTIPLIER, REPEATED_LOAD_COST
from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.registers import Registers
from clscope._engines.compiled.codegen.text import TAG
from clscope._ir.code import Instruction

_STATE = TAG["state"]
_LAST_POLL, _SPENT, _STATE_BYTES = 0, 8, 16  # a hash of the last pointer and result, and the costs so far


class Switches:
    """Writes a work-item's account of its polls, which it keeps at `distance` in its frame."""

    def __init__(self, context: KernelContext, registers: Registers, distance: int) -> None:
        self.context, self.write = context, context.write
        self._registers, self._distance = registers, distance
        self.frame_bytes = _STATE_BYTES if context.ordering.switches else 0

    def start(self) -> None:
        if self.frame_bytes:
            self.write.clear(self._place(0), self.frame_bytes, _STATE)

    def is_due(self, instruction: Instruction) -> str:
        """Charge for the instruction that has just run, and return whether the work-item's turn is over."""
        context, write = self.context, self.write
        kind = context.ordering.switches[context.site]
        pointer = as_word(write, self._registers.read(instruction.args[0]))
        write.do(f"store i64 {pointer}, ptr {context.worker_field('polled')}, {_STATE}")
        last, spent = self._place(_LAST_POLL), self._place(_SPENT)
        if kind == "unobserved":
            write.do(f"store i64 0, ptr {last}, {_STATE}")
            return write.entry(f"icmp ne i64 {context.plan('schedule')}, 0")  # the seed is its first field

        answer = as_word(write, self._registers.read(instruction.results[0]))
        poll = write(f"xor i64 {write(f'mul i64 {pointer}, {MULTIPLIER}')}, {answer}")
        is_repeat = write(f"icmp eq i64 {poll}, {write(f'load i64, ptr {last}, {_STATE}')}")
        cost, repeated_cost = context.worker("atomic_cost"), ALLOWANCE
        if kind == "volatile":
            cost, repeated_cost = "1", REPEATED_LOAD_COST
        charge = write.select(is_repeat, "i64", str(repeated_cost), cost)
        total = write.add(write(f"load i64, ptr {spent}, {_STATE}"), charge)
        is_out = write(f"icmp uge i64 {total}, {ALLOWANCE}")
        write.do(f"store i64 {poll}, ptr {last}, {_STATE}")
        write.do(f"store i64 {write.select(is_out, 'i64', '0', total)}, ptr {spent}, {_STATE}")
        with write.when(write.all(is_out, write.any(is_repeat, write(f"icmp eq i64 {cost}, 1")))):
            write.do(f"store i64 1, ptr {context.worker_field('waited')}, {_STATE}")
        return is_out

    def _place(self, field: int) -> str:
        return self.write.past(self.context.frame, self._distance + field)
