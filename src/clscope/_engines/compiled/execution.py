"""One launch as the runtime sees it: its plan, its objects and the workers that run its groups."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable
from functools import cache
from math import prod

from clscope._device.faults import CHECK_OF_KIND
from clscope._device.launch import MOST_SWITCHES, Control, Launch, Run
from clscope._device.memory import Pages
from clscope._device.schedule import schedule_for
from clscope._engines.compiled.layout import KernelLayout
from clscope._engines.compiled.objects import LaunchObjects
from clscope._engines.compiled.race_shadow import ShadowPool, lay_out_cells
from clscope._engines.compiled.runtime import library, race_structs, structs
from clscope._engines.compiled.variant import Variant
from clscope._engines.compiled.workers import PooledWorker, WorkerNeeds

_RACE_CHECKS = ("races", "uniform-writes")
_KEPT_EXECUTIONS, _MOST_KEPT_OBJECTS = 128, 512


class ReusedMemory:
    """What one launch leaves for later ones, which then need no fresh pages and no laying out."""

    def __init__(self) -> None:
        self.executions: dict[Hashable, Execution] = {}  # by the form of their launches
        self.shadows = ShadowPool(on_loss=self.executions.clear)
        self.idle_workers: list[PooledWorker] = []

    def keep(self, form: Hashable, execution: Execution) -> None:
        if len(execution.layout.placements) > _MOST_KEPT_OBJECTS:
            return
        if len(self.executions) >= _KEPT_EXECUTIONS:
            del self.executions[next(iter(self.executions))]
        self.executions[form] = execution


class Execution:
    """One launch, laid out for the runtime. After `end`, it can `begin` another launch of the same form.

    Nothing runs until `plan.body` is set and a worker from `add_worker` is given to the scheduler.

    `blank` is `blank_rows(layout)`. With `quick`, only the first group and the last are run.
    """

    launch: Launch

    def __init__(
        self,
        launch: Launch,
        variant: Variant,
        layout: KernelLayout,
        blank: bytes,
        control: Control,
        reused: ReusedMemory,
        *,
        quick: bool = False,
    ) -> None:
        self.variant, self.layout = variant, layout
        self._shadows, self._idle_workers = reused.shadows, reused.idle_workers
        self.plan = plan = structs.LaunchPlan()
        self.plan_address = ctypes.addressof(plan)
        self._plan_bytes, self._quick = memoryview(plan).cast("B"), quick
        plan.items, plan.chunk = prod(launch.range.local_size), 1
        plan.reported = _kinds_of(variant.checks, bool(layout.watches))
        plan.sub_group_size = launch.sub_group_size
        plan.yields = layout.yields
        plan.has_copies = layout.has_copies
        plan.has_collectives, plan.exchange = layout.exchange is not None, layout.exchange or 0
        plan.orders_sub_groups = layout.orders_sub_groups
        plan.frame_size = layout.frame_size
        plan.tracks_definedness = "uninit" in variant.checks
        self._take_range(launch)
        if layout.watches:
            reused.shadows.begin_launch(self._group_shift, self._groups)
        if layout.hands_off:
            plan.handed_spaces = layout.hands_off
            plan.most_nodes, plan.most_links = (
                race_structs.MOST_HAND_OFF_NODES,
                race_structs.MOST_HAND_OFF_LINKS,
            )

        self.objects = objects = LaunchObjects(launch, variant, layout, blank, reused.shadows)
        plan.objects, plan.object_count = ctypes.addressof(objects.rows), len(layout.placements) + 1
        if variant.has_addresses:
            objects.describe_addresses(plan, launch)
        plan.local_bytes, plan.local_cell_bytes = objects.local_bytes, objects.cell_bytes
        memory = objects.local_bytes + layout.frame_size * (plan.items if layout.yields else 1)
        counters = len(layout.counted_sites)
        self._needs = WorkerNeeds(memory, objects.cell_bytes, plan.items, counters, reused.shadows.era)
        # What comes of a launch in which nothing goes wrong or is printed, if that is always the same.
        has_records = launch.footprints or layout.counted_sites or self.schedule.seed
        self.quiet_run = None if has_records else Run(ordering=layout.ordering)
        self._fresh_plan = bytes(plan)
        self.begin(launch, control)

    def can_run(self, launch: Launch) -> bool:
        """Adapt to the range of another launch of the same form, and say whether it can `begin`."""
        if launch.range != self._range:
            self._plan_bytes[:] = self._fresh_plan
            self._take_range(launch)
            self._fresh_plan = bytes(self._plan_bytes)
        return self._shadows.has_stamps(self._group_shift, self._groups)

    def _take_range(self, launch: Launch) -> None:
        plan, groups = self.plan, launch.range.groups
        count = prod(groups)
        if self.layout.watches:  # this comes first, as it refuses a launch that is too large
            lay_out_cells(plan, self.layout, count)
        self._range, self._groups, self._group_shift = launch.range, count, plan.group_shift
        plan.dimensions, plan.global_size[:], plan.local_size[:], plan.global_offset[:] = launch.range
        plan.num_groups[:] = groups
        plan.turns, plan.turn_stride = (2, count - 1) if self._quick and count > 2 else (count, 1)
        plan.schedule = self.schedule = schedule_for(
            launch.seed, self.layout.ordering, plan.turns, plan.items
        )

    def begin(self, launch: Launch, control: Control) -> None:
        """Fill in what differs between the launches of one form."""
        self.launch, self.control, plan = launch, control, self.plan
        self.workers: list[PooledWorker] = []
        self._plan_bytes[:] = self._fresh_plan
        plan.stop, plan.groups_started = control.addresses
        if self.layout.watches:
            plan.base = self._shadows.claim_stamps(self._group_shift, self._groups)
        if self.schedule.seed:
            self.switches = Pages(MOST_SWITCHES * ctypes.sizeof(structs.RawSwitch))
            plan.switches, plan.switch_room = self.switches.address, MOST_SWITCHES
        if self.layout.hands_off:
            self._hand_offs = Pages(library.hand_offs_size(self._groups, plan.items))
            plan.hand_offs = self._hand_offs.address
        self.objects.begin(launch.arguments)

    def add_worker(self) -> PooledWorker:
        """Return one more worker. Any thread may call."""
        try:
            worker = self._idle_workers.pop()
        except IndexError:
            worker = PooledWorker()
        worker.prepare(self.plan_address, self._needs)
        self.workers.append(worker)
        return worker

    def release_workers(self, keep: int) -> None:
        """Leave up to `keep` of the workers for later launches."""
        for worker in self.workers[keep - 1 :: -1]:
            if worker.is_worth_keeping():
                self._idle_workers.append(worker)

    def end(self) -> None:
        """Let go of the launch's memory."""
        del self.launch, self.workers
        if self.schedule.seed:
            del self.switches
        if self.layout.hands_off:
            del self._hand_offs
        self.objects.end()


@cache
def _kinds_of(checks: tuple[str, ...], can_race: bool) -> int:
    """Return a bit for each kind of fault that these checks report."""
    wanted = {check for check in checks if can_race or check not in _RACE_CHECKS}
    return sum(1 << bit for bit, check in enumerate(CHECK_OF_KIND.values()) if check in wanted)
