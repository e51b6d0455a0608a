"""The `uninit` check: a shadow for each register that can be undefined, and a known bit for each of memory.

Memory holds the complement of a shadow, so that fresh pages are undefined without being touched. Origins
are handled only once something is undefined, on paths that a correct kernel seldom takes.
"""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.checks.definedness import ShadowRules
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import known_address, known_in_worker
from clscope._engines.compiled.codegen.probe import AccessedBytes, Probe
from clscope._engines.compiled.codegen.text import BITS_TYPE, COLD_REPORT, TAG, LlvmValue
from clscope._engines.compiled.codegen.undefined import any_undefined, origin_of
from clscope._engines.compiled.runtime import structs
from clscope._ir.code import Atomic, Instruction, Load, Store
from clscope._ir.operations import OPERATIONS, Action
from clscope._ir.types import I1, I8, PTR, Space

_KNOWN = TAG["known"]
_WORKER_SPACES = (Space.PRIVATE, Space.LOCAL)  # unlike buffers, these may hold undefined values
# The kind of fault, and the arguments that must be defined. Flags and events decide what is waited for.
_USES = {
    **dict.fromkeys(("branch", "switch", "barrier"), ("undefined-branch", slice(1))),
    "async_copy": ("undefined-branch", slice(5, 6)),
    "printf": ("undefined-print", slice(None)),
}


class Uninit(Probe):
    """Carries undefined bits through a kernel, and reports them where they decide something or escape."""

    def __init__(self, context: KernelContext) -> None:
        super().__init__(context)
        self._rules = ShadowRules(self.write)
        self._is_hoped_defined = False  # of the instruction that is being written

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        context, write, op = self.context, self.write, instruction.op
        self._is_hoped_defined = context.facts.is_hoped_defined(instruction)
        if op in _USES:
            kind, used = _USES[op][0], args[_USES[op][1]]
            if (undefined := any_undefined(self.write, *used)) != "false":
                with write.when(undefined):
                    write.do(
                        context.calling(
                            "void", "report_use", COLD_REPORT, _kind(kind), origin_of(self.write, *used)
                        )
                    )
        for action, places in OPERATIONS[op].accesses:
            decisive = [args[place] for place in places]
            if (undefined := any_undefined(self.write, *decisive)) != "false":
                with write.when(undefined):
                    origin, pointer = origin_of(self.write, *decisive), decisive[0]
                    self._report(
                        "undefined-address", origin, action, pointer, pointer.bits, _size_of(instruction)
                    )

    def computed(self, instruction: Instruction, args: Sequence[LlvmValue], result: LlvmValue) -> LlvmValue:
        if all(arg.shadow == "0" for arg in args):
            return result
        write, op = self.write, instruction.op
        if op == "select":
            origin = write.select(args[0].bits, "i64", args[1].origin, args[2].origin)
            origin = write.select(any_undefined(self.write, args[0]), "i64", args[0].origin, origin)
        else:
            origin = origin_of(self.write, *args)
        if op == "move" and instruction.detail:
            # A variable in registers is read here, which is the origin unless there is an earlier one.
            here = write.add(
                "%item", (self.context.site + 1) << structs.ORIGIN_SITE_SHIFT | structs.ORIGIN_IN_REGISTERS
            )
            origin = (
                here
                if origin == "0"
                else write.select(write(f"icmp eq i64 {origin}, 0"), "i64", here, origin)
            )
        return result._replace(shadow=self._rules.shadow(op, result.type, args), origin=origin)

    def loaded(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        if not self.context.facts.may_be_undefined(place.operand, place.space):
            return lanes
        context, write, known = self.context, self.write, self._known(place)
        if self._is_hoped_defined:
            self._note_if_undefined(place, known)
            return lanes
        addresses = [write.past(known, distance) for distance, _ in place.lanes]
        lanes = [self._with_shadow(lane, address) for lane, address in zip(lanes, addresses, strict=True)]
        undefined, before = any_undefined(self.write, *lanes), write.label
        with write.when(undefined):
            span = place.pointer.object, place.offset, str(place.size)
            worker_known = f"ptr {known if place.space in _WORKER_SPACES else 'null'}"
            origins = [
                write(
                    context.calling(
                        "i64", "origin_of_lane", COLD_REPORT, worker_known, str(distance), str(size), *span
                    )
                )
                for distance, size in place.lanes
            ]
            found = write.label
        return [
            lane._replace(origin=write(f"phi i64 [0, %{before}], [{origin}, %{found}]"))
            for lane, origin in zip(lanes, origins, strict=True)
        ]

    def storing(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> None:
        context, write, is_in_worker = self.context, self.write, place.space in _WORKER_SPACES
        addresses = []
        if context.facts.may_be_undefined(place.operand, place.space):
            known = self._known(place)
            addresses = [write.past(known, distance) for distance, _ in place.lanes]
        for lane, address in zip(lanes, addresses, strict=False):
            type, shadow = BITS_TYPE[lane.type], lane.shadow if is_in_worker else "0"
            if lane.type is I1:
                type, shadow = "i8", write(f"zext i1 {shadow} to i8")
            bits = "-1" if shadow == "0" else write(f"xor {type} {shadow}, -1")
            write.do(f"store {type} {bits}, ptr {address}, align 1, {_KNOWN}")
        if (undefined := any_undefined(self.write, *lanes)) == "false":
            return
        with write.when(undefined):
            if not is_in_worker:
                self._report(
                    "undefined-store",
                    origin_of(self.write, *lanes),
                    place.action,
                    place.pointer,
                    place.offset,
                    place.size,
                )
            for lane, address in zip(lanes, addresses, strict=False):
                if is_in_worker and lane.shadow != "0":
                    self._set_origin(address, lane.type.size, lane.origin)

    def updated(
        self,
        place: AccessedBytes,
        instruction: Atomic,
        args: Sequence[LlvmValue],
        old: LlvmValue,
        wrote: str,
    ) -> LlvmValue:
        (old,), operation = self.loaded(place, [old]), instruction.detail.operation
        if operation == "load":
            return old
        if operation in ("xchg", "store"):
            new = args[1]
        elif all(value.shadow == "0" for value in (old, *args[1:])):
            new = old
        else:
            shadow = self._rules.shadow(
                operation if operation in ("and", "or") else "", old.type, [old, *args[1:]]
            )
            new = old._replace(shadow=shadow, origin=origin_of(self.write, old, *args[1:]))
        with self.write.when(wrote, weight=""):
            self.storing(place, [new])
        return old

    def beginning(self, address: str, size: int) -> None:
        write, known = self.write, known_in_worker(self.context, address)
        write.clear(known, size, _KNOWN)
        has_origins = write(
            f"load volatile i64, ptr {self.context.worker_field('has_origins')}, {TAG['state']}"
        )
        with write.when(write(f"icmp ne i64 {has_origins}, 0")):
            self._set_origin(known, size, "0")

    def _note_if_undefined(self, place: AccessedBytes, known: str) -> None:
        write = self.write
        for distance, size in place.runs():
            bits = write(f"load i{8 * size}, ptr {write.past(known, distance)}, align 1, {_KNOWN}")
            with write.when(write(f"icmp ne i{8 * size} {bits}, -1")):
                flag = self.context.plan_field("read_undefined")
                write.do(f"store atomic i64 1, ptr {flag} monotonic, align 8, {TAG['state']}")
                stop = write.past(self.context.plan("stop", "ptr"), structs.HOPE_FAILED_BYTE)
                write.do(f"store atomic i8 1, ptr {stop} monotonic, align 1, {TAG['state']}")

    def _with_shadow(self, lane: LlvmValue, address: str) -> LlvmValue:
        write, type = self.write, BITS_TYPE[I8 if lane.type is I1 else lane.type]
        shadow = write(f"xor {type} {write(f'load {type}, ptr {address}, align 1, {_KNOWN}')}, -1")
        if lane.type is I1:
            shadow = write(f"trunc i8 {shadow} to i1")
        lane = lane._replace(shadow=shadow)
        return lane._replace(shadow=self._rules.whole(PTR, lane)) if lane.type is PTR else lane

    def _known(self, place: AccessedBytes) -> str:
        """Return the address of an access's known bits."""
        return known_address(self.context, place.pointer, place.space, place.offset, place.address)

    def _set_origin(self, known: str, size: int, origin: str) -> None:
        self.write.do(
            self.write.calling(
                "void", "set_origin", COLD_REPORT, "ptr %worker", f"ptr {known}", str(size), origin
            )
        )

    def _report(
        self, kind: str, origin: str, action: Action, pointer: LlvmValue, offset: str, size: int
    ) -> None:
        access = str(structs.ACTIONS.index(action)), pointer.object, offset, str(size)
        self.write.do(
            self.context.calling("void", "report_access", COLD_REPORT, _kind(kind), origin, *access)
        )


def _kind(name: str) -> str:
    return str(structs.KINDS.index(name))


def _size_of(instruction: Instruction) -> int:
    if instruction.op == "atomic":
        return instruction.results[0].type.size
    if isinstance(instruction, (Load, Store)):
        offsets = instruction.detail.offsets
        return offsets[-1] - offsets[0] + (instruction.results or instruction.args)[-1].type.size
    return 0
