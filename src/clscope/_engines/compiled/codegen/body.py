"""Writes a kernel as one LLVM function, `body(worker, first_item, end_item)`.

It is a loop that takes each ready work-item of the worker's group to its next pause. A kernel that never
pauses is a plain loop, which LLVM can vectorise.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial
from typing import assert_never

from clscope._engines.compiled.analysis.facts import is_argument_load
from clscope._engines.compiled.analysis.flow import PAUSING, Flow, Segment
from clscope._engines.compiled.codegen.accesses import Accesses
from clscope._engines.compiled.codegen.addresses import with_addresses, with_pointers
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG
from clscope._engines.compiled.codegen.pauses import Pauses
from clscope._engines.compiled.codegen.pointers import space_of
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.registers import KernelRegisters
from clscope._engines.compiled.codegen.routine import FunctionWriter
from clscope._engines.compiled.codegen.services import Services
from clscope._engines.compiled.codegen.text import LlvmValue, Writer
from clscope._engines.compiled.codegen.work_items import WorkItems
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import (
    AsyncCopy,
    Atomic,
    Barrier,
    Begin,
    Builtin,
    Call,
    Collective,
    Compute,
    Copy,
    End,
    FaultIf,
    Fence,
    Fill,
    ImageInfo,
    Instruction,
    Libm,
    Load,
    LoadTexel,
    Move,
    Offset,
    Printf,
    Query,
    Receive,
    SpaceOf,
    Store,
    StoreTexel,
    Subscript,
    Terminator,
    Wait,
)
from clscope._ir.module import Kernel
from clscope._ir.operations import is_needed
from clscope._ir.ordering import ordering_of
from clscope._ir.types import Space


def context_for(
    kernel: Kernel,
    variant: Variant,
    write: Writer,
    probe_pauses: Container[int] = (),
    pausing: Container[str] = PAUSING,
) -> KernelContext:
    """Analyse a kernel for writing. `probe_pauses` are the sites before which a probe may pause it."""
    ordering = ordering_of(kernel)
    flow = Flow(kernel.blocks, partial(_has_effect, variant.checks), probe_pauses, ordering.switches, pausing)
    return KernelContext(kernel, variant, flow, ordering, write)


def _has_effect(checks: Container[str], instruction: Instruction) -> bool:
    """Say whether an instruction must be written even if nothing uses its results."""
    return is_needed(instruction, checks) and not is_argument_load(instruction)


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
            self.pauses.check_for_stop(segment)
        for probe in self.probes:
            probe.entering(segment)
        super().write_segment(number, segment)
        if segment.pause:
            self.registers.store_live(segment)
            self.pauses.pause(segment, segment.pause)

    def execute(self, site: int, instruction: Instruction) -> None:
        if instruction.results and instruction.results[0] in self.registers.steady:
            return
        args = with_addresses(self.context, instruction, self._begin_instruction(site, instruction))
        results = with_pointers(self.context, instruction, self._perform(instruction, args))
        for register, value in zip(instruction.results, results, strict=True):
            self.registers.assign(register, value)

    def _perform(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        """Write an instruction, and return its results."""
        match instruction:
            case Compute() | Move() | Offset() | Libm() | Call():
                return self._probed(instruction, args, self.evaluate(instruction, args))
            case Load():
                return self.accesses.load(instruction, args)
            case Store():
                return self.accesses.store(instruction, args)
            case Atomic():
                return self.accesses.atomic(instruction, args)
            case Query():
                answer = self.work_items.query(instruction.detail, args[0], self.write)
                return self._probed(instruction, args, [answer])
            case SpaceOf():
                return [space_of(self.context, args[0])]
            case Begin() | End():
                return self._begin_or_end_life(instruction, args)
            case Barrier():
                return self.pauses.arrive_at_barrier(instruction, args)
            case Collective():
                return self.pauses.arrive_at_collective(instruction, args)
            case Receive():
                return self.pauses.exchanges.receive(instruction)
            case Wait():
                return self.pauses.arrive_at_wait(instruction, args)
            case Copy():
                return self.services.copy(instruction, args)
            case Fill():
                return self.services.fill(instruction, args)
            case Subscript():
                return self.services.subscript(instruction, args)
            case FaultIf():
                return self.services.fault_if(instruction, args)
            case Fence():
                return self.services.fence(instruction, args)
            case AsyncCopy():
                return self.services.async_copy(instruction, args)
            case ImageInfo():
                return self.services.image_info(instruction, args)
            case LoadTexel():
                return self.services.load_texel(instruction, args)
            case StoreTexel():
                return self.services.store_texel(instruction, args)
            case Printf():
                return self.services.printf(instruction, args)
            case Builtin() | Terminator():
                raise AssertionError(f"`{instruction.op}` cannot stand inside a flat kernel's block")
            case _:
                assert_never(instruction)

    def _probed(
        self, instruction: Instruction, args: Sequence[LlvmValue], results: list[LlvmValue]
    ) -> list[LlvmValue]:
        for probe in self.probes:
            results = [probe.computed(instruction, args, result) for result in results]
        return results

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
        write, variable = self.write, args[0].variable
        placement = self.context.placement_of(args[0], Space.PRIVATE)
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
