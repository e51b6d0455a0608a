"""The gangs' share of the data that `structs.py` defines for Python, C and generated code."""

from __future__ import annotations

from clscope._base.c_declarations import CFields, SharedStruct

MOST_MEMBERS = 32  # in a gang; arrays that go to the runtime have this many places for each word
USUAL_MEMBERS = 16  # faster than 8 even where that takes several registers; 32 gains no more
MOST_RUN_BYTES = 256  # in one member's access
# A worker's room for gangs. The undo log comes first, and then the cells of local memory and the frames.
GANG_MEMORY_BYTES, UNDO_LOG_BYTES = 64 << 20, 8 << 20

# A gang's cell of local memory is 32 bits: the number of barriers so far, the work-item, and two flags.
LOCAL_WRITTEN = 1
LOCAL_ONE_VALUE = 2  # nothing but writes of one value have been made, so any work-item may write it again
LOCAL_ITEM_SHIFT = 2
LOCAL_EPOCH_STEP = 1 << 16
LOCAL_MANY_USERS = LOCAL_EPOCH_STEP - (1 << LOCAL_ITEM_SHIFT)  # in place of the work-item

# The atomics that a gang can make. Nothing may use their results.
UPDATES = ("add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax", "xchg", "store")


class GangAccess(SharedStruct):
    """How each member of a gang accesses a run of bytes, in one word."""

    _fields_ = CFields(
        "u8 space",
        "u8 word_size, words",  # the run is this many words
        "u8 align_shift",  # the pointer must be a multiple of 1 << align_shift
        "u8 is_watched, granule_shift",  # whether it could race and, in local memory, the size of a granule
        "u16 lead",  # the distance from the pointer to the run
    )


class GangState(SharedStruct):
    """The state of a group that is running as gangs."""

    _fields_ = CFields(
        "u8 *frames",
        "u32 *cells",  # the race shadow of local memory, with a place for each byte
        "u8 *log, *log_end",  # the free part of the undo log; deferred atomics are added at its end
        "void *escape",  # where to go if the group is abandoned
        "u64 epoch",  # a cell of local memory is from before the latest barrier if it is below this
        "u64 point, site, flags, iteration",  # where the gangs have paused; the point is 0 at the end
        "u64 passed_site",  # of the latest barrier
        "u64 waiting_item, waiting_since",  # a gang's first member that the latest polls have found waiting
    )


class GangCode(SharedStruct):
    """A kernel's code for gangs."""

    _fields_ = CFields(
        "GangBody *body",
        "u64 width, frame_size",  # the members of a whole gang, and the bytes of its frame
        "u64 is_sub_group",  # whether each gang must be one sub-group
        "u64 least_group_width",  # a group that is narrower than this along x is left to the scalar code
    )


class RunningTimes(SharedStruct):
    """How long a kernel's two forms of code have run on all threads, and for how many work-items."""

    _fields_ = CFields("u64 scalar_nanoseconds, scalar_items, gang_nanoseconds, gang_items")


CONSTANTS = {
    "MOST_MEMBERS": MOST_MEMBERS,
    "USUAL_MEMBERS": USUAL_MEMBERS,
    "MOST_RUN_BYTES": MOST_RUN_BYTES,
    "GANG_MEMORY_BYTES": GANG_MEMORY_BYTES,
    "UNDO_LOG_BYTES": UNDO_LOG_BYTES,
    "LOCAL_WRITTEN": LOCAL_WRITTEN,
    "LOCAL_ONE_VALUE": LOCAL_ONE_VALUE,
    "LOCAL_ITEM_SHIFT": LOCAL_ITEM_SHIFT,
    "LOCAL_EPOCH_STEP": LOCAL_EPOCH_STEP,
    "LOCAL_MANY_USERS": LOCAL_MANY_USERS,
    **{f"UPDATE_{name.upper()}": number for number, name in enumerate(UPDATES)},
}
