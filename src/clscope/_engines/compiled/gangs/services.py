"""The instructions that a gang hands to the runtime as arrays: accesses to images, and meetings."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.exchanges import mode_of
from clscope._engines.compiled.codegen.text import ANY_MEMORY, LLVM_TYPE, LlvmValue
from clscope._engines.compiled.gangs.doubts import Doubts
from clscope._engines.compiled.gangs.text import GangWriter
from clscope._engines.compiled.runtime.gang_structs import MOST_MEMBERS
from clscope._engines.compiled.runtime.structs import TEXEL_PIXEL, TEXEL_SHADOW
from clscope._ir.code import Collective
from clscope._ir.types import I64


class GangServices:
    """Writes calls of the runtime that take a table of words, with a column for each member."""

    def __init__(self, context: KernelContext, write: GangWriter, doubts: Doubts) -> None:
        self.context, self.write, self._doubts = context, write, doubts
        self._table = write.entry.fresh(f"alloca [{TEXEL_SHADOW * MOST_MEMBERS} x i64], align 64")
        self.received: list[LlvmValue] = []  # at the latest meeting

    def load_texel(self, args: Sequence[LlvmValue], is_watched: bool) -> list[LlvmValue]:
        self._access_pixels("gang_load_texels", args, is_watched)
        return [LlvmValue(I64, self._row(TEXEL_PIXEL + half)) for half in (0, 1)]

    def store_texel(self, args: Sequence[LlvmValue], is_watched: bool) -> None:
        self._access_pixels("gang_store_texels", args, is_watched)

    def meet(self, instruction: Collective, args: Sequence[LlvmValue]) -> None:
        """The gang is one sub-group, and all of it must have come."""
        write, doubts, (key, *values, iteration) = self.write, self._doubts, args
        self.received = []
        if instruction.detail.form == "gather":
            return
        doubts.add(write.binary("icmp ne", write.members_type, write.active, "%members"))
        for agreed in (iteration, key) if instruction.detail.agreed else (iteration,):
            doubts.agreed("i64", agreed.bits)
        for value in values:
            self._fill([key.bits, as_word(write, value)])
            arguments = mode_of(instruction, values), "%count", f"ptr {self._table}"
            lost = write(write.calling("i64", "meet_in_gang", ANY_MEMORY, *arguments))
            lost = write.cast("trunc", "i64", lost, write.members_type)
            shadow = write.wide(f"bitcast {write.members_type} {lost} to {write.vector('i1')}")
            bits = write.cast("trunc", "i64", self._row(2), LLVM_TYPE[value.type])
            self.received.append(LlvmValue(value.type, bits, shadow=shadow))

    def _access_pixels(self, name: str, args: Sequence[LlvmValue], is_watched: bool) -> None:
        write, image = self.write, self._doubts.agreed("i64", args[0].object)
        self._doubts.settle()
        self._fill([as_word(write, each, "sext") for each in args[1:]])
        members = write.cast("zext", write.members_type, write.active, "i64")
        arguments = image, str(int(is_watched)), members, f"ptr {self._table}"
        write.do(self.context.calling("void", name, ANY_MEMORY, *arguments))

    def _fill(self, rows: Sequence[str]) -> None:
        for place, row in enumerate(rows):
            self.write.do(f"store {self.write.typed('i64', row)}, ptr {self._address(place)}, align 8")

    def _row(self, place: int) -> str:
        return self.write.wide(f"load {self.write.vector('i64')}, ptr {self._address(place)}, align 8")

    def _address(self, row: int) -> str:
        return self.write.past(self._table, 8 * MOST_MEMBERS * row)
