"""Integer functions. `min`, `max` and `clamp` are with the common functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from clscope._compiler.builtins.call import Expansion, lanewise
from clscope._compiler.builtins.domains import check_24_bits
from clscope._compiler.builtins.lane import Lane, choose, clamp, limits, pure
from clscope._ir.types import I64, INTEGERS


def _extreme(negative: Lane) -> Lane:
    """Return the least signed value if this one is negative, and otherwise the greatest."""
    return (negative >> negative.type.bits - 1) ^ (negative.type.mask >> 1)


def add_sat(x: Lane, y: Lane) -> Lane:
    total = x + y
    if x.signed:
        return choose(((x ^ total) & (y ^ total)) < 0, _extreme(x), total)
    return choose(total < x, -1, total)


def _sub_sat(x: Lane, y: Lane) -> Lane:
    difference = x - y
    if x.signed:
        return choose(((x ^ y) & (x ^ difference)) < 0, _extreme(x), difference)
    return choose(x < y, 0, difference)


def _mul_hi(x: Lane, y: Lane) -> Lane:
    return x.apply("smulh" if x.signed else "umulh", y)


def _mad_sat(x: Lane, y: Lane, z: Lane) -> Lane:
    if x.type is I64:
        return _long_mad_sat(x, y, z)
    a, b, c = (lane.to(I64, x.signed) for lane in (x, y, z))
    return clamp(a * b + c, *limits(x.type, x.signed)).to(x.type)


@pure
def _long_mad_sat(x: Lane, y: Lane, z: Lane) -> Lane:
    """Add in 128 bits, and see whether the high half is just the low half's extension."""
    low = x * y + z
    high = _mul_hi(x, y) + (low.as_integer() < z).to(I64)
    if not x.signed:
        return choose(high.eq(0), low, -1)
    high += z >> 63
    return choose(high.eq(low >> 63), low, _extreme(high))


def _upsample(high: Lane, low: Lane) -> Lane:
    wide = INTEGERS[2 * high.type.bits]
    return high.to(wide) << high.type.bits | low.as_integer().to(wide)


def _multiply_24(name: str, x: Lane, y: Lane) -> Lane:
    check_24_bits(name, x, y)
    return x * y


_DEFINITIONS: dict[str, Callable[..., Lane]] = {
    "abs": abs,
    "abs_diff": lambda x, y: choose(x < y, y - x, x - y),
    "add_sat": add_sat,
    "sub_sat": _sub_sat,
    "hadd": lambda x, y: (x & y) + ((x ^ y) >> 1),
    "rhadd": lambda x, y: (x | y) - ((x ^ y) >> 1),
    "clz": lambda x: x.apply("clz"),
    "ctz": lambda x: (~x & (x - 1)).apply("popcount"),
    "popcount": lambda x: x.apply("popcount"),
    "mul_hi": _mul_hi,
    "mad_hi": lambda x, y, z: _mul_hi(x, y) + z,
    "mad_sat": _mad_sat,
    "rotate": lambda x, count: x << count | x.as_integer() >> -count,
    "upsample": _upsample,
    "mul24": partial(_multiply_24, "mul24"),
    "mad24": lambda x, y, z: _multiply_24("mad24", x, y) + z,
}

BUILTINS: dict[str, Expansion] = {name: lanewise(definition) for name, definition in _DEFINITIONS.items()}
