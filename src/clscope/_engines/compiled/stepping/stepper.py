"""One launch on the stepping scheduler: gives it orders, reads its state, and keeps copies of that state."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clscope._base.indices import Index
from clscope._device.addresses import AddressMap
from clscope._device.copies import allocations_of
from clscope._device.launch import BufferArgument, Control, EngineOptions, Launch
from clscope._device.memory import Pages
from clscope._engines.compiled.execution import Execution, ReusedMemory
from clscope._engines.compiled.objects import blank_rows
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.stepping_structs import (
    ANY,
    BLOCK,
    DEFINITIONS,
    LOGGED,
    ItemTrack,
    LoggedAccess,
    RawPoint,
    RawSpot,
    RawTrap,
    SavedBlock,
    SteppingState,
)
from clscope._engines.compiled.stepping.memory import Planes, bytes_at, pages_of
from clscope._engines.compiled.stepping.points import Point
from clscope._engines.compiled.stepping.probe import stepping_code
from clscope._engines.compiled.stepping.skipping import Skipper
from clscope._engines.compiled.stepping.state import NEVER, Orders, Spot
from clscope._engines.compiled.variant import variant_for
from clscope._ir.types import Space

Stored = NDArray[np.uint8]

_SLICE = 1 << 18  # ticks
_TRACK, _LOGGED_ACCESS = np.dtype(ItemTrack), np.dtype(LoggedAccess)

library.require_built_with(DEFINITIONS)
_enter_group, _run_orders = library.function("enter_group", 2), library.function("run_orders", 1)
_rewind_buffers, _transfer = library.function("rewind_buffers", 1), library.function("transfer_group", 3)


class Stepper:
    """Runs one launch a few ticks at a time, and can go back.

    It changes the launch's buffers. `ending` returns how many of the first groups are known to end.
    Races are not checked: their shadow would have to go back in time too, and an ordinary run finds them.
    """

    def __init__(self, launch: Launch, options: EngineOptions, ending: Callable[[], int]) -> None:
        self.launch, self.kernel = launch, launch.program.kernel(launch.kernel, debug=True)
        checks = options.checks - {"races", "uniform-writes"} | {"uninit"}
        variant = variant_for(launch, EngineOptions(checks))
        self._code = code = stepping_code(launch.program, launch.kernel, variant)
        self.points, self.sources = code.points, code.sources
        self._execution = execution = Execution(
            launch,
            variant,
            code.layout,
            blank_rows(code.layout),
            Control(),
            ReusedMemory(),
            quick=options.quick,
        )
        self._plan, self._worker, self._state = execution.plan, execution.add_worker(), SteppingState()
        plan = self._plan
        plan.body, self._worker.state.stepping = code.loaded.address, ctypes.addressof(self._state)
        self.groups = range(0, plan.turns * plan.turn_stride, plan.turn_stride)
        self.tracks = np.zeros(plan.items, _TRACK)
        self.ticks = self.tracks["ticks"]
        self._reportable, self._skipper = plan.reported, Skipper(launch, options.checks, ending)
        self._skips: bool | None = None  # None until it has been decided for these orders
        self._provide_memory()
        self._begin()

    def _begin(self) -> None:
        self.first_group = 0  # the one that has the launch's first turn
        self.give(Orders())
        _enter_group(self._worker.address, 0)

    def _provide_memory(self) -> None:
        """Make the arrays that the scheduler's state points to."""
        state, switches = self._state, self._code.layout.ordering.switches
        self._points = (RawPoint * len(self.points))(
            *(
                RawPoint(starts=each.starts, depth=each.depth, is_switch=each.site in switches)
                for each in self.points
            )
        )
        self._breaks, self._sites = (
            np.zeros(len(self.points), np.uint8),
            np.zeros(self._code.layout.site_count, np.uint8),
        )
        self._flags = {each: Pages(each.size // BLOCK + 1) for each in allocations_of(self.launch)}
        self._flag_bases = np.zeros(len(self.kernel.objects) + 1, np.int64)
        for number, each in enumerate(self.launch.arguments, 1):
            if isinstance(each, BufferArgument):
                self._flag_bases[number] = (
                    self._flags[each.allocation].address - each.allocation.data.address // BLOCK
                )
        self._saved = Pages(
            sum(pages.size // BLOCK + 1 for pages in pages_of(self.launch)) * ctypes.sizeof(SavedBlock)
        )
        self._logs = np.empty((2, LOGGED), _LOGGED_ACCESS)
        state.tracks = self.tracks.ctypes.data
        state.points = ctypes.addressof(self._points)
        state.breaks = self._breaks.ctypes.data
        state.fault_sites = self._sites.ctypes.data
        state.flags = self._flag_bases.ctypes.data
        state.saved, state.logs[:] = self._saved.address, [log.ctypes.data for log in self._logs]

    @property
    def group(self) -> int:
        return int(self._worker.state.group)

    @property
    def group_ended(self) -> bool:
        return not self._worker.state.running

    @property
    def finished(self) -> bool:
        return self.group_ended and self.group == self.groups[-1]

    @property
    def clock(self) -> int:
        """How far the schedule has got, where groups take turns."""
        return 0

    @property
    def anchor(self) -> int:
        """The place in the launch that `restart` goes back to, and that `snapshot` is of."""
        return self.group

    @property
    def phase(self) -> int:
        """How many barriers and waits the group has passed."""
        return int(self._state.phase)

    @property
    def turn(self) -> int:
        """The work-item that is to run next."""
        return int(self._state.turn)

    def point_of(self, item: int) -> Point:
        return self.points[int(self.tracks["point"][item])]

    def spot_of(self, item: int) -> Spot:
        return Spot(self.group, item, int(self.ticks[item]), self.phase, int(self.tracks["point"][item]))

    def no_limits(self) -> NDArray[np.int64]:
        return np.full(len(self.tracks), NEVER)

    def give(self, orders: Orders) -> None:
        self._orders, self._skips, state, tracks = orders, None, self._state, self.tracks
        tracks["limit"] = NEVER if orders.limits is None else orders.limits
        if orders.held is not None:
            tracks["limit"][orders.held] = self.ticks[orders.held]
        tracks["depth"] = -1 if orders.depths is None else orders.depths
        tracks["leaving"] = 0 if orders.leaving is None else orders.leaving
        tracks["halt"] = tracks["pending"] = self._sites[:] = 0
        self._breaks[:] = 0 if orders.breaks is None else orders.breaks
        self._sites[list(orders.fault_sites)] = 1
        self._plan.reported = self._reportable if orders.fault_sites else 0
        traps = [RawTrap(**trap._asdict(), hit=RawSpot(group=ANY)) for trap in orders.traps]
        self._traps = (RawTrap * len(traps))(*traps)
        state.traps, state.trap_count = ctypes.addressof(self._traps), len(orders.traps)
        state.until_item, state.until_tick = orders.until[1:3] if orders.until else (ANY, 0)
        state.fault_item, state.urgent, state.turn = orders.fault_item, orders.urgent, orders.first
        state.last_phase, state.until_group, state.fault.point = orders.last_phase, orders.until_group, ANY
        state.least_clock, state.last_clock = orders.least_clock, orders.last_clock
        state.watches_all, state.keeps_to_turn = orders.watches_all, orders.keeps_to_turn

    def run(self) -> bool:
        """Carry out the orders, or a slice of them, and return whether they are done."""
        orders, worker = self._orders, self._worker
        if self._skips is None:
            unwatched = not (orders.traps or self._breaks.any() or self.ticks.any()) and self.groups.step == 1
            self._skips = unwatched and self._skipper.is_worth_it(self.group, orders.until_group)
        if self._skips:
            _enter_group(worker.address, self._skipper.skip(self.group, orders.until_group))
            self._skips = None
            return self.group == orders.until_group
        self._state.budget, worker.state.printed_words = self._budget(), 0
        return bool(_run_orders(worker.address))

    def _budget(self) -> int:
        return _SLICE if self._orders.sliced else NEVER

    def hits(self) -> list[Spot | None]:
        """Return where each of the orders' traps last caught an access."""
        return [None if trap.hit.group == ANY else _spot(trap.hit) for trap in self._traps]

    def latest_hit(self) -> Spot | None:
        hits = [hit for hit in self.hits() if hit and hit.point != ANY]
        return max(hits, key=lambda hit: (hit.group, hit.phase, hit.item, hit.tick), default=None)

    def fault_spot(self) -> Spot | None:
        return None if self._state.fault.point == ANY else _spot(self._state.fault)

    def restart(self) -> None:
        """Go back to the start of the group."""
        self._rewind()
        _enter_group(self._worker.address, self.group)

    def _rewind(self) -> None:
        _rewind_buffers(self._worker.address)

    def checkpoint(self) -> Stored:
        """Return the state of the group. It can be restored until the group is restarted or left."""
        stored = np.empty(_transfer(self._worker.address, 0, False), np.uint8)
        _transfer(self._worker.address, stored.ctypes.data, False)
        return stored

    def restore(self, checkpoint: Stored) -> None:
        _transfer(self._worker.address, checkpoint.ctypes.data, True)

    def snapshot(self) -> list[Stored]:
        """Return the buffers as the present group found them."""
        present = self.checkpoint()
        _rewind_buffers(self._worker.address)
        stored = [bytes_at(pages.address, pages.size).copy() for pages in pages_of(self.launch)]
        self.restore(present)
        return stored

    def restore_snapshot(self, snapshot: list[Stored], group: int) -> None:
        self._restore_buffers(snapshot)
        _enter_group(self._worker.address, group)

    def _restore_buffers(self, snapshot: list[Stored]) -> None:
        for pages, stored in zip(pages_of(self.launch), snapshot, strict=True):
            bytes_at(pages.address, pages.size)[:] = stored

    def planes(self, number: int) -> Planes:
        row, plan, worker = self._execution.objects.rows[number], self._plan, self._worker.state
        space = self.kernel.objects[number - 1].space
        if not row.size:
            return Planes(np.empty((1, 0), np.uint8), None)
        if space is Space.LOCAL:
            return Planes(*(bytes_at(base + row.data, row.size) for base in (worker.memory, worker.known)))
        if space is Space.PRIVATE:
            start, shape = plan.local_bytes + row.data, (row.size, plan.items, plan.frame_size)
            return Planes(bytes_at(worker.memory + start, *shape), bytes_at(worker.known + start, *shape))
        return Planes(bytes_at(row.data, row.size), bytes_at(row.known, row.size) if row.known_mask else None)

    def accesses(self, space: Space) -> tuple[NDArray[Any], bool]:
        """Return the group's accesses since the last barrier that named a space, and whether that is all."""
        fenced = int(space is not Space.LOCAL)
        count = self._state.logged[fenced]
        return self._logs[fenced, :count], count <= LOGGED

    @property
    def local_size(self) -> Index:
        """The size of the present group. In a short one, the tracks past `item_count` are of no work-item."""
        x, y, z = self._worker.state.local_size
        return x, y, z

    @property
    def item_count(self) -> int:
        return int(self._worker.state.item_count)

    @cached_property
    def addresses(self) -> AddressMap:
        return AddressMap(self.launch)

    @cached_property
    def lines_with_code(self) -> set[tuple[str, int]]:
        return {point.at[:2] for point in self.points if point.starts and not point.resumes}

    def sites_like(self, site: int) -> tuple[int, ...]:
        """Return the sites of the stepped kernel that stand for one of the ordinary kernel's."""
        ordinary = list(self.launch.program.kernel(self.launch.kernel).instructions())
        if len(ordinary) == len(self._sites):
            return (site,)
        op, at = ordinary[site].op, ordinary[site].at
        return tuple(
            n for n, each in enumerate(self.kernel.instructions()) if each.op == op and each.at == at
        )

    def object_like(self, number: int) -> int:
        """Return the number here of one of the ordinary kernel's buffers or local arrays."""
        wanted = self.launch.program.kernel(self.launch.kernel).objects[number - 1]
        return number if wanted.argument is not None else self.kernel.objects.index(wanted) + 1


def _spot(raw: RawSpot) -> Spot:
    return Spot(*(getattr(raw, name) for name in Spot._fields))
