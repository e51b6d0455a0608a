"""Writes a kernel as one LLVM function, `body(worker, first_item, end_item)`.

It is a loop that takes each ready work-item of the worker's group to its next pause. A kernel that never
pauses is a plain loop, which LLVM can vectorise.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import partial

from clscope._engines.compiled.analysis.facts import is_argument_load
from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.codegen.accesses import Accesses
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG
from clscope._engines.compiled.codegen.pauses import Pauses
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.registers import KernelRegisters
from clscope._engines.compiled.codegen.routine import TERMINATORS, FunctionWriter
from clscope._engines.compiled.codegen.services import Services
from clscope._engines.compiled.codegen.text import (
    LlvmValue,
)
from clscope._engines.compiled.codegen.work_items import WorkItems
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import Instruction
from clscope._ir.module import Kernel
from clscope._ir.types import Space

_EFFECTS = TERMINATORS | {
    "load", "store", "copy", "fill", "atomic", "begin", "end", "barrier", "fence", "async_copy", "wait",
    "load_texel", "store_texel", "printf",
}  # fmt: skip
DIVISIONS = frozenset({"sdiv", "udiv", "srem", "urem"})
_SERVICES = (
    "copy",
    "fill",
    "subscript",
    "fence",
    "async_copy",
    "image_info",
    "load_texel",
    "store_texel",
    "printf",
)
Handler = Callable[[Instruction, Sequence[LlvmValue]], Sequence[LlvmValue]]


def context_for(
    kernel: Kernel, variant: Variant, declarations: dict[str, str], probe_pauses: Container[int] = ()
) -> KernelContext:
    """Analyse a kernel for writing. `probe_pauses` are the sites before which a probe may pause it."""
    flow = Flow(kernel.blocks, partial(_has_effect, variant.checks), probe_pauses)
    return KernelContext(kernel, variant, flow, declarations)


def _has_effect(checks: Container[str], instruction: Instruction) -> bool:
    """Say whether an instruction must be written even if nothing uses its results."""
    op = instruction.op
    if op in _EFFECTS:
        return not is_argument_load(instruction)
    if op in ("add", "sub", "mul"):
        return bool(instruction.detail) and "overflow" in checks
    return "type" in checks if op == "subscript" else op in DIVISIONS and "arith" in checks


class KernelWriter(FunctionWriter):
    """Writes a kernel's function. It gives each instruction to the writer for its kind, and to the probes."""

    registers: KernelRegisters

    def __init__(self, context: KernelContext, probes: Sequence[Probe]) -> None:
        super().__init__(KernelRegisters(context))
        self.context, self.probes = context, probes
        self.accesses = Accesses(context, probes)
        self.services = Services(context)
        self.work_items = WorkItems(context)
        self.pauses = Pauses(context, self.registers, probes)
        self._loop_heads = self.flow.loop_heads()
        self._handlers: dict[str, Handler] = {
            **{op: getattr(self.accesses, op) for op in ("load", "store", "atomic")},
            **{op: getattr(self.services, op) for op in _SERVICES},
            **dict.fromkeys(("begin", "end"), self._begin_or_end_life),
            "barrier": self.pauses.arrive_at_barrier,
            "wait": self.pauses.arrive_at_wait,
        }

    def text(self) -> str:
        """Return the whole function."""
        self.write_segments()
        dispatch = self.pauses.dispatch()
        before, after = self.work_items.loop()
        head = "define void @body(ptr %worker, i64 %first, i64 %end) #0 {"
        start = [*before, *self.pauses.prologue(), *self.context.per_item.lines, *dispatch]
        return "\n".join([head, "entry:", *self.write.entry.lines, *start, *self.write.lines, *after, "}"])

    def write_segments(self) -> None:
        for instruction in {id(each): each for each in self.context.facts.steady.values()}.values():
            args = [self.registers.fetch(arg) for arg in instruction.args]
            values = self.work_items.steady(instruction, args)
            self.registers.steady.update(zip(instruction.results, values, strict=True))
        super().write_segments()

    def write_segment(self, number: int, segment: Segment) -> None:
        self.context.ended = set()
        if number in self._loop_heads:
            self.pauses.heed_stop(segment)
        for probe in self.probes:
            probe.entering(segment)
        super().write_segment(number, segment)
        if segment.pause:
            self.registers.store_live(segment)
            self.pauses.pause(segment, segment.pause)

    def execute(self, site: int, instruction: Instruction) -> None:
        if instruction.results and instruction.results[0] in self.registers.steady:
            return
        args = self._begin_instruction(site, instruction)
        if handler := self._handlers.get(instruction.op):
            results = handler(instruction, args)
        else:
            is_query = instruction.op == "work_item"
            results = (
                [self.work_items.query(instruction.detail, args[0], self.write)]
                if is_query
                else self.evaluate(instruction, args)
            )
            for probe in self.probes:
                results = [probe.computed(instruction, args, result) for result in results]
        for register, value in zip(instruction.results, results, strict=True):
            self.registers.assign(register, value)

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        self._begin_instruction(site, instruction)
        super().terminate(site, instruction, targets)

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        if instruction.op == "unreachable":
            self.context.report("unreachable")
        self.pauses.end()

    def _begin_instruction(self, site: int, instruction: Instruction) -> list[LlvmValue]:
        """Return an instruction's arguments, once the probes have seen them."""
        self.context.site = site
        args = [self.registers.read(arg) for arg in instruction.args]
        for probe in self.probes:
            probe.executing(instruction, args)
        return args

    def _begin_or_end_life(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        write, variable, placement = (
            self.write,
            args[0].variable,
            self.context.placement_of(args[0], Space.PRIVATE),
        )
        assert placement is not None and placement.size is not None and variable is not None
        tag, begins = DATA_TAG[Space.PRIVATE], instruction.op == "begin"
        write.do(f"store i8 {int(begins)}, ptr {write.past(self.context.frame, placement.alive)}, {tag}")
        if begins:
            self.context.ended.discard(variable)
            address = write.past(self.context.frame, placement.distance)
            write.clear(address, placement.size, tag)
            for probe in self.probes:
                probe.beginning(address, placement.size)
        else:
            self.context.ended.add(variable)
        return ()
