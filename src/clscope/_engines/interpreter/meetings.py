"""Collective functions: who meets at one, and what each work-item receives there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import TypeVar

from clscope._engines.interpreter.arithmetic import from_float, on_bits, to_float
from clscope._engines.interpreter.atomics import value_after
from clscope._engines.interpreter.state import Gathering, ItemStep, RunningItem
from clscope._ir.meetings import Combiner, Meeting
from clscope._ir.types import FLOATS, Type

Value = TypeVar("Value")


def sub_group_gathering(members: Sequence[RunningItem]) -> Gathering | None:
    """Return the meeting that a sub-group holds next. It has none while one of its members can still run."""
    if any(item.is_ready for item in members):
        return None
    waiting = [(step, meeting) for step, meeting in _at_collectives(members) if meeting.is_in_sub_group]
    return _gathering(members, *min(waiting, key=lambda each: each[1].rank)) if waiting else None


def group_gatherings(members: Sequence[RunningItem]) -> Iterator[Gathering]:
    """Yield the meetings of a whole group. There are several only if it has diverged."""
    served: set[ItemStep] = set()
    for step, meeting in _at_collectives(members):
        if step not in served:
            gathering = _gathering(members, step, meeting)
            served.update(gathering.arrivals.values())
            yield gathering


def _at_collectives(members: Sequence[RunningItem]) -> list[tuple[ItemStep, Meeting]]:
    steps = [(item.waiting, item.waiting.operation.instruction) for item in members if item.waiting]
    return [(step, instruction.detail) for step, instruction in steps if instruction.op == "collective"]


def _gathering(members: Sequence[RunningItem], first: ItemStep, meeting: Meeting) -> Gathering:
    arrivals = {
        number: step
        for number, item in enumerate(members)
        if (step := item.waiting) and step.operation is first.operation and step.args[-1] == first.args[-1]
    }
    return Gathering(meeting, members, arrivals)


def deliver(gathering: Gathering) -> None:
    """Leave with each work-item the values that its `receive` will give."""
    for step in gathering.arrivals.values():
        step.item.received = []
    for place, type in gathering.value_places():
        given = {number: step.args[place] for number, step in gathering.arrivals.items()}
        combine = partial(combined, gathering.meeting.combiner, type)
        for number, value in exchanged(gathering, given, combine, int, lambda _: 0).items():
            gathering.members[number].received.append(value & type.mask)


def exchanged(
    gathering: Gathering,
    given: Mapping[int, Value],
    combine: Callable[[Value, Value], Value],
    constant: Callable[[int], Value],
    undefined: Callable[[ItemStep], Value],
) -> dict[int, Value]:
    """Return what each member receives, from what each has `given`. Both are by the member's number.

    Values need not be numbers, so that their shadows can take the same way.
    """
    meeting, keys = gathering.meeting, {number: step.args[0] for number, step in gathering.arrivals.items()}
    numbers, values = list(given), list(given.values())

    def picked(number: int) -> Value:
        if keys[number] in given:
            return given[keys[number]]
        is_reported = meeting.needs_all and keys[number] < len(gathering.members)  # as divergence
        return constant(0) if is_reported else undefined(gathering.arrivals[number])

    if meeting.form == "pick":
        results = list(map(picked, numbers))
    elif meeting.form == "first":
        results = values[:1] * len(values)
    elif meeting.form == "reduce":
        size = keys[numbers[0]] or len(gathering.members)
        clusters: dict[int, list[Value]] = {}
        for number, value in given.items():
            clusters.setdefault(number // size, []).append(value)
        totals = {cluster: reduce(combine, parts) for cluster, parts in clusters.items()}
        results = [totals[number // size] for number in numbers]
    else:
        results = list(accumulate(values, combine))
        if meeting.form == "exclusive":
            results = [constant(keys[numbers[0]]), *results[:-1]]
    return dict(zip(numbers, results, strict=True))


def combined(combiner: Combiner, type: Type, first: int, second: int) -> int:
    if combiner == "mul":
        return on_bits(combiner, type, first, second)
    if combiner == "fmul":
        real = FLOATS[type.bits]
        return from_float(real, to_float(real, first) * to_float(real, second))
    result = value_after(combiner, type, first, [second])
    assert result is not None
    return result
