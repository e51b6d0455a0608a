"""Passes a launch's events on to users' plugins, as public records that hide the IR."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from clscope import plugins as public
from clscope._device.launch import BufferArgument, Launch
from clscope._device.memory import Allocation
from clscope._engines.interpreter.arithmetic import to_float
from clscope._engines.interpreter.memory import Transfer
from clscope._engines.interpreter.state import GroupCopy, ItemStep, Observer, RunningGroup, RunningItem
from clscope._ir.dependence import sites_for_checks
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE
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


class EventSink(Protocol):
    """What a relay sends its events to: in practice, the `PluginHost` that made it."""

    def wants(self, event: str) -> bool: ...

    def tell(self, event: str, *details: object) -> None: ...

    def buffer(self, allocation: Allocation) -> public.Buffer: ...


class PluginRelay(Observer):
    """The observer that turns one launch's events into the records of `clscope.plugins`."""

    ops = None

    def __init__(self, sink: EventSink, launch: Launch, kernel: Kernel) -> None:
        self._sink, self._objects, self._arguments = sink, kernel.objects, launch.arguments
        self.launch = public.Launch(launch.kernel, *launch.range)
        self._wanted = set(filter(sink.wants, ("executed", *_EVENTS.values())))
        self._for_checks = sites_for_checks(list(kernel.instructions()))
        self._groups: dict[RunningGroup, public.Group] = {}
        self._items: dict[RunningItem, public.WorkItem] = {}

    def group_began(self, group: RunningGroup) -> None:
        self._groups[group] = public.Group(self.launch, group.id)
        self._sink.tell("group_began", self._groups[group])

    def item_began(self, item: RunningItem) -> None:
        self._items[item] = public.WorkItem(self._groups[item.group], item.global_id, item.local_id)
        self._sink.tell("item_began", self._items[item])

    def executed(self, step: ItemStep) -> None:
        site, instruction = step.operation.site, step.operation.instruction
        item = self._items[step.item]
        if instruction.op != "subscript":
            self._tell_accesses(step, item, step.transfers)
        if "executed" in self._wanted and site not in self._for_checks:
            values = _numbers(instruction.args, step.args), _numbers(instruction.results, step.results)
            record = public.Instruction(item, _position(step), site, instruction.op, *values)
            self._sink.tell("executed", record)

    def met(self, group: RunningGroup, arrivals: Sequence[ItemStep]) -> None:
        first = arrivals[0]
        if first.operation.instruction.op == "barrier":
            fences = bool(first.args[0] & LOCAL_FENCE), bool(first.args[0] & GLOBAL_FENCE)
            barrier = public.Barrier(self._groups[group], _position(first), *fences)
            self._sink.tell("barrier_passed", barrier)

    def copy_ended(self, copy: GroupCopy, waited: bool) -> None:
        self._tell_accesses(copy.first, None, copy.transfers)

    def item_ended(self, item: RunningItem) -> None:
        self._sink.tell("item_ended", self._items.pop(item))

    def group_ended(self, group: RunningGroup) -> None:
        self._sink.tell("group_ended", self._groups.pop(group))

    def _tell_accesses(
        self, step: ItemStep, item: public.WorkItem | None, transfers: Sequence[Transfer]
    ) -> None:
        for transfer in transfers:
            if (event := _EVENTS[transfer.action]) in self._wanted:
                for access in self._accesses(step, item, transfer):
                    self._sink.tell(event, access)

    def _accesses(
        self, step: ItemStep, item: public.WorkItem | None, transfer: Transfer
    ) -> Iterator[public.Access]:
        variable = self._objects[transfer.object - 1] if 0 < transfer.object <= len(self._objects) else None
        argument = self._arguments[variable.argument] if variable and variable.argument is not None else None
        buffer = argument if isinstance(argument, BufferArgument) else None
        valid = transfer.region is not None if transfer.action == "read" else transfer.changes_memory
        done = 0
        for start, size in _contiguous_runs(transfer) if valid else [(transfer.starts[0], transfer.size)]:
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
                buffer=self._sink.buffer(buffer.allocation) if buffer else None,
                offset=start + (buffer.offset if buffer else 0),
                size=size,
                valid=valid,
                read=read,
                written=written,
            )
            done += size


def _contiguous_runs(transfer: Transfer) -> list[tuple[int, int]]:
    """Return the start and the size of each run of pieces that lie side by side."""
    runs: list[tuple[int, int]] = []
    for start in transfer.starts:
        if runs and sum(runs[-1]) == start:
            runs[-1] = (runs[-1][0], runs[-1][1] + transfer.width)
        else:
            runs.append((start, transfer.width))
    return runs


def _position(step: ItemStep) -> public.Position:
    return public.Position(*step.operation.instruction.at[:3])


def _numbers(operands: Sequence[Operand], values: Sequence[int]) -> tuple[int | float, ...]:
    pairs = zip(operands, values, strict=True)
    return tuple(
        to_float(each.type, bits) if each.type.is_float else bits & each.type.mask for each, bits in pairs
    )
