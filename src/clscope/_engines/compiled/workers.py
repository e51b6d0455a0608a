"""Workers: each holds the state of one running group, and is used again by later launches."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

from clscope._device.memory import Pages
from clscope._engines.compiled.layout import round_up
from clscope._engines.compiled.runtime import gang_structs, library, race_structs, structs

_VIEW_BYTES = 2 * ctypes.sizeof(race_structs.HandOffView)  # one view for each space that a fence can name
_ORIGIN_BYTES = 8
_EPOCH_BYTES = 3 * 8  # for one sub-group, which may be a single work-item
_KNOWN_SKEW = 1088  # 17 cache lines, which keeps a byte and its known bits out of each other's cache set
_LEAST_MAPPING = 1 << 20  # untouched pages cost nothing, and a roomy mapping serves later launches too
_KEPT_BETWEEN_LAUNCHES = 64 << 20


class WorkerNeeds(NamedTuple):
    """The room that one group takes. `memory` is its local memory and its frames."""

    memory: int
    cells: int
    items: int
    counters: int
    era: int


class PooledWorker:
    """A `WorkerState` and its memory. `pages` has what each of its pointers points to, by field name."""

    def __init__(self) -> None:
        self.state = structs.WorkerState()
        self.address = ctypes.addressof(self.state)
        self.pages: dict[str, Pages] = {}
        self._needs: WorkerNeeds | None = None
        self._provide("records", library.WORKER_RECORDS_BYTES)
        self._provide("printed", structs.PRINTED_BYTES)
        self._provide("gang_memory", gang_structs.GANG_MEMORY_BYTES)

    def prepare(self, plan: int, needs: WorkerNeeds) -> None:
        """Make ready for the launch whose plan has this address."""
        state = self.state
        if state.has_origins:  # fresh pages are cheaper than clearing these
            del self.pages["origins"]
            state.has_origins = False
            self._needs = self._needs and self._needs._replace(memory=-1)  # so that they are provided again
        if needs is not self._needs and needs != self._needs:
            if self._needs and self._needs.era != needs.era:
                del self.pages["cells"]
            distance = round_up(needs.memory, 4096) + _KNOWN_SKEW
            self._provide("memory", 2 * distance)
            state.known = state.memory + distance
            self._provide("origins", _ORIGIN_BYTES * needs.memory)
            self._provide("cells", needs.cells)
            self._provide("items", ctypes.sizeof(structs.ItemState) * needs.items)
            self._provide("views", _VIEW_BYTES * needs.items)
            self._provide("sub_group_epochs", _EPOCH_BYTES * (needs.items + 1))
            self._provide("counts", 8 * needs.counters)
            self._needs = needs
        if needs.counters:
            ctypes.memset(state.counts, 0, 8 * needs.counters)
        if state.fault_count:
            library.forget_faults(self.address)
        state.plan = plan
        state.group = state.running = state.printed_words = state.occurrences = 0

    def is_worth_keeping(self) -> bool:
        """Say whether the worker holds little enough memory to be kept for a later launch."""
        touched: int = self.pages["memory"].size + 8 * self.state.printed_words
        return touched < _KEPT_BETWEEN_LAUNCHES

    def _provide(self, field: str, size: int) -> None:
        if field not in self.pages or self.pages[field].size < size:
            self.pages[field] = Pages(max(size, _LEAST_MAPPING))
            setattr(self.state, field, self.pages[field].address)
