"""The race shadow: the memory in which the race check records accesses, and the layout of those records.

`runtime/race_cells.h` describes a cell. Its value, the stamp, is higher in each launch than in all earlier
ones, so a shadow can be used again without being cleared.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._device.memory import Pages
from clscope._engines.compiled.layout import KernelLayout, round_up
from clscope._engines.compiled.runtime.race_structs import BY_COPY, CELL_PLANES, SITE_SHIFT, AccessClass
from clscope._engines.compiled.runtime.structs import LaunchPlan

CELL_BYTES = 8
_FIRST_BASE = 1 << 32  # a smaller cell is unused, or holds the number of a list's link or a hand-off's node
_LAST_STAMP = 1 << 63  # the top bit is the lock
_MOST_STAMP_BITS = 62  # a launch's stamps, aligned to their own size, must fit between those two

# Each launch uses up a range of stamps, and every shadow is thrown away when they run out. So a launch keeps
# to the usual width if it can, which leaves room for thousands of launches.
_USUAL_STAMP_BITS = 50
# With no barriers or hand-offs, time has three values: a complete copy, the present, and a copy in flight.
_STILL_TIME_BITS = 2
# Otherwise it gets what the usual width leaves, up to the most. It exceeds that width to get the wanted bits.
_LEAST_TIME_BITS, _WANTED_TIME_BITS, _MOST_TIME_BITS = 8, 24, 32
_TIME_BITS_BESIDE_A_FOLDED_SITE = 14  # a folded site only saves memory, so it must leave this much

_PLANE_SKEW = 40  # cells; it keeps the planes of one granule out of each other's cache set
_LEAST_PLANE_CELLS = 512
_MOST_IDLE_CELLS = 1 << 26


class ShadowPlanes(NamedTuple):
    """One buffer's shadow: `CELL_PLANES` planes, each `plane` cells long. A dense one has huge pages."""

    pages: Pages
    plane: int
    is_dense: bool


def plane_for(cells: int) -> int:
    """Return the length of a plane that holds this many cells."""
    return round_up(cells, 8) + _PLANE_SKEW


class ShadowPool:
    """The shadows that an engine keeps, which it lends to one launch at a time.

    `era` goes up when the stamps run out and start again. Cells from an earlier era must not be used.
    `on_loss` is called as shadows are thrown away.
    """

    def __init__(self, on_loss: Callable[[], None]) -> None:
        self.era, self._on_loss = 0, on_loss
        self._next_stamp = _FIRST_BASE
        self._idle: list[ShadowPlanes] = []
        self._lent: list[ShadowPlanes] = []

    def begin_launch(self, group_shift: int, groups: int) -> None:
        """Take back the previous launch's shadows, and see that there are stamps for this one."""
        self._idle += self._lent
        while len(self._idle) > len(self._lent) and sum(each.plane for each in self._idle) > _MOST_IDLE_CELLS:
            del self._idle[0]
            self._on_loss()
        self._lent = []

        if not self.has_stamps(group_shift, groups):
            self._next_stamp, self._idle = _FIRST_BASE, []
            self.era += 1
            self._on_loss()

    def has_stamps(self, group_shift: int, groups: int) -> bool:
        """Say whether this era has room for one more launch."""
        return self._next_stamp + (groups + 1 << group_shift) < _LAST_STAMP

    def claim_stamps(self, group_shift: int, groups: int) -> int:
        """Return the lowest of a launch's stamps."""
        base = -(-self._next_stamp >> group_shift) << group_shift
        self._next_stamp = base + (groups << group_shift)
        return base

    def lend(self, cells: int, *, is_dense: bool) -> ShadowPlanes:
        """Return a shadow for this launch. Sizes are powers of two, so that an idle one often fits."""
        plane = plane_for(1 << (max(cells, _LEAST_PLANE_CELLS) - 1).bit_length())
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


def lay_out_cells(plan: LaunchPlan, layout: KernelLayout, groups: int) -> None:
    """Choose the width of each of a cell's fields, and put their positions in the plan."""
    site_bits = layout.site_count.bit_length()
    item_bits = (plan.items - 1).bit_length()
    fixed_bits = SITE_SHIFT + site_bits + item_bits + (groups - 1).bit_length()

    spare_bits = _USUAL_STAMP_BITS - fixed_bits - (_TIME_BITS_BESIDE_A_FOLDED_SITE if layout.yields else 0)
    folded_bits = site_bits if site_bits <= spare_bits and not layout.hands_off else 0
    fixed_bits += folded_bits

    time_bits = _STILL_TIME_BITS
    if layout.yields or layout.hands_off:
        within_usual_width = min(_USUAL_STAMP_BITS - fixed_bits, _MOST_TIME_BITS)
        within_full_width = min(_MOST_STAMP_BITS - fixed_bits, _WANTED_TIME_BITS)
        time_bits = max(within_usual_width, within_full_width, _LEAST_TIME_BITS)
    if fixed_bits + time_bits > _MOST_STAMP_BITS:
        raise UserError(f"a launch of {groups * plan.items:,} work-items is too large to check for races")

    plan.folded_shift = SITE_SHIFT + site_bits
    plan.item_shift = plan.folded_shift + folded_bits
    plan.time_shift = plan.item_shift + item_bits
    plan.group_shift = plan.time_shift + time_bits
    group_mask = (1 << 64) - (1 << plan.group_shift)
    item_mask = (1 << plan.time_shift) - (1 << plan.item_shift)
    plan.actor_mask = group_mask | item_mask | BY_COPY
