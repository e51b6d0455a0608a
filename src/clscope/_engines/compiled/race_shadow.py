"""The memory behind the race shadow, and the stamps that make it safe to use again without clearing."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._device.memory import Pages
from clscope._engines.compiled.layout import KernelLayout, round_up
from clscope._engines.compiled.runtime.structs import (
    BY_COPY,
    CELL_PLANES,
    SITE_SHIFT,
    AccessClass,
    LaunchPlan,
)

CELL_BYTES = 8
_FIRST_BASE, _LAST_STAMP = 1 << 32, 1 << 63  # a cell below the first is a number in a list, or unused
_STAMP_BITS = 62
_SKEW = 40  # cells; it keeps the planes of one granule out of each other's cache set
_IDLE_CELLS = 1 << 26


class ShadowPlanes(NamedTuple):
    """`CELL_PLANES` planes, each `plane` cells long."""

    pages: Pages
    plane: int
    is_dense: bool


def plane_for(cells: int) -> int:
    return round_up(cells, 8) + _SKEW


class ShadowPool:
    """Lends shadows to one launch at a time. `era` changes when stamps start again, and old cells must go."""

    def __init__(self) -> None:
        self.era = 0
        self._next_stamp = _FIRST_BASE
        self._idle: list[ShadowPlanes] = []
        self._lent: list[ShadowPlanes] = []

    def begin_launch(self, plan: LaunchPlan, layout: KernelLayout, groups: int) -> None:
        """Take back the previous launch's shadows, and lay out this one's stamps."""
        self._idle += self._lent
        while len(self._idle) > len(self._lent) and sum(each.plane for each in self._idle) > _IDLE_CELLS:
            del self._idle[0]
        self._lent = []

        site_bits, item_bits = layout.site_count.bit_length(), (plan.items - 1).bit_length()
        item_shift = folded_shift = SITE_SHIFT + site_bits
        others = item_shift + item_bits + (groups - 1).bit_length()
        if not layout.hands_off and others + site_bits <= (36 if layout.yields else 50):
            item_shift, others = item_shift + site_bits, others + site_bits  # there is room for a folded site
        time_shift = item_shift + item_bits
        time_bits = 2
        if layout.yields or layout.hands_off:
            time_bits = max(min(50 - others, 32), min(24, _STAMP_BITS - others), 8)
        if others + time_bits > _STAMP_BITS:
            raise UserError(f"a launch of {groups * plan.items:,} work-items is too large to check for races")
        group_shift = time_shift + time_bits
        base = round_up(self._next_stamp, 1 << group_shift)
        if base + (groups << group_shift) >= _LAST_STAMP:
            base, self._idle = max(_FIRST_BASE, 1 << group_shift), []
            self.era += 1
        self._next_stamp = base + (groups << group_shift)
        plan.base, plan.folded_shift, plan.item_shift = base, folded_shift, item_shift
        plan.time_shift, plan.group_shift = time_shift, group_shift
        plan.actor_mask = (1 << 64) - (1 << group_shift) | (1 << time_shift) - (1 << item_shift) | BY_COPY

    def lend(self, cells: int, *, is_dense: bool) -> ShadowPlanes:
        plane = plane_for(1 << (max(cells, 512) - 1).bit_length())
        for place in reversed(range(len(self._idle))):
            if self._idle[place][1:] == (plane, is_dense):
                shadow = self._idle.pop(place)
                break
        else:
            shadow = ShadowPlanes(Pages(CELL_PLANES * plane * CELL_BYTES), plane, is_dense)
            for common in (AccessClass.WRITE, AccessClass.READ) if is_dense else ():
                shadow.pages.expect_dense_use(2 * common * plane * CELL_BYTES, plane * CELL_BYTES)
        self._lent.append(shadow)
        return shadow
