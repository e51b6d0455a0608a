"""The builtins that ask which address space a generic pointer points to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.lane import Lane, choose
from clscope._ir.code import SpaceOf
from clscope._ir.details import GLOBAL_FENCE, LOCAL_FENCE, SPACE_NUMBERS
from clscope._ir.types import I32, Space


def _points_to(space: Space, call: BuiltinCall) -> Lane:
    (number,) = call.code.emit(SpaceOf, [I32], call.scalars(), None)
    return number.eq(SPACE_NUMBERS[space])


def _cast(space: Space, call: BuiltinCall) -> Sequence[Lane]:
    return [choose(_points_to(space, call), call.scalars()[0], 0)]


def _fence(call: BuiltinCall) -> Sequence[Lane]:
    return [choose(_points_to(Space.LOCAL, call), call.code.constant(I32, LOCAL_FENCE), GLOBAL_FENCE)]


BUILTINS: dict[str, Expansion] = {
    **{f"to_{space}": partial(_cast, space) for space in SPACE_NUMBERS},
    "get_fence": _fence,
}
