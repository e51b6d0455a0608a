"""The `races` check's probe. `runtime/races.c` holds the shadow and the algorithm.

Local memory is where kernels make most of their accesses, and one thread owns its shadow. So the commonest
cases there are settled inline: recorded at once, since they plainly race with nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from clscope._engines.compiled.analysis.sharing import READ, WRITE, Sharing, write_class_of
from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import store_lane
from clscope._engines.compiled.codegen.pointers import object_field
from clscope._engines.compiled.codegen.probe import AccessedBytes, Probe
from clscope._engines.compiled.codegen.text import (
    ANY_MEMORY,
    ARGUMENT_MEMORY,
    RUNTIME_STATE_ONLY,
    TAG,
    LlvmValue,
)
from clscope._engines.compiled.race_shadow import CELL_BYTES
from clscope._engines.compiled.runtime.race_structs import (
    HAS_SECOND,
    SITE_SHIFT,
    AccessClass,
    AtomicMode,
    BarrierReach,
)
from clscope._ir.code import Atomic, Instruction
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.types import Space

_MOST_CELLS_INLINE = 16

# The pieces of the inline check for a read and for a write. It returns whether the runtime must still see the
# access. A cell is `free` if it is from before the group's epoch, or is the work-item's own with no second.
# A read is not recorded where two readers already are, since any write races with one of those.
_PREAMBLE = """
define internal i1 @settle.{action}.{count}(ptr %writes, ptr %reads, i64 %stamp, i64 %epoch, i64 %mask) #0 {{
  %stamps = call {cells} @spread.{count}(i64 %stamp)
  %epochs = call {cells} @spread.{count}(i64 %epoch)
  %masks = call {cells} @spread.{count}(i64 %mask)
  %write = load volatile {cells}, ptr %writes, align 8, {tag}
  %read = load volatile {cells}, ptr %reads, align 8, {tag}
  %write.old = icmp ult {cells} %write, %epochs
  %read.old = icmp ult {cells} %read, %epochs
  %read.difference = xor {cells} %read, %stamps
  %read.actor = and {cells} %read.difference, %masks
  %read.own = icmp eq {cells} %read.actor, zeroinitializer
  %read.free = or {flags} %read.old, %read.own
"""
_CASES = {
    "read": """
  %write.difference = xor {cells} %write, %stamps
  %write.actor = and {cells} %write.difference, %masks
  %write.own = icmp eq {cells} %write.actor, zeroinitializer
  %write.free = or {flags} %write.old, %write.own
  %second = and {cells} %read, splat (i64 {has_second})
  %crowded = icmp ne {cells} %second, zeroinitializer
  %read.settled = or {flags} %read.free, %crowded
  %each = and {flags} %write.free, %read.settled
  %new = select {flags} %read.free, {cells} %stamps, {cells} %read
""",
    "write": """
  %each = and {flags} %write.old, %read.free
  %new = or {cells} %stamps, zeroinitializer
""",
}
_ENDING = """
  %bits = bitcast {flags} %each to i{count}
  %settled = icmp eq i{count} %bits, -1
  br i1 %settled, label %record, label %leave
record:
  store volatile {cells} %new, ptr %{action}s, align 8, {tag}
  ret i1 false
leave:
  ret i1 true
}}
"""
_SPREAD = """
define internal {cells} @spread.{count}(i64 %word) #0 {{
  %first = insertelement {cells} zeroinitializer, i64 %word, i64 0
  %all = shufflevector {cells} %first, {cells} %first, <{count} x i32> zeroinitializer
  ret {cells} %all
}}
"""


class Races(Probe):
    """Checks each access that could race: inline where it can, and otherwise by calling the runtime."""

    def __init__(self, context: KernelContext) -> None:
        super().__init__(context)
        self.sharing = Sharing(context.flow, context.facts, context.variant)
        self.orders_sub_groups = bool(self.sharing.watches) and any(
            each.op == "collective" and each.detail.form == "barrier"
            for _, each in context.flow.instructions()
        )

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        context, write, spaces = self.context, self.write, self.sharing.handed_spaces
        if spaces and instruction.op == "fence":
            order, scope, _ = instruction.detail
            flags = write(f"and i64 {as_word(write, args[0])}, {spaces}")
            sides = (str(int(each)) for each in (order.releases, order.acquires, scope))
            write.do(context.calling("void", "fence", RUNTIME_STATE_ONLY, flags, *sides))
        elif spaces and instruction.op == "barrier":
            reach = BarrierReach.GROUP
            if instruction.detail.scope is MemoryScope.DEVICE:
                reach = BarrierReach.LEGACY if instruction.detail.is_legacy else BarrierReach.DEVICE
            write.do(f"store i64 {reach}, ptr {context.worker_field('barrier_reach')}, {TAG['state']}")

    def loaded(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        if self.context.site in self.sharing.watched:
            for distance, size in place.runs():
                with self._unless_settled(place, distance, size):
                    span = place.pointer.object, self.write.add(place.offset, distance), str(size)
                    self.write.do(self.context.calling("void", "watch_read", RUNTIME_STATE_ONLY, *span))
        return lanes

    def storing(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> None:
        if self.context.site not in self.sharing.watched:
            return
        write, value = self.write, self.write.entry(f"alloca [{max(place.size, 16)} x i8], align 16")
        for start, size in place.runs():
            with self._unless_settled(place, start, size):
                for lane, (distance, _) in zip(lanes, place.lanes, strict=True):
                    if start <= distance < start + size:
                        store_lane(self.write, lane, write.past(value, distance), TAG["state"])
                to, source = (f"ptr {write.past(base, start)}" for base in (place.address, value))
                arguments = place.pointer.object, to, str(size), source
                write.do(self.context.calling("void", "watch_write", ARGUMENT_MEMORY, *arguments))

    def updating(self, place: AccessedBytes) -> None:
        if self.context.site in self.sharing.hand_off_atomics:
            location = place.pointer.object, place.offset
            self.write.do(self.context.calling("void", "begin_hand_off_atomic", ANY_MEMORY, *location))

    def updated(
        self,
        place: AccessedBytes,
        instruction: Atomic,
        args: Sequence[LlvmValue],
        old: LlvmValue,
        wrote: str,
    ) -> LlvmValue:
        is_hand_off = self.context.site in self.sharing.hand_off_atomics
        if is_hand_off or self.context.site in self.sharing.watched:
            span = place.pointer.object, place.offset, str(place.size)
            outcome = self.write.select(wrote, "i64", "1", "0"), as_word(self.write, old)
            name, effects = (
                ("end_hand_off_atomic", ANY_MEMORY) if is_hand_off else ("watch_atomic", RUNTIME_STATE_ONLY)
            )
            self.write.do(
                self.context.calling("void", name, effects, *span, self._mode(instruction), *outcome)
            )
        return old

    def _mode(self, atomic: Atomic) -> str:
        update, hand_offs = atomic.detail, self.sharing.hand_offs
        mode = AtomicMode(
            write_class=write_class_of(update) if self.context.site in self.sharing.watched else 0,
            scope=update.scope,
            is_store=update.operation == "store",
            released=update.released_spaces,
            acquired=update.acquired_spaces(wrote=True),
            acquired_on_failure=update.acquired_spaces(wrote=False),
            published=hand_offs.published(update),
            offered=hand_offs.offered(update),
        )
        return str(int.from_bytes(mode, "little"))

    @contextmanager
    def _unless_settled(self, place: AccessedBytes, distance: int, size: int) -> Iterator[None]:
        """Run the `with` block, which calls the runtime, unless inline code has dealt with these bytes."""
        context, write, pointer, sharing = self.context, self.write, place.pointer, self.sharing
        is_local = place.space is Space.LOCAL and context.placement_of(pointer, Space.LOCAL)
        watch = sharing.watches.get(int(pointer.object)) if is_local else None
        has_only_group_barriers = not (sharing.copied or self.orders_sub_groups)
        is_plain = (
            watch and has_only_group_barriers and not (watch.classes & ~(READ | WRITE) or watch.is_handed_off)
        )
        if not (watch and is_plain and size // watch.granule <= _MOST_CELLS_INLINE):
            yield
            return

        entry, per_item, field = write.entry, context.per_item, partial(object_field, context, pointer)
        first = entry(f"getelementptr i8, ptr {context.worker('cells', 'ptr')}, i64 {field('cells')}")
        to_reads = entry(f"mul i64 {field('plane')}, {2 * AccessClass.READ * CELL_BYTES}")
        granule = write(f"lshr i64 {write.add(place.offset, distance)}, {watch.granule.bit_length() - 1}")
        writes = write(f"getelementptr i64, ptr {first}, i64 {granule}")
        # The same stamp as `stamp_at` makes in races.c: the group and its time, the work-item, the site.
        item = per_item(f"shl i64 %item, {context.plan('item_shift')}")
        stamp = write.add(per_item(f"add i64 {context.worker('now')}, {item}"), context.site << SITE_SHIFT)
        # With HAS_SECOND in the mask, a cell that stands for two accesses is nobody's own.
        mask = entry(f"or i64 {context.plan('actor_mask')}, {HAS_SECOND}")
        function = self._inline_check(place.action, size // watch.granule)
        cells, epoch = f"ptr {writes}, ptr {write.past(writes, to_reads)}", context.worker("epoch")
        with write.when(write(f"call i1 @{function}({cells}, i64 {stamp}, i64 {epoch}, i64 {mask})")):
            yield

    def _inline_check(self, action: str, count: int) -> str:
        """Define the LLVM function that checks a read or a write of `count` cells, and return its name."""
        name = f"settle.{action}.{count}"
        words = {"action": action, "count": count, "tag": TAG["cells"], "has_second": HAS_SECOND}
        words |= {"cells": f"<{count} x i64>", "flags": f"<{count} x i1>"}
        self.write.define(f"spread.{count}", lambda: _SPREAD.format_map(words))
        self.write.define(name, lambda: (_PREAMBLE + _CASES[action] + _ENDING).format_map(words))
        return name
