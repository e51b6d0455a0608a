"""The schedule: which groups of a launch are resident, and which work-item runs next.

This is the one definition of an order. The interpreter (`interpreter/turns.py`) and the compiled engine and
debugger (`runtime/turns.c`) follow it step for step, so on one thread a seed gives one order in all three.

Groups start in *waves*. Those of a wave are resident together, and the next wave starts when they have all
ended. If the resident groups only wait, more are started, so that a group can wait for a later one. In a
*turn*, work-items of one group each run until they end, reach a barrier or are switched out. Each atomic or
volatile load has a *cost*, and a work-item is switched out when its costs add up to `ALLOWANCE`.

In the default order, seed 0, groups take turns in rotation, and a turn runs every ready work-item, as a GPU
would. Atomics cost the whole allowance at first, and then less and less until the next barrier. Otherwise a
contended lock would pass to only one work-item in each turn, while all the others tried it in vain.

With any other seed, a turn runs one work-item as far as its next atomic, and chance picks who goes next.
"""

from __future__ import annotations

from math import gcd
from typing import NamedTuple

from clscope._ir.ordering import Ordering

ALLOWANCE = 1024
# What an atomic whose result is used costs after a barrier, and how that shrinks with each turn of its group.
FIRST_ATOMIC_COST, COST_DIVISOR = 4 * ALLOWANCE, 4
FINE_TURNS = 32  # a launch's first turns do not lower that cost, so a small launch switches at every atomic
# A volatile load costs 1, or this if it reads what the work-item's last poll did: it is probably waiting.
# An atomic that does so costs the whole allowance.
REPEATED_LOAD_COST = 64

# Each turn that ends with a switch adds 1 to the scheduler's impatience, or this if a work-item was waiting.
WAITING_WEIGHT = 64
PATIENCE = 8 * WAITING_WEIGHT  # for each resident group; past that, as many groups again are started
SEEDED_PATIENCE = 32 * WAITING_WEIGHT  # likewise for each resident work-item, when a turn runs only one
MOST_RESIDENT = 1024  # groups
STUCK_TURNS = 64  # a seeded order is stuck once each resident work-item has had so many turns, all in vain

CERTAIN = 1024  # chances are out of this
STAY_AFTER_WAITING = 768  # the most that a group's chance of another turn can be, after one spent waiting
# Chance comes from a linear congruential generator with Knuth's constants.
MULTIPLIER, INCREMENT = 6364136223846793005, 1442695040888963407

_DEFAULT_WAVE = 4
_MOST_SEEDED_WAVE, _MOST_SEEDED_ITEMS = 64, 2048  # waiting costs the square of the resident work-items
# Devices start groups in roughly rising order, and kernels that wait rely on it. Their groups change places
# only inside windows that can be resident at once.
_WAITING_WINDOW = 256
_WORD = (1 << 64) - 1


class Chance:
    """A repeatable stream of random numbers."""

    def __init__(self, state: int) -> None:
        self.state = state

    @classmethod
    def seeded(cls, seed: int) -> Chance:
        """Return a stream that is unlike those of nearby seeds."""
        for _ in range(3):
            seed = (seed * MULTIPLIER + INCREMENT) & _WORD
            seed ^= seed >> 29
        return cls(seed)

    def below(self, limit: int) -> int:
        self.state = (self.state * MULTIPLIER + INCREMENT) & _WORD
        return (self.state >> 32) * limit >> 32

    def pick(self, *choices: int) -> int:
        return choices[self.below(len(choices))]


class Schedule(NamedTuple):
    """One order for one launch. The runtime's `RawSchedule` has the same fields."""

    seed: int = 0
    wave: int = 1  # how many groups start together
    # Groups start in windows of this many. The group in place p of a window of n is (first + p * stride) % n.
    window: int = 1
    first: int = 0
    stride: int = 1
    direction: int = 1  # whether the next work-item has a higher id (1), a lower (-1), or is drawn (0)
    item_stay: int = 0  # the chance that a work-item goes on after an atomic
    group_stay: int = 0  # the chance that a group has the next turn too
    state: int = 0  # of `Chance`, as the launch begins

    def group_in(self, place: int, groups: int) -> int:
        """Return which of the launch's groups is the one to start in this place."""
        start = place - place % self.window
        return start + (self.first + (place - start) * self.stride) % min(self.window, groups - start)

    def place_of(self, group: int, groups: int) -> int:
        """Undo `group_in`."""
        start = group - group % self.window
        size = min(self.window, groups - start)
        return start + (group - start - self.first) * pow(self.stride, -1, size) % size


_PLAINEST = Schedule()


def schedule_for(seed: int, ordering: Ordering, groups: int, items: int) -> Schedule:
    """Return the order that a seed stands for. A kernel with one outcome always has the plainest order."""
    if not ordering.matters:
        return _PLAINEST
    if not seed:
        return Schedule(wave=_DEFAULT_WAVE if "observed" in ordering.switches.values() else 1)

    chance, nearly_always = Chance.seeded(seed), CERTAIN - 1
    window = min(groups, _WAITING_WINDOW) if ordering.can_wait else groups
    both_sizes = window * (groups % window or 1)  # of a whole window and of the last one
    widest = max(min(_MOST_SEEDED_WAVE, _MOST_SEEDED_ITEMS // items), 2)
    rising = Schedule(seed, 1, window, item_stay=nearly_always, group_stay=nearly_always, state=chance.state)
    falling = rising._replace(first=both_sizes - 1, stride=both_sizes - 1, direction=-1)
    # Chance alone seldom finds the extremes in a large launch, so the first seeds are those.
    extremes = {1: falling, 2: rising, 3: falling._replace(wave=widest, item_stay=0, group_stay=0)}
    if seed in extremes:
        return extremes[seed]

    stride = 1 + chance.below(window)
    while gcd(stride, both_sizes) != 1:
        stride += 1
    item_stay = chance.pick(0, CERTAIN // 2, CERTAIN // 2, 3 * CERTAIN // 4, 15 * CERTAIN // 16)
    for_a_whole_group = nearly_always - CERTAIN // (4 * items + 4)
    return Schedule(
        seed,
        wave=chance.pick(2, _DEFAULT_WAVE, widest, widest),
        window=window,
        first=chance.below(window),
        stride=stride,
        direction=chance.pick(0, 0, 0, 0, 1, -1),
        item_stay=item_stay,
        group_stay=chance.pick(0, CERTAIN // 2, item_stay, 15 * CERTAIN // 16, for_a_whole_group),
        state=chance.state,
    )
