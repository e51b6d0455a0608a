"""The element types of a launch file: how their values are read, packed and dumped."""

from __future__ import annotations

import ctypes
import math
import re
import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, repeat
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._ir.module import Parameter

_DECIMAL = re.compile(r"[-+]?[0-9]{1,40}")
_HEXADECIMAL = re.compile(r"[-+]?(0[xX])?[0-9a-fA-F]{1,40}")
_FLOAT = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf|nan)")
_ONLY_NUMBERS = re.compile(r"[-+.0-9a-fA-FxX\s]*")
_BATCH = 1 << 16


class Element(NamedTuple):
    """A scalar type, by its name in OpenCL C. `hex` says that integers are written in base 16."""

    name: str
    hex: bool = False

    @property
    def code(self) -> str:
        return SCALAR_TYPES[self.name].code

    @property
    def size(self) -> int:
        return SCALAR_TYPES[self.name].size

    @property
    def is_float(self) -> bool:
        return SCALAR_TYPES[self.name].kind == "float"

    def read(self, text: str) -> int | float:
        """Return the value of a word. As in C, a negative number wraps in an unsigned type."""
        value = self._number(text)
        if isinstance(value, float):
            try:
                return self._rounded(value)
            except OverflowError:
                raise UserError(f"`{text}` does not fit in `{self.name}`") from None
        modulus = 1 << 8 * self.size
        signed = SCALAR_TYPES[self.name].kind == "signed"
        least = 0 if self.name == "uchar" else -modulus // 2
        end = modulus // 2 if signed and not self.hex else modulus  # hexadecimal gives the bit pattern
        if not least <= value < end:
            raise UserError(f"`{text}` does not fit in `{self.name}`")
        bits = value % modulus
        return bits - modulus if signed and bits >= modulus // 2 else bits

    def pack(self, values: Sequence[int | float]) -> bytes:
        return struct.pack(f"<{len(values)}{self.code}", *values)

    def pack_plain(self, text: str, words: list[str]) -> bytes | None:
        """Pack the words of a text quickly. Return None if `read` must judge one, as it may be wrong."""
        if not _ONLY_NUMBERS.fullmatch(text):
            return None
        try:
            numbers = map(float, words) if self.is_float else map(int, words, repeat(16 if self.hex else 10))
            return self.pack(list(numbers))
        except (ValueError, OverflowError, struct.error):
            return None

    def pack_range(self, text: str, count: int) -> bytes:
        """Return the `count` values that `START:STEP:END` stands for."""
        words = text.split(":")
        if len(words) != 3:
            raise UserError(f"`range={text}` is not of the form START:STEP:END")
        start, step, end = self.read(words[0]), self._number(words[1]), self.read(words[2])
        steps = (end - start) / step if step else math.nan
        if not math.isclose(steps, count - 1, rel_tol=1e-6 if self.is_float else 0):
            gives = f"{steps + 1:,.10g}" if steps >= 0 else "no"
            raise UserError(f"`range={text}` gives {gives} values, but the size holds {count:,}")
        values: Iterator[int | float]
        if self.name == "float":  # the steps add up in single precision, as Oclgrind's do
            step = ctypes.c_float(step).value
            values = accumulate(
                repeat(step, count - 1), lambda a, b: ctypes.c_float(a + b).value, initial=start
            )
        else:
            values = accumulate(repeat(step, count - 1), initial=start)
        return b"".join(self.pack(list(islice(values, _BATCH))) for _ in range(0, count, _BATCH))

    def show(self, content: memoryview) -> Iterator[str]:
        """Return each element's text, as Oclgrind prints it."""
        values = (value for (value,) in struct.iter_unpack("<" + self.code, content))
        if self.is_float:
            texts = ("-nan" if math.isnan(v) and math.copysign(1, v) < 0 else f"{v:g}" for v in values)
        elif self.hex:
            modulus = 1 << 8 * (4 if self.name == "char" else self.size)
            texts = (f"{value % modulus:x}" for value in values)
        else:
            texts = (str(value) for value in values)
        digits = 2 * self.size
        return (f"0x{text.rjust(digits, '0')}" for text in texts) if self.hex else texts

    def _number(self, text: str) -> int | float:
        if self.is_float and _FLOAT.fullmatch(text):
            return float(text)
        if not self.is_float and (_HEXADECIMAL if self.hex else _DECIMAL).fullmatch(text):
            return int(text, 16 if self.hex else 10)
        advice = "; add `hex` to the header" if text.startswith("0x") and not self.is_float else ""
        raise UserError(f"`{text}` is not a value of type `{self.name}`{advice}")

    def _rounded(self, value: float) -> float:
        rounded: float = struct.unpack("<" + self.code, self.pack([value]))[0]
        return rounded


def element_of(parameter: Parameter) -> Element | None:
    """Return the scalar type that a parameter is made of, if it is made of one."""
    type = parameter.source_type
    while type and type.kind in ("vector", "array"):
        type = type.element
    if type and type.kind in ("signed", "unsigned", "float"):
        name = SCALAR_NAMES.get((type.kind, 8 * type.size))
        return Element(name) if name else None
    name = parameter.type_name.rstrip("*0123456789")
    name = {"void": "uchar", "sampler_t": "uint"}.get(name, name)
    return Element(name) if name in SCALAR_TYPES else None
