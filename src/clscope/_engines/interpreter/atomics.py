"""What each atomic operation leaves in memory."""

from __future__ import annotations

import math
from collections.abc import Sequence

from clscope._engines.interpreter.arithmetic import from_float, on_bits, signed, to_float
from clscope._ir.details import AtomicOperation
from clscope._ir.types import FLOATS, Type


def value_after(operation: AtomicOperation, type: Type, old: int, operands: Sequence[int]) -> int | None:
    """Return the bits that an atomic writes over `old`, or None if it only reads."""
    if operation == "load":
        return None
    value = operands[-1]
    match operation:
        case "store" | "xchg":
            return value
        case "cmpxchg":
            return value if old == operands[0] else None
        case "umin" | "umax":
            return (min if operation == "umin" else max)(old, value)
        case "smin" | "smax":
            return (min if operation == "smin" else max)(old, value, key=lambda bits: signed(type, bits))
        case "fadd" | "fsub":
            x, y = (to_float(FLOATS[type.bits], bits) for bits in (old, value))
            return from_float(FLOATS[type.bits], x + y if operation == "fadd" else x - y)
        case "fmin" | "fmax":
            numbers = {bits: to_float(FLOATS[type.bits], bits) for bits in (old, value)}
            ranks = {bits: (x, math.copysign(1, x)) for bits, x in numbers.items() if not math.isnan(x)}
            return (min if operation == "fmin" else max)(ranks, key=ranks.__getitem__, default=old)
    return on_bits(operation, type, old, value)
