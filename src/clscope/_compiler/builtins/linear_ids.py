"""A work-item's ids as single numbers, counting x fastest."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.lane import Lane
from clscope._compiler.builtins.work import ask
from clscope._ir.details import WorkItemQuery


def _linear(call: BuiltinCall, index: Callable[[int], Lane], size: WorkItemQuery) -> Sequence[Lane]:
    number = (index(2) * ask(call, size, 1) + index(1)) * ask(call, size, 0) + index(0)
    return [number.to(call.result_type)]


BUILTINS: dict[str, Expansion] = {
    "get_local_linear_id": lambda call: _linear(call, lambda n: ask(call, "local_id", n), "local_size"),
    "get_global_linear_id": lambda call: _linear(
        call, lambda n: ask(call, "global_id", n) - ask(call, "global_offset", n), "global_size"
    ),
}
