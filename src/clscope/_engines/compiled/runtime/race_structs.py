"""The race check's share of the data that `structs.py` defines for Python, C and generated code."""

from __future__ import annotations

from enum import Enum, IntEnum

from clscope._base.c_declarations import CFields, SharedStruct
from clscope._ir.memory_orders import MemoryScope

# A race cell is one word, so that one store records an access. Its flags are lowest, where masks are cheap.
BY_COPY = 1  # an async copy made the access, and not a work-item
HAS_SECOND = 2  # the next plane holds another access of this class, not ordered before this one
SPANS_GROUPS = 4  # the two accesses are from different groups
SITE_SHIFT = 3  # the site lies just above the flags


class AccessClass(IntEnum):
    """The kinds of access that the race check records apart. A cmpxchg that fails is an atomic read.

    The first atomic classes are for a scope that holds all who can reach the object. Each later pair is for
    the next narrower scope.
    """

    WRITE = 0
    READ = 1
    ATOMIC_WRITE = 2
    ATOMIC_READ = 3
    GROUP_ATOMIC_WRITE = 4
    GROUP_ATOMIC_READ = 5
    SUB_GROUP_ATOMIC_WRITE = 6
    SUB_GROUP_ATOMIC_READ = 7
    ITEM_ATOMIC_WRITE = 8
    ITEM_ATOMIC_READ = 9

    @property
    def writes(self) -> bool:
        return self % 2 == 0


# A plane is an array with one cell for each granule. Class c has planes 2c (latest) and 2c + 1 (second).
REPLACED_PLANE = 2 * len(AccessClass)  # the latest write whose value has since been changed
SEQUENCE_PLANE = REPLACED_PLANE + 1  # when an atomic location's release sequences began; it is its lock too
HAND_OFF_PLANE = SEQUENCE_PLANE + 1  # what an atomic location hands on: one plane for each fenced space
CELL_PLANES = HAND_OFF_PLANE + 2

# What a launch has room for: the nodes of its graph of hand-offs, and the links of its lists of cells.
MOST_HAND_OFF_NODES = 1 << 25
MOST_HAND_OFF_LINKS = 1 << 26


class BarrierReach(IntEnum):
    """What a barrier does for hand-offs."""

    GROUP = 0  # it orders its own group's accesses
    DEVICE = 1  # it is also a fence with the device's scope
    LEGACY = 2  # and, whatever its flags, it lets one work-item finish the hand-off that another began


class AtomicMode(SharedStruct):
    """What an atomic means to the race check, in one word. Sets of spaces are fence flags."""

    _fields_ = CFields(
        "u8 write_class",  # an AccessClass, or 0 if the atomic can race with nothing
        "u8 scope, is_store",
        "u8 released, acquired, acquired_on_failure",  # the spaces that its own order applies to
        "u8 published, offered",  # the spaces in which it can pass on a release, or to a later fence
    )


class HandOffView(SharedStruct):
    """A work-item's part in the hand-offs of one space. Each u32 is a node's number, or 0."""

    _fields_ = CFields(
        "u32 ordered",  # the accesses that are ordered before its own
        "u32 included_group",  # the group's `ordered`, when this `ordered` last took it in
        "u32 atomics",  # its own atomics, as far as it has published them
        f"u32 released[{len(MemoryScope)}]",  # by scope: what its fences released, for its next atomic write
        f"u32 offered[{len(MemoryScope)}]",  # by scope: what its atomics have read, for its next fence
        "u32 last_released, last_publication",  # what it published last, and where that went
        "u8 idleness",  # bits of enum Idleness, which an access clears
        "u8 has_new_atomics",
        "u16 atomic_releases",  # a bit for each space and scope that its atomics have released
        "u64 last_poll",  # a hash of its latest atomic: the site, the place, the value and the barrier
    )


class GroupHandOffView(SharedStruct):
    """What all of a group's work-items have in their views of one space."""

    _fields_ = CFields(
        "u64 pending_barrier",  # the stamp of the latest barrier, until `ordered` has a node for it
        "u32 is_pending_release",  # whether `released` is to be that node too
        f"u32 ordered, released[{len(MemoryScope)}], offered[{len(MemoryScope)}]",
    )


CONSTANTS = {
    "BY_COPY": BY_COPY,
    "HAS_SECOND": HAS_SECOND,
    "SPANS_GROUPS": SPANS_GROUPS,
    "SITE_SHIFT": SITE_SHIFT,
    "REPLACED_PLANE": REPLACED_PLANE,
    "SEQUENCE_PLANE": SEQUENCE_PLANE,
    "HAND_OFF_PLANE": HAND_OFF_PLANE,
    "MOST_HAND_OFF_NODES": MOST_HAND_OFF_NODES,
    "MOST_HAND_OFF_LINKS": MOST_HAND_OFF_LINKS,
    "SCOPE_COUNT": len(MemoryScope),
}
ENUMS: dict[type[Enum], str] = {MemoryScope: "SCOPE_", BarrierReach: "REACH_", AccessClass: ""}
