"""Observers that only keep a record: which bytes a launch touches, and how often each site runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from clscope._device.launch import Footprint
from clscope._device.spans import Span
from clscope._engines.interpreter.checks.access import ACCESSES
from clscope._engines.interpreter.memory import Transfer
from clscope._engines.interpreter.state import GroupCopy, ItemStep, Observer


class InstructionCounter(Observer):
    """Counts how often each instruction runs, by its site."""

    ops = None

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()

    def executed(self, step: ItemStep) -> None:
        self.counts[step.operation.site] += 1


class FootprintRecorder(Observer):
    """Records which bytes of each buffer argument a launch reads and writes."""

    ops = ACCESSES

    def __init__(self) -> None:
        self._spans: dict[int, tuple[set[Span], set[Span]]] = defaultdict(lambda: (set(), set()))

    def executed(self, step: ItemStep) -> None:
        self._record(step.transfers)

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        self._record(copy.transfers)

    @property
    def footprints(self) -> dict[int, Footprint]:
        return {index: Footprint(*map(_merged, spans)) for index, spans in self._spans.items()}

    def _record(self, transfers: Sequence[Transfer]) -> None:
        for transfer in transfers:
            if transfer.region and transfer.region.buffer:
                starts = [transfer.region.start + offset for offset in transfer.starts]
                spans = [(start, start + transfer.width) for start in starts]
                read, written = self._spans[transfer.object - 1]
                if transfer.read is not None:
                    read.update(spans)
                if transfer.written is not None and transfer.changes_memory:
                    written.update(spans)


def _merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return tuple(merged)
