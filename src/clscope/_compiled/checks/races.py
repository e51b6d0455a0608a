"""The `races` check's probe. `runtime/races.c` holds the shadow and the algorithm."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._compiled.body import Body
from clscope._compiled.checks.sharing import Sharing
from clscope._compiled.probe import Place, Probe
from clscope._compiled.text import ASIDE, TAG, THROUGH_ARGUMENTS, Value
from clscope._ir.code import Instruction


class Races(Probe):
    def __init__(self, body: Body) -> None:
        super().__init__(body)
        self.sharing = Sharing(body.flow, body.facts, body.variant)

    def loaded(self, place: Place, lanes: Sequence[Value]) -> Sequence[Value]:
        if self.body.site in self.sharing.watched:
            for distance, size in place.runs():
                span = place.pointer.object, self.write.add(place.offset, distance), str(size)
                self.write.do(self.body.calling("void", "watch_read", ASIDE, *span))
        return lanes

    def storing(self, place: Place, lanes: Sequence[Value]) -> None:
        if self.body.site not in self.sharing.watched:
            return
        write, value = self.write, self.write.entry(f"alloca [{max(place.size, 16)} x i8], align 16")
        for lane, (distance, _) in zip(lanes, place.lanes, strict=True):
            self.body.accesses.store_lane(lane, write.past(value, distance), TAG["state"])
        for distance, size in place.runs():
            to, source = (f"ptr {write.past(start, distance)}" for start in (place.address, value))
            write.do(
                self.body.calling(
                    "void", "watch_write", THROUGH_ARGUMENTS, place.pointer.object, to, str(size), source
                )
            )

    def updated(
        self, place: Place, instruction: Instruction, args: Sequence[Value], old: Value, wrote: str
    ) -> Value:
        if self.body.site in self.sharing.watched:
            span = place.pointer.object, place.offset, str(place.size)
            self.write.do(
                self.body.calling(
                    "void", "watch_atomic", ASIDE, *span, self.write.select(wrote, "i64", "1", "0")
                )
            )
        return old
