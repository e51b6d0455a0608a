"""The loop over a group's gangs, and how a gang pauses at a barrier, resumes and ends."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._engines.compiled.analysis.flow import Segment
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.text import ANY_MEMORY, TAG
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.registers import GangRegisters
from clscope._engines.compiled.gangs.rows import gang_field
from clscope._engines.compiled.layout import round_up
from clscope._ir.values import Register

_STATE = TAG["state"]
_ITERATIONS_PER_POLL = 1 << 14
_ROOM = {"i64": 8, "double": 8}  # bytes for each member; four serve any other type


class GangLoop:
    """Writes what surrounds a gang's code, which can use `%members`, `%frame`, and its first member's ids.

    A gang's members are neighbours along x, so they have the same y and z. Its frame has its
    private variables in the first `private_bytes`, and then the registers that it saves at barriers.
    """

    def __init__(
        self, context: KernelContext, registers: GangRegisters, doubts: Doubts, private_bytes: int
    ) -> None:
        self.context, self.write, self._registers, self._doubts = context, registers.write, registers, doubts
        self._frame_end = private_bytes
        self._saved: dict[tuple[Register, str], int] = {}
        self._points: list[int] = []
        self._until_poll = self.write.entry.fresh("alloca i32")

    @property
    def frame_size(self) -> int:
        return round_up(self._frame_end, 64)

    def around(self) -> tuple[str, str]:
        """Return the lines before a gang's code and after it."""
        context, write, members = self.context, self.write, self.write.members_type
        width, height = (context.worker("local_size", "i64", axis) for axis in (0, 1))
        frames = write.entry(f"load ptr, ptr {gang_field(context, 'frames')}")
        before = f"""
            store i32 {_ITERATIONS_PER_POLL}, ptr {self._until_poll}
            br label %turn
            turn:
            %item = phi i64 [0, %entry], [%item.after, %next]
            %x = phi i64 [0, %entry], [%x.after, %next]
            %y = phi i64 [0, %entry], [%y.after, %next]
            %z = phi i64 [0, %entry], [%z.after, %next]
            %frame = phi ptr [{frames}, %entry], [%frame.after, %next]
            %x.left = sub i64 {width}, %x
            %count = {write.calling("i64", "llvm.umin.i64", "", "%x.left", str(write.width))}
            %past.members = shl i64 -1, %count
            %members.wide = xor i64 %past.members, -1
            %members = trunc i64 %members.wide to {members}"""
        after = f"""
            next:
            %item.after = add i64 %item, %count
            %frame.after = getelementptr i8, ptr %frame, i64 {self.frame_size if self._points else 0}
            %x.ends = icmp eq i64 %count, %x.left
            %x.on = add i64 %x, %count
            %x.after = select i1 %x.ends, i64 0, i64 %x.on
            %y.step = zext i1 %x.ends to i64
            %y.on = add i64 %y, %y.step
            %plane.ends = icmp eq i64 %y.on, {height}
            %y.after = select i1 %plane.ends, i64 0, i64 %y.on
            %z.step = zext i1 %plane.ends to i64
            %z.after = add i64 %z, %z.step
            %more = icmp ult i64 %item.after, {context.worker("item_count")}
            br i1 %more, label %turn, label %leave
            leave:
            ret void
            abandon:
            {write.calling("void", "abandon_group", "cold noreturn nounwind", "ptr %worker")}
            unreachable"""
        return before, after

    def dispatch(self) -> None:
        """Write the choice of where a gang goes on, and the ways back in after each barrier."""
        write = self.write
        cases = " ".join(f"i64 {point}, label %resume{point}" for point in self._points)
        write.do(f"switch i64 %point, label %start [{cases}]")
        for point in self._points:
            write.begin(f"resume{point}")
            for type, slot, place in self._places(self.context.flow.segments[point].live_in):
                write.do(f"store {type} {write(f'load {type}, ptr {place}, align 4, {_STATE}')}, ptr {slot}")
            write.do(f"br label %s{point}")

    def poll(self, site: int) -> None:
        """Ask the runtime, in one iteration of many, whether the launch is to stop."""
        write = self.write
        left = write.binary("sub", "i32", write(f"load i32, ptr {self._until_poll}"), 1)
        write.do(f"store i32 {left}, ptr {self._until_poll}")
        with write.when(write.binary("icmp eq", "i32", left, 0)):
            first = write.cast(
                "zext",
                write.members_type,
                write.intrinsic("cttz", write.members_type, write.active, flag="true"),
                "i64",
            )
            at = write.binary("or", "i64", write.binary("shl", "i64", write.add("%item", first), 32), site)
            write.do(write.calling("void", "poll_group", f"cold {ANY_MEMORY}", "ptr %worker", at, "%item"))
            write.do(f"store i32 {_ITERATIONS_PER_POLL}, ptr {self._until_poll}")

    def arrive(self, **fields: str) -> None:
        """Record where the first gang has paused or ended, and doubt the group if a later one differs."""
        write, is_first = self.write, self.write.binary("icmp eq", "i64", "%item", 0)
        for name, value in fields.items():
            place = gang_field(self.context, name)
            expected = write.select(is_first, "i64", value, write(f"load i64, ptr {place}, {_STATE}"))
            self._doubts.add(write.binary("icmp ne", "i64", value, expected))
            write.do(f"store i64 {value}, ptr {place}, {_STATE}")

    def pause(self, segment: Segment, registers: int) -> None:
        """Save these registers, and go on to the next gang."""
        write = self.write
        for type, slot, place in self._places(registers):
            write.do(f"store {type} {write(f'load {type}, ptr {slot}')}, ptr {place}, align 4, {_STATE}")
        write.do("br label %next")
        self._points.append(segment.successors[0])

    def _places(self, registers: int) -> Iterator[tuple[str, str, str]]:
        """Yield the type, the stack slot and the place in the frame of each part of these registers."""
        for register in self.context.flow.registers(registers):
            for part, type in self._registers.parts(register).items():
                slot_type = self._registers.slot_type(register, type)
                if (register, part) not in self._saved:
                    size = _ROOM.get(type, 4) * (1 if slot_type == type else self.write.width)
                    self._saved[register, part] = round_up(self._frame_end, min(size, 64))
                    self._frame_end = self._saved[register, part] + size
                yield (
                    slot_type,
                    self._registers.slots(register)[part],
                    self.write.past("%frame", self._saved[register, part]),
                )
