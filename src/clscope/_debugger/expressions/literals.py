"""The types and values of C's numbers and characters."""

from __future__ import annotations

import re

from clscope._base.errors import UserError
from clscope._debugger.expressions import types
from clscope._ir.types import SourceType

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l?|lu)")
_FLOAT = re.compile(r"((?:[0-9]*\.[0-9]*|[0-9]+(?=e))(?:e[+-]?[0-9]+)?)([fh]?)")
_HEXADECIMAL_FLOAT = re.compile(r"(0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]{1,3})([fh]?)")
_FLOAT_SUFFIXES = {"": "double", "f": "float", "h": "half"}
_BASES = {"0x": 16, "0b": 2}
_ESCAPES = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))


def number(text: str) -> tuple[SourceType, float]:
    lower = text.lower()
    if match := _FLOAT.fullmatch(lower):
        return types.SCALARS[_FLOAT_SUFFIXES[match[2]]], float(match[1])
    if match := _HEXADECIMAL_FLOAT.fullmatch(lower):
        digits, _, power = match[1].partition("p")
        return types.SCALARS[_FLOAT_SUFFIXES[match[2]]], float.fromhex(digits[:200]) * 2.0 ** int(power)
    if match := _INTEGER.fullmatch(lower):
        digits, suffix = match.groups()
        base = _BASES.get(digits[:2], 8 if digits.startswith("0") else 10)
        value = int(digits, base)
        # As in C, a literal has the first type that its suffix and its base allow and that holds it.
        narrow = () if "l" in suffix else (types.INT, types.UINT)
        for type in (*narrow, types.LONG, types.ULONG):
            signed = type.kind == "signed"
            allowed = "u" not in suffix if signed else "u" in suffix or base != 10 or type.size == 8
            value_bits = 8 * type.size - signed
            if allowed and value < 1 << value_bits:
                return type, value
    raise UserError(f"`{text}` is not a number of any OpenCL C type.")


def character(text: str) -> int:
    """Return the value of a literal such as `'a'` or `'\\n'`. OpenCL C's `char` is signed."""
    inside = text[1:-1]
    if len(inside) == 1 and inside.isascii():
        return ord(inside)
    if inside.startswith("\\") and inside[1:] in _ESCAPES:
        return ord(_ESCAPES[inside[1:]])
    if match := re.fullmatch(r"\\(?:x([0-9a-fA-F]{1,2})|([0-3]?[0-7]{1,2}))", inside):
        byte = int(match[1], 16) if match[1] else int(match[2], 8)
        return int.from_bytes([byte], signed=True)
    raise UserError(f"`{text}` is not one character of one byte.")
