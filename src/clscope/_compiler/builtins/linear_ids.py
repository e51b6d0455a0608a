"""A work-item's ids as single numbers, counting x fastest."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.lane import Lane
from clscope._ir.code import Query
from clscope._ir.details import WorkItemQuery
from clscope._ir.types import I32, I64


def _ask(call: BuiltinCall, query: WorkItemQuery, dimension: int) -> Lane:
    return call.code.emit(Query, [I64], [call.code.constant(I32, dimension)], query)[0]


def _linear(call: BuiltinCall, index: Callable[[int], Lane], size: WorkItemQuery) -> Sequence[Lane]:
    number = (index(2) * _ask(call, size, 1) + index(1)) * _ask(call, size, 0) + index(0)
    return [number.to(call.result_type)]


BUILTINS: dict[str, Expansion] = {
    "get_local_linear_id": lambda call: _linear(call, lambda n: _ask(call, "local_id", n), "local_size"),
    "get_global_linear_id": lambda call: _linear(
        call, lambda n: _ask(call, "global_id", n) - _ask(call, "global_offset", n), "global_size"
    ),
}
