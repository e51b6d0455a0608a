"""Writes a function's segments for a gang: all of a builtin's helper, and the basis of a kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from clscope._engines.compiled.analysis.flow import Flow
from clscope._engines.compiled.codegen.arithmetic import as_integer, from_integer
from clscope._engines.compiled.codegen.routine import FunctionWriter
from clscope._engines.compiled.codegen.text import BITS_TYPE, LLVM_TYPE, LlvmValue
from clscope._engines.compiled.gangs.divergence import Divergence
from clscope._engines.compiled.gangs.registers import GangRegisters
from clscope._engines.compiled.gangs.shape import GangShape
from clscope._engines.compiled.gangs.text import GangWriter, is_wide
from clscope._ir.code import Instruction, Terminator
from clscope._ir.module import Function
from clscope._ir.types import Type


class GangFunctionWriter(FunctionWriter):
    """Writes arithmetic, calls and control flow. `%members` are those that have entered the function."""

    registers: GangRegisters
    write: GangWriter

    def __init__(self, registers: GangRegisters) -> None:
        super().__init__(registers)
        self.divergence, self.node = registers.divergence, 0
        self._members_at: dict[int, str] = {}  # a stack slot for each node at which members can wait

    def write_segments(self) -> None:
        write, divergence = self.write, self.divergence
        for self.node in (node for node in divergence.order if node in divergence.waiting):
            write.begin(f"s{self.node}")
            active = self._waiting_at(self.node) if divergence.waiting[self.node] else "%members"
            if self.node in divergence.guarded:
                running, skipping = write.new_label(), write.new_label()
                write.branch(write.binary("icmp ne", write.members_type, active, 0), running, skipping)
                write.begin(skipping)
                self.go_on({})
                write.begin(running)
            write.activate(active)
            if self.node == divergence.exit:
                self.leave()
            elif self.node > divergence.exit:
                self.go_on({divergence.successors[self.node][0]: active})
            else:
                self.registers.begin_segment()
                self.registers.needed_by_waiting = divergence.live_while(self.node)
                self.write_segment(self.node, self.flow.segments[self.node])

    def leave(self) -> None:
        """Write the end of the function, which all members have come to."""
        raise NotImplementedError

    def evaluate(self, instruction: Instruction, args: Sequence[LlvmValue]) -> list[LlvmValue]:
        if instruction.op != "call" or not is_wide(*(arg.bits for arg in args)):
            return super().evaluate(instruction, args)
        write, types = self.write, [result.type for result in instruction.results]
        passed = [
            f"{write.members_type} {write.active}",
            *(write.typed(LLVM_TYPE[a.type], a.bits) for a in args),
        ]
        lanes = _aggregate(write, types)
        returned = write(f'call fastcc {lanes} @"gang.{instruction.detail}"({", ".join(passed)})')
        words = (write.wide(f"extractvalue {lanes} {returned}, {place}") for place in range(len(types)))
        return [from_integer(write, type, word) for type, word in zip(types, words, strict=True)]

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        args, write = [self.registers.read(arg) for arg in instruction.args], self.write
        targets = self.divergence.successors[self.node]
        if instruction.op in ("return", "unreachable"):
            self.finish(instruction, args)
        if len(targets) == 1:
            self.go_on({targets[0]: write.active})
        elif self.divergence.parts_at(self.node):
            self.go_on(self._members_by_target(instruction, args, targets))
        else:
            labels = {target: write.new_label() for target in targets}
            self.branch(instruction, args, [labels[target] for target in targets])
            for target, label in labels.items():
                write.begin(label)
                self.go_on({target: write.active})

    def go_on(self, arriving: Mapping[int, str]) -> None:
        """Leave these members at these nodes, and go to the earliest node at which any may be."""
        write, waiting = self.write, self.divergence.waiting[self.node]
        following = self.divergence.earliest([*waiting, *arriving])
        if others := self.divergence.waiting[following]:
            for node in sorted(others | {following}):
                if node in waiting and node not in arriving:
                    continue
                members = arriving.get(node, "0")
                if node in waiting:
                    members = write.binary("or", write.members_type, members, self._waiting_at(node))
                write.do(f"store {write.members_type} {members}, ptr {self._slot_for(node)}")
        write.do(f"br label %s{following}")

    def _members_by_target(
        self, instruction: Instruction, args: Sequence[LlvmValue], targets: Sequence[int]
    ) -> dict[int, str]:
        write, type = self.write, self.write.members_type
        if instruction.op == "branch":
            conditions, default = [(args[0].bits, targets[0])], targets[1]
        else:
            key, cases, default = args[0], zip(args[1:], targets[1:], strict=True), targets[0]
            conditions = [
                (write.binary("icmp eq", BITS_TYPE[key.type], key.bits, c.bits), to) for c, to in cases
            ]
        found, left = dict.fromkeys(targets, "0"), write.active
        for condition, target in conditions:
            taking = write.binary("and", type, write.members_where(condition), left)
            found[target], left = (
                write.binary("or", type, found[target], taking),
                write.binary("xor", type, left, taking),
            )
        found[default] = write.binary("or", type, found[default], left)
        return found

    def _waiting_at(self, node: int) -> str:
        return self.write(f"load {self.write.members_type}, ptr {self._slot_for(node)}")

    def _slot_for(self, node: int) -> str:
        if node not in self._members_at:
            self._members_at[node] = self.write.entry.fresh(f"alloca {self.write.members_type}")
        return self._members_at[node]


class _HelperWriter(GangFunctionWriter):
    """Writes a builtin's helper, whose members may return at different places."""

    def __init__(self, registers: GangRegisters, returns: Sequence[Type]) -> None:
        super().__init__(registers)
        self.returned, write = _aggregate(self.write, returns), self.write
        self._results = [
            (BITS_TYPE[t], write.entry.fresh(f"alloca {write.vector(BITS_TYPE[t])}")) for t in returns
        ]
        for type, slot in self._results:
            write.do(f"store {write.vector(type)} zeroinitializer, ptr {slot}")

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        write = self.write
        for (type, slot), arg in zip(self._results, args, strict=False):
            old = write.wide(f"load {write.vector(type)}, ptr {slot}")
            new = write.select(write.mask, type, as_integer(write, arg), old)
            write.do(f"store {write.typed(type, new)}, ptr {slot}")

    def leave(self) -> None:
        write, returned = self.write, "zeroinitializer"
        for place, (type, slot) in enumerate(self._results):
            result = write.typed(type, write.wide(f"load {write.vector(type)}, ptr {slot}"))
            returned = write(f"insertvalue {self.returned} {returned}, {result}, {place}")
        write.do(f"ret {self.returned} {returned}")


def _aggregate(write: GangWriter, types: Sequence[Type]) -> str:
    return f"{{{', '.join(write.vector(BITS_TYPE[type]) for type in types)}}}"


def write_gang_helper(function: Function, declarations: dict[str, str], shape: GangShape) -> str:
    """Return the LLVM function for a builtin's helper. It takes its members, and a vector for each lane."""
    flow = Flow(function.blocks, lambda instruction: isinstance(instruction, Terminator))
    write = GangWriter(declarations, shape)
    writer = _HelperWriter(
        GangRegisters(flow, write, Divergence(flow, function.parameters)), function.returns
    )
    writer.registers.clear()
    parameters = [f"{write.members_type} %members"]
    for place, register in enumerate(function.parameters):
        parameters.append(write.typed(LLVM_TYPE[register.type], f"%w.{place}"))
        writer.registers.store(register, LlvmValue(register.type, f"%w.{place}"))
    write.do("br label %s0")
    writer.write_segments()
    head = f'define internal fastcc {writer.returned} @"gang.{function.name}"({", ".join(parameters)}) #0 {{'
    return "\n".join([head, "entry:", *write.entry.lines, *write.lines, "}"])
