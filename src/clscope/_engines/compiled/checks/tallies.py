"""Probes that only keep count: of the instructions that run, and of the bytes that are touched."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.analysis.flow import Segment
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.probe import AccessedBytes, Probe
from clscope._engines.compiled.codegen.text import RUNTIME_STATE_ONLY, TAG, LlvmValue
from clscope._ir.code import Atomic
from clscope._ir.types import Space


class Counts(Probe):
    """Counts the instructions that run, with one counter for each segment."""

    def __init__(self, context: KernelContext) -> None:
        super().__init__(context)
        self.sites: list[list[int]] = []

    def entering(self, segment: Segment) -> None:
        write, tag = self.write, TAG["cells"]
        counter = write.past(self.context.worker("counts", "ptr"), 8 * len(self.sites))
        write.do(f"store i64 {write.add(write(f'load i64, ptr {counter}, {tag}'), 1)}, ptr {counter}, {tag}")
        self.sites.append(segment.sites)


class Footprints(Probe):
    """Marks the bytes of buffers that are read and written, for races between commands."""

    def loaded(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> Sequence[LlvmValue]:
        self._touch(place, "0")
        return lanes

    def storing(self, place: AccessedBytes, lanes: Sequence[LlvmValue]) -> None:
        self._touch(place, "1")

    def updated(
        self,
        place: AccessedBytes,
        instruction: Atomic,
        args: Sequence[LlvmValue],
        old: LlvmValue,
        wrote: str,
    ) -> LlvmValue:
        if instruction.detail.may_read:
            self._touch(place, "0")
        self._touch(place, self.write.select(wrote, "i64", "1", "0"))
        return old

    def _touch(self, place: AccessedBytes, writes: str) -> None:
        placement = self.context.placement_of(place.pointer, place.space)
        if place.space in (Space.GLOBAL, Space.CONSTANT) and not (placement and placement.size is not None):
            for distance, size in place.runs():
                span = place.pointer.object, self.write.add(place.offset, distance), str(size)
                self.write.do(
                    self.write.calling("void", "touch", RUNTIME_STATE_ONLY, "ptr %worker", *span, writes)
                )
