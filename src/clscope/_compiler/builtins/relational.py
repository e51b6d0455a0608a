"""Relational functions, and shuffles. A result depends on no bit that the specification does not name."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from clscope._compiler.builtins.call import BuiltinCall, Expansion, lanewise
from clscope._compiler.builtins.lane import Lane, choose
from clscope._ir.types import F16, F32, F64

_LEAST_NORMAL = {F16: 2.0**-14, F32: 2.0**-126, F64: 2.0**-1022}

_TESTS: dict[str, Callable[..., Lane]] = {
    "isequal": Lane.eq,
    "isnotequal": Lane.ne,
    "isgreater": operator.gt,
    "isgreaterequal": operator.ge,
    "isless": operator.lt,
    "islessequal": operator.le,
    "islessgreater": lambda x, y: (x < y) | (x > y),
    "isfinite": Lane.is_finite,
    "isinf": Lane.is_infinite,
    "isnan": Lane.is_nan,
    "isnormal": lambda x: x.is_finite() & (abs(x) >= _LEAST_NORMAL[x.type]),
    "isordered": lambda x, y: x.eq(x) & y.eq(y),
    "isunordered": lambda x, y: x.is_nan() | y.is_nan(),
    "signbit": Lane.top_bit,
}


def _test(definition: Callable[..., Lane], call: BuiltinCall) -> Sequence[Lane]:
    """True is 1 in a scalar and -1 in a vector."""
    is_vector = len(call.args[0]) > 1
    return [
        Lane(call.code, definition(*lanes).operand, is_vector).to(call.result_type)
        for lanes in call.by_lane()
    ]


def _reduce_top_bits(combine: Callable[[Lane, Lane], Lane], call: BuiltinCall) -> Sequence[Lane]:
    return [reduce(combine, (lane.top_bit() for lane in call.args[0])).to(call.result_type)]


def _bitselect(a: Lane, b: Lane, c: Lane) -> Lane:
    mask = c.as_integer()
    return (a.as_integer() & ~mask | b.as_integer() & mask).as_type_of(a)


def _select(call: BuiltinCall) -> Sequence[Lane]:
    is_vector = len(call.args[0]) > 1
    return [choose(c.top_bit() if is_vector else c.ne(0), b, a) for a, b, c in call.by_lane()]


def _pick(candidates: Sequence[Lane], index: Lane) -> Lane:
    """Halve the candidates with each bit of the index."""
    bit = 1
    while len(candidates) > 1:
        odd = index.has(bit)
        candidates = [choose(odd, b, a) for a, b in zip(candidates[::2], candidates[1::2], strict=True)]
        bit *= 2
    return candidates[0]


def _shuffle(call: BuiltinCall) -> Sequence[Lane]:
    *vectors, mask = call.args
    candidates = [lane for vector in vectors for lane in vector]
    return [_pick(candidates, index) for index in mask]


BUILTINS: dict[str, Expansion] = {
    **{name: partial(_test, definition) for name, definition in _TESTS.items()},
    "any": partial(_reduce_top_bits, operator.or_),
    "all": partial(_reduce_top_bits, operator.and_),
    "bitselect": lanewise(_bitselect),
    "select": _select,
    "shuffle": _shuffle,
    "shuffle2": _shuffle,
}
