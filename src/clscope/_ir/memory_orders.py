"""The orders and scopes of atomics, fences and barriers, as OpenCL's memory model names them.

The interpreter's `checks/hand_offs.py` defines what they order.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class MemoryOrder(IntEnum):
    """A `memory_order`, with its value in OpenCL C."""

    RELAXED = 0
    ACQUIRE = 2
    RELEASE = 3
    ACQ_REL = 4
    SEQ_CST = 5

    @property
    def acquires(self) -> bool:
        return self not in (MemoryOrder.RELAXED, MemoryOrder.RELEASE)

    @property
    def releases(self) -> bool:
        return self not in (MemoryOrder.RELAXED, MemoryOrder.ACQUIRE)

    @property
    def spelling(self) -> str:
        return f"memory_order_{self.name.lower()}"


class MemoryScope(IntEnum):
    """A `memory_scope`, from the narrowest to the widest. There is one device, so `all_devices` is DEVICE."""

    WORK_ITEM = 0
    SUB_GROUP = 1
    WORK_GROUP = 2
    DEVICE = 3

    @property
    def spelling(self) -> str:
        return f"memory_scope_{self.name.lower()}"


class FenceOrder(NamedTuple):
    """The order and the scope of a fence or a barrier.

    `is_legacy` marks the forms of OpenCL 1.x, which name no scope. They have a group's scope, except in a
    kernel that has 1.x atomics: programs rely on those to work between groups.
    """

    order: MemoryOrder = MemoryOrder.ACQ_REL
    scope: MemoryScope = MemoryScope.WORK_GROUP
    is_legacy: bool = False


LEGACY_FENCE = FenceOrder(is_legacy=True)
