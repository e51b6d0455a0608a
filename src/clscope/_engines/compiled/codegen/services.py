"""The instructions that a kernel hands to the runtime: copies, images, printf and fences."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import access_mode, is_dead, object_field, with_dead_flag
from clscope._engines.compiled.codegen.text import (
    ANY_MEMORY,
    ARGUMENT_MEMORY,
    COLD_REPORT,
    LlvmValue,
)
from clscope._engines.compiled.codegen.undefined import all_defined, any_undefined, origin_of
from clscope._engines.compiled.runtime.structs import (
    SPACES,
    TEXEL_ORIGIN,
    TEXEL_PIXEL,
    TEXEL_SHADOW,
    TEXEL_WORDS,
)
from clscope._ir.code import (
    AsyncCopy,
    Copy,
    FaultIf,
    Fence,
    Fill,
    ImageInfo,
    LoadTexel,
    Printf,
    StoreTexel,
    Subscript,
)
from clscope._ir.types import I32, I64, Space

Results = Sequence[LlvmValue]


class Services:
    """Writes calls of the runtime. Each method is named for its instruction, and returns its results."""

    def __init__(self, context: KernelContext) -> None:
        self.context, self.write = context, context.write
        self.globals: list[str] = []

    def copy(self, instruction: Copy, args: Sequence[LlvmValue]) -> Results:
        (to, source, size), (to_access, source_access, padding) = args, instruction.detail
        mask = "null"
        if any(padding) and to_access.space is Space.GLOBAL:
            mask, content = f"@padding{len(self.globals)}", "".join(f"\\{byte:02x}" for byte in padding)
            self.globals.append(f'{mask} = private constant [{len(padding)} x i8] c"{content}"')
        to_side = (
            to.object,
            to.bits,
            access_mode(self.write, to_access.space, "write", to_access.align, to, size),
        )
        source_side = (
            source.object,
            source.bits,
            access_mode(self.write, source_access.space, "read", source_access.align, source, size),
        )
        self._call("copy_bytes", ANY_MEMORY, *to_side, *source_side, size.bits, f"ptr {mask}")
        return ()

    def fill(self, instruction: Fill, args: Sequence[LlvmValue]) -> Results:
        (pointer, byte, size), access = args, instruction.detail
        mode = access_mode(self.write, access.space, "write", access.align, pointer, size)
        content = as_word(self.write, byte), as_word(self.write, byte._replace(bits=byte.shadow)), byte.origin
        self._call("fill_bytes", ANY_MEMORY, pointer.object, pointer.bits, size.bits, mode, *content)
        return ()

    def subscript(self, instruction: Subscript, args: Sequence[LlvmValue]) -> Results:
        (pointer, index), (space, bound, size), write = args, instruction.detail, self.write
        is_past = write(f"icmp uge i64 {index.bits}, {bound}")
        with write.when(write.all(is_past, all_defined(self.write, *args))):
            mode = with_dead_flag(
                self.write, access_mode(self.write, space, "read", 1), is_dead(self.context, pointer, space)
            )
            self._call(
                "judge_subscript",
                COLD_REPORT,
                pointer.object,
                pointer.bits,
                str(size),
                mode,
                index.bits,
                str(bound),
            )
        return ()

    def fault_if(self, instruction: FaultIf, args: Sequence[LlvmValue]) -> Results:
        (condition, *values), write = args, self.write
        with write.when(write.all(condition.bits, all_defined(write, *args))):
            self.context.report(instruction.detail.kind, *(as_word(write, value) for value in values))
        return ()

    def fence(self, instruction: Fence, args: Sequence[LlvmValue]) -> Results:
        self.write.do("fence seq_cst")
        return ()

    def async_copy(self, instruction: AsyncCopy, args: Sequence[LlvmValue]) -> Results:
        to, source, count, to_stride, source_stride, event, iteration = args
        space, element_size, used = instruction.detail
        sides = to.object, to.bits, to_stride.bits, source.object, source.bits, source_stride.bits
        request = self._words([*sides, count.bits, event.bits])
        quiet = self.write.select(any_undefined(self.write, *args[:5]), "i64", "1", "0")
        details = iteration.bits, str(SPACES[space]), str(element_size), str(used), quiet
        return [
            LlvmValue(
                I64,
                self.write(self.context.calling("i64", "issue_copy", ANY_MEMORY, f"ptr {request}", *details)),
            )
        ]

    def image_info(self, instruction: ImageInfo, args: Sequence[LlvmValue]) -> Results:
        return [
            LlvmValue(
                I32, self.write(f"trunc i64 {object_field(self.context, args[0], instruction.detail)} to i32")
            )
        ]

    def load_texel(self, instruction: LoadTexel, args: Sequence[LlvmValue]) -> Results:
        texel = self._words([as_word(self.write, each, "sext") for each in args[1:]], room=TEXEL_WORDS)
        self._call(
            "load_texel",
            ANY_MEMORY,
            args[0].object,
            access_mode(self.write, Space.GLOBAL, "read", 1, *args),
            f"ptr {texel}",
        )

        def word(place: int) -> str:
            return self.write(f"load i64, ptr {self.write.past(texel, 8 * place)}")

        if not self.context.facts.maybe_undefined.intersection(instruction.results):
            return [LlvmValue(I64, word(TEXEL_PIXEL)), LlvmValue(I64, word(TEXEL_PIXEL + 1))]
        return [
            LlvmValue(
                I64, word(TEXEL_PIXEL + half), shadow=word(TEXEL_SHADOW + half), origin=word(TEXEL_ORIGIN)
            )
            for half in (0, 1)
        ]

    def store_texel(self, instruction: StoreTexel, args: Sequence[LlvmValue]) -> Results:
        image, *position, low, high = args
        coordinates = [as_word(self.write, each, "sext") for each in position]
        texel = self._words(
            [*coordinates, low.bits, high.bits, low.shadow, high.shadow, origin_of(self.write, low, high)]
        )
        self._call(
            "store_texel",
            ANY_MEMORY,
            image.object,
            access_mode(self.write, Space.GLOBAL, "write", 1, *args[:4]),
            f"ptr {texel}",
        )
        return ()

    def printf(self, instruction: Printf, args: Sequence[LlvmValue]) -> Results:
        words = self._words([as_word(self.write, arg) for arg in args])
        self._call("log_printf", ARGUMENT_MEMORY, str(len(args)), f"ptr {words}")
        return [LlvmValue(result.type, "0") for result in instruction.results]

    def _call(self, name: str, attributes: str, *arguments: str) -> None:
        self.write.do(self.context.calling("void", name, attributes, *arguments))

    def _words(self, words: Sequence[str], room: int = 0) -> str:
        """Return the address of an array that holds these words."""
        array = self.write.entry(f"alloca [{max(room, len(words))} x i64]")
        for place, word in enumerate(words):
            self.write.do(f"store i64 {word}, ptr {self.write.past(array, 8 * place)}")
        return array
