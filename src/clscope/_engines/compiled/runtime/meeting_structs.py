"""The collective functions' share of the data that `structs.py` defines for Python, C and generated code."""

from __future__ import annotations

from typing import get_args

from clscope._base.c_declarations import CFields, SharedStruct
from clscope._ir.meetings import Combiner, MeetingForm

FORMS = get_args(MeetingForm)
COMBINERS = get_args(Combiner)


class MeetingMode(SharedStruct):
    """A `Meeting`, in one word. It exchanges `lanes` values of `size` bytes each."""

    _fields_ = CFields("u8 form, combiner, size, lanes, needs_all, is_agreed", "u16 unused")


class ShadowedWord(SharedStruct):
    """A value, with its undefined bits and where they came from."""

    _fields_ = CFields("u64 bits, shadow, origin")


class ExchangedLane(SharedStruct):
    """One value that a work-item brings to a meeting, and the one that it takes away."""

    _fields_ = CFields("ShadowedWord given, received")


class Exchange(SharedStruct):
    """What a work-item brings to a meeting. An `ExchangedLane` for each value follows it."""

    _fields_ = CFields("MeetingMode mode", "ShadowedWord key")


CONSTANTS = {
    **{f"FORM_{name.upper()}": number for number, name in enumerate(FORMS)},
    **{f"COMBINE_{name.upper()}": number for number, name in enumerate(COMBINERS)},
}
