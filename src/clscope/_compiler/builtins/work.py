"""Work-item functions and async copies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import get_args

from clscope._compiler.builtins.call import SCALARS, BuiltinCall, Expansion, padded
from clscope._compiler.builtins.lane import Lane
from clscope._ir.builder import InstructionMaker
from clscope._ir.code import AsyncCopy, Detail, Query, Wait
from clscope._ir.details import AsyncElements, WorkItemQuery
from clscope._ir.types import I32, I64, Space


def ask(call: BuiltinCall, query: WorkItemQuery, dimension: int = 0) -> Lane:
    """Return one of the work-item's ids or sizes, as an I64."""
    return call.code.emit(Query, [I64], [call.code.constant(I32, dimension)], query)[0]


def _query(query: WorkItemQuery, call: BuiltinCall) -> Sequence[Lane]:
    (answer,) = call.code.emit(Query, [I64], call.scalars() or [call.code.constant(I32, 0)], query)
    return [answer.to(call.result_type)]


def _instruction(kind: InstructionMaker[Detail], detail: Detail, call: BuiltinCall) -> Sequence[Lane]:
    return call.code.emit(kind, (), call.scalars(), detail)


def _async_copy(call: BuiltinCall) -> Sequence[Lane]:
    to, source, count, *strides, event = call.scalars()
    one = call.code.constant(I64, 1)
    stride = strides[0].to(I64) if strides else one
    # The stride is always the global side's.
    both = (one, stride) if call.space(0) is Space.LOCAL else (stride, one)
    scalar, lanes, _ = call.builtin.parameters[0]
    size = SCALARS[scalar].size
    detail = AsyncElements(call.space(0), size * padded(lanes), size * lanes)
    return call.code.emit(AsyncCopy, [I64], [to, source, count.to(I64), *both, event], detail)


BUILTINS: dict[str, Expansion] = {
    **{f"get_{query}": partial(_query, query) for query in get_args(WorkItemQuery)},
    "async_work_group_copy": _async_copy,
    "async_work_group_strided_copy": _async_copy,
    "wait_group_events": partial(_instruction, Wait, None),
    "prefetch": lambda call: (),
}
