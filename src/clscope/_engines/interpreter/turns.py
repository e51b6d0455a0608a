"""Follows a `Schedule`: says whose turn it is, and when a work-item is switched out.

`compiled/runtime/turns.c` does the same, and draws its random numbers in the same order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._device import schedule as rules
from clscope._device.schedule import Chance, Schedule
from clscope._engines.interpreter.state import ItemStep, RunningGroup, RunningItem
from clscope._ir.ordering import SwitchKind


class Turns:
    """The resident groups of a launch. `start` begins the group with a number from `groups`."""

    def __init__(
        self, schedule: Schedule, groups: Sequence[int], start: Callable[[int], RunningGroup]
    ) -> None:
        self.running: list[RunningGroup] = []
        self._schedule, self._groups, self._start = schedule, groups, start
        self._chance = Chance(schedule.state)
        self._started = self._wanted = self._cursor = self._impatience = self._switches = self._idle_turns = 0
        self._must_move = False  # whether the group at the cursor is not the one that had the last turn

    @property
    def is_stuck(self) -> bool:
        return self._idle_turns > rules.STUCK_TURNS * sum(len(group.items) for group in self.running)

    def begin(self) -> tuple[RunningGroup, Sequence[RunningItem]] | None:
        """Return the group and the work-items that have the next turn, or None if the launch has ended."""
        if not self.running:
            self._wanted, self._must_move = self._schedule.wave, True
        for _ in range(min(self._wanted, len(self._groups) - self._started)):
            place = self._schedule.group_in(self._started, len(self._groups))
            self.running.append(self._start(self._groups[place]))
            self._started += 1
        self._wanted = 0
        if not self.running:
            return None
        self._cursor %= len(self.running)
        if self._schedule.seed:
            self._draw_group()
        group = self.running[self._cursor]
        items = [self._draw_item(group)] if self._schedule.seed else group.items
        group.waited = False
        return group, items

    def switches_out(self, step: ItemStep, kind: SwitchKind) -> bool:
        """Charge a work-item for an atomic or a volatile load, and return whether its turn is over."""
        item = step.item
        poll = None if kind == "unobserved" else (step.args[0], step.results[0])
        is_repeat = poll is not None and poll == item.last_poll
        item.last_poll = poll
        if kind == "unobserved":
            return bool(self._schedule.seed)
        if kind == "volatile":
            cost, repeated_cost = 1, rules.REPEATED_LOAD_COST
        else:
            cost, repeated_cost = item.group.atomic_cost, rules.ALLOWANCE
        item.spent += repeated_cost if is_repeat else cost
        if item.spent < rules.ALLOWANCE:
            return False
        item.spent = 0
        item.group.waited |= is_repeat or cost == 1
        return True

    def group_ended(self) -> None:
        del self.running[self._cursor]
        self._impatience, self._must_move = 0, True

    def group_met(self, group: RunningGroup) -> None:
        """The turn has ended with the group passing a barrier."""
        group.atomic_cost, group.last_item = rules.FIRST_ATOMIC_COST, None

    def switched(self, group: RunningGroup) -> None:
        """The turn has ended with some of the group's work-items still ready."""
        self._impatience += rules.WAITING_WEIGHT if group.waited else 1
        patience = rules.PATIENCE
        if group.last_item is not None:
            patience = rules.SEEDED_PATIENCE * len(group.items)
            if (item := group.items[group.last_item]).ended:
                self._impatience = 0
            if not item.waiting:
                self._idle_turns = self._idle_turns + 1 if group.waited else 0
        else:
            self._switches += 1
            self._cursor += 1
            if self._switches > rules.FINE_TURNS:
                group.atomic_cost = max(group.atomic_cost // rules.COST_DIVISOR, 1)
        if self._impatience >= patience * len(self.running):
            self._impatience = 0
            self._wanted = min(len(self.running), rules.MOST_RESIDENT - len(self.running))

    def _draw_group(self) -> None:
        stay = self._schedule.group_stay
        if self.running[self._cursor].waited:
            stay = min(stay, rules.STAY_AFTER_WAITING)
        if self._must_move or self._chance.below(rules.CERTAIN) >= stay:
            if not self._schedule.direction:
                self._cursor = self._chance.below(len(self.running))
            elif not self._must_move:
                self._cursor = (self._cursor + 1) % len(self.running)
        self._must_move = False

    def _draw_item(self, group: RunningGroup) -> RunningItem:
        items, last, direction = group.items, group.last_item, self._schedule.direction
        can_stay = last is not None and items[last].is_ready and not group.waited
        if last is not None and can_stay and self._chance.below(rules.CERTAIN) < self._schedule.item_stay:
            return items[last]
        if not direction:
            number = self._chance.below(len(items))
        elif last is None:
            number = 0 if direction > 0 else -1
        else:
            number = last + direction
        while not items[number % len(items)].is_ready:
            number += direction or 1
        group.last_item = number % len(items)
        return items[group.last_item]
