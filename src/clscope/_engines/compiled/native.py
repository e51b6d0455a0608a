"""The C runtime, and a mirror of the structs in `runtime/runtime.h`, which explains their fields."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_uint32, c_uint64
from enum import IntEnum
from typing import Any

from clscope._device.faults import CHECK_OF_KIND, SAMPLES, Action
from clscope._ir.types import Space

KINDS = tuple(CHECK_OF_KIND)
SPACES = {Space.PRIVATE: 1, Space.GLOBAL: 2, Space.CONSTANT: 3, Space.LOCAL: 4}
ACTIONS: tuple[Action | None, ...] = (None, "read", "write", "atomic")
NONE = (1 << 64) - 1  # no site, or no work-item
PRINTED_BYTES = 8 * (16 << 20)
ORIGIN_SITE_SHIFT, ORIGIN_IN_REGISTERS = 40, 1 << 39
BY_COPY, HAS_SECOND, SITE_SHIFT = 1, 2, 3  # the low bits of a cell
CELL_PLANES = 11


class Status(IntEnum):
    READY = 0
    AT_BARRIER = 1
    AT_WAIT = 2
    ENDED = 3


class Progress(IntEnum):
    DONE = 0
    STOPPED = 1
    STALLED = 2
    SLICE_OVER = 3
    RELEASED = 4


class AccessClass(IntEnum):
    WRITE = 0
    READ = 1
    ATOMIC_WRITE = 2
    ATOMIC_READ = 3


def words(names: str, word: Any = c_uint64) -> list[tuple[str, Any]]:
    """Return 64-bit fields. `name*3` is an array of them."""
    fields = (field.partition("*") for field in names.split())
    return [(name, word * int(count) if count else word) for name, _, count in fields]


class Object(ctypes.Structure):
    _fields_ = words("""
        space data size read_limit write_limit known known_mask alive unreadable unwritable mapped
        mapped_count classes cells plane granule_shift touched*2 touched_start touched_end
        width height depth order data_type pixel_size row_pitch slice_pitch
    """)


class Item(ctypes.Structure):
    _fields_ = (*((name, c_uint32) for name in ("point", "site", "status", "flags")), ("iteration", c_uint64))


class Party(ctypes.Structure):
    _fields_ = words("site group item action object offset size")


class Sample(ctypes.Structure):
    _fields_ = words("group item other_group other_item offset")


class Fault(ctypes.Structure):
    _fields_ = (
        *words("kind happened slot has_other value_count values*3"),
        ("party", Party),
        ("other", Party),
        ("samples", Sample * SAMPLES),
    )


class Plan(ctypes.Structure):
    _fields_ = words("""
        body objects object_count dimensions global_size*3 local_size*3 global_offset*3 num_groups*3 items
        turns turn_stride chunk stop groups_started reported threaded yields tracks_definedness has_copies
        local_bytes frame_size base folded_shift item_shift time_shift group_shift actor_mask
        hand_offs unchecked
        padding*8 next_turn
    """)


class Worker(ctypes.Structure):
    _fields_ = words("""
        plan memory known origins cells items views counts printed ledger extra turn end_turn running
        cut_short
        group group_id*3 first_id*3 group_stamp now last_barrier floor*2 epoch*2
        stained reads_made fault_count occurrences printed_words
        copy_count copy_cursor last_event wait_seen wait_invalid group_views*4
    """)


library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libruntime.so"))
*STRUCT_SIZES, KIND_COUNT, LEDGER_BYTES = (c_uint64 * 7).in_dll(library, "layout_sizes")


def function(name: str, argument_count: int) -> Any:
    """Return a function of the runtime. Its arguments, addresses included, and its result are all words."""
    return ctypes.CFUNCTYPE(c_uint64, *[c_uint64] * argument_count)((name, library))


run_groups = function("run_groups", 2)
forget_faults = function("forget_faults", 1)
hand_offs_size = function("hand_offs_size", 2)
find_bit = function("find_bit", 4)


def address_of(name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0
