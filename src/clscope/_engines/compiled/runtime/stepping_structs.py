"""The one definition of the data that Python shares with the debugger's scheduler, stepping.c."""

from __future__ import annotations

from enum import IntEnum, IntFlag

from clscope._base.c_declarations import CFields, SharedDefinitions, SharedStruct

ANY = -1
BLOCK = 256  # buffers are saved in blocks of this many bytes, before a group first changes each
LOGGED = 1 << 18  # how many of the latest accesses are kept for each space


class TrackStatus(IntEnum):
    """Whether a work-item can run, as the debugger shows it."""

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


class RawSpot(SharedStruct):
    """A `Spot` as the scheduler records it."""

    _fields_ = CFields("i64 group, item, tick, phase, point")


class ItemTrack(SharedStruct):
    """How far one work-item has got, and its share of the orders."""

    _fields_ = CFields(
        "i64 ticks, phase",  # the points that it has passed, and the barriers before the latest of them
        "i64 statement, statement_phase",  # the tick and the phase at which it last began a statement
        "i64 point, status",
        "i64 limit, depth, leaving",  # see `Orders`
        "i64 halt, pending",  # why it has halted, and why it will at its next point
        "i64 early_status",  # the `ItemStatus` that it has reached before it was due, if any
    )


class RawPoint(SharedStruct):
    """What the scheduler needs to know of a `Point`."""

    _fields_ = CFields("i64 starts, depth, is_switch")


class RawTrap(SharedStruct):
    """A `Trap`, and the latest access that it caught."""

    _fields_ = CFields("i64 object, start, end, touch, halts, group, item", "RawSpot hit")


class LoggedAccess(SharedStruct):
    """One access to shared memory, for the debugger's view of who touched what."""

    _fields_ = CFields("i64 offset", "u32 size, point, object, item, touch, unused")


class SavedBlock(SharedStruct):
    """A block of a buffer as the present group found it. `flag` is set while the block is saved."""

    _fields_ = CFields(f"u8 *address, *flag, bytes[{BLOCK}]")


class TurnPosition(SharedStruct):
    """How far a schedule has been followed. stepping_turns.c explains the terms."""

    _fields_ = CFields("i64 clock, turn_clock, in_turn, due_item")


class Anchor(SharedStruct):
    """A schedule's state at the start of a wave."""

    _fields_ = CFields("u64 place", "i64 clock", "u64 chance, switches")


class RawSighting(SharedStruct):
    """A `Sighting` as the scheduler records it."""

    _fields_ = CFields("WorkerState *worker", "i64 group, item, point, halt, clock, turn_clock")


class SteppingState(SharedStruct):
    """The orders that the scheduler is carrying out, and all that it records on the way."""

    _fields_ = CFields(
        "ItemTrack *tracks",
        "const RawPoint *points",
        "const u8 *breaks, *fault_sites",
        "RawTrap *traps",
        "const uintptr_t *flags",  # by object: add a block's address / BLOCK to find its saved flag
        "SavedBlock *saved",
        "LoggedAccess *logs[2]",  # for each space, a ring of the accesses since a barrier last named it
        "i64 trap_count, fault_item, urgent, until_item, until_tick, last_phase, until_group",  # see `Orders`
        "i64 budget",  # the ticks that are left in this slice
        "i64 saved_count",
        "i64 turn",  # the work-item that runs next
        "i64 settling",  # the running work-item is only to reach its next point, not to pass it
        "i64 standing",  # the running work-item has paused at a point
        "RawSpot fault",
        "i64 phase, logged[2]",
        "WorkerState *focus",  # the group that has the tracks
        # The rest is only for a launch whose order matters.
        "Residents *residents",
        "i64 least_clock, last_clock, watches_all, keeps_to_turn",  # see `Orders`
        "i64 is_ahead",  # the running work-item is not due
        "i64 unfocused_point",  # the point that a work-item outside the focus last came to
        "TurnPosition position",
        "Anchor anchor",
        "RawSighting sighting",
    )


DEFINITIONS = SharedDefinitions(
    "stepping_structs",
    constants={"ANY": ANY, "BLOCK": BLOCK, "LOGGED": LOGGED},
    enums={TrackStatus: "TRACK_", Halt: "HALT_", Touch: "TOUCH_"},
    structs=tuple(each for each in SharedStruct.__subclasses__() if each.__module__ == __name__),
)
