"""Writes a kernel as one LLVM function, `body(worker, first_item, end_item)`.

It is a loop that takes each ready work-item of the worker's group to its next pause. A kernel that never
pauses is a plain loop, which LLVM can vectorise.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

from clscope._engines.compiled.analysis.facts import Facts, is_argument_load
from clscope._engines.compiled.analysis.flow import Flow, Segment
from clscope._engines.compiled.codegen.accesses import DATA_TAG, Accesses
from clscope._engines.compiled.codegen.arithmetic import constant_value
from clscope._engines.compiled.codegen.pauses import Pauses
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.routine import TERMINATORS, Routine
from clscope._engines.compiled.codegen.services import Services
from clscope._engines.compiled.codegen.text import BITS_TYPE, LLVM_TYPE, RARE, LlvmValue, Section, literal
from clscope._engines.compiled.codegen.work_items import WorkItems
from clscope._engines.compiled.layout import ObjectPlacement, place_objects
from clscope._engines.compiled.runtime import structs
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import Instruction
from clscope._ir.module import Kernel
from clscope._ir.types import I1, PTR, Space, Type
from clscope._ir.values import Constant, Operand, Register, Variable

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


class Body(Routine):
    """`per_item` is code that runs each time a work-item is taken up, before any of its segments."""

    def __init__(
        self,
        kernel: Kernel,
        variant: Variant,
        declarations: dict[str, str],
        probe_pauses: Container[int] = (),
    ) -> None:
        self.kernel, self.variant = kernel, variant
        super().__init__(Flow(kernel.blocks, self._has_effect, probe_pauses), declarations)
        self.facts = Facts(kernel, self.flow, variant)
        self.placements, self.bytes_used = place_objects(kernel)
        self.per_item = Section("i")
        self.probes: list[Probe] = []
        self.site = 0
        self.ended: set[Variable] = set()  # the variables that have died in this segment
        self.frame = "%frame"
        self.accesses, self.work_items = Accesses(self), WorkItems(self)
        self.services, self.pauses = Services(self), Pauses(self)
        self._steady_values: dict[Operand, LlvmValue] = {}
        self._handlers: dict[str, Handler] = {
            **{op: getattr(self.accesses, op) for op in ("load", "store", "atomic")},
            **{op: getattr(self.services, op) for op in _SERVICES},
            **dict.fromkeys(("begin", "end"), self._mark_life),
            **dict.fromkeys(("barrier", "wait"), self.pauses.arrive),
        }

    def _has_effect(self, instruction: Instruction) -> bool:
        op, checks = instruction.op, self.variant.checks
        if op in _EFFECTS:
            return not is_argument_load(instruction)
        if op in ("add", "sub", "mul"):
            return bool(instruction.detail) and "overflow" in checks
        return "type" in checks if op == "subscript" else op in DIVISIONS and "arith" in checks

    def text(self) -> str:
        """Return the whole function."""
        self.write_segments()
        dispatch = self.pauses.dispatch()
        before, after = self.work_items.loop()
        head = "define void @body(ptr %worker, i64 %first, i64 %end) #0 {"
        start = [*before, *self.pauses.prologue(), *self.per_item.lines, *dispatch]
        return "\n".join([head, "entry:", *self.write.entry.lines, *start, *self.write.lines, *after, "}"])

    def worker(self, name: str, type: str = "i64", index: int = 0) -> str:
        """Return a field of the worker, as it was when the function was called."""
        return self.write.entry(f"load {type}, ptr {self.worker_field(name, index)}")

    def worker_field(self, name: str, index: int = 0) -> str:
        return self._field("%worker", structs.WorkerState, name, index)

    def plan(self, name: str, type: str = "i64", index: int = 0) -> str:
        place = self._field(self.worker("plan", "ptr"), structs.LaunchPlan, name, index)
        return self.write.entry(f"load {type}, ptr {place}")

    def _field(self, pointer: str, struct: Any, name: str, index: int) -> str:
        return self.write.entry(
            f"getelementptr i8, ptr {pointer}, i64 {getattr(struct, name).offset + 8 * index}"
        )

    def calling(self, result: str, name: str, attributes: str, *arguments: str) -> str:
        """Return a call of the runtime whose first arguments say who is where: the worker and an `At`."""
        at = self.write(f"or i64 {self.per_item('shl i64 %item, 32')}, {self.site}")
        return self.write.calling(result, name, attributes, "ptr %worker", at, *arguments)

    def report(self, kind: str, *values: str) -> None:
        padded = [*values, "0", "0"][:2]
        self.write.do(
            self.calling(
                "void", "report_values", RARE, str(structs.KINDS.index(kind)), str(len(values)), *padded
            )
        )

    def placement_of(self, pointer: LlvmValue, space: Space) -> ObjectPlacement | None:
        """Return the placement of the object that a pointer is sure to point to, if that is in this space."""
        number = literal(pointer.object) or 0
        placement = self.placements[number - 1] if 0 < number <= len(self.placements) else None
        return placement if placement and placement.space == structs.SPACES[space] else None

    def any_undefined(self, *values: LlvmValue) -> str:
        def test(type: Type, shadow: str) -> str:
            if literal(shadow):
                return "true"
            return shadow if type is I1 else self.write(f"icmp ne {BITS_TYPE[type]} {shadow}, 0")

        suspects = dict.fromkeys((value.type, value.shadow) for value in values if value.shadow != "0")
        return self.write.any(*(test(*suspect) for suspect in suspects))

    def all_defined(self, *values: LlvmValue) -> str:
        undefined = self.any_undefined(*values)
        return "true" if undefined == "false" else self.write(f"xor i1 {undefined}, true")

    def origin_of(self, *values: LlvmValue) -> str:
        """Return the origin of the first of these values that is undefined."""
        *others, last = [value for value in values if value.shadow != "0"] or values
        origin = last.origin
        for value in reversed(others):
            if value.origin != origin:
                origin = self.write.select(self.any_undefined(value), "i64", value.origin, origin)
        return origin

    def parts(self, register: Register) -> dict[str, str]:
        if register in self.facts.steady:
            return {}
        parts = {"bits": LLVM_TYPE[register.type]}
        if register.type is PTR and self.facts.only_target(register) is None:
            parts["object"] = "i64"
        if register in self.facts.maybe_undefined:
            parts |= {"shadow": BITS_TYPE[register.type], "origin": "i64"}
        return parts

    def blank(self, register: Register) -> LlvmValue:
        return LlvmValue(register.type, "0", str(self.facts.only_target(register) or 0))

    def fetch(self, operand: Operand) -> LlvmValue:
        if isinstance(operand, Variable):
            return LlvmValue(PTR, "0", str(self.facts.numbers[operand]), variable=operand)
        if isinstance(operand, Constant):
            is_undefined = not operand.defined and "uninit" in self.variant.checks
            return constant_value(operand)._replace(shadow="-1" if is_undefined else "0")
        return self._steady_values.get(operand) or super().fetch(operand)

    def write_segments(self) -> None:
        for instruction in {id(each): each for each in self.facts.steady.values()}.values():
            args = [self.fetch(arg) for arg in instruction.args]
            values = self.work_items.steady(instruction, args)
            self._steady_values.update(zip(instruction.results, values, strict=True))
        self._loop_heads = self.flow.loop_heads()
        super().write_segments()

    def write_segment(self, number: int, segment: Segment) -> None:
        self.ended = set()
        if number in self._loop_heads:
            self.pauses.heed_stop(segment)
        for probe in self.probes:
            probe.entering(segment)
        super().write_segment(number, segment)
        if segment.pause:
            self.store_live(segment)
            self.pauses.pause(segment, segment.pause)

    def execute(self, site: int, instruction: Instruction) -> None:
        if instruction.results and instruction.results[0] in self._steady_values:
            return
        args = self._announce(site, instruction)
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
            self.assign(register, value)

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        self._announce(site, instruction)
        super().terminate(site, instruction, targets)

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        if instruction.op == "unreachable":
            self.report("unreachable")
        self.pauses.end()

    def _announce(self, site: int, instruction: Instruction) -> list[LlvmValue]:
        self.site, args = site, [self.read(arg) for arg in instruction.args]
        for probe in self.probes:
            probe.executing(instruction, args)
        return args

    def _mark_life(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        write, variable, placement = self.write, args[0].variable, self.placement_of(args[0], Space.PRIVATE)
        assert placement is not None and placement.size is not None and variable is not None
        tag, begins = DATA_TAG[Space.PRIVATE], instruction.op == "begin"
        write.do(f"store i8 {int(begins)}, ptr {write.past(self.frame, placement.alive)}, {tag}")
        if begins:
            self.ended.discard(variable)
            address = write.past(self.frame, placement.distance)
            self.clear(address, placement.size, tag)
            for probe in self.probes:
                probe.beginning(address, placement.size)
        else:
            self.ended.add(variable)
        return ()

    def clear(self, address: str, size: int, tag: str) -> None:
        call = self.write.calling(
            "void", "llvm.memset.p0.i64", "", f"ptr {address}", "i8 0", str(size), "i1 false"
        )
        self.write.do(f"{call}, {tag}")
