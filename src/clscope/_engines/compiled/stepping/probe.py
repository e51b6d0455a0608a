"""A kernel's code for the debugger: it asks at every point whether to pause, and reports every access."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from clscope._device.program import LinkedProgram
from clscope._engines.compiled import jit
from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.lanes import runs_of
from clscope._engines.compiled.codegen.probe import AccessedBytes, Probe
from clscope._engines.compiled.codegen.text import ANY_MEMORY, LlvmValue
from clscope._engines.compiled.emit import emit
from clscope._engines.compiled.layout import KernelLayout
from clscope._engines.compiled.linking import LoadedCode
from clscope._engines.compiled.runtime.structs import SPACES
from clscope._engines.compiled.stepping.points import Point, find_points
from clscope._engines.compiled.stepping.state import Touch
from clscope._engines.compiled.variant import Variant
from clscope._ir.code import AsyncCopy, Atomic, Copy, Fill, Instruction, Load, LoadTexel, Store, StoreTexel
from clscope._ir.operations import memory_accesses
from clscope._ir.types import Space


class SteppingCode(NamedTuple):
    """A kernel compiled for the debugger, with its points and the texts that they lie in."""

    points: list[Point]
    sources: Mapping[str, str]
    layout: KernelLayout
    loaded: LoadedCode


@lru_cache(maxsize=32)
def stepping_code(program: LinkedProgram, name: str, variant: Variant) -> SteppingCode:
    kernel = program.kernel(name, debug=True)
    points, sources = find_points(kernel, program.module.sources)
    numbers = {point.site: number for number, point in enumerate(points)}
    text, layout = emit(kernel, variant, lambda context: _SteppingProbe(context, numbers), numbers)
    return SteppingCode(points, sources, layout, LoadedCode(jit.compile_text(text, optimise=False)))


class _SteppingProbe(Probe):
    """The debugger's probe. It reports each access early, while what that overwrites can still be saved."""

    def __init__(self, context: KernelContext, points: Mapping[int, int]) -> None:
        super().__init__(context)
        self._points = points

    def should_pause(self, site: int) -> str:
        answer = self.write(self.context.calling("i64", "reach_point", ANY_MEMORY, str(self._points[site])))
        return self.write(f"icmp ne i64 {answer}, 0")

    def executing(self, instruction: Instruction, args: Sequence[LlvmValue]) -> None:
        match instruction:
            case Load() | Store():
                access, sizes = (
                    instruction.detail,
                    [lane.type.size for lane in instruction.results or args[1:]],
                )
                touch = Touch.READ if instruction.op == "load" else Touch.WRITE
                for distance, size in runs_of(list(zip(access.offsets, sizes, strict=True))):
                    start = args[0]._replace(bits=self.write.add(args[0].bits, distance))
                    self._note("note_access", access.space, start, str(size), touch)
            case Atomic():
                width = str(instruction.results[0].type.size)
                touch = Touch.READ if instruction.detail.may_read else Touch.WRITE
                self._note("note_access", instruction.detail.space, args[0], width, touch | Touch.ATOMIC)
            case Fill():
                self._note("note_access", instruction.detail.space, args[0], args[2].bits, Touch.WRITE)
            case Copy():
                self._note("note_access", instruction.detail.source.space, args[1], args[2].bits, Touch.READ)
                self._note("note_access", instruction.detail.to.space, args[0], args[2].bits, Touch.WRITE)
            case AsyncCopy():
                elements, count = instruction.detail, args[2].bits
                each = str(elements.element_size)
                self._note("note_async_copy", elements.source, args[1], each, Touch.READ, count, args[4].bits)
                self._note("note_async_copy", elements.to, args[0], each, Touch.WRITE, count, args[3].bits)
            case LoadTexel() | StoreTexel():
                position = [as_word(self.write, each, "sext") for each in args[1:4]]
                touch = Touch.READ if instruction.op == "load_texel" else Touch.WRITE
                self.write.do(
                    self.context.calling(
                        "void", "note_texel", ANY_MEMORY, args[0].object, *position, str(touch.value)
                    )
                )
            case _ if any(each.space is not Space.PRIVATE for each in memory_accesses(instruction)):
                raise NotImplementedError(f"the debugger does not know what `{instruction.op}` touches")

    def updated(
        self,
        place: AccessedBytes,
        instruction: Atomic,
        args: Sequence[LlvmValue],
        old: LlvmValue,
        wrote: str,
    ) -> LlvmValue:
        with self.write.when(wrote if instruction.detail.may_read else "false", weight=""):
            self._note("note_access", place.space, place.pointer, str(place.size), Touch.WRITE | Touch.ATOMIC)
        return old

    def _note(self, name: str, space: Space, pointer: LlvmValue, size: str, touch: Touch, *rest: str) -> None:
        where = str(SPACES[space]), pointer.object, pointer.bits
        self.write.do(self.context.calling("void", name, ANY_MEMORY, *where, size, str(touch.value), *rest))
