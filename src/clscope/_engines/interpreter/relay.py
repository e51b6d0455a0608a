"""Passes a launch's events on to users' plugins, as public records that hide the IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from clscope import plugins as public
from clscope._device.launch import Buffer, Launch
from clscope._device.memory import Allocation
from clscope._engines.interpreter.arithmetic import to_float
from clscope._engines.interpreter.memory import Transfer
from clscope._engines.interpreter.state import Group, GroupCopy, Item, Observer, Step
from clscope._ir.code import GLOBAL_FENCE, LOCAL_FENCE
from clscope._ir.module import Kernel
from clscope._ir.types import Space
from clscope._ir.values import Operand

_EVENTS = {"read": "loaded", "write": "stored", "atomic": "updated"}
_SPACES: dict[Space, Literal["private", "local", "global", "constant"]] = {
    Space.PRIVATE: "private",
    Space.LOCAL: "local",
    Space.GLOBAL: "global",
    Space.CONSTANT: "constant",
}


class Audience(Protocol):
    def wants(self, event: str) -> bool: ...

    def tell(self, event: str, *details: object) -> None: ...

    def buffer(self, allocation: Allocation) -> public.Buffer: ...


class Relay(Observer):
    ops = None

    def __init__(self, audience: Audience, launch: Launch, kernel: Kernel) -> None:
        self._audience, self._objects, self._arguments = audience, kernel.objects, launch.arguments
        self.launch = public.Launch(launch.kernel, *launch.range)
        self._wanted = set(filter(audience.wants, ("executed", *_EVENTS.values())))
        self._groups: dict[Group, public.Group] = {}
        self._items: dict[Item, public.WorkItem] = {}

    def group_began(self, group: Group) -> None:
        self._groups[group] = public.Group(self.launch, group.id)
        self._audience.tell("group_began", self._groups[group])

    def item_began(self, item: Item) -> None:
        self._items[item] = public.WorkItem(self._groups[item.group], item.global_id, item.local_id)
        self._audience.tell("item_began", self._items[item])

    def executed(self, step: Step) -> None:
        site, instruction = step.operation.site, step.operation.instruction
        item = self._items[step.item]
        if instruction.op != "subscript":
            self._tell_accesses(step, item, step.transfers)
        if "executed" in self._wanted:
            values = _numbers(instruction.args, step.args), _numbers(instruction.results, step.results)
            record = public.Instruction(item, _position(step), site, instruction.op, *values)
            self._audience.tell("executed", record)

    def met(self, group: Group, arrivals: Sequence[Step]) -> None:
        first = arrivals[0]
        if first.operation.instruction.op == "barrier":
            fences = bool(first.args[0] & LOCAL_FENCE), bool(first.args[0] & GLOBAL_FENCE)
            barrier = public.Barrier(self._groups[group], _position(first), *fences)
            self._audience.tell("barrier_passed", barrier)

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        self._tell_accesses(copy.first, None, copy.transfers)

    def item_ended(self, item: Item) -> None:
        self._audience.tell("item_ended", self._items.pop(item))

    def group_ended(self, group: Group) -> None:
        self._audience.tell("group_ended", self._groups.pop(group))

    def _tell_accesses(self, step: Step, item: public.WorkItem | None, transfers: Sequence[Transfer]) -> None:
        for transfer in transfers:
            if (event := _EVENTS[transfer.action]) in self._wanted:
                for access in self._accesses(step, item, transfer):
                    self._audience.tell(event, access)

    def _accesses(
        self, step: Step, item: public.WorkItem | None, transfer: Transfer
    ) -> Iterator[public.Access]:
        variable = self._objects[transfer.object - 1] if 0 < transfer.object <= len(self._objects) else None
        argument = self._arguments[variable.argument] if variable and variable.argument is not None else None
        buffer = argument if isinstance(argument, Buffer) else None
        valid = transfer.region is not None if transfer.action == "read" else transfer.changes_memory
        done = 0
        for start, size in _runs(transfer) if valid else [(transfer.starts[0], transfer.size)]:
            read, written = (
                content[done : done + size] if valid and content is not None else None
                for content in (transfer.read, transfer.written)
            )
            yield public.Access(
                group=self._groups[step.item.group],
                item=item,
                position=_position(step),
                site=transfer.site,
                space=_SPACES[transfer.space],
                variable=variable.name if variable else "",
                buffer=self._audience.buffer(buffer.allocation) if buffer else None,
                offset=start + (buffer.offset if buffer else 0),
                size=size,
                valid=valid,
                read=read,
                written=written,
            )
            done += size


def _runs(transfer: Transfer) -> list[tuple[int, int]]:
    """Return the start and the size of each run of pieces that lie side by side."""
    runs: list[tuple[int, int]] = []
    for start in transfer.starts:
        if runs and sum(runs[-1]) == start:
            runs[-1] = (runs[-1][0], runs[-1][1] + transfer.width)
        else:
            runs.append((start, transfer.width))
    return runs


def _position(step: Step) -> public.Position:
    return public.Position(*step.operation.instruction.at[:3])


def _numbers(operands: Sequence[Operand], values: Sequence[int]) -> tuple[int | float, ...]:
    pairs = zip(operands, values, strict=True)
    return tuple(
        to_float(each.type, bits) if each.type.is_float else bits & each.type.mask for each, bits in pairs
    )
