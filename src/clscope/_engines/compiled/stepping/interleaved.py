"""The stepper for a launch whose order matters. `runtime/stepping_turns.c` explains its terms.

An *anchor* is the start of a wave. No group is running there, so the buffers are all of the launch's state.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from clscope._device.launch import EngineOptions, Launch
from clscope._device.schedule import Schedule
from clscope._engines.compiled.residents import ResidentGroups
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.stepping_structs import ANY, Anchor, Halt
from clscope._engines.compiled.runtime.structs import Progress
from clscope._engines.compiled.stepping.state import NEVER, Orders
from clscope._engines.compiled.stepping.stepper import Stepper, Stored

_follow_orders, _return_to_anchor = (
    library.function(name, 1) for name in ("follow_orders", "return_to_anchor")
)


class Sighting(NamedTuple):
    """A work-item outside the focus that has reached a breakpoint or a trap, in the step at `clock`."""

    group: int
    item: int
    point: int
    halt: Halt
    clock: int
    turn_clock: int  # when its group's turn began


class InterleavedStepper(Stepper):
    """Steps one group, while the others run in the order of the launch's schedule.

    After `restart` or `restore_snapshot` it has no focus, until orders with an `until_group` give it one.
    """

    def _begin(self) -> None:
        plan, state = self._plan, self._state
        plan.switch_room = 0
        self._schedule = Schedule(*(getattr(plan.schedule, name) for name in Schedule._fields))
        self._residents = ResidentGroups(self._execution)
        self._workers = {self._worker.address: self._worker}
        state.residents, state.anchor.chance = self._residents.address, self._schedule.state
        self.restart()
        self.focus_on_first()
        self.first_group = self.group

    def focus_on_first(self) -> None:
        """Give the focus to the group that has the first turn after the anchor."""
        self.give(Orders(until_group=ANY, least_clock=NEVER))
        self.run()

    @property
    def has_focus(self) -> bool:
        return bool(self._state.focus)

    @property
    def finished(self) -> bool:
        return not self._residents.state.running and self._plan.next_turn == self._plan.turns

    @property
    def clock(self) -> int:
        return int(self._state.position.clock)

    @property
    def turn_clock(self) -> int:
        return int(self._state.position.turn_clock)

    @property
    def anchor(self) -> int:
        return int(self._state.anchor.place)

    @property
    def due_group(self) -> int:
        residents = self._residents.state
        return int(self._workers[residents.workers[residents.cursor]].state.group)

    @property
    def due_items(self) -> range:
        """The work-items of the focus that have yet to finish their steps in the present turn."""
        position = self._state.position
        is_due = position.in_turn and self.due_group == self.group
        return range(position.due_item, self._residents.state.end_item) if is_due else range(0)

    def place_of(self, group: int) -> int:
        return self._schedule.place_of(self.groups.index(group), len(self.groups))

    def run(self) -> bool:
        state = self._state
        state.budget, state.sighting.halt = self._budget(), 0
        while (progress := _follow_orders(ctypes.addressof(state))) == Progress.NEEDS_WORKER:
            self._residents.add(self._spare_worker())
        self._worker = self._workers.get(state.focus, self._worker)
        self._worker.state.printed_words = 0
        return bool(progress == Progress.DONE)

    def sighting(self) -> Sighting | None:
        """Return what ended the latest run, if it was outside the focus."""
        raw = self._state.sighting
        return (
            Sighting(raw.group, raw.item, raw.point, Halt(raw.halt), raw.clock, raw.turn_clock)
            if raw.halt
            else None
        )

    @contextmanager
    def showing_sighting(self) -> Iterator[None]:
        """Show the sighted work-item's group and memory in place of the focus's. Its tracks are not shown."""
        focus, self._worker = self._worker, self._workers[self._state.sighting.worker]
        try:
            yield
        finally:
            self._worker = focus

    def restart(self) -> None:
        """Go back to the anchor."""
        self._rewind()
        _return_to_anchor(ctypes.addressof(self._state))

    def snapshot(self) -> list[Stored]:
        """Return the launch as it was at the anchor."""
        return [*super().snapshot(), np.frombuffer(bytes(self._state.anchor), np.uint8)]

    def restore_snapshot(self, snapshot: list[Stored], group: int = ANY) -> None:
        self._restore_buffers(snapshot[:-1])
        self._state.anchor = Anchor.from_buffer_copy(snapshot[-1].tobytes())
        _return_to_anchor(ctypes.addressof(self._state))

    def _spare_worker(self) -> int:
        residents = self._residents.state
        if spare := self._workers.keys() - {self._state.focus, *residents.workers[: residents.worker_count]}:
            return spare.pop()
        worker = self._execution.add_worker()
        worker.state.stepping = ctypes.addressof(self._state)
        self._workers[worker.address] = worker
        return worker.address


def stepper_for(launch: Launch, options: EngineOptions, ending: Callable[[], int]) -> Stepper:
    """Return the kind of stepper that can follow a launch's ordinary run."""
    order_matters, _ = launch.program.depends_on(launch.kernel)
    return (InterleavedStepper if order_matters else Stepper)(launch, options, ending)
