"""The details of a `collective`: an instruction at which the work-items of a group or a sub-group meet.

The interpreter's `meetings.py` defines who meets, and what each one receives.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from clscope._ir.memory_orders import MemoryScope

# What a meeting does, and what the `key` that each work-item brings means.
MeetingForm = Literal[
    "barrier",  # it orders the sub-group's accesses; the key is the fence flags
    "gather",  # it does nothing but bring them together
    "pick",  # each receives the values of the member whose number is its key, or undefined ones
    "first",  # each receives the values of the first that has come
    "reduce",  # each receives the combination of all the values in its cluster; the key is a size, or 0
    "inclusive",  # each receives the combination of its own values and all the earlier ones
    "exclusive",  # the same without its own; the first receives its key
]
# How two values are combined. Those on floats take and give their bits, as atomics do.
Combiner = Literal[
    "add", "mul", "smin", "smax", "umin", "umax", "and", "or", "xor", "fadd", "fmul", "fmin", "fmax",
]  # fmt: skip


class Meeting(NamedTuple):
    """What happens at one `collective`. `name` is the builtin's, and is empty if the compiler added it.

    With `needs_all`, it is a fault if a member of the scope does not come. `agreed` says what the key is, in
    words, if all must give the same. Where a sub-group has split, those at the lowest `rank` go on first.
    """

    name: str
    scope: MemoryScope
    form: MeetingForm
    needs_all: bool
    combiner: Combiner = "or"
    agreed: str = ""
    rank: int = 0

    @property
    def is_in_sub_group(self) -> bool:
        return self.scope is MemoryScope.SUB_GROUP
