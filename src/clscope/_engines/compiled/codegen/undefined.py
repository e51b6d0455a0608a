"""Asks whether values have undefined bits. A value whose shadow is the constant 0 costs no code."""

from __future__ import annotations

from clscope._engines.compiled.codegen.text import BITS_TYPE, LlvmValue, Writer, literal
from clscope._ir.types import I1, Type


def any_undefined(write: Writer, *values: LlvmValue) -> str:
    def test(type: Type, shadow: str) -> str:
        if literal(shadow):
            return "true"
        return shadow if type is I1 else write(f"icmp ne {BITS_TYPE[type]} {shadow}, 0")

    suspects = dict.fromkeys((value.type, value.shadow) for value in values if value.shadow != "0")
    return write.any(*(test(*suspect) for suspect in suspects))


def all_defined(write: Writer, *values: LlvmValue) -> str:
    undefined = any_undefined(write, *values)
    return "true" if undefined == "false" else write(f"xor i1 {undefined}, true")


def origin_of(write: Writer, *values: LlvmValue) -> str:
    """Return the origin of the first of these values that is undefined."""
    *others, last = [value for value in values if value.shadow != "0"] or values
    origin = last.origin
    for value in reversed(others):
        if value.origin != origin:
            origin = write.select(any_undefined(write, value), "i64", value.origin, origin)
    return origin
