"""A gang's private variables. Each word of one is a vector in the frame, with an element for each member."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import is_aligned
from clscope._engines.compiled.codegen.text import TAG, LlvmValue, literal
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.shape import Unsuited
from clscope._engines.compiled.gangs.text import GangWriter, is_wide
from clscope._engines.compiled.gangs.words import lane_as_word, lane_in
from clscope._engines.compiled.layout import round_up
from clscope._ir.code import Instruction, Load, Store
from clscope._ir.details import Access
from clscope._ir.types import INTEGERS, Space, Type
from clscope._ir.values import Operand

_DATA, _KNOWN, _STATE = TAG["private"], TAG["known"], TAG["state"]
_ALIVE_BYTES = 64  # before each variable, for the members in which it is alive; it keeps the vectors aligned


class PrivateMemory:
    """Writes the accesses to private variables. In the frame, their known bits follow them all."""

    def __init__(self, context: KernelContext, write: GangWriter, doubts: Doubts) -> None:
        self.context, self.write, self._doubts = context, write, doubts
        self._word_size = max([4, *_lane_sizes(context)])
        self._word = f"i{8 * self._word_size}"
        self._variables: dict[int, tuple[int, int]] = {}  # each one's start in the frame and its size
        end = 0
        for variable in context.kernel.objects:
            if variable.space is Space.PRIVATE and variable.size is not None:
                self._variables[context.facts.numbers[variable]] = end + _ALIVE_BYTES, variable.size
                end += _ALIVE_BYTES + round_up(self._bytes_of(variable.size), _ALIVE_BYTES)
        self._to_known, self.frame_bytes = end, 2 * end

    def start(self) -> None:
        """Write the start of a gang, in which no variable is alive."""
        for start, _ in self._variables.values():
            self.write.do(f"store {self.write.members_type} 0, ptr {self._alive_flags(str(start))}, {_STATE}")

    def begin_or_end_life(self, instruction: Instruction, pointer: LlvmValue) -> None:
        """A variable that begins is undefined for the waiting members too, which can only cause a doubt."""
        write, type, (start, size) = self.write, self.write.members_type, self._variables[int(pointer.object)]
        assert pointer.variable is not None
        flags = self._alive_flags(str(start))
        alive = write.binary("or", type, write(f"load {type}, ptr {flags}, {_STATE}"), write.active)
        if instruction.op == "begin":
            self.context.ended.discard(pointer.variable)
            write.clear(write.past("%frame", start + self._to_known), self._bytes_of(size), _KNOWN)
        else:
            self.context.ended.add(pointer.variable)
            alive = write.binary("xor", type, alive, write.active)
        write.do(f"store {type} {alive}, ptr {flags}, {_STATE}")

    def load(
        self, operand: Operand, pointer: LlvmValue, access: Access, types: Sequence[Type]
    ) -> list[LlvmValue]:
        write, lanes = self.write, []
        for type, (place, shift) in zip(types, self._places(operand, pointer, access, types), strict=True):
            stored = INTEGERS[8 * type.size]
            known = lane_in(write, self._word, self._read(place, self._to_known, _KNOWN), shift, stored)
            self._doubts.add(write.binary("icmp ne", str(stored), known.bits, -1))
            lanes.append(lane_in(write, self._word, self._read(place, 0, _DATA), shift, type))
        return lanes

    def store(self, operand: Operand, pointer: LlvmValue, access: Access, lanes: Sequence[LlvmValue]) -> None:
        places = self._places(operand, pointer, access, [lane.type for lane in lanes])
        for lane, (place, shift) in zip(lanes, places, strict=True):
            ones = lane_as_word(self.write, self._word, LlvmValue(INTEGERS[8 * lane.type.size], "-1"), shift)
            self._update(place, 0, _DATA, lane_as_word(self.write, self._word, lane, shift), ones)
            self._update(place, self._to_known, _KNOWN, ones, ones)

    def _places(
        self, operand: Operand, pointer: LlvmValue, access: Access, types: Sequence[Type]
    ) -> list[tuple[str, str]]:
        """Test an access. Return where each lane's word is in the frame, and the lane's shift in it."""
        write, lead, end = self.write, access.offsets[0], access.offsets[-1] + types[-1].size
        if any(offset % type.size for offset, type in zip(access.offsets, types, strict=True)):
            raise Unsuited("an access has lanes that are not aligned")
        number, start, limit = self._doubts.agreed("i64", pointer.object), "0", "0"
        for each in sorted(self.context.facts.reaches(operand, Space.PRIVATE)):
            is_this = "true" if literal(number) == each else write.binary("icmp eq", "i64", number, each)
            first, size = self._variables[each]
            start = write.select(is_this, "i64", str(first), start)
            limit = write.select(is_this, "i64", str(max(size - (end - lead) + 1, 0)), limit)
        is_inside = write.binary("icmp ult", "i64", write.add(pointer.bits, lead), limit)
        align = max(access.align, *(type.size for type in types))
        self._doubts.abandon_unless(write.all(is_inside, is_aligned(write, pointer, align)))
        if not pointer.variable or pointer.variable in self.context.ended:
            alive = write(f"load {write.members_type}, ptr {self._alive_flags(start)}, {_STATE}")
            living = write.binary("and", write.members_type, alive, write.active)
            self._doubts.add(write.binary("icmp ne", write.members_type, living, write.active))

        places = []
        for distance, type in zip(access.offsets, types, strict=True):
            offset, shift = write.add(pointer.bits, distance), "0"
            if type.size < self._word_size:
                bits = write.binary("shl", "i64", write.binary("and", "i64", offset, self._word_size - 1), 3)
                offset = write.binary("and", "i64", offset, -self._word_size)
                shift = write.cast("trunc", "i64", bits, self._word)
            places.append((write.add(start, write.binary("mul", "i64", offset, write.width)), shift))
        return places

    def _read(self, place: str, distance: int, tag: str) -> str:
        write, vector = self.write, self.write.vector(self._word)
        if not is_wide(place):
            return write.wide(
                f"load {vector}, ptr {write.past('%frame', write.add(place, distance))}, align 4, {tag}"
            )
        return write.gathered(self._word, write.past("%frame", distance), self._offsets(place))

    def _update(self, place: str, distance: int, tag: str, bits: str, changed: str) -> None:
        """Replace the `changed` bits of each active member's word."""
        write, word, old = self.write, self._word, self._read(place, distance, tag)
        new = write.binary(
            "or", word, write.binary("and", word, old, write.binary("xor", word, changed, -1)), bits
        )
        if is_wide(place):
            write.scatter(word, new, write.past("%frame", distance), self._offsets(place))
        else:
            address = write.past("%frame", write.add(place, distance))
            write.store_where(write.mask, word, new, old, address, tag)

    def _offsets(self, place: str) -> str:
        """Return where each member's own element of its word is, in the frame."""
        write = self.write
        offsets = write.binary("add", "i64", place, write.steps("i64", self._word_size))
        return write.typed("i32", write.cast("trunc", "i64", offsets, "i32"))

    def _alive_flags(self, start: str) -> str:
        return self.write.past("%frame", self.write.add(start, -_ALIVE_BYTES))

    def _bytes_of(self, size: int) -> int:
        return round_up(size, self._word_size) * self.write.width


def _lane_sizes(context: KernelContext) -> Iterator[int]:
    for _, each in context.flow.instructions():
        if isinstance(each, (Load, Store)) and each.detail.space is Space.PRIVATE:
            yield from (lane.type.size for lane in each.results or each.args[1:])
