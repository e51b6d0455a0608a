"""Finds a builtin's definition and expands one call to it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from clscope._base.errors import BuildError
from clscope._compiler.builtins import (
    address_spaces,
    atomics,
    bit_fields,
    collectives,
    common,
    conversions,
    dot_products,
    geometric,
    images,
    integer,
    intel_sub_groups,
    linear_ids,
    maths,
    memory,
    relational,
    sub_groups,
    work,
)
from clscope._compiler.builtins.call import BuiltinCall, Expansion, is_signed
from clscope._compiler.builtins.domains import check_conversion
from clscope._compiler.builtins.lane import Lane, LaneWriter
from clscope._ir.builder import Builder
from clscope._ir.code import Instruction
from clscope._ir.details import Overload
from clscope._ir.module import Function
from clscope._ir.values import Operand

_BUILTINS: dict[str, Expansion] = {
    **work.BUILTINS,
    **linear_ids.BUILTINS,
    **address_spaces.BUILTINS,
    **atomics.BUILTINS,
    **sub_groups.BUILTINS,
    **collectives.BUILTINS,
    **intel_sub_groups.BUILTINS,
    **maths.BUILTINS,
    **integer.BUILTINS,
    **common.BUILTINS,
    **geometric.BUILTINS,
    **dot_products.BUILTINS,  # its `dot` takes floats too
    **bit_fields.BUILTINS,
    **relational.BUILTINS,
    **conversions.BUILTINS,
    **memory.BUILTINS,
    **images.BUILTINS,
}


def is_builtin(name: str) -> bool:
    return name in _BUILTINS


def check_cast(builder: Builder, cast: Instruction) -> None:
    """Append the test that goes with a cast from a float to an integer."""
    (result,), (source,) = cast.results, cast.args
    check_conversion(Lane(LaneWriter(builder, {}), source), result.type, signed=cast.op == "fptosi")


def expand(
    builder: Builder, builtin: Overload, args: Sequence[Operand], helpers: dict[str, Function]
) -> Sequence[Operand]:
    """Append the instructions of one call and return its result's lanes. It may add blocks, and helpers."""
    if builtin.name not in _BUILTINS:
        raise BuildError(f"`{builtin.name}` is not a builtin function of OpenCL C")
    code, remaining = LaneWriter(builder, helpers), iter(args)
    grouped = [
        [
            Lane(code, arg, is_signed(shape.scalar))
            for arg in islice(remaining, 1 if shape.space else shape.lanes)
        ]
        for shape in builtin.parameters
    ]
    return [lane.operand for lane in _BUILTINS[builtin.name](BuiltinCall(code, builtin, grouped))]
