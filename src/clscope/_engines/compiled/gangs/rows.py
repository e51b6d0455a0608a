"""Accesses in a *row*, where each member's element follows its neighbour's, and all move as one vector."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG
from clscope._engines.compiled.codegen.pointers import (
    address_of,
    is_aligned,
    is_inside,
    known_address,
    object_field,
)
from clscope._engines.compiled.codegen.text import TAG, UNLIKELY, LlvmValue
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.text import GangWriter, is_wide
from clscope._engines.compiled.gangs.words import LaneRun
from clscope._engines.compiled.layout import round_up
from clscope._engines.compiled.runtime import structs
from clscope._engines.compiled.runtime.gang_structs import (
    LOCAL_ITEM_SHIFT,
    LOCAL_MANY_USERS,
    LOCAL_ONE_VALUE,
    LOCAL_WRITTEN,
    GangState,
)
from clscope._ir.operations import Action
from clscope._ir.types import Space

_MOST_PER_MEMBER = 4  # words or cells
_KNOWN, _CELLS, _STATE = TAG["known"], TAG["cells"], TAG["state"]
_SAVED_BYTES_TRAILER = 16  # the address and the size, as in `SavedBytes` of runtime/gangs.h


class SharedAccess(NamedTuple):
    """One run of a gang's access to memory that is not private. All members' pointers are to one object."""

    pointer: LlvmValue
    space: Space
    action: Action
    align: int
    run: LaneRun
    has_known: bool  # whether the memory has known bits
    is_watched: bool  # whether the access could race
    granule: int  # the bytes for each cell of local memory, if it is watched

    @property
    def stride(self) -> int:
        """The bytes from one member's pointer to the next, if they form a row."""
        return round_up(self.run.lead + self.run.size, self.align)

    def can_be_row(self) -> bool:
        run, is_whole = self.run, self.stride == self.run.size
        if (
            run.lead % run.word_size
            or self.stride % run.word_size
            or self.stride > _MOST_PER_MEMBER * run.word_size
        ):
            return False
        if self.is_watched:
            return self.space is Space.LOCAL and is_whole and run.size <= _MOST_PER_MEMBER * self.granule
        return is_whole or self.action == "read"


def gang_field(context: KernelContext, name: str) -> str:
    """Return the address of a field of the worker's `GangState`."""
    distance = structs.WorkerState.gang.offset + getattr(GangState, name).offset
    return context.write.entry(f"getelementptr i8, ptr %worker, i64 {distance}")


class Rows:
    """Writes the test for a row, and the accesses of one."""

    def __init__(self, context: KernelContext, write: GangWriter, doubts: Doubts) -> None:
        self.context, self.write, self._doubts = context, write, doubts

    def is_possible(self, access: SharedAccess) -> bool:
        """Say whether an access is worth testing for a row."""
        progression = self.write.progressions.get(access.pointer.bits)
        is_other_step = progression is not None and progression.step != access.stride
        return is_wide(access.pointer.bits) and access.can_be_row() and not is_other_step

    def test(self, access: SharedAccess) -> tuple[str, str]:
        """Return whether the active members lie in a row that is inside its object, and where it starts."""
        context, write, pointer = self.context, self.write, access.pointer
        first, is_even = self._start(access)
        size = write.width * access.stride
        conditions = [
            is_even,
            is_inside(context, pointer, access.space, access.action, first, size),
            is_aligned(write, pointer._replace(bits=first), access.align),
        ]
        if access.action == "write" and access.space is not Space.LOCAL:
            # Other threads may be using the elements of inactive members.
            conditions.append(write.binary("icmp eq", write.members_type, write.active, -1))
        return write.all(*conditions), first

    def _start(self, access: SharedAccess) -> tuple[str, str]:
        """Return the first member's offset, and whether the active ones follow it at the access's stride."""
        write, offsets = self.write, access.pointer.bits
        if progression := write.progressions.get(offsets):
            return progression.start()
        first = write.of_member("i64", offsets, "i64 0")
        expected = write.binary("add", "i64", first, write.steps("i64", access.stride))
        is_astray = write.for_any(write.binary("icmp ne", "i64", offsets, expected))
        return first, write.binary("xor", "i1", is_astray, "true")

    def load(self, access: SharedAccess, first: str) -> list[str]:
        """Return the run's words."""
        write, address = self.write, address_of(self.context, access.pointer, access.space, first)
        if access.has_known:
            known = known_address(self.context, access.pointer, access.space, first, address)
            words = self._words_at(access, known, _KNOWN)
            self._doubts.abandon_if(
                write.any(*(write.binary("icmp ne", access.run.word_type, w, -1) for w in words))
            )
        return self._words_at(access, address, DATA_TAG[access.space])

    def store(self, access: SharedAccess, first: str, words: Sequence[str]) -> None:
        write, type, count = self.write, access.run.word_type, access.run.words
        address = address_of(self.context, access.pointer, access.space, first)
        stores = [(address, self._interleaved(type, words), DATA_TAG[access.space])]
        if access.has_known:
            stores.append(
                (known_address(self.context, access.pointer, access.space, first, address), "-1", _KNOWN)
            )
        mask, size = self._mask_for(count), write.width * access.stride
        with write.widened(count):
            for place, new, tag in stores:
                old = write.wide(f"load {write.vector(type)}, ptr {place}, align 1, {tag}")
                if access.space is Space.LOCAL:
                    write.store_where(mask, type, new, old, place, tag)
                else:
                    self._save(place, write.typed(type, old), size)
                    write.do(f"store {write.typed(type, new)}, ptr {place}, align 1, {tag}")

    def _save(self, address: str, old: str, size: int) -> None:
        """Put the bytes that a store replaces in the undo log."""
        write, cursor, padded = self.write, gang_field(self.context, "log"), round_up(size, 8)
        record = write(f"load ptr, ptr {cursor}, {_STATE}")
        end = write.past(record, padded + _SAVED_BYTES_TRAILER)
        limit = write(f"load ptr, ptr {gang_field(self.context, 'log_end')}, {_STATE}")
        self._doubts.abandon_if(write.binary("icmp ugt", "ptr", end, limit))
        for typed, distance in ((old, 0), (f"ptr {address}", padded), (f"i64 {size}", padded + 8)):
            write.do(f"store {typed}, ptr {write.past(record, distance)}, align 8, {_CELLS}")
        write.do(f"store ptr {end}, ptr {cursor}, {_STATE}")

    def watch_local(self, access: SharedAccess, first: str, crowded: str) -> None:
        """Record a row of local memory, or go to the block `crowded` if another work-item is in the way.

        The rules are those of `watch_local` in runtime/gang_races.h.
        """
        write, count = self.write, access.run.size // access.granule
        cells, mask = self._cells_at(access, first), self._mask_for(count)
        epoch = write.entry(f"load i32, ptr {gang_field(self.context, 'epoch')}")

        def on_cells(op: str, left: str, right: str | int) -> str:
            return write.binary(op, "i32", left, right)

        first_item = on_cells("shl", write.cast("trunc", "i64", "%item", "i32"), LOCAL_ITEM_SHIFT)
        with write.widened(count):
            places = write.constants(
                "i32", (cell // count << LOCAL_ITEM_SHIFT for cell in range(write.width))
            )
            stamps = on_cells("add", on_cells("or", epoch, first_item), places)
            earlier = write.wide(f"load {write.vector('i32')}, ptr {cells}, align 4, {_CELLS}")
            is_recent = write.all(mask, on_cells("icmp uge", earlier, epoch))
            is_others = on_cells("icmp ne", on_cells("and", earlier, -1 << LOCAL_ITEM_SHIFT), stamps)
            conflicts = write.all(is_recent, is_others)
            if access.action == "write":
                flags = write.select(
                    is_recent, "i32", str(LOCAL_WRITTEN), str(LOCAL_WRITTEN | LOCAL_ONE_VALUE)
                )
                new = on_cells("or", stamps, flags)
            else:
                many, own = (
                    on_cells("or", epoch, LOCAL_MANY_USERS),
                    on_cells("and", earlier, ~LOCAL_ONE_VALUE),
                )
                new = write.select(is_recent, "i32", write.select(is_others, "i32", many, own), stamps)
                conflicts = write.all(
                    conflicts, on_cells("icmp ne", on_cells("and", earlier, LOCAL_WRITTEN), 0)
                )
            found = write(f"bitcast {write.typed('i1', conflicts)} to i{write.width}")
            is_crowded = write.binary("icmp ne", f"i{write.width}", found, 0)
            write.branch(is_crowded, crowded, recording := write.new_label(), UNLIKELY)
            write.begin(recording)
            write.store_where(mask, "i32", new, earlier, cells, _CELLS)

    def _cells_at(self, access: SharedAccess, offset: str) -> str:
        write, first = self.write, object_field(self.context, access.pointer, "data")
        cells = write.entry(f"load ptr, ptr {gang_field(self.context, 'cells')}")
        granule = write.binary("lshr", "i64", offset, access.granule.bit_length() - 1)
        return write(f"getelementptr i32, ptr {cells}, i64 {write.add(first, granule)}")

    def _words_at(self, access: SharedAccess, address: str, tag: str) -> list[str]:
        write, run, count = self.write, access.run, access.stride // access.run.word_size
        first = run.lead // run.word_size
        with write.widened(count):
            row = write.wide(f"load {write.vector(run.word_type)}, ptr {address}, align 1, {tag}")
            if count == 1:
                return [row]
            words = range(first, first + run.words)
            return [
                write.shuffled(run.word_type, row, row, range(word, write.width, count)) for word in words
            ]

    def _interleaved(self, type: str, words: Sequence[str]) -> str:
        """Return one vector with all of the first member's words, then all of the second's, and so on."""
        write, width, count = self.write, self.write.width, len(words)
        if count == 1:
            return words[0]
        padded = [*words, *words]
        halves = [write.shuffled(type, padded[n], padded[n + 1], range(2 * width)) for n in (0, 2)]
        with write.widened(2):
            return write.shuffled(
                type, halves[0], halves[1], (word * width + m for m in range(width) for word in range(count))
            )

    def _mask_for(self, count: int) -> str:
        """Return the mask with each member's flag `count` times."""
        write = self.write
        places = (place // count for place in range(write.width * count))
        return write.mask if count == 1 else write.shuffled("i1", write.mask, write.mask, places)
