"""The `convert_` functions, with saturation and rounding modes."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._compiler.builtins.call import SCALARS, WIDTHS, BuiltinCall, Expansion, is_signed
from clscope._compiler.builtins.domains import check_conversion
from clscope._compiler.builtins.lane import PRECISION, Lane, choose, limits, maximum, minimum, pure
from clscope._ir.code import ComputeOp
from clscope._ir.types import F64, Type

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
_TO_WHOLE: dict[str, ComputeOp] = {"rte": "rint", "rtp": "ceil", "rtn": "floor"}


def rounding_in(name: str) -> str:
    """Return the rounding mode that a builtin's name ends with, if any."""
    return name[-3:] if name[-4:] in ROUNDINGS else ""


def to_float(x: Lane, type: Type, rounding: str) -> Lane:
    exact = x.type.bits <= (type.bits if x.type.is_float else PRECISION[type])
    return x.to(type) if exact or rounding in ("", "rte") else _directed(x, type=type, rounding=rounding)


@pure
def _directed(x: Lane, *, type: Type, rounding: str) -> Lane:
    """Round to nearest, and step to the neighbouring float if that went the wrong way."""
    nearest = x.to(type)
    back = nearest.to(x.type, x.signed)
    above, below = back > x, back < x
    if not x.type.is_float:  # the way back saturates, which hides a float beyond the integer's range
        lowest, highest = limits(x.type, x.signed)
        wide = nearest.to(F64)
        above, below = above | (wide >= highest + 1), below | (wide < lowest)
    bits, negative = nearest.as_integer(), nearest.top_bit()
    up = choose(below, choose(negative, bits - 1, bits + 1), bits)
    down = choose(above, choose(negative, bits + 1, bits - 1), bits)
    return (choose(negative, up, down) if rounding == "rtz" else up if rounding == "rtp" else down).as_float()


def saturate(x: Lane, type: Type, signed: bool) -> Lane:
    """Convert an integer to the nearest value of another integer type."""
    (old_lowest, old_highest), (lowest, highest) = limits(x.type, x.signed), limits(type, signed)
    if old_lowest < lowest:
        x = maximum(x, lowest)
    if old_highest > highest:
        x = minimum(x, highest)
    return x.to(type, signed)


def _convert(call: BuiltinCall) -> Sequence[Lane]:
    name, (lanes,) = call.builtin.name, call.args
    scalar = name.split("_")[1].rstrip("0123456789")
    type, signed, rounding = SCALARS[scalar], is_signed(scalar), rounding_in(name)
    if type.is_float:
        return [to_float(x, type, rounding) for x in lanes]
    if lanes[0].type.is_float:
        rounded = [x.apply(_TO_WHOLE[rounding]) if rounding in _TO_WHOLE else x for x in lanes]
        for x in () if "_sat" in name else rounded:
            check_conversion(x, type, signed)
        return [x.to(type, signed) for x in rounded]  # this always saturates
    return [saturate(x, type, signed) if "_sat" in name else x.to(type, signed) for x in lanes]


BUILTINS: dict[str, Expansion] = {
    f"convert_{scalar}{width}{saturation}{rounding}": _convert
    for scalar, type in SCALARS.items()
    for width in WIDTHS
    for saturation in (("",) if type.is_float else ("", "_sat"))
    for rounding in ROUNDINGS
}
