"""The loop over a group's work-items, and the values that never change for one of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import object_field
from clscope._engines.compiled.codegen.text import LLVM_TYPE, LlvmValue, Section, literal
from clscope._ir.code import Instruction
from clscope._ir.types import I64

_LOCAL_IDS = ("%x", "%y", "%z")
_SIZES = ("global_size", "local_size", "enqueued_local_size", "num_groups")
_BELOW_ID_LIMIT = (*_SIZES, "global_id", "local_id", "group_id", "global_offset")


class WorkItems:
    """Writes the loop over work-items, and the answers to `get_global_id` and its like."""

    def __init__(self, context: KernelContext) -> None:
        self.context = context

    def loop(self) -> tuple[list[str], list[str]]:
        """Return the lines before a work-item's code and after it. The inner loop runs along x."""
        width, height = (self.context.worker("local_size", "i64", axis) for axis in (0, 1))
        entry = self.context.write.entry
        narrow_width, narrow_height = (entry(f"trunc i64 {size} to i32") for size in (width, height))
        row_end = self.context.write.calling("i64", "llvm.umin.i64", "", "%row.limit", "%end")
        before = f"""
            br label %row
            row:
            %row.start = phi i64 [%first, %entry], [%row.end, %row.done]
            %start.narrow = trunc i64 %row.start to i32
            %row.narrow = udiv i32 %start.narrow, {narrow_width}
            %y.narrow = urem i32 %row.narrow, {narrow_height}
            %z.narrow = udiv i32 %row.narrow, {narrow_height}
            %y = zext i32 %y.narrow to i64
            %z = zext i32 %z.narrow to i64
            %row.number = zext i32 %row.narrow to i64
            %row.base = mul i64 %row.number, {width}
            %row.limit = add i64 %row.base, {width}
            %row.end = {row_end}
            br label %turn
            turn:
            %item = phi i64 [%row.start, %row], [%item.after, %next]
            %x = sub i64 %item, %row.base"""
        after = """
            next:
            %item.after = add i64 %item, 1
            %more.items = icmp ult i64 %item.after, %row.end
            br i1 %more.items, label %turn, label %row.done
            row.done:
            %more.rows = icmp ult i64 %row.end, %end
            br i1 %more.rows, label %row, label %leave
            leave:
            ret void"""
        return [before], [after]

    def steady(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        """Return the results of an instruction that gives a work-item the same ones wherever it stands."""
        op, results = instruction.op, instruction.results
        entry, per_item = self.context.write.entry, self.context.per_item
        ranges = self.context.variant.ranges
        if instruction.op == "load":
            start = object_field(self.context, args[0], "data", "ptr")
            places = [
                entry(f"getelementptr i8, ptr {start}, i64 {offset}") for offset in instruction.detail.offsets
            ]
            lanes = [
                LlvmValue(lane.type, entry(f"load {LLVM_TYPE[lane.type]}, ptr {place}, align 1"))
                for lane, place in zip(results, places, strict=True)
            ]
            for index, allowed in ranges.arguments:
                if instruction.args[0] is self.context.kernel.objects[index]:
                    self._assume(entry, lanes[0], allowed)
            return lanes
        if instruction.op == "work_item":
            answer = self.query(instruction.detail, args[0], per_item)
            if ranges.id_limit and instruction.detail in _BELOW_ID_LIMIT:
                self._assume(per_item, answer, range(ranges.id_limit))
            return [answer]
        type = results[0].type
        return (
            args if args[0].type is type else [LlvmValue(type, per_item(f"{op} {args[0].typed} to {type}"))]
        )

    def _assume(self, section: Section, value: LlvmValue, allowed: range) -> None:
        """Tell LLVM that an integer lies in a range."""
        for test in (f"icmp sge {value.typed}, {allowed.start}", f"icmp slt {value.typed}, {allowed.stop}"):
            section.lines.append(self.context.write.calling("void", "llvm.assume", "", f"i1 {section(test)}"))

    def query(self, name: str, dimension: LlvmValue, write: Callable[[str], str]) -> LlvmValue:
        if name == "work_dim":
            return LlvmValue(I64, self.context.plan("dimensions"))
        if "sub_group" in name:
            return LlvmValue(I64, self._in_sub_group(name))
        answer, known = str(int(name in _SIZES)), literal(dimension.bits)
        if known is not None:
            return LlvmValue(I64, self._along(name, known) if 0 <= known < 3 else answer)
        for axis in range(3):
            is_axis = write(f"icmp eq {dimension.typed}, {axis}")
            answer = write(f"select i1 {is_axis}, i64 {self._along(name, axis)}, i64 {answer}")
        return LlvmValue(I64, answer)

    def _in_sub_group(self, name: str) -> str:
        context, size = self.context, self.context.plan("sub_group_size")
        if name == "max_sub_group_size":
            return size
        lanes = context.write.entry(f"sub i64 {size}, 1")  # the size is a power of two
        if name == "sub_group_local_id":
            return context.per_item(f"and i64 %item, {lanes}")
        shift = context.write.entry(context.write.calling("i64", "llvm.ctpop.i64", "", lanes))
        return context.per_item(f"lshr i64 %item, {shift}")

    def _along(self, name: str, axis: int) -> str:
        if name == "enqueued_local_size":
            return self.context.plan("local_size", "i64", axis)
        if name == "local_id":
            return _LOCAL_IDS[axis]
        if name == "global_id":
            return self.context.per_item(
                f"add i64 {self.context.worker('first_id', 'i64', axis)}, {_LOCAL_IDS[axis]}"
            )
        return (self.context.worker if name in ("group_id", "local_size") else self.context.plan)(
            name, "i64", axis
        )
