"""What the debugger tells the stepping scheduler, and what it reads back."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from clscope._engines.compiled.runtime.stepping_structs import ANY, LOGGED, Halt, Touch, TrackStatus

__all__ = ["ANY", "LOGGED", "NEVER", "Halt", "Orders", "Spot", "Touch", "TrackStatus", "Trap"]

NEVER = (1 << 62) - 1  # a count that is never reached, and that can be added to without overflowing


class Trap(NamedTuple):
    """A watch on some bytes of an object. One that `halts` stops the work-item just after the access."""

    object: int
    start: int
    end: int
    touch: Touch
    halts: bool = True
    group: int = ANY
    item: int = ANY


class Spot(NamedTuple):
    """A work-item just before one of its ticks, which begins at `point`."""

    group: int
    item: int
    tick: int
    phase: int
    point: int


class Orders(NamedTuple):
    """How far to run. Work-items take turns from `first`, and each goes on until it halts, waits or ends.

    A work-item halts at its tick in `limits`, at a statement no deeper than its entry in `depths`, at a
    point in `breaks`, after a trap's access, or after a fault at one of `fault_sites`. One that is `leaving`
    passes the point that it stands at, and one that is `held` does not move. A halt that is `urgent` ends the
    run at once, as does reaching `until`. Barriers open up to `last_phase`, and groups follow on up to the
    start of `until_group`. A run that is `sliced` comes back every few milliseconds, unfinished.

    Where groups take turns, the schedule goes on for as long as the shown group has something to do, but at
    least to `least_clock` and never past `last_clock`. With `watches_all`, breaks and traps catch the other
    groups too. With `keeps_to_turn`, no work-item runs outside the turn that it belongs to.
    """

    limits: NDArray[Any] | None = None
    depths: NDArray[Any] | None = None
    leaving: NDArray[Any] | None = None
    held: NDArray[Any] | None = None
    breaks: NDArray[Any] | None = None
    traps: tuple[Trap, ...] = ()
    fault_sites: tuple[int, ...] = ()
    fault_item: int = ANY
    urgent: Halt = Halt.NONE
    until: Spot | None = None
    last_phase: int = NEVER
    until_group: int = 0
    first: int = 0
    sliced: bool = True
    least_clock: int = 0
    last_clock: int = NEVER
    watches_all: bool = False
    keeps_to_turn: bool = False
