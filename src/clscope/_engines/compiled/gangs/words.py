"""Packs the lanes of an access into integer words, which are what a gang moves to and from memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clscope._engines.compiled.codegen.arithmetic import as_integer, from_integer
from clscope._engines.compiled.codegen.lanes import runs_of
from clscope._engines.compiled.codegen.text import BITS_TYPE, LlvmValue
from clscope._engines.compiled.gangs.shape import Unsuited
from clscope._engines.compiled.gangs.text import GangWriter
from clscope._engines.compiled.runtime.gang_structs import MOST_RUN_BYTES
from clscope._ir.types import Type


class LaneRun(NamedTuple):
    """Neighbouring lanes, as some words `lead` bytes from the pointer. A lane has its distance into them."""

    lead: int
    word_size: int
    words: int
    lanes: Sequence[tuple[int, Type]]

    @property
    def size(self) -> int:
        return self.word_size * self.words

    @property
    def word_type(self) -> str:
        return f"i{8 * self.word_size}"

    def unpacked(self, write: GangWriter, words: Sequence[str]) -> list[LlvmValue]:
        places = ((*divmod(distance, self.word_size), type) for distance, type in self.lanes)
        return [
            lane_in(write, self.word_type, words[word], str(8 * byte), type) for word, byte, type in places
        ]

    def packed(self, write: GangWriter, lanes: Sequence[LlvmValue]) -> list[str]:
        words = ["0"] * self.words
        for (distance, _), lane in zip(self.lanes, lanes, strict=True):
            word, byte = divmod(distance, self.word_size)
            part = lane_as_word(write, self.word_type, lane, str(8 * byte))
            words[word] = write.binary("or", self.word_type, words[word], part) if byte else part
        return words


def runs_in(offsets: Sequence[int], types: Sequence[Type]) -> list[LaneRun]:
    lanes, runs = list(zip(offsets, types, strict=True)), []
    for lead, size in runs_of([(offset, type.size) for offset, type in lanes]):
        inside = [(offset - lead, type) for offset, type in lanes if lead <= offset < lead + size]
        word_size = max(min(size & -size, 4), *(type.size for _, type in inside))
        if size % word_size or any(distance % type.size for distance, type in inside):
            raise Unsuited("an access has lanes that are not aligned")
        if size > MOST_RUN_BYTES or size // word_size > 255 or not 0 <= lead < 1 << 16:
            raise Unsuited("an access is too wide")
        runs.append(LaneRun(lead, word_size, size // word_size, inside))
    return runs


def lane_in(write: GangWriter, word_type: str, word: str, shift: str, type: Type) -> LlvmValue:
    """Return the lane that lies `shift` bits up in a word."""
    moved = word if shift == "0" else write.binary("lshr", word_type, word, shift)
    return from_integer(write, type, write.cast("trunc", word_type, moved, BITS_TYPE[type]))


def lane_as_word(write: GangWriter, word_type: str, lane: LlvmValue, shift: str) -> str:
    """Return a word that has a lane `shift` bits up, and zeros elsewhere."""
    word = write.cast("zext", BITS_TYPE[lane.type], as_integer(write, lane), word_type)
    return word if shift == "0" else write.binary("shl", word_type, word, shift)
