"""Runs a launch: gives each work-item the turns that the schedule says, and follows its control flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

from clscope._device.faults import Party
from clscope._device.launch import MOST_SWITCHES, Control, Launch, Switch, flatten, unflatten
from clscope._device.schedule import schedule_for
from clscope._engines.interpreter import meetings
from clscope._engines.interpreter.decode import DecodedBody, DecodedOperation
from clscope._engines.interpreter.effects import Effects
from clscope._engines.interpreter.memory import addresses_of, group_regions, launch_regions
from clscope._engines.interpreter.state import (
    Gathering,
    GroupCopy,
    ItemStep,
    Observer,
    RunningGroup,
    RunningItem,
)
from clscope._engines.interpreter.turns import Turns
from clscope._ir.code import Instruction, targets_of
from clscope._ir.module import Kernel
from clscope._ir.ordering import ordering_of
from clscope._ir.types import I64


class Machine:
    """The scheduler and the instruction loop of one launch."""

    def __init__(self, kernel: Kernel, launch: Launch, control: Control) -> None:
        self._kernel, self._launch, self._control = kernel, launch, control
        addresses = addresses_of(kernel, launch)
        self.code = DecodedBody(kernel.blocks, addresses)
        self.effects = Effects(kernel, launch)
        if self.effects.addresses.ranges:
            self.code.translate_conversions(self.effects.addresses)
        self._regions = launch_regions(kernel, launch, addresses)
        self.ordering = ordering_of(kernel)
        self.switches: list[Switch] = []
        self._helpers: dict[str, DecodedBody] = {}
        self._observers: Sequence[Observer] = ()
        self._callbacks: dict[str, list[Callable[[ItemStep], None]]] = {}
        self._actions = [self._action_for(instruction) for instruction in kernel.instructions()]  # by site

    def run(self, groups: Sequence[int], observers: Sequence[Observer]) -> tuple[Party, ...] | None:
        """Run the groups with these numbers. If the launch is stopped, return where each work-item was."""
        self._observers = observers
        for op in {instruction.op for instruction in self._kernel.instructions()}:
            self._callbacks[op] = [each.executed for each in observers if each.ops is None or op in each.ops]

        launch = self._launch
        schedule = schedule_for(launch.seed, self.ordering, len(groups), prod(launch.range.local_size))
        self.turns = turns = Turns(schedule, groups, self._start)
        while turn := turns.begin():
            group, items = turn
            for item in items:
                if item.is_ready:
                    self._run_item(item)
            if not self._meet_in_sub_groups(group, items):
                self._end_turn(group)
            if turns.running and self._control.stop.value:
                running = sorted(turns.running, key=lambda group: group.number)
                return tuple(self._where(item) for group in running for item in group.items if not item.ended)
        return None

    def _start(self, number: int) -> RunningGroup:
        nd_range = self._launch.range
        id = unflatten(number, nd_range.groups)
        group = RunningGroup(number, id, nd_range.size_of(id), group_regions(self._kernel, self._launch))
        for index in range(prod(group.size)):
            ids = nd_range.global_id(number, index), unflatten(index, group.size)
            group.items.append(
                RunningItem(group, *ids, self._regions | group.regions, self.code.registers.copy())
            )
        self._control.groups_started.value += 1
        for observer in self._observers:
            observer.group_began(group)
            for item in group.items:
                observer.item_began(item)
        return group

    def _meet_in_sub_groups(self, group: RunningGroup, items: Sequence[RunningItem]) -> bool:
        """Hold the meetings that are due in these work-items' sub-groups. Say if they alone can now go on."""
        if "collective" not in self._callbacks:
            return False
        size, can_others_run, has_met = self._launch.sub_group_size, False, False
        for first in sorted({flatten(item.local_id, group.size) // size * size for item in items}):
            members = group.items[first : first + size]
            can_others_run |= any(item.is_ready for item in members)
            if gathering := meetings.sub_group_gathering(members):
                self._hold(gathering)
                has_met = True
        return has_met and not can_others_run

    def _hold(self, gathering: Gathering) -> None:
        meetings.deliver(gathering)
        for observer in self._observers:
            observer.gathered(gathering)
        for step in gathering.arrivals.values():
            step.item.waiting = None

    def _end_turn(self, group: RunningGroup) -> None:
        """Let a group pass its barrier, or end it, if none of its work-items can run."""
        if any(item.is_ready for item in group.items):
            self.turns.switched(group)
        elif arrivals := [item.waiting for item in group.items if item.waiting]:
            self._release(group, arrivals)
            self.turns.group_met(group)
        else:
            self._end_copies(group, group.copies, waited=False)
            for observer in self._observers:
                observer.group_ended(group)
            self.turns.group_ended()

    def _release(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        """Let the work-items that have arrived at a barrier, a wait or a collective go on."""
        for observer in self._observers:
            observer.met(group, arrivals)
        if waits := [step for step in arrivals if step.operation.instruction.op == "wait"]:
            events = waits[0].events
            awaited = [copy for copy in group.copies if events is None or copy.event in events]
            self._end_copies(group, awaited, waited=True)
        for gathering in list(meetings.group_gatherings(group.items)):
            self._hold(gathering)
        for step in arrivals:
            step.item.waiting = None

    def _end_copies(self, group: RunningGroup, copies: Sequence[GroupCopy], *, waited: bool) -> None:
        for copy in copies:
            copy.move()
            for observer in self._observers:
                observer.copy_ended(copy, waited)
        group.copies = [copy for copy in group.copies if copy not in copies]

    def _run_item(self, item: RunningItem) -> None:
        """Run a work-item until it ends, waits or is switched out."""
        registers, stop = item.registers, self._control.stop
        switches = self.ordering.switches
        while not stop.value:
            operation = self.code.blocks[item.block][item.index]
            op = operation.instruction.op
            step = ItemStep(item, operation, [registers[place] for place in operation.args])
            if operation.function:
                step.results = [operation.function(*step.args)]
            elif action := self._actions[operation.site]:
                action(step)
            for place, result in zip(operation.results, step.results, strict=True):
                registers[place] = result
            for callback in self._callbacks[op]:
                callback(step)

            item.index += 1
            if op in ("jump", "branch", "switch"):
                item.block, item.index = _target(operation, step.args), 0
            elif op in ("return", "unreachable"):
                item.ended = True
                for observer in self._observers:
                    observer.item_ended(item)
                return
            elif op == "async_copy":
                self._announce_copy(step)
            elif item.waiting:
                return
            elif operation.site in switches and self.turns.switches_out(step, switches[operation.site]):
                self._log_switch(step)
                return

    def _log_switch(self, step: ItemStep) -> None:
        group = step.item.group
        if group.last_item is not None and len(self.switches) < MOST_SWITCHES:
            pointer = step.args[0] & I64.mask
            self.switches.append(Switch(group.number, group.last_item, step.operation.site, pointer))

    def _announce_copy(self, step: ItemStep) -> None:
        """Start the async copy that this step asked for, unless another work-item has started it."""
        newest = step.item.group.copies[-1]
        if newest.first is step:
            newest.move()
            for observer in self._observers:
                observer.copy_began(newest)

    def _action_for(self, instruction: Instruction) -> Callable[[ItemStep], None] | None:
        if instruction.op == "call":
            return partial(self._do_call, instruction.detail)
        return self.effects.action_for(instruction)

    def _do_call(self, name: str, step: ItemStep) -> None:
        step.results = self._call(name, step.args)

    def _call(self, name: str, args: list[int]) -> list[int]:
        """Run a function that only computes on registers. Observers do not see its instructions."""
        if name not in self._helpers:
            helper = self._kernel.helpers[name]
            self._helpers[name] = DecodedBody(helper.blocks, {}, helper.parameters)
        code = self._helpers[name]
        registers, block = args + code.registers[len(args) :], 0
        while True:
            for operation in code.blocks[block]:
                args = [registers[place] for place in operation.args]
                if operation.function:
                    registers[operation.results[0]] = operation.function(*args)
                elif operation.instruction.op == "call":
                    results = self._call(operation.instruction.detail, args)
                    for place, result in zip(operation.results, results, strict=True):
                        registers[place] = result
                elif operation.instruction.op == "return":
                    return args
                else:
                    block = _target(operation, args)

    def _where(self, item: RunningItem) -> Party:
        if item.waiting:
            return item.waiting.party
        return Party(self.code.blocks[item.block][item.index].site, item.global_id)


def _target(operation: DecodedOperation, args: list[int]) -> int:
    """Return the block that a jump, a branch or a switch goes to."""
    targets = targets_of(operation.instruction)
    if operation.instruction.op == "branch":
        return targets[0 if args[0] else 1]
    if operation.instruction.op == "switch" and args[0] in args[1:]:
        return targets[args.index(args[0], 1)]
    return targets[0]
