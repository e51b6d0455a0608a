"""How a work-item pauses, resumes, ends and is stopped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from ctypes import sizeof
from functools import partial
from itertools import pairwise

from clscope._engines.compiled.analysis.flow import Pause, Segment
from clscope._engines.compiled.codegen.arithmetic import as_word, constant_value
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.exchanges import Exchanges
from clscope._engines.compiled.codegen.pointers import access_mode
from clscope._engines.compiled.codegen.probe import Probe
from clscope._engines.compiled.codegen.registers import Registers
from clscope._engines.compiled.codegen.switches import Switches
from clscope._engines.compiled.codegen.text import ANY_MEMORY, TAG, UNLIKELY, LlvmValue
from clscope._engines.compiled.layout import round_up
from clscope._engines.compiled.runtime.structs import ItemState, ItemStatus
from clscope._ir.code import Collective, Instruction
from clscope._ir.types import Space
from clscope._ir.values import Constant, Register

_STATE = TAG["state"]
_SIZES = {"i1": 1, "i8": 1, "i16": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}
# Saving many registers at many pauses makes code of quadratic size. Past this many moves in all, a register
# that is live at more than a few pauses stays in the frame.
_FREE_MOVES, _MOVES_PER_INSTRUCTION, _FEW_PAUSES = 2000, 2, 8


class Pauses:
    """Writes the code that saves a work-item's registers in its frame, and that takes them back.

    A frame holds the private variables, the state of polling, what collectives exchange, and the saved
    registers.
    """

    def __init__(self, context: KernelContext, registers: Registers, probes: Sequence[Probe]) -> None:
        self.context, self.write, self.flow = context, context.write, context.flow
        self._registers, self._probes = registers, probes
        polling = round_up(context.bytes_used[Space.PRIVATE], 8)
        self._switches = Switches(context, registers, polling)
        self.exchanges = Exchanges(context, polling + self._switches.frame_bytes)
        self._frame_end = self.exchanges.distance + self.exchanges.frame_bytes
        self._saved: dict[tuple[Register, str], int] = {}
        self._points: list[int] = []
        self._unmoved = self._choose_unmoved()
        for register in self.flow.registers(self._unmoved):
            registers.in_frame[register] = partial(self._slots_in_frame, register)

    @property
    def frame_size(self) -> int:
        return round_up(self._frame_end, 16)

    def prologue(self) -> list[str]:
        """Return the lines that find a work-item's frame, and pass over one that is not ready."""
        if not self.flow.yields:
            return [f"%frame = getelementptr i8, ptr {self._frames}, i64 0"]
        return [
            f"%frame = getelementptr [{self.frame_size} x i8], ptr {self._frames}, i64 %item",
            f"%record = getelementptr [{sizeof(ItemState)} x i8], ptr {self._items}, i64 %item",
            f"%status.place = getelementptr i8, ptr %record, i64 {ItemState.status.offset}",
            f"%status = load i32, ptr %status.place, {_STATE}",
            f"%is.ready = icmp eq i32 %status, {ItemStatus.READY}",
            "br i1 %is.ready, label %resume, label %next",
            "resume:",
        ]

    def dispatch(self) -> list[str]:
        """Write the ways into the segments, and return the lines that choose one."""
        context, write = self.context, self.write
        memory, local_bytes = context.worker("memory", "ptr"), context.plan("local_bytes")
        self._frames = write.entry(f"getelementptr i8, ptr {memory}, i64 {local_bytes}")
        self._items = context.worker("items", "ptr")
        write.begin("start")
        self._switches.start()
        for register in self.flow.registers(self.flow.segments[0].live_in):
            self._registers.store(register, constant_value(Constant(register.type, 0)))
        write.do("br label %s0")
        for point in self._points:
            write.begin(f"resume{point}")
            for type, slot, place in self._places(self.flow.segments[point].live_in):
                write.do(f"store {type} {write(f'load {type}, ptr {place}, {_STATE}')}, ptr {slot}")
            write.do(f"br label %s{point}")
        if not self.flow.yields:
            return ["br label %start"]
        cases = " ".join(f"i32 {point}, label %resume{point}" for point in self._points)
        return [f"%point = load i32, ptr %record, {_STATE}", f"switch i32 %point, label %start [{cases}]"]

    def check_for_stop(self, segment: Segment) -> None:
        """Leave the function if the launch is to stop, noting where the work-item is."""
        context, write = self.context, self.write
        stop = write(f"load atomic i32, ptr {context.plan('stop', 'ptr')} monotonic, align 4, {_STATE}")
        stopping, going = write.new_label(), write.new_label()
        write.branch(write(f"icmp ne i32 {stop}, 0"), stopping, going, UNLIKELY)
        write.begin(stopping)
        write.do(
            write.calling(
                "void",
                "note_stop",
                "cold nounwind",
                "ptr %worker",
                "%item",
                str(segment.first_site_with_line()),
            )
        )
        write.do("br label %leave")
        write.begin(going)

    def arrive_at_barrier(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        self._arrive(ItemStatus.AT_BARRIER, flags=args[0].typed, iteration=args[-1])
        return ()

    def arrive_at_wait(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        self._arrive(ItemStatus.AT_WAIT, flags=f"i32 {self._note_wait(args)}", iteration=args[-1])
        return ()

    def arrive_at_collective(self, instruction: Collective, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        meeting = instruction.detail
        status = ItemStatus.AT_SUB_GROUP_MEETING if meeting.is_in_sub_group else ItemStatus.AT_GROUP_MEETING
        self.exchanges.give(instruction, args)
        self._arrive(status, flags=f"i32 {meeting.rank}", iteration=args[-1])
        return ()

    def _arrive(self, status: ItemStatus, flags: str, iteration: LlvmValue) -> None:
        """Record what the scheduler compares between the work-items of a group, to find divergence."""
        self._set("flags", flags)
        self._set("iteration", iteration.typed)
        self._set("status", f"i32 {status}")

    def _note_wait(self, args: Sequence[LlvmValue]) -> str:
        """Return an I32 that stands for the set of events that this work-item waits for."""
        count, events, _ = args
        mode, many = (
            access_mode(self.write, Space.PRIVATE, "read", 8, count, events),
            as_word(self.write, count, "sext"),
        )
        digest = self.write(
            self.context.calling("i64", "note_wait", ANY_MEMORY, many, events.object, events.bits, mode)
        )
        return self.write(f"trunc i64 {digest} to i32")

    def end(self) -> None:
        if self.flow.yields:
            self.write.clear("%record", sizeof(ItemState), _STATE)
            self._set("status", f"i32 {ItemStatus.ENDED}")
        self.write.do("br label %next")

    def pause(self, segment: Segment, pause: Pause) -> None:
        """Write the pause that ends a segment. Only a barrier, a wait or a collective always pauses."""
        write, (point,) = self.write, segment.successors
        if pause.kind != "group":
            self.context.site = pause.site
            if pause.kind == "poll":
                condition = self._switches.is_due(segment.code[-1][1])
            else:
                condition = write.any(*(probe.should_pause(pause.site) for probe in self._probes))
            write.branch(
                condition, pausing := write.new_label(), f"s{point}", "" if pause.kind == "poll" else UNLIKELY
            )
            write.begin(pausing)
        for type, slot, place in self._places(segment.changed):
            write.do(f"store {type} {write(f'load {type}, ptr {slot}')}, ptr {place}, {_STATE}")
        self._set("point", f"i32 {point}")
        self._set("site", f"i32 {pause.site}")
        write.do("br label %next")
        self._points.append(point)

    def _set(self, field: str, typed: str) -> None:
        self.write.do(
            f"store {typed}, ptr {self.write.past('%record', getattr(ItemState, field).offset)}, {_STATE}"
        )

    def _places(self, registers: int) -> Iterator[tuple[str, str, str]]:
        """Yield the type, the stack slot and the place in the frame of each part of these registers."""
        for register in self.flow.registers(registers & ~self._unmoved):
            for part, type in self._registers.parts(register).items():
                yield type, self._registers.slots(register)[part], self._place(register, part, type)

    def _place(self, register: Register, part: str, type: str) -> str:
        if (register, part) not in self._saved:
            self._saved[register, part] = round_up(self._frame_end, _SIZES[type])
            self._frame_end = self._saved[register, part] + _SIZES[type]
        return self.write.past(self.context.frame, self._saved[register, part])

    def _slots_in_frame(self, register: Register) -> dict[str, str]:
        parts = self._registers.parts(register).items()
        return {part: f"{self._place(register, part, type)}, {_STATE}" for part, type in parts}

    def _choose_unmoved(self) -> int:
        """Return the registers that stay in the frame, and so are neither saved nor taken back."""
        segments = self.flow.segments
        varying = sum(bit for register, bit in self.flow.bit_of.items() if self._registers.parts(register))
        live = [segment.live_out & varying for segment in segments if segment.pause]
        allowed = _FREE_MOVES + _MOVES_PER_INSTRUCTION * sum(len(segment.code) for segment in segments)
        if sum(each.bit_count() for each in live) <= allowed:
            return 0
        live_at = [-1] + [0] * (_FEW_PAUSES + 1)  # item n has the registers that are live at n pauses or more
        for registers in live:
            live_at[1:] = [more | fewer & registers for fewer, more in pairwise(live_at)]
        return live_at[-1]
