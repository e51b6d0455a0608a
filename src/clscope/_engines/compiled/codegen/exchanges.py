"""What a work-item leaves in its frame for a collective function, and what it finds there afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import sizeof

from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.text import LLVM_TYPE, TAG, LlvmValue
from clscope._engines.compiled.runtime.meeting_structs import (
    COMBINERS,
    FORMS,
    Exchange,
    ExchangedLane,
    MeetingMode,
    ShadowedWord,
)
from clscope._ir.code import Collective, Receive

_STATE = TAG["state"]


class Exchanges:
    """Writes the accesses to a work-item's `Exchange`, which lies at `distance` in its frame."""

    def __init__(self, context: KernelContext, distance: int) -> None:
        self.context, self.write, self.distance = context, context.write, distance
        lanes = [len(each.args) - 2 for _, each in context.flow.instructions() if each.op == "collective"]
        self.frame_bytes = sizeof(Exchange) + max(lanes) * sizeof(ExchangedLane) if lanes else 0

    def give(self, instruction: Collective, args: Sequence[LlvmValue]) -> None:
        key, *values, _ = args
        self._store(Exchange.mode.offset, mode_of(instruction, values))
        self._store_value(Exchange.key.offset, key)
        for lane, value in enumerate(values):
            self._store_value(_start_of(lane) + ExchangedLane.given.offset, value)

    def receive(self, instruction: Receive) -> Sequence[LlvmValue]:
        results = []
        for lane, register in enumerate(instruction.results):
            start, type = _start_of(lane) + ExchangedLane.received.offset, LLVM_TYPE[register.type]
            value = LlvmValue(register.type, self._load(start + ShadowedWord.bits.offset, type))
            if register in self.context.facts.maybe_undefined:
                shadow = self._load(start + ShadowedWord.shadow.offset, type)
                value = value._replace(shadow=shadow, origin=self._load(start + ShadowedWord.origin.offset))
            results.append(value)
        return results

    def _store_value(self, start: int, value: LlvmValue) -> None:
        self._store(start + ShadowedWord.bits.offset, as_word(self.write, value))
        self._store(
            start + ShadowedWord.shadow.offset, as_word(self.write, value._replace(bits=value.shadow))
        )
        self._store(start + ShadowedWord.origin.offset, value.origin)

    def _store(self, place: int, word: str) -> None:
        self.write.do(f"store i64 {word}, ptr {self._address(place)}, {_STATE}")

    def _load(self, place: int, type: str = "i64") -> str:
        return self.write(f"load {type}, ptr {self._address(place)}, {_STATE}")

    def _address(self, place: int) -> str:
        return self.write.past(self.context.frame, self.distance + place)


def mode_of(instruction: Collective, values: Sequence[LlvmValue]) -> str:
    """Return the runtime's `MeetingMode`."""
    meeting = instruction.detail
    mode = MeetingMode(
        form=FORMS.index(meeting.form),
        combiner=COMBINERS.index(meeting.combiner),
        size=values[0].type.size if values else 0,
        lanes=len(values),
        needs_all=meeting.needs_all,
        is_agreed=bool(meeting.agreed),
    )
    return str(int.from_bytes(mode, "little"))


def _start_of(lane: int) -> int:
    return sizeof(Exchange) + lane * sizeof(ExchangedLane)
