"""The element types of a launch file: how their values are read, packed and dumped."""

from __future__ import annotations

import ctypes
import math
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.scalars import SCALAR_NAMES, SCALAR_TYPES
from clscope._device.memory import Pages
from clscope._engines.compiled.runtime import library, text_structs
from clscope._ir.module import Parameter

_DECIMAL = re.compile(r"[-+]?[0-9]{1,40}")
_HEXADECIMAL = re.compile(r"[-+]?(0[xX])?[0-9a-fA-F]{1,40}")
_FLOAT = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|inf|nan)")

library.require_built_with(text_structs.DEFINITIONS)
_read_numbers = library.function("read_numbers", 1)
_fill_integer_range = library.function("fill_integer_range", 3)
_fill_float_range = library.function("fill_float_range", 2)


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

    @property
    def integers(self) -> range:
        """The integers that may be written for this type. Hexadecimal gives the bit pattern."""
        modulus = 1 << 8 * self.size
        is_signed = SCALAR_TYPES[self.name].kind == "signed" and not self.hex
        return range(0 if self.name == "uchar" else -modulus // 2, modulus // 2 if is_signed else modulus)

    def read(self, text: str) -> int | float:
        """Return the value of a word. As in C, a negative number wraps in an unsigned type."""
        value = self._number(text)
        if isinstance(value, float):
            try:
                return self._rounded(value)
            except OverflowError:
                raise UserError(f"`{text}` does not fit in `{self.name}`") from None
        if value not in self.integers:
            raise UserError(f"`{text}` does not fit in `{self.name}`")
        modulus = 1 << 8 * self.size
        bits = value % modulus
        return bits - modulus if SCALAR_TYPES[self.name].kind == "signed" and bits >= modulus // 2 else bits

    def pack(self, value: int | float) -> bytes:
        return struct.pack("<" + self.code, value)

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
        values = ValueList(self, count)
        values.fill_with_range(start, step)
        return values.packed()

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
        rounded: float = struct.unpack("<" + self.code, self.pack(value))[0]
        return rounded


class ValueList:
    """Room for `count` values of one type. The runtime fills it, as there can be millions."""

    def __init__(self, element: Element, count: int) -> None:
        self._element, self._pages = element, Pages(count * element.size)
        base, integers = 16 if element.hex else 10, element.integers
        self._raw = text_structs.NumberList(
            self._pages.address, element.size, element.is_float, base, -integers[0], integers[-1], count
        )

    def __len__(self) -> int:
        return int(self._raw.filled)

    def read(self, text: bytes, place: int) -> int:
        """Take words up to the first that `Element.read` must judge. Return the place after the last."""
        self._raw.text, self._raw.place = library.address_of_bytes(text), place
        _read_numbers(ctypes.addressof(self._raw))
        return int(self._raw.place)

    def add(self, word: str) -> None:
        size = self._element.size
        self._pages.view(len(self) * size, size)[:] = self._element.pack(self._element.read(word))
        self._raw.filled += 1

    def fill_with_range(self, start: int | float, step: int | float) -> None:
        if self._element.is_float:
            start_and_step = (ctypes.c_double * 2)(start, step)
            _fill_float_range(ctypes.addressof(self._raw), ctypes.addressof(start_and_step))
        else:
            _fill_integer_range(ctypes.addressof(self._raw), start, step)

    def packed(self) -> bytes:
        return bytes(self._pages.view())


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
