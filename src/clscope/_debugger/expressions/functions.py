"""The functions that an expression can call."""

from __future__ import annotations

from collections.abc import Callable
from typing import get_args

import numpy as np

from clscope._base.errors import UserError
from clscope._base.words import counted
from clscope._debugger.expressions import operators, types
from clscope._debugger.expressions.values import Array, EvaluationScope, ItemValues, constant, from_numbers
from clscope._ir.details import WorkItemQuery

_QUERIES = {f"get_{query}": query for query in (*get_args(WorkItemQuery), "sub_group_size", "num_sub_groups")}
_ON_FLOATS: dict[str, Callable[[Array], Array]] = {
    "fabs": np.abs, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil, "trunc": np.trunc,
    "exp": np.exp, "log": np.log, "log2": np.log2, "sin": np.sin, "cos": np.cos,
}  # fmt: skip
_TESTS: dict[str, Callable[[Array], Array]] = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
_ON_TWO_FLOATS = ("fmin", "fmax", "pow")
_ON_TWO_NUMBERS = ("min", "max")
FUNCTIONS = (*_QUERIES, "abs", *_ON_FLOATS, *_TESTS, *_ON_TWO_FLOATS, *_ON_TWO_NUMBERS)


def call(name: str, arguments: list[ItemValues], scope: EvaluationScope) -> ItemValues:
    if name not in FUNCTIONS:
        raise UserError(f"`{name}` cannot be called here. These can: {', '.join(FUNCTIONS)}.")
    if len(arguments) != (wanted := _arity(name)):
        raise UserError(f"`{name}` takes {counted(wanted, 'argument')}.")
    values = [operators.numeric(argument, f"`{name}`") for argument in arguments]
    if name in _QUERIES:
        return _query(name, values, scope)
    if name in _ON_TWO_NUMBERS:
        return operators.binary(name, *values)
    if name == "abs":
        type = types.unsigned(values[0].type)
        return from_numbers(type, np.abs(values[0].numbers), values[0].defined, values[0].readable)
    value, *others = map(_as_float, values)
    if name in _ON_TWO_FLOATS:
        return operators.binary(name, value, *others)
    numbers = (_ON_FLOATS | _TESTS)[name](value.numbers)
    result = from_numbers(value.type, numbers, value.defined, value.readable)
    return operators.binary("!=", result, constant(types.INT, 0, len(scope))) if name in _TESTS else result


def _arity(name: str) -> int:
    if name in _QUERIES:
        return 0 if name == "get_work_dim" or "sub_group" in name else 1
    return 2 if name in (*_ON_TWO_FLOATS, *_ON_TWO_NUMBERS) else 1


def _as_float(value: ItemValues) -> ItemValues:
    """As in C, an integer that is given to a function of floats becomes a `double`."""
    if types.lane_of(value.type).kind == "float":
        return value
    lanes = value.type.count if value.type.kind == "vector" else 1
    return operators.convert(value, types.vector_of(types.SCALARS["double"], lanes))


def _query(name: str, values: list[ItemValues], scope: EvaluationScope) -> ItemValues:
    if not values:
        answer = scope.query(_QUERIES[name], 0)
        return from_numbers(types.UINT, answer[:, None], scope.knows_ids, np.ones(len(scope), bool))
    (value,) = values
    dimensions = np.minimum(operators.integer(value, f"`{name}`").numbers.astype(np.uint32), 3)
    answers = [scope.query(_QUERIES[name], dimension)[:, None] for dimension in range(4)]
    defined = value.defined & scope.knows_ids
    return from_numbers(types.SCALARS["size_t"], np.choose(dimensions, answers), defined, value.readable)
