"""What a work-item can work out alone about its sub-group: ids, sizes, masks and the bits of a ballot.

A sub-group is a run of work-items with consecutive linear local ids. Only a group's last one can be short.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.lane import Lane, choose, clamp, minimum
from clscope._compiler.builtins.work import ask
from clscope._ir.details import WorkItemQuery
from clscope._ir.types import I1, I32
from clscope._ir.values import undefined

_WORD_STARTS = (0, 32, 64, 96)  # the first lane in each word of a `uint4`


def lane_number(call: BuiltinCall) -> Lane:
    return ask(call, "sub_group_local_id").to(I32, signed=False)


def lanes_in_sub_group(call: BuiltinCall) -> Lane:
    """Return the size of a sub-group that is not short."""
    return ask(call, "max_sub_group_size").to(I32, signed=False)


def _items(call: BuiltinCall, size: WorkItemQuery) -> Lane:
    return reduce(operator.mul, (ask(call, size, axis) for axis in range(3))).to(I32, signed=False)


def _count(size: WorkItemQuery, call: BuiltinCall) -> Sequence[Lane]:
    lanes = lanes_in_sub_group(call)
    return [((_items(call, size) + lanes - 1) >> (lanes - 1).apply("popcount")).to(call.result_type)]


def _size(call: BuiltinCall) -> Sequence[Lane]:
    lanes = lanes_in_sub_group(call)
    rest = _items(call, "local_size") - ask(call, "sub_group_id").to(I32) * lanes
    return [minimum(rest, lanes).to(call.result_type)]


def _mask_below(end: Lane) -> list[Lane]:
    """Return the words of a mask that has the bits of the lanes before `end`."""
    counts = [clamp(end.as_integer(signed=True) - start, 0, 32) for start in _WORD_STARTS]
    return [choose(count.eq(32), -1, (count.like(1) << count) - 1).as_integer() for count in counts]


def _mask_between(start: Lane, end: Lane) -> list[Lane]:
    return [high & ~low for low, high in zip(_mask_below(start), _mask_below(end), strict=True)]


def _bits_below(call: BuiltinCall, end: Lane) -> list[Lane]:
    return [word.as_integer() & mask for word, mask in zip(call.args[0], _mask_below(end), strict=True)]


def _bit_count(end_of: Callable[[BuiltinCall], Lane], call: BuiltinCall) -> Sequence[Lane]:
    counts = (word.apply("popcount") for word in _bits_below(call, end_of(call)))
    return [reduce(operator.add, counts).to(call.result_type)]


def _bit(call: BuiltinCall, index: Lane) -> Sequence[Lane]:
    index, word = index.as_integer().to(I32, signed=False), call.args[0][0]
    for start, later in zip(_WORD_STARTS[1:], call.args[0][1:], strict=True):
        word = choose(index >= start, later, word)
    bit = choose(index < lanes_in_sub_group(call), word.as_integer() >> index & 1, _nothing(call))
    return [bit.ne(0) if call.result_type is I1 else bit]


def _find(is_highest: bool, call: BuiltinCall) -> Sequence[Lane]:
    """The result is undefined if no bit is set."""
    found, words = (
        _nothing(call),
        list(zip(_WORD_STARTS, _bits_below(call, lanes_in_sub_group(call)), strict=True)),
    )
    for start, word in words if is_highest else reversed(words):
        bit = word if is_highest else word & -word
        found = choose(word.ne(0), start + 31 - bit.apply("clz"), found)
    return [found.to(call.result_type)]


def _nothing(call: BuiltinCall) -> Lane:
    return Lane(call.code, undefined(I32), signed=False)


BUILTINS: dict[str, Expansion] = {
    "get_sub_group_size": _size,
    "get_num_sub_groups": partial(_count, "local_size"),
    "get_enqueued_num_sub_groups": partial(_count, "enqueued_local_size"),
    "get_sub_group_eq_mask": lambda call: _mask_between(lane_number(call), lane_number(call) + 1),
    "get_sub_group_ge_mask": lambda call: _mask_between(lane_number(call), lanes_in_sub_group(call)),
    "get_sub_group_gt_mask": lambda call: _mask_between(lane_number(call) + 1, lanes_in_sub_group(call)),
    "get_sub_group_le_mask": lambda call: _mask_below(lane_number(call) + 1),
    "get_sub_group_lt_mask": lambda call: _mask_below(lane_number(call)),
    "sub_group_inverse_ballot": lambda call: _bit(call, lane_number(call)),
    "sub_group_ballot_bit_extract": lambda call: _bit(call, call.args[1][0]),
    "sub_group_ballot_bit_count": partial(_bit_count, lanes_in_sub_group),
    "sub_group_ballot_inclusive_scan": partial(_bit_count, lambda call: lane_number(call) + 1),
    "sub_group_ballot_exclusive_scan": partial(_bit_count, lane_number),
    "sub_group_ballot_find_lsb": partial(_find, False),
    "sub_group_ballot_find_msb": partial(_find, True),
}
