"""What the debugger tells the stepping scheduler, and what it reads back.

The records here mirror the structs in runtime/stepping.c.
"""

from __future__ import annotations

import ctypes
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clscope._engines.compiled.native import words

NEVER = (1 << 62) - 1
ANY = -1
BLOCK, SAVED_BYTES = 256, 272  # buffers are saved in blocks, each with two addresses
LOGGED = 1 << 18


class Status(IntEnum):
    READY = 0
    WAITING = 1  # at a barrier, or at a wait for async copies
    ENDED = 2


class Halt(IntFlag):
    """Why a work-item goes no further under the present orders."""

    NONE = 0
    LIMIT = 1
    STEP = 2
    BREAK = 4
    TRAP = 8
    FAULT = 16


class Touch(IntFlag):
    """What an access does. An atomic one also reads and writes."""

    READ = 1
    WRITE = 2
    ATOMIC = 4


class Trap(NamedTuple):
    """Bytes of an object to keep an eye on. One that `halts` stops the work-item just after the access."""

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
    point in `breaks`, after springing a trap, or after a fault at one of `fault_sites`. One that is `leaving`
    passes the point that it stands at, and one that is `held` does not move. A halt that is `urgent` ends the
    run at once, as does reaching `until`. Barriers open up to `last_phase`, and groups follow on up to the
    start of `until_group`. A run that is `sliced` comes back every few milliseconds, unfinished.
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


def _record(names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names.split()])


# `statement` is the tick at which the work-item last began a statement, and `statement_phase` its phase.
TRACK = _record("ticks phase statement statement_phase point status limit depth leaving halt pending")
ACCESS = np.dtype(
    [("offset", np.int64), *((n, np.uint32) for n in ("size", "point", "object", "item", "touch", "_"))]
)


class Stepping(ctypes.Structure):
    _fields_ = words(
        """
        tracks points breaks fault_sites traps flags saved logs*2
        trap_count fault_item urgent until_item until_tick last_phase until_group budget
        saved_count turn settling standing fault*5 phase logged*2
    """,
        ctypes.c_int64,
    )
