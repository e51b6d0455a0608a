"""Writes a kernel as one LLVM function for gangs, `body(worker, point)`."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._device.faults import overflow_kind
from clscope._engines.compiled.analysis.flow import Segment
from clscope._engines.compiled.analysis.sharing import Sharing
from clscope._engines.compiled.codegen.arithmetic import as_word, division_faults
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import object_field, space_of
from clscope._engines.compiled.codegen.text import LLVM_TYPE, LlvmValue, literal
from clscope._engines.compiled.codegen.work_items import WorkItems
from clscope._engines.compiled.gangs.divergence import Divergence
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.loop import GangLoop
from clscope._engines.compiled.gangs.private import PrivateMemory
from clscope._engines.compiled.gangs.registers import KernelGangRegisters
from clscope._engines.compiled.gangs.routine import GangFunctionWriter
from clscope._engines.compiled.gangs.services import GangServices
from clscope._engines.compiled.gangs.shape import Unsuited
from clscope._engines.compiled.gangs.shared import SharedMemory
from clscope._engines.compiled.gangs.text import GangWriter
from clscope._engines.compiled.runtime.gang_structs import MOST_RUN_BYTES
from clscope._ir import code, graph
from clscope._ir.code import Instruction
from clscope._ir.details import Access
from clscope._ir.operations import OPERATIONS, memory_accesses
from clscope._ir.types import I32, I64, INTEGERS, Space, Type
from clscope._ir.values import Constant, Operand, Register

_IDS = ("global_id", "local_id")
_SUB_GROUP_IDS = ("sub_group_id", "sub_group_local_id")


class GangKernelWriter(GangFunctionWriter):
    """Writes a kernel's function, with a doubt wherever the scalar code has a check."""

    registers: KernelGangRegisters

    def __init__(self, context: KernelContext, write: GangWriter, sharing: Sharing) -> None:
        divergence = Divergence(context.flow, (), _varies, context.facts.steady)
        super().__init__(KernelGangRegisters(context, divergence, _unset_registers(context)))
        self.context, self._doubts, self._work_items = context, Doubts(write), WorkItems(context)
        self._private = PrivateMemory(context, write, self._doubts)
        self._shared = SharedMemory(context, write, self._doubts, sharing)
        self._services = GangServices(context, write, self._doubts)
        self.loop = GangLoop(context, self.registers, self._doubts, self._private.frame_bytes)
        self._loop_heads = self.flow.loop_heads()

    def text(self) -> str:
        """Return the whole function."""
        write, registers = self.write, self.registers
        write.activate("%members")
        for instruction in {id(each): each for each in self.context.facts.steady.values()}.values():
            args = [registers.fetch(arg) for arg in instruction.args]
            perform = self._work_items.steady if instruction.op == "load" else self._perform
            registers.steady.update(zip(instruction.results, perform(instruction, args), strict=True))
        self._doubts.settle()
        registers.clear()
        write.do("br label %dispatch")
        write.begin("start")
        self._private.start()
        write.do("br label %s0")
        self.write_segments()
        write.begin("dispatch")
        self.loop.dispatch()
        before, after = self.loop.around()
        head = "define void @body(ptr %worker, i64 %point) #0 {"
        return "\n".join(
            [
                head,
                "entry:",
                *write.entry.lines,
                before,
                *self.context.per_item.lines,
                *write.lines,
                after,
                "}",
            ]
        )

    def write_segment(self, number: int, segment: Segment) -> None:
        self.context.ended = set()
        if number in self._loop_heads:
            self.loop.poll(segment.first_site_with_line())
        super().write_segment(number, segment)
        if segment.pause:
            self.registers.store_live(segment)
            self._doubts.add(
                self.write.binary("icmp ne", self.write.members_type, self.write.active, "%members")
            )
            self._doubts.settle()
            self.loop.pause(segment, segment.changed)

    def leave(self) -> None:
        self.loop.arrive(point="0")
        self._doubts.settle()
        self.write.do("br label %next")

    def terminate(self, site: int, instruction: Instruction, targets: Sequence[int]) -> None:
        self._doubt_if_undefined([self.registers.read(arg) for arg in instruction.args])
        self._doubts.add("true" if instruction.op == "unreachable" else "false")
        self._doubts.settle()
        super().terminate(site, instruction, targets)

    def finish(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        """A kernel returns nothing."""

    def execute(self, site: int, instruction: Instruction) -> None:
        if instruction.results and instruction.results[0] in self.registers.steady:
            return
        self.context.site = site
        args, shadow = [self.registers.read(arg) for arg in instruction.args], "0"
        if OPERATIONS[instruction.op].results_from == "arguments":
            shadow = self._shadow_of(instruction, args)
        else:
            self._doubt_if_undefined(args)
        for register, value in zip(instruction.results, self._perform(instruction, args), strict=True):
            is_picked = instruction.op == "receive" and shadow != "0"  # then the meeting has left a shadow
            self.registers.assign(register, value if is_picked else value._replace(shadow=shadow))

    def _perform(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        """Write an instruction, and return its results."""
        write, doubts = self.write, self._doubts
        match instruction:
            case code.Compute() | code.Move() | code.Offset() | code.Libm() | code.Call():
                results = self.evaluate(instruction, args)
                self._doubt_arithmetic(instruction, args, results[0])
                return results
            case code.Load():
                types = [result.type for result in instruction.results]
                return self._memory(instruction.detail).load(
                    instruction.args[0], args[0], instruction.detail, types
                )
            case code.Store():
                self._memory(instruction.detail).store(
                    instruction.args[0], args[0], instruction.detail, args[1:]
                )
            case code.Copy():
                to, source, types = *instruction.detail[:2], _words_of(args[2])
                lanes = self._memory(source).load(instruction.args[1], args[1], _over(source, types), types)
                self._memory(to).store(instruction.args[0], args[0], _over(to, types), lanes)
            case code.Fill():
                access, types = instruction.detail, _words_of(args[2])
                byte = write.cast("zext", "i8", args[1].bits, word := LLVM_TYPE[types[0]])
                lane = LlvmValue(types[0], write.binary("mul", word, byte, types[0].mask // 0xFF))
                self._memory(access).store(
                    instruction.args[0], args[0], _over(access, types), [lane] * len(types)
                )
            case code.Atomic():
                self._shared.update(instruction, *args)
                return [args[1]]  # nothing uses it
            case code.Query():
                return [LlvmValue(I64, self._query(instruction.detail, args[0]))]
            case code.SpaceOf():
                return [space_of(self.context, args[0]._replace(object=doubts.agreed("i64", args[0].object)))]
            case code.Begin() | code.End():
                self._private.begin_or_end_life(instruction, args[0])
            case code.Subscript():
                doubts.add(write.binary("icmp uge", "i64", args[1].bits, instruction.detail.bound))
            case code.FaultIf():
                doubts.add(args[0].bits)
            case code.Barrier():
                flags, iteration = (doubts.agreed("i64", as_word(write, each)) for each in args)
                point, site = str(self.flow.segments[self.node].successors[0]), str(self.context.site)
                self.loop.arrive(point=point, site=site, flags=flags, iteration=iteration)
            case code.Collective():
                self._services.meet(instruction, args)
            case code.Receive():
                return self._services.received
            case code.ImageInfo():
                image = args[0]._replace(object=doubts.agreed("i64", args[0].object))
                field = object_field(self.context, image, instruction.detail)
                return [LlvmValue(I32, write.cast("trunc", "i64", field, "i32"))]
            case code.LoadTexel():
                return self._services.load_texel(args, self._shared.is_watched_in_global())
            case code.StoreTexel():
                self._services.store_texel(args, self._shared.is_watched_in_global())
            case code.Fence():
                pass  # without hand-offs, it orders nothing that another work-item can see
            case code.Printf():
                doubts.add("true")
                return [LlvmValue(result.type, "0") for result in instruction.results]
            case _:
                raise Unsuited(f"it has `{instruction.op}`")
        return ()

    def _memory(self, access: Access) -> PrivateMemory | SharedMemory:
        return self._private if access.space is Space.PRIVATE else self._shared

    def _query(self, name: str, dimension: LlvmValue) -> str:
        write, places = self.write, self.write.steps("i64")
        if name in _SUB_GROUP_IDS:
            op, size = "udiv" if name == "sub_group_id" else "urem", self.context.plan("sub_group_size")
            power = write.binary("shl", "i64", "1", write.intrinsic("cttz", "i64", size, flag="true"))
            return write.binary(op, "i64", write.add("%item", places), power)
        axis = self._doubts.agreed("i32", dimension.bits)
        first = self._work_items.query(name, dimension._replace(bits=axis), write).bits
        if name not in _IDS or literal(axis):
            return first
        is_along_x = "true" if axis == "0" else write.binary("icmp eq", "i32", axis, 0)
        return write.add(first, write.select(is_along_x, "i64", places, "0"))

    def _doubt_arithmetic(
        self, instruction: Instruction, args: Sequence[LlvmValue], result: LlvmValue
    ) -> None:
        write, checks = self.write, self.context.variant.checks
        if OPERATIONS[instruction.op].judged_by in checks and literal(args[1].bits) in (None, 0, -1):
            self._doubts.add(write.any(*division_faults(write, instruction.op, *args)))
        if overflow_kind(instruction, checks):
            self._doubts.add(
                write.overflows(instruction.op, LLVM_TYPE[result.type], args[0].bits, args[1].bits)
            )

    def _shadow_of(self, instruction: Instruction, args: Sequence[LlvmValue]) -> str:
        flags = ["false" if arg.shadow == "0" else arg.shadow for arg in args]
        if instruction.op == "select":
            flags = [flags[0], self.write.select(args[0].bits, "i1", flags[1], flags[2])]
        shadow = self.write.any(*flags)
        return "0" if shadow == "false" else shadow

    def _doubt_if_undefined(self, args: Sequence[LlvmValue]) -> None:
        for arg in args:
            if arg.shadow != "0":
                self._doubts.add(arg.shadow)


def _varies(instruction: Instruction) -> bool:
    """Say whether an instruction's results can differ between members even if its arguments do not."""
    if instruction.op == "work_item":
        dimension = instruction.args[0]
        is_across = isinstance(dimension, Constant) and dimension.bits != 0
        return instruction.detail in _SUB_GROUP_IDS or (instruction.detail in _IDS and not is_across)
    if instruction.op in ("receive", "load_texel"):
        return True
    return any(access.space is Space.PRIVATE for access in memory_accesses(instruction))


def _unset_registers(context: KernelContext) -> set[Operand]:
    """Return the registers that can be undefined. Memory makes none so, as such a load is a doubt."""
    users: dict[Operand, list[Register]] = {}
    for _, instruction in context.flow.instructions():
        if OPERATIONS[instruction.op].results_from == "arguments":
            for argument in instruction.args:
                users.setdefault(argument, []).extend(instruction.results)
    undefined = [each for each in users if isinstance(each, Constant) and not each.defined]
    return graph.closure(undefined if "uninit" in context.variant.checks else (), users)


def _words_of(size: LlvmValue) -> list[Type]:
    """Return the lanes in which a copy or a fill is made."""
    count = literal(size.bits)
    if not count or not 0 < count <= MOST_RUN_BYTES:
        raise Unsuited("it copies or fills many bytes at once")
    word = min(count & -count, 4)
    return [INTEGERS[8 * word]] * (count // word)


def _over(access: Access, types: Sequence[Type]) -> Access:
    return access._replace(offsets=tuple(place * type.size for place, type in enumerate(types)))
