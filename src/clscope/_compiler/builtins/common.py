"""Common functions. `min`, `max` and `clamp` take integers too."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from clscope._compiler.builtins.call import Expansion, lanewise
from clscope._compiler.builtins.domains import outside_domain
from clscope._compiler.builtins.floats import fmax, fmin
from clscope._compiler.builtins.lane import Lane, choose, clamp, maximum, minimum
from clscope._ir.types import F16, F32


def _half_in_float(definition: Callable[..., Lane]) -> Callable[..., Lane]:
    def widened(*args: Lane) -> Lane:
        return definition(*(arg.to(F32) if arg.type is F16 else arg for arg in args)).to(args[0].type)

    return widened


def _clamp(x: Lane, lowest: Lane, highest: Lane) -> Lane:
    name = "clamp" if lowest.signed else "unsigned clamp"
    outside_domain(name, lowest > highest, lowest, highest)
    return _clamped(x, lowest, highest)


def _clamped(x: Lane, lowest: Lane, highest: Lane) -> Lane:
    return fmin(highest, fmax(lowest, x)) if x.type.is_float else clamp(x, lowest, highest)


def _extreme(name: str, choose_one: Callable[[Lane, Lane], Lane], x: Lane, y: Lane) -> Lane:
    """The specification also leaves infinities undefined, but every device orders them."""
    if x.type.is_float:
        outside_domain(name, x.is_nan() | y.is_nan())
    return choose_one(x, y)


def _smoothstep(start: Lane, end: Lane, x: Lane) -> Lane:
    outside_domain("smoothstep", start >= end, start, end)
    t = _clamped((x - start) / (end - start), x.like(0), x.like(1))
    return t * t * (3 - t * 2)


def _sign(x: Lane) -> Lane:
    return choose(x > 0, 1, choose(x < 0, -1, choose(x.is_nan(), 0, x)))


_DEFINITIONS: dict[str, Callable[..., Lane]] = {
    "clamp": _clamp,
    "degrees": _half_in_float(lambda x: x * (180 / math.pi)),
    "radians": _half_in_float(lambda x: x * (math.pi / 180)),
    "max": partial(_extreme, "max", maximum),
    "min": partial(_extreme, "min", minimum),
    "mix": _half_in_float(lambda x, y, a: x + (y - x) * a),
    "step": lambda edge, x: choose(x < edge, 0, x.like(1)),
    "smoothstep": _half_in_float(_smoothstep),
    "sign": _sign,
}

BUILTINS: dict[str, Expansion] = {name: lanewise(definition) for name, definition in _DEFINITIONS.items()}
