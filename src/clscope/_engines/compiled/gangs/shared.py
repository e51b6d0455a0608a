"""A gang's accesses to global, constant and local memory.

One address for all members is read once, a row is accessed as a vector, and other loads that cannot race are
gathered. The runtime takes the members of any other access one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from clscope._engines.compiled.analysis.sharing import Sharing
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import DATA_TAG
from clscope._engines.compiled.codegen.pointers import address_of, is_aligned, is_inside, known_address
from clscope._engines.compiled.codegen.text import ANY_MEMORY, LIKELY, TAG, LlvmValue
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.rows import Rows, SharedAccess
from clscope._engines.compiled.gangs.text import GangWriter, is_wide
from clscope._engines.compiled.gangs.words import runs_in
from clscope._engines.compiled.runtime.gang_structs import MOST_MEMBERS, MOST_RUN_BYTES, UPDATES, GangAccess
from clscope._engines.compiled.runtime.structs import SPACES
from clscope._ir.code import Atomic
from clscope._ir.details import Access
from clscope._ir.operations import Action, memory_accesses
from clscope._ir.types import Space, Type
from clscope._ir.values import Operand

_MOST_GATHERS = 4  # for one access


class SharedMemory:
    """Writes loads, stores and atomics.

    Local memory is watched for races whatever the checks, since a race there would make the results depend on
    whether a group ran as gangs.
    """

    def __init__(self, context: KernelContext, write: GangWriter, doubts: Doubts, sharing: Sharing) -> None:
        self.context, self.write, self._doubts, self._sharing = context, write, doubts, sharing
        self._rows, self._granules = Rows(context, write, doubts), _local_granules(context, sharing)
        self._offsets = write.entry.fresh(f"alloca [{MOST_MEMBERS} x i64], align 64")
        self._words = write.entry.fresh(f"alloca [{MOST_MEMBERS * MOST_RUN_BYTES} x i8], align 64")

    def load(
        self, operand: Operand, pointer: LlvmValue, access: Access, types: Sequence[Type]
    ) -> list[LlvmValue]:
        lanes = []
        for each in self._runs(operand, pointer, access, "read", types):
            if is_wide(pointer.bits):
                scattered = self._load_inline if self._can_gather(each) else self._load_one_by_one
                words = self._as_row_if_possible(each, self._rows.load, scattered)
            elif each.is_watched:
                words = [
                    self.write.of_first_active(each.run.word_type, w) for w in self._load_one_by_one(each)
                ]
            else:
                words = self._load_inline(each)
            lanes += each.run.unpacked(self.write, words)
        return lanes

    def store(self, operand: Operand, pointer: LlvmValue, access: Access, lanes: Sequence[LlvmValue]) -> None:
        for each in self._runs(operand, pointer, access, "write", [lane.type for lane in lanes]):
            self._store_run(each, each.run.packed(self.write, lanes[: len(each.run.lanes)]))
            lanes = lanes[len(each.run.lanes) :]

    def update(self, atomic: Atomic, pointer: LlvmValue, value: LlvmValue) -> None:
        access = Access(atomic.detail.space, value.type.size)
        (each,) = self._runs(atomic.args[0], pointer, access, "atomic", [value.type])
        self._call("gang_update", each, [value.bits], str(UPDATES.index(atomic.detail.operation)))

    def is_watched_in_global(self) -> bool:
        """Say whether the present instruction is checked for races, if it accesses global memory."""
        return self.context.site in self._sharing.watched and "races" in self.context.variant.checks

    def _runs(
        self, operand: Operand, pointer: LlvmValue, access: Access, action: Action, types: Sequence[Type]
    ) -> Iterator[SharedAccess]:
        context, space = self.context, access.space
        pointer = pointer._replace(object=self._doubts.agreed("i64", pointer.object))
        granules = [self._granules[n] for n in context.facts.reaches(operand, space) if n in self._granules]
        is_watched = self.is_watched_in_global()
        if space is Space.LOCAL:
            is_watched = context.site in self._sharing.watched and bool(granules)
        if space is not Space.LOCAL and (is_watched or action != "read"):
            self._doubts.settle()
        has_known = context.facts.may_be_undefined(operand, space)
        for run in runs_in(access.offsets, types):
            yield SharedAccess(
                pointer, space, action, access.align, run, has_known, is_watched, min(granules, default=1)
            )

    def _store_run(self, access: SharedAccess, words: Sequence[str]) -> None:
        def as_row(access: SharedAccess, first: str) -> list[str]:
            self._rows.store(access, first, words)
            return []

        def one_by_one(access: SharedAccess) -> list[str]:
            self._call("gang_store", access, words)
            return []

        self._as_row_if_possible(access, as_row, one_by_one)

    def _as_row_if_possible(
        self,
        access: SharedAccess,
        as_row: Callable[[SharedAccess, str], list[str]],
        one_by_one: Callable[[SharedAccess], list[str]],
    ) -> list[str]:
        """Write both ways of making an access, and return the words of the one that was taken."""
        if not self._rows.is_possible(access):
            return one_by_one(access)
        write, (is_row, first) = self.write, self._rows.test(access)
        row, scattered, after = write.new_label(), write.new_label(), write.new_label()
        write.branch(is_row, row, scattered, LIKELY)

        def sources(words: Sequence[str]) -> list[str]:
            write.do(f"br label %{after}")
            return [f"[{word}, %{write.label}]" for word in words]

        write.begin(row)
        if access.is_watched:
            self._rows.watch_local(access, first, crowded=scattered)
        from_row = sources(as_row(access, first))
        write.begin(scattered)
        from_runtime = sources(one_by_one(access))
        write.begin(after)
        vector = write.vector(access.run.word_type)
        return [
            write.wide(f"phi {vector} {one}, {other}")
            for one, other in zip(from_row, from_runtime, strict=True)
        ]

    def _can_gather(self, access: SharedAccess) -> bool:
        """Say whether the processor's own instructions beat the runtime at this load."""
        run, has_one_object = access.run, self.context.placement_of(access.pointer, access.space) is not None
        fits_words = run.word_size >= 4 or (run.words == 1 and (access.align | run.lead) % run.word_size == 0)
        is_simple = has_one_object and not access.is_watched and fits_words and run.words <= _MOST_GATHERS
        return is_simple and self.write.shape.has_gathers

    def _load_inline(self, access: SharedAccess) -> list[str]:
        """Load from one address for all members, or gather from an address for each."""
        context, write, (pointer, space, *_), run = self.context, self.write, access, access.run
        offset, type = write.add(pointer.bits, run.lead), run.word_type
        inside = is_inside(context, pointer, space, "read", offset, run.size)
        self._doubts.abandon_unless(write.all(inside, is_aligned(write, pointer, access.align)))

        def words_at(address: str, tag: str) -> list[str]:
            places = [write.past(address, word * run.word_size) for word in range(run.words)]
            if is_wide(offset) and run.word_size < 4:
                return [write.gathered_from_words(type, place, offset) for place in places]
            if is_wide(offset):
                return [write.gathered(type, place, write.typed("i64", offset)) for place in places]
            return [write(f"load {type}, ptr {place}, align 1, {tag}") for place in places]

        shared_offset = "0" if is_wide(offset) else offset
        address = address_of(context, pointer, space, shared_offset)
        if is_wide(offset) and run.word_size == 2:
            # An object that starts at an odd address has shorts that lie across two words.
            self._doubts.abandon_if(write(f"trunc i64 {write(f'ptrtoint ptr {address} to i64')} to i1"))
        if access.has_known:
            known = words_at(known_address(context, pointer, space, shared_offset, address), TAG["known"])
            is_undefined = write.any(*(write.binary("icmp ne", type, word, -1) for word in known))
            (self._doubts.abandon_if if is_wide(offset) else self._doubts.add)(is_undefined)
        return words_at(address, DATA_TAG[space])

    def _load_one_by_one(self, access: SharedAccess) -> list[str]:
        write, vector = self.write, self.write.vector(access.run.word_type)
        self._call("gang_load", access)
        return [
            write.wide(f"load {vector}, ptr {self._word(access, word)}, align 8")
            for word in range(access.run.words)
        ]

    def _call(self, name: str, access: SharedAccess, words: Sequence[str] = (), *more: str) -> None:
        write, run = self.write, access.run
        write.do(f"store {write.typed('i64', access.pointer.bits)}, ptr {self._offsets}, align 8")
        for place, word in enumerate(words):
            write.do(f"store {write.typed(run.word_type, word)}, ptr {self._word(access, place)}, align 8")
        mode = GangAccess(
            space=SPACES[access.space],
            word_size=run.word_size,
            words=run.words,
            align_shift=access.align.bit_length() - 1,
            is_watched=access.is_watched,
            granule_shift=access.granule.bit_length() - 1,
            lead=run.lead,
        )
        members = write.cast("zext", write.members_type, write.active, "i64")
        arguments = access.pointer.object, str(int.from_bytes(mode, "little", signed=True)), members
        arrays = f"ptr {self._offsets}", f"ptr {self._words}"
        write.do(self.context.calling("void", name, ANY_MEMORY, *arguments, *arrays, *more))

    def _word(self, access: SharedAccess, place: int) -> str:
        return self.write.past(self._words, place * MOST_MEMBERS * access.run.word_size)


def _local_granules(context: KernelContext, sharing: Sharing) -> dict[int, int]:
    """Return the granule of each watched local object. All have one if some access can reach several."""
    local = {number for variable, number in context.facts.numbers.items() if variable.space is Space.LOCAL}
    granules = {number: watch.granule for number, watch in sharing.watches.items() if number in local}
    accesses = (access for _, each in context.flow.instructions() for access in memory_accesses(each))
    if any(
        len(context.facts.reaches(each.pointer, Space.LOCAL)) > 1
        for each in accesses
        if each.space is Space.LOCAL
    ):
        return dict.fromkeys(granules, min(granules.values(), default=1))
    return granules
