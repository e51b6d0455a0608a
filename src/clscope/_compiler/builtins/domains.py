"""Tests for the arguments on which the specification lets devices differ. Each is a hazard."""

from __future__ import annotations

import math
import operator
from functools import reduce

from clscope._base.scalars import SCALAR_NAMES
from clscope._compiler.builtins.lane import PRECISION, Lane, limits
from clscope._ir.details import FaultLabel
from clscope._ir.types import F16, Type
from clscope._ir.values import Constant

_LARGEST_HALF = 65504


def outside_domain(name: str, condition: Lane, *arguments: Lane) -> None:
    """Report the arguments of the builtin `name` where a condition says that its result is undefined."""
    condition.code.fault_if(condition, FaultLabel("builtin-domain", "hazards", name), *arguments)


def check_24_bits(name: str, x: Lane, y: Lane) -> None:
    """Report a factor of `mul24` or `mad24` that needs more than 24 bits."""
    bias = 1 << 23 if x.signed else 0  # it moves the legal values to the range from 0
    suspects = [
        factor + bias if bias else factor
        for factor in (x, y)
        if not (isinstance(known := factor.operand, Constant) and 0 <= known.signed + bias < 1 << 24)
    ]
    if suspects:
        too_wide = reduce(operator.or_, suspects).as_integer() >= 1 << 24
        subject = f"{name} {'int' if x.signed else 'uint'}"
        x.code.fault_if(too_wide, FaultLabel("mul24-range", "hazards", subject), x, y)


def check_conversion(x: Lane, type: Type, signed: bool) -> None:
    """Report a float that, without its fraction, is no value of an integer type. A NaN is none."""
    lowest, highest = limits(type, signed)
    if x.type is F16 and lowest < -_LARGEST_HALF:
        is_high_enough = x > -math.inf
    elif lowest < -(1 << PRECISION[x.type] - 1):  # no float lies between `lowest - 1` and `lowest`
        is_high_enough = x >= lowest
    else:
        is_high_enough = x > lowest - 1
    is_low_enough = x < (math.inf if x.type is F16 and highest > _LARGEST_HALF else highest + 1)
    name = SCALAR_NAMES["signed" if signed else "unsigned", type.bits]
    x.code.fault_if(~(is_high_enough & is_low_enough), FaultLabel("conversion-range", "hazards", name), x)
