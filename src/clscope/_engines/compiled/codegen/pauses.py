"""How a work-item pauses, resumes, ends and is stopped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from ctypes import sizeof
from typing import TYPE_CHECKING

from clscope._engines.compiled.analysis.flow import Pause, Segment
from clscope._engines.compiled.codegen.arithmetic import as_word, constant_value
from clscope._engines.compiled.codegen.text import TAG, UNLIKELY, LlvmValue
from clscope._engines.compiled.layout import round_up
from clscope._engines.compiled.runtime.structs import ItemState, ItemStatus
from clscope._ir.code import Instruction
from clscope._ir.types import Space
from clscope._ir.values import Constant, Register

if TYPE_CHECKING:
    from clscope._engines.compiled.codegen.body import Body

_STATE = TAG["state"]
_PATIENCE, _REPEAT = 1024, 64  # a poll that gives the same answer again uses up patience that much faster
_SIZES = {"i1": 1, "i8": 1, "i16": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}


class Pauses:
    """A frame holds the private variables, then the state of polling, then the saved registers."""

    def __init__(self, body: Body) -> None:
        self.body, self.write, self.flow = body, body.write, body.flow
        self.polls = any(segment.pause and segment.pause.kind == "poll" for segment in self.flow.segments)
        self._polling = round_up(body.bytes_used[Space.PRIVATE], 8)
        self._frame_end = self._polling + 16 * self.polls
        self._saved: dict[tuple[Register, str], int] = {}
        self._points: list[int] = []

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
        body, write = self.body, self.write
        memory, local_bytes = body.worker("memory", "ptr"), body.plan("local_bytes")
        self._frames = write.entry(f"getelementptr i8, ptr {memory}, i64 {local_bytes}")
        self._items = body.worker("items", "ptr")
        write.begin("start")
        if self.polls:
            body.clear(write.past(body.frame, self._polling), 16, _STATE)
        for register in self.flow.registers(self.flow.segments[0].live_in):
            body.store(register, constant_value(Constant(register.type, 0)))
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

    def heed_stop(self, segment: Segment) -> None:
        """Leave the function if the launch is to stop, noting where the work-item is."""
        body, write = self.body, self.write
        stop = write(f"load atomic i32, ptr {body.plan('stop', 'ptr')} monotonic, align 4, {_STATE}")
        stopping, going = write.new_label(), write.new_label()
        write.branch(write(f"icmp ne i32 {stop}, 0"), stopping, going, UNLIKELY)
        write.begin(stopping)
        write.do(
            body.write.calling(
                "void", "note_stop", "cold nounwind", "ptr %worker", "%item", str(self._site_in(segment))
            )
        )
        write.do("br label %leave")
        write.begin(going)

    def arrive(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        is_wait = instruction.op == "wait"
        self._set("flags", f"i32 {self.body.services.note_wait(args)}" if is_wait else args[0].typed)
        self._set("iteration", args[-1].typed)
        self._set("status", f"i32 {ItemStatus.AT_WAIT if is_wait else ItemStatus.AT_BARRIER}")
        return ()

    def end(self) -> None:
        if self.flow.yields:
            self.body.clear("%record", sizeof(ItemState), _STATE)
            self._set("status", f"i32 {ItemStatus.ENDED}")
        self.write.do("br label %next")

    def pause(self, segment: Segment, pause: Pause) -> None:
        write, (point,) = self.write, segment.successors
        if pause.kind != "group":
            self.body.site = pause.site
            if pause.kind == "poll":
                condition = self._is_out_of_patience(self.body.read(segment.code[-1][1].results[0]))
            else:
                condition = write.any(*(probe.should_pause(pause.site) for probe in self.body.probes))
            write.branch(condition, pausing := write.new_label(), f"s{point}", UNLIKELY)
            write.begin(pausing)
        for type, slot, place in self._places(segment.changed):
            write.do(f"store {type} {write(f'load {type}, ptr {slot}')}, ptr {place}, {_STATE}")
        self._set("point", f"i32 {point}")
        self._set("site", f"i32 {pause.site}")
        write.do("br label %next")
        self._points.append(point)

    def _is_out_of_patience(self, answer: LlvmValue) -> str:
        write, word = self.write, as_word(self.write, answer)
        last, spent = (write.past(self.body.frame, self._polling + distance) for distance in (0, 8))
        is_repeat = write(f"icmp eq i64 {word}, {write(f'load i64, ptr {last}, {_STATE}')}")
        total = write.add(
            write(f"load i64, ptr {spent}, {_STATE}"), write.select(is_repeat, "i64", str(_REPEAT), "1")
        )
        is_out = write(f"icmp uge i64 {total}, {_PATIENCE}")
        write.do(f"store i64 {word}, ptr {last}, {_STATE}")
        write.do(f"store i64 {write.select(is_out, 'i64', '0', total)}, ptr {spent}, {_STATE}")
        return is_out

    def _site_in(self, segment: Segment) -> int:
        lined = (site for site, instruction in segment.code if instruction.at.line)
        return next(lined, segment.pause.site if segment.pause else segment.sites[0])

    def _set(self, field: str, typed: str) -> None:
        self.write.do(
            f"store {typed}, ptr {self.write.past('%record', getattr(ItemState, field).offset)}, {_STATE}"
        )

    def _places(self, registers: int) -> Iterator[tuple[str, str, str]]:
        """Yield the type, the stack slot and the place in the frame of each part of these registers."""
        for register in self.flow.registers(registers):
            for part, type in self.body.parts(register).items():
                if (register, part) not in self._saved:
                    self._saved[register, part] = round_up(self._frame_end, _SIZES[type])
                    self._frame_end = self._saved[register, part] + _SIZES[type]
                place = self.write.past(self.body.frame, self._saved[register, part])
                yield type, self.body.slots(register)[part], place
