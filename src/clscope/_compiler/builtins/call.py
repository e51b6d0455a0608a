"""A call to a builtin, as an expansion sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clscope._base.scalars import SCALAR_TYPES
from clscope._compiler.builtins.lane import Lane, LaneWriter
from clscope._ir.details import Access, Overload
from clscope._ir.types import F16, F32, F64, I1, I8, I16, I32, I64, Space, Type

_IR_TYPES = {(type.is_float, type.bits): type for type in (I8, I16, I32, I64, F16, F32, F64)}
SCALARS = {name: _IR_TYPES[scalar.kind == "float", scalar.bits] for name, scalar in SCALAR_TYPES.items()}
WIDTHS = {"": 1, "2": 2, "3": 3, "4": 4, "8": 8, "16": 16}


def is_signed(scalar: str) -> bool:
    return not scalar.startswith("u") and scalar != "bool"


def padded(lanes: int) -> int:
    """Return how many lanes a vector takes up in memory."""
    return 4 if lanes == 3 else lanes


class BuiltinCall(NamedTuple):
    """One call that is being expanded. `args` has the lanes of each argument."""

    code: LaneWriter
    builtin: Overload
    args: Sequence[Sequence[Lane]]

    @property
    def result_type(self) -> Type:
        scalar = self.builtin.result.scalar
        return I1 if scalar == "bool" else SCALARS[scalar]

    def scalars(self) -> list[Lane]:
        """Return the arguments of a builtin that takes no vectors."""
        return [lanes[0] for lanes in self.args]

    def by_lane(self, count: int | None = None) -> Iterator[Sequence[Lane]]:
        """Yield the arguments, or the first `count` of them, lane by lane. A scalar serves every lane."""
        args = self.args[:count]
        for index in range(max(map(len, args))):
            yield [lanes[index % len(lanes)] for lanes in args]

    def space(self, index: int) -> Space:
        """Return the address space that an argument points to."""
        return self.builtin.parameters[index].space or Space.PRIVATE


Expansion = Callable[[BuiltinCall], Sequence[Lane]]


def lanewise(definition: Callable[..., Lane]) -> Expansion:
    """Extend a function of scalars to vectors."""
    return lambda call: [definition(*lanes) for lanes in call.by_lane()]


def access(space: Space, type: Type, lanes: int, aligned_lanes: int) -> Access:
    """Describe an access to lanes that lie side by side."""
    return Access(space, aligned_lanes * type.size, tuple(range(0, lanes * type.size, type.size)))
