"""The functions that the work-items of a group or a sub-group call together: votes, shuffles and scans."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from clscope._compiler.builtins.atomics import SCOPES, choosing
from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.domains import outside_domain
from clscope._compiler.builtins.lane import Lane, choose, limits
from clscope._compiler.builtins.sub_groups import lane_number, lanes_in_sub_group
from clscope._compiler.builtins.work import ask
from clscope._ir.code import Collective, Fence, Receive
from clscope._ir.meetings import Combiner, Meeting, MeetingForm
from clscope._ir.memory_orders import FenceOrder, MemoryScope
from clscope._ir.types import I1, I32, I64
from clscope._ir.values import undefined

NO_LANE = -1  # a key that picks no member

# Each operation of a reduction or a scan, on signed integers, on unsigned ones and on floats.
_COMBINERS: dict[str, tuple[Combiner, ...]] = {
    "add": ("add", "add", "fadd"),
    "mul": ("mul", "mul", "fmul"),
    "min": ("smin", "umin", "fmin"),
    "max": ("smax", "umax", "fmax"),
    "and": ("and", "and"),
    "or": ("or", "or"),
    "xor": ("xor", "xor"),
}
_OPERATIONS = (*_COMBINERS, "logical_and", "logical_or", "logical_xor")
_SCANS: dict[str, MeetingForm] = {
    "reduce": "reduce",
    "scan_inclusive": "inclusive",
    "scan_exclusive": "exclusive",
}


def meeting_of(call: BuiltinCall, form: MeetingForm, *, needs_all: bool, agreed: str = "") -> Meeting:
    name = call.builtin.name
    scope = MemoryScope.WORK_GROUP if name.startswith("work_group") else MemoryScope.SUB_GROUP
    return Meeting(name, scope, form, needs_all, agreed=agreed)


def meet(meeting: Meeting, key: Lane, values: Sequence[Lane] = ()) -> list[Lane]:
    """Append a meeting, and return what this work-item receives in place of each value."""
    code = key.code
    given = [value.to(I32) if value.type is I1 else value.as_integer() for value in values]
    code.emit(Collective, (), [key.to(I64), *given], meeting)
    if not values:
        return []
    absent = [key, Lane(code, undefined(I64))] if meeting.form == "pick" else []
    received = code.emit(Receive, [each.type for each in given], [*given, *absent], None)
    return [
        lane.ne(0) if value.type is I1 else lane.as_type_of(value)
        for lane, value in zip(received, values, strict=True)
    ]


def pick(call: BuiltinCall, lane: Lane, values: Sequence[Lane]) -> list[Lane]:
    """Return the values of another lane, in a function that any part of a sub-group may call."""
    return meet(meeting_of(call, "pick", needs_all=False), lane, values)


def _truth(predicate: Lane) -> Lane:
    """Return a predicate as an I32 that is 0 or 1."""
    return (predicate if predicate.type is I1 else predicate.ne(0)).to(I32, signed=False)


def _answer(call: BuiltinCall, truth: Lane) -> list[Lane]:
    return [truth.ne(0) if call.result_type is I1 else truth]


def _identity(operation: str, value: Lane) -> Lane:
    """Return what an exclusive scan gives its first work-item."""
    lowest, highest = (-math.inf, math.inf) if value.type.is_float else limits(value.type, value.signed)
    return value.like({"mul": 1, "min": highest, "max": lowest, "and": -1}.get(operation, 0))


def _scan(form: MeetingForm, operation: str, needs_all: bool, call: BuiltinCall) -> Sequence[Lane]:
    """A reduction or a scan. A clustered one has the cluster's size as its second argument."""
    values, is_logical = call.args[0], operation.startswith("logical_")
    if is_logical:
        values, operation = [_truth(value) for value in values], operation.removeprefix("logical_")
    first = values[0]
    combiner = _COMBINERS[operation][2 if first.type.is_float else 0 if first.signed else 1]
    key = _cluster_size(call, call.args[1][0]) if len(call.args) > 1 else call.code.constant(I64, 0)
    if form == "exclusive":
        key = (first.like(operation == "and") if is_logical else _identity(operation, first)).as_integer()
    results = meet(meeting_of(call, form, needs_all=needs_all)._replace(combiner=combiner), key, values)
    return [_answer(call, result)[0] for result in results] if is_logical else results


def _cluster_size(call: BuiltinCall, size: Lane) -> Lane:
    size = size.as_integer().to(I32, signed=False)
    is_wrong = size.apply("popcount").ne(1) | (size > lanes_in_sub_group(call))
    outside_domain("sub_group_clustered_…", is_wrong, size)
    return size


def _broadcast_in_group(call: BuiltinCall) -> Sequence[Lane]:
    values, *rest = call.args
    number, is_inside = call.code.constant(I64, 0, signed=False), call.code.constant(I1, 1)
    for axis, index in reversed(list(enumerate(lane for lanes in rest for lane in lanes))):
        index, size = index.as_integer().to(I64, signed=False), ask(call, "local_size", axis)
        number, is_inside = number * size + index, is_inside & (index < size)
    if len(rest) == 1 and len(rest[0]) == 1:  # a lone id is a linear one
        is_inside = call.code.constant(I1, 1)
    meeting = meeting_of(call, "pick", needs_all=True, agreed="local id")
    return meet(meeting, choose(is_inside, number, NO_LANE), values)


def _broadcast(needs_all: bool, call: BuiltinCall) -> Sequence[Lane]:
    values, (lane,) = call.args
    return meet(meeting_of(call, "pick", needs_all=needs_all, agreed="lane"), lane.as_integer(), values)


def _first(call: BuiltinCall, values: Sequence[Lane]) -> list[Lane]:
    return meet(meeting_of(call, "first", needs_all=False), call.code.constant(I64, 0), values)


def _elect(call: BuiltinCall) -> Sequence[Lane]:
    ours = lane_number(call)
    return _answer(call, _truth(_first(call, [ours])[0].eq(ours)))


def _all_equal(call: BuiltinCall) -> Sequence[Lane]:
    values = [_truth(value) if value.type is I1 else value for value in call.args[0]]
    is_equal = call.code.constant(I1, 1)
    for ours, first in zip(values, _first(call, values), strict=True):
        is_equal &= ours.eq(first)
    meeting = meeting_of(call, "reduce", needs_all=False)._replace(combiner="and")
    return _answer(call, meet(meeting, call.code.constant(I64, 0), [_truth(is_equal)])[0])


def _ballot(call: BuiltinCall) -> Sequence[Lane]:
    """The 128 bits travel as two words."""
    lane = lane_number(call).to(I64, signed=False)
    bit, is_low = _truth(call.args[0][0]).to(I64, signed=False) << lane, lane < 64
    halves = [choose(is_low, bit, 0), choose(is_low, 0, bit)]
    words = meet(meeting_of(call, "reduce", needs_all=False), call.code.constant(I64, 0), halves)
    return [(word >> shift).to(I32) for word in words for shift in (0, 32)]


def _shuffle(source: Callable[[Lane, Lane], Lane], call: BuiltinCall) -> Sequence[Lane]:
    """`source` gives the lane to read, from this one's number and the argument."""
    values, (argument,) = call.args
    ours, argument = (each.as_integer().to(I64, signed=False) for each in (lane_number(call), argument))
    return pick(call, source(ours, argument), values)


def _rotate(call: BuiltinCall) -> Sequence[Lane]:
    values, (delta,), *cluster = call.args
    meet(meeting_of(call, "gather", needs_all=False, agreed="delta"), delta)
    within = (_cluster_size(call, cluster[0][0]) if cluster else lanes_in_sub_group(call)) - 1
    ours = lane_number(call)
    return pick(call, (ours & ~within) | ((ours + delta.to(I32)) & within), values)


def _barrier(call: BuiltinCall) -> Sequence[Lane]:
    """With a scope that is wider than its sub-group, it is a fence of that scope too."""
    flags, *scope_key = call.scalars()

    def fence(scope: MemoryScope) -> Sequence[Lane]:
        if scope > MemoryScope.SUB_GROUP:
            call.code.emit(Fence, (), [flags], FenceOrder(scope=scope))
        return ()

    for key in scope_key:
        choosing(key, SCOPES, fence)
    meet(meeting_of(call, "barrier", needs_all=True, agreed="flags"), flags)
    for key in scope_key:
        choosing(key, SCOPES, fence)
    return ()


_FAMILIES = {"work_group": True, "sub_group": True, "sub_group_non_uniform": False}  # whether all must come

BUILTINS: dict[str, Expansion] = {
    **{
        f"{family}_{scan}_{operation}": partial(_scan, form, operation, needs_all)
        for family, needs_all in _FAMILIES.items()
        for scan, form in _SCANS.items()
        for operation in _OPERATIONS
    },
    **{f"sub_group_clustered_reduce_{each}": partial(_scan, "reduce", each, False) for each in _OPERATIONS},
    **{
        f"{family}_{vote}": partial(_scan, "reduce", operation, needs_all)
        for family, needs_all in _FAMILIES.items()
        for vote, operation in (("all", "logical_and"), ("any", "logical_or"))
    },
    "work_group_broadcast": _broadcast_in_group,
    "sub_group_broadcast": partial(_broadcast, True),
    "sub_group_non_uniform_broadcast": partial(_broadcast, False),
    "sub_group_broadcast_first": lambda call: _first(call, call.args[0]),
    "sub_group_elect": _elect,
    "sub_group_non_uniform_all_equal": _all_equal,
    "sub_group_ballot": _ballot,
    "sub_group_shuffle": partial(_shuffle, lambda _, index: index),
    "sub_group_shuffle_xor": partial(_shuffle, lambda ours, mask: ours ^ mask),
    "sub_group_shuffle_up": partial(_shuffle, lambda ours, delta: ours - delta),
    "sub_group_shuffle_down": partial(_shuffle, lambda ours, delta: ours + delta),
    "sub_group_rotate": _rotate,
    "sub_group_clustered_rotate": _rotate,
    "sub_group_barrier": _barrier,
}
