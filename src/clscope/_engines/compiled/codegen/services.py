"""The instructions that a kernel hands to the runtime: copies, images, printf, fences and waits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.text import ANYTHING, ASIDE, RARE, THROUGH_ARGUMENTS, LlvmValue
from clscope._engines.compiled.runtime.structs import SPACES
from clscope._ir.code import Instruction
from clscope._ir.types import I32, I64, Space

if TYPE_CHECKING:
    from clscope._engines.compiled.codegen.body import Body

Results = Sequence[LlvmValue]


class Services:
    """Each method is named for its instruction, and returns that instruction's results."""

    def __init__(self, body: Body) -> None:
        self.body, self.write, self.how = body, body.write, body.accesses.how
        self.globals: list[str] = []

    def copy(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        (to, source, size), (to_access, source_access, padding) = args, instruction.detail
        mask = "null"
        if any(padding) and to_access.space is Space.GLOBAL:
            mask, content = f"@padding{len(self.globals)}", "".join(f"\\{byte:02x}" for byte in padding)
            self.globals.append(f'{mask} = private constant [{len(padding)} x i8] c"{content}"')
        to_side = to.object, to.bits, self.how(to_access.space, "write", to_access.align, to, size)
        source_side = (
            source.object,
            source.bits,
            self.how(source_access.space, "read", source_access.align, source, size),
        )
        self._call("copy_bytes", ANYTHING, *to_side, *source_side, size.bits, f"ptr {mask}")
        return ()

    def fill(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        (pointer, byte, size), access = args, instruction.detail
        how = self.how(access.space, "write", access.align, pointer, size)
        content = as_word(self.write, byte), as_word(self.write, byte._replace(bits=byte.shadow)), byte.origin
        self._call("fill_bytes", ANYTHING, pointer.object, pointer.bits, size.bits, how, *content)
        return ()

    def subscript(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        (pointer, index), (space, bound, size), write = args, instruction.detail, self.write
        is_past = write(f"icmp uge i64 {index.bits}, {bound}")
        with write.when(write.all(is_past, self.body.all_defined(*args))):
            how = self.body.accesses.with_death(
                self.how(space, "read", 1), self.body.accesses.is_dead(pointer, space)
            )
            self._call(
                "judge_subscript", RARE, pointer.object, pointer.bits, str(size), how, index.bits, str(bound)
            )
        return ()

    def fence(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        self.write.do("fence seq_cst")
        self._call(
            "fence", ASIDE, as_word(self.write, args[0]), *(str(int(side)) for side in instruction.detail)
        )
        return ()

    def async_copy(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        to, source, count, to_stride, source_stride, event, iteration = args
        space, element_size, used = instruction.detail
        sides = to.object, to.bits, to_stride.bits, source.object, source.bits, source_stride.bits
        request = self._words([*sides, count.bits, event.bits])
        quiet = self.write.select(self.body.any_undefined(*args[:5]), "i64", "1", "0")
        details = iteration.bits, str(SPACES[space]), str(element_size), str(used), quiet
        return [
            LlvmValue(
                I64, self.write(self.body.calling("i64", "issue_copy", ANYTHING, f"ptr {request}", *details))
            )
        ]

    def note_wait(self, args: Sequence[LlvmValue]) -> str:
        """Return an I32 that stands for the set of events that this work-item waits for."""
        count, events, _ = args
        how, many = self.how(Space.PRIVATE, "read", 8, count, events), as_word(self.write, count, "sext")
        digest = self.write(
            self.body.calling("i64", "note_wait", ANYTHING, many, events.object, events.bits, how)
        )
        return self.write(f"trunc i64 {digest} to i32")

    def image_info(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        return [
            LlvmValue(
                I32, self.write(f"trunc i64 {self.body.accesses.field(args[0], instruction.detail)} to i32")
            )
        ]

    def load_texel(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        texel = self._words([as_word(self.write, each, "sext") for each in args[1:]], room=8)
        self._call(
            "load_texel", ANYTHING, args[0].object, self.how(Space.GLOBAL, "read", 1, *args), f"ptr {texel}"
        )

        def word(place: int) -> str:
            return self.write(f"load i64, ptr {self.write.past(texel, 8 * place)}")

        if not self.body.facts.maybe_undefined.intersection(instruction.results):
            return [LlvmValue(I64, word(3)), LlvmValue(I64, word(4))]
        return [LlvmValue(I64, word(3 + half), shadow=word(5 + half), origin=word(7)) for half in (0, 1)]

    def store_texel(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        image, *position, low, high = args
        coordinates = [as_word(self.write, each, "sext") for each in position]
        texel = self._words(
            [*coordinates, low.bits, high.bits, low.shadow, high.shadow, self.body.origin_of(low, high)]
        )
        self._call(
            "store_texel",
            ANYTHING,
            image.object,
            self.how(Space.GLOBAL, "write", 1, *args[:4]),
            f"ptr {texel}",
        )
        return ()

    def printf(self, instruction: Instruction, args: Sequence[LlvmValue]) -> Results:
        words = self._words([as_word(self.write, arg) for arg in args])
        self._call("log_printf", THROUGH_ARGUMENTS, str(len(args)), f"ptr {words}")
        return [LlvmValue(result.type, "0") for result in instruction.results]

    def _call(self, name: str, attributes: str, *arguments: str) -> None:
        self.write.do(self.body.calling("void", name, attributes, *arguments))

    def _words(self, words: Sequence[str], room: int = 0) -> str:
        """Return the address of an array that holds these words."""
        array = self.write.entry(f"alloca [{max(room, len(words))} x i64]")
        for place, word in enumerate(words):
            self.write.do(f"store i64 {word}, ptr {self.write.past(array, 8 * place)}")
        return array
