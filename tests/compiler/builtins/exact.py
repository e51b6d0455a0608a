"""Rounding done on fractions, so that a reference owes nothing to the machine's arithmetic."""

import math
from fractions import Fraction

import numpy as np

TO_WHOLE = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}


def rounded(value, dtype, mode="rte"):
    """Return the float of this type that an integer, a float or a fraction rounds to."""
    if isinstance(value, float) and (value == 0 or not math.isfinite(value)):
        return value
    info, value = np.finfo(dtype), Fraction(value)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size, sign = abs(TO_WHOLE[mode](value / step) * step), -1 if value < 0 else 1
    if size > Fraction(float(info.max)):
        size = math.inf if mode in ("rte", "rtn" if sign < 0 else "rtp") else info.max
    return sign * float(size)
