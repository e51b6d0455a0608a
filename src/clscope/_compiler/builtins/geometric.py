"""Geometric functions.

A length must not overflow or underflow on the way. Halves and floats have room for that in a double; doubles
are scaled by a power of two.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.floats import copysign
from clscope._compiler.builtins.lane import Lane, choose, maximum, minimum, pure
from clscope._ir.types import F16, F32, F64

Vector = Sequence[Lane]


def _dot(p: Vector, q: Vector) -> Lane:
    return reduce(Lane.__add__, map(Lane.__mul__, p, q))


def _cross(p: Vector, q: Vector) -> Vector:
    product = [p[i] * q[j] - p[j] * q[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return product + [p[0].like(0)] * (len(p) - 3)


def _difference(p: Vector, q: Vector) -> Vector:
    return list(map(operator.sub, p, q))


def _fast_length(p: Vector) -> Lane:
    return _dot(p, p).apply("sqrt")


def _scaled(p: Vector) -> tuple[Vector, Lane]:
    """Return doubles multiplied by a factor that makes them safe to square, and the factor."""
    square = _dot(p, p)
    factor = choose(square > 2.0**1000, 2.0**-600, choose(square < 2.0**-900, 2.0**600, square.like(1)))
    return [lane * factor for lane in p], factor


@pure
def _double_length(*p: Lane) -> Lane:
    scaled, factor = _scaled(p)
    return _fast_length(scaled) / factor


def _length(p: Vector) -> Lane:
    if p[0].type is F64:
        return _double_length(*p)
    return _fast_length([lane.to(F64) for lane in p]).to(p[0].type)


def _divisor(p: Vector) -> Lane:
    length = _fast_length(p)
    return choose(length.eq(0), 1, length)


def _fast_normalize(p: Vector) -> Vector:
    divisor = _divisor(p)
    return [lane / divisor for lane in p]


@pure
def _normalize(*p: Lane) -> Vector:
    """If any lane is infinite, the infinite lanes alone give the direction."""
    wide: Vector = [lane.to(F64) for lane in p]
    infinite = [lane.is_infinite() for lane in wide]
    any_infinite = reduce(operator.or_, infinite)
    wide = [
        choose(any_infinite, choose(is_infinite, copysign(lane.like(1), lane), lane * 0), lane)
        for lane, is_infinite in zip(wide, infinite, strict=True)
    ]
    if p[0].type is not F64:
        return [lane.to(p[0].type) for lane in _fast_normalize(wide)]
    # Scaling down waits until after the division, or a small lane beside a huge one would lose its bits.
    scaled, factor = _scaled(wide)
    divisor, up, down = _divisor(scaled), maximum(factor, 1), minimum(factor, 1)
    return [lane * up / divisor * down for lane in wide]


def _expand(definition: Callable[..., Vector], call: BuiltinCall) -> Vector:
    if call.args[0][0].type is not F16:
        return definition(*call.args)
    return [lane.to(F16) for lane in definition(*([lane.to(F32) for lane in arg] for arg in call.args))]


_DEFINITIONS: dict[str, Callable[..., Vector]] = {
    "dot": lambda p, q: [_dot(p, q)],
    "cross": _cross,
    "length": lambda p: [_length(p)],
    "distance": lambda p, q: [_length(_difference(p, q))],
    "normalize": lambda p: _normalize(*p),
    "fast_length": lambda p: [_fast_length(p)],
    "fast_distance": lambda p, q: [_fast_length(_difference(p, q))],
    "fast_normalize": _fast_normalize,
}

BUILTINS: dict[str, Expansion] = {name: partial(_expand, each) for name, each in _DEFINITIONS.items()}
