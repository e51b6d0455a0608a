"""The one definition of the data that Python, the C runtime and generated code share during a launch."""

from __future__ import annotations

from enum import IntEnum
from typing import get_args

from clscope._base.c_declarations import CFields, SharedDefinitions, SharedStruct
from clscope._device import schedule
from clscope._device.faults import CHECK_OF_KIND, SAMPLES
from clscope._engines.compiled.runtime import gang_structs, meeting_structs, race_structs
from clscope._ir.details import SPACE_NUMBERS, FloatAtomicOperation
from clscope._ir.operations import Action
from clscope._ir.types import Space

# C knows each of these by its name in capitals, such as OUT_OF_BOUNDS or GLOBAL.
KINDS = tuple(CHECK_OF_KIND)
SPACES = {**SPACE_NUMBERS, Space.CONSTANT: 3}  # 0 is no object's
ACTIONS: tuple[Action | None, ...] = (None, "read", "write", "atomic")  # in C, ACTION_READ and so on
FLOAT_ATOMICS = get_args(FloatAtomicOperation)  # in C, ATOMIC_FADD and so on

ALL_ONES = (1 << 64) - 1
NO_SITE = NO_ITEM = ALL_ONES

# What one worker has room for. Going past any of these is noted as `Unchecked`.
MOST_FAULTS = 4096
MOST_COPIES = 65536
PRINTED_BYTES = 128 << 20

HOPE_FAILED_BYTE = 1  # code that sets `read_undefined` stops its launch through this byte of `*stop`

# The origin of an undefined value is one word, so that it can travel beside the value in a register. The
# site of the first read, plus one so that 0 can mean none, is on top. definedness.c explains the rest.
ORIGIN_SITE_SHIFT = 40
ORIGIN_IN_REGISTERS = 1 << (ORIGIN_SITE_SHIFT - 1)

# A texel travels to and from the runtime as words: x, y and z, two of pixel, two of shadow, and an origin.
TEXEL_PIXEL, TEXEL_SHADOW, TEXEL_ORIGIN, TEXEL_WORDS = 3, 5, 7, 8


class ItemStatus(IntEnum):
    """Whether a work-item can run. READY is 0, so that clearing the states starts a group."""

    READY = 0
    AT_BARRIER = 1
    AT_WAIT = 2
    ENDED = 3
    AT_GROUP_MEETING = 4
    AT_SUB_GROUP_MEETING = 5


class Progress(IntEnum):
    """Why the scheduler returned."""

    DONE = 0
    STOPPED = 1  # the launch was told to stop
    STALLED = 2  # some work-items have been switched out, and can run again
    SLICE_OVER = 3  # its time is up
    RELEASED = 4  # the work-items that waited at a barrier can go on
    NEEDS_WORKER = 5  # one more group is to be resident
    TURN_BEGUN = 6
    MET = 7  # some sub-groups have met, and can go on
    LEFT_TO_SCALAR_CODE = 8  # the next group, if there is one, is not to run as gangs
    OFFER_WITHDRAWN = 9  # a helper thread did not take its share in time


class Unchecked(IntEnum):
    """The limits that a launch can reach, as bits of `LaunchPlan.unchecked`."""

    TOO_MANY_FAULTS = 1
    TOO_MANY_BARRIERS = 2
    TOO_MANY_HAND_OFFS = 4
    TOO_MANY_COPIES = 8
    TOO_MUCH_PRINTED = 16


class AccessMode(SharedStruct):
    """How an access is made. It fills one word, so that generated code passes it as an integer constant."""

    _fields_ = CFields(
        "u8 space, action",
        "u8 align_shift",  # the pointer must be a multiple of 1 << align_shift
        "u8 dead",  # the private variable's life has ended
        "u8 quiet",  # the address is undefined, so only that is reported
        "u8 only",  # the action of an atomic that only reads or only writes
        "u16 lead",  # the distance from the pointer to the first byte
    )


class MappedRange(SharedStruct):
    """Bytes of a buffer that the host has mapped."""

    _fields_ = CFields("u64 start, end, for_writing")


class RawAddressRange(SharedStruct):
    """An `AddressRange` as the runtime reads it. `pointer` is to the start of its object."""

    _fields_ = CFields("u64 low, high, address, pointer")


class ObjectRow(SharedStruct):
    """One object's row in a launch's table: where the object is, and what may be done to it."""

    _fields_ = CFields(
        "u64 space",
        "u64 data",  # an address; for local and private memory, a distance into the group's or the frame
        "u64 size",
        "u64 read_limit, write_limit",  # the size, or 0 if the runtime must judge every such access
        "u64 known, known_mask",  # a buffer's defined bits are at known + (offset & known_mask)
        "u64 alive",  # the distance into the frame of the flag that says a private variable is alive
        "u64 unreadable, unwritable",
        "u64 address, lead, freed, undeclared",  # as in `BufferArgument` and its `svm`
        "const MappedRange *mapped",
        "u64 mapped_count",
        "u64 classes",  # a bit for each AccessClass that is watched for races
        "u64 has_image_fence",  # whether it is an image that only CLK_IMAGE_MEM_FENCE orders
        "u64 is_handed_off",  # whether hand-offs can order accesses to it
        "u64 carries, narrow_scopes",  # the spaces whose hand-offs go through it, and a bit for each scope
        "u64 cells",  # an address; for local memory, a distance into the worker's cells
        "u64 plane",  # the number of cells from one plane to the next
        "u64 granule_shift",  # a cell stands for 1 << granule_shift bytes
        "u64 *touched[2]",  # a bit for each byte read, and one for each byte written
        "u64 touched_start, touched_end",  # no bit is set outside these
        "u64 width, height, depth, order, data_type, pixel_size, row_pitch, slice_pitch",  # of an image
    )


class ItemState(SharedStruct):
    """Where a paused work-item is. It has no padding, because the scheduler compares states word by word."""

    _fields_ = CFields(
        "u32 point",  # the segment to resume at
        "u32 site, status",
        "u32 flags",  # a barrier's fence flags, a hash of a wait's events, or a meeting's rank
        "u64 iteration",  # identifies the iteration of the loops around the barrier
    )


class RawParty(SharedStruct):
    """A `Party` as the runtime records it: the work-item is a group's number and a number in that group."""

    _fields_ = CFields("u64 site, group, item, action, object, offset, size")


class RawSample(SharedStruct):
    """A `Sample` as the runtime records it."""

    _fields_ = CFields("u64 group, item, other_group, other_item, offset, other_offset")


class RawFault(SharedStruct):
    """A `Fault` as the runtime records it. `slot` is its place in the worker's hash table."""

    _fields_ = CFields(
        "u64 kind, happened, slot, has_other, value_count, values[3]",
        "RawParty party, other",
        "i64 offsets[2], other_offsets[2]",  # the lowest and the highest
        f"RawSample samples[{SAMPLES}]",
    )


class RawSchedule(SharedStruct):
    """A `Schedule`, as the runtime reads it."""

    _fields_ = CFields(
        "u64 seed, wave, window, first, stride", "i64 direction", "u64 item_stay, group_stay, state"
    )


class RawSwitch(SharedStruct):
    """A `Switch`, as the runtime records it."""

    _fields_ = CFields("u64 group, item, site, pointer")


class LaunchPlan(SharedStruct):
    """What all the workers of one launch share."""

    _fields_ = CFields(
        "KernelBody *body",
        "const GangCode *gang_code",  # or null; a group is first tried with this
        "RunningTimes *times",  # or null
        "ObjectRow *objects",  # by object number, with one more of no space at the end for wild pointers
        "u64 object_count",
        "const RawAddressRange *address_ranges",
        "u64 address_range_count",
        "u64 dimensions, global_size[3], local_size[3], global_offset[3], num_groups[3]",
        "u64 items",  # in a group of the enqueued size
        "u64 turns, turn_stride",  # how many groups run, and the step between their numbers
        "u64 chunk",  # how many groups a thread claims at once
        "RawSchedule schedule",
        "RawSwitch *switches",  # the log of a seeded order
        "u64 switch_count, switch_room",
        "u64 idle_turns",  # how many of its latest switches were of work-items that waited
        "u64 local_cell_bytes",
        "volatile const int32_t *stop",
        "i64 *groups_started",
        "u64 reported",  # a bit for each kind of fault that is wanted
        "u64 threaded, yields, tracks_definedness, has_copies",
        "u64 local_bytes, frame_size",  # frames follow local memory; a kernel that never pauses has only one
        "u64 exchange",  # where a work-item's `Exchange` lies in its frame, if the kernel has collectives
        "u64 has_collectives, orders_sub_groups",
        "u64 base, folded_shift, item_shift, time_shift, group_shift",  # a cell's layout; see races.c
        "u64 actor_mask",  # the bits of a cell that say who made the access
        "struct HandOffs *hand_offs",
        "u64 handed_spaces, most_nodes, most_links, sub_group_size",
        "u64 unchecked",
        "u64 read_undefined",  # set by code that hoped to read no undefined bits, and did
        "u64 padding[8]",  # keeps the contended counter below off the cache lines that every access reads
        "u64 next_turn",
    )


class WorkerState(SharedStruct):
    """The state of a worker, which runs one group at a time. Pairs are for local and global memory."""

    _fields_ = CFields(
        "LaunchPlan *plan",
        "u8 *memory, *known",  # local memory and frames, and a set bit for each defined bit of them
        "u64 *origins",  # one for each byte of `memory`
        "u64 *cells",  # the race shadow of local memory
        "ItemState *items",
        "HandOffView *views",  # a pair for each work-item
        "u64 *sub_group_epochs",  # three for each sub-group, as `epoch` has for the group
        "u64 *counts, *printed",
        "struct WorkerRecords *records",
        "struct SteppingState *stepping",  # only under the debugger
        "u64 atomic_cost, last_item",  # see turns.c
        "u64 waited, polled",  # whether a work-item seemed to wait in this turn, and the pointer last polled
        "u64 running, cut_short",
        "u64 group, group_id[3], first_id[3]",
        "u64 local_size[3], item_count",  # of this group, which is short if the range ends inside it
        "u64 group_stamp, now, last_barrier",  # the group's stamp at time 0, now, and at its latest barrier
        "u64 floor[3]",  # cells below this are left over from an earlier group or launch
        "u64 epoch[3]",  # the stamp of the latest barrier that named the space
        "u64 has_origins",  # whether anything has been written to `origins`
        "u64 reads_made, fault_count, occurrences, printed_words",
        "u64 copy_count, copy_cursor, last_event, wait_seen, wait_invalid",
        "GroupHandOffView group_views[2]",
        "u64 first_viewer, end_viewer",  # the work-items outside this range have views that are all zero
        "u64 barrier_reach",  # of the barrier that the group is arriving at
        "u64 locked_sequence",  # the cell in SEQUENCE_PLANE of the location that it has locked
        "u8 *gang_memory",
        "GangState gang",
        "u64 copy_caller, copies_of_caller",  # who last called an async copy, and how many it has joined
    )


class Residents(SharedStruct):
    """The groups that one thread runs in turns."""

    _fields_ = CFields(
        "LaunchPlan *plan",
        "u64 worker_count, running",  # the running workers come first
        "u64 place, end_place",  # the groups that it has claimed and not yet started
        "u64 wanted",  # how many groups are to start before the next turn
        "u64 cursor, first_item, end_item",  # whose turn it is
        "u64 must_move",  # whether the group at the cursor is not the one that had the last turn
        "u64 chance, impatience, switches",
        "RunningTimes times",  # of the present slice
        "u64 groups_to_skip",  # for the scalar code to run before gangs are tried again
        "u64 next_skip",  # how many that will be when another group is abandoned
        f"WorkerState *workers[{schedule.MOST_RESIDENT}]",
    )


DEFINITIONS = SharedDefinitions(
    "structs",
    constants={
        **race_structs.CONSTANTS,
        **meeting_structs.CONSTANTS,
        **gang_structs.CONSTANTS,
        **{kind.upper().replace("-", "_"): number for number, kind in enumerate(KINDS)},
        **{space.name: number for space, number in SPACES.items()},
        **{f"ACTION_{str(action).upper()}": number for number, action in enumerate(ACTIONS)},
        **{name: value for name, value in vars(schedule).items() if name.isupper() and name[0] != "_"},
        "KIND_COUNT": len(KINDS),
        "SAMPLES": SAMPLES,
        "NO_SITE": NO_SITE,
        "NO_ITEM": NO_ITEM,
        "MOST_FAULTS": MOST_FAULTS,
        "MOST_COPIES": MOST_COPIES,
        "PRINTED_BYTES": PRINTED_BYTES,
        "ORIGIN_SITE_SHIFT": ORIGIN_SITE_SHIFT,
        "ORIGIN_IN_REGISTERS": ORIGIN_IN_REGISTERS,
        "TEXEL_PIXEL": TEXEL_PIXEL,
        "TEXEL_SHADOW": TEXEL_SHADOW,
        "TEXEL_ORIGIN": TEXEL_ORIGIN,
        "TEXEL_WORDS": TEXEL_WORDS,
        **{f"ATOMIC_{name.upper()}": number for number, name in enumerate(FLOAT_ATOMICS)},
    },
    enums={
        **race_structs.ENUMS,
        ItemStatus: "",
        Progress: "",
        Unchecked: "",
    },
    structs=tuple(
        each
        for each in SharedStruct.__subclasses__()
        if each.__module__
        in (race_structs.__name__, meeting_structs.__name__, gang_structs.__name__, __name__)
    ),
)
