"""Reads the formats with which kernels print.

OpenCL's printf is C's, with vectors. Each lane goes through the C library's own, so the text is exactly C's.
Where C would print rubbish, the specifier is printed with the reason, such as `%d(given float)`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from clscope._device.addresses import AddressMap
from clscope._device.launch import BufferArgument, Launch
from clscope._device.printf_formats import SPECIFIER, FormatUse
from clscope._ir.code import Instruction
from clscope._ir.details import Shape
from clscope._ir.types import PTR, Space, Type
from clscope._ir.values import OFFSET_BITS

_WIDEST_FIELD = 1 << 20
_INTEGER_BITS = {None: 32, b"hh": 8, b"h": 16, b"hl": 32}  # every other length is 64 bits

_Kind = Literal["signed", "unsigned", "float", "character", "pointer", "string"]
_OTHER_KINDS: dict[bytes, _Kind] = {b"c": "character", b"p": "pointer", b"s": "string"}


class Conversion(NamedTuple):
    """A specifier that fits its argument, whose lanes are at `places` among the call's bit patterns.

    `for_libc` prints the low `bits` of one lane, given as a `long long`, a `double`, an `int` or a string.
    """

    specifier: re.Match[bytes]
    kind: _Kind
    for_libc: bytes
    places: range
    bits: int


class _PrintfArgument(NamedTuple):
    """An argument of printf, with the places of its lanes among the call's bit patterns."""

    shape: Shape
    type: Type
    places: range


class _BadSpecifier(Exception):
    """A specifier that cannot be printed. The message says why."""


class FormatReader:
    """Finds what the formats and strings of one launch's calls of printf say."""

    def __init__(self, launch: Launch) -> None:
        self._kernel, self._launch = launch.program.kernel(launch.kernel), launch
        self._addresses, self._instructions = AddressMap(launch), list(self._kernel.instructions())

    def pieces(self, site: int, pointer: int) -> Iterator[bytes | Conversion]:
        """Yield the fixed texts and the conversions of the format that a site was given."""
        try:
            text = self._string(pointer)
        except _BadSpecifier as error:
            yield f"(printf's format is {error})\n".encode()
            return
        arguments, end = _arguments(self._instructions[site]), 0
        for specifier in SPECIFIER.finditer(text):
            yield text[end : specifier.start()]
            end = specifier.end()
            try:
                yield (
                    b"%" if specifier["conversion"] == b"%" else _conversion(specifier, next(arguments, None))
                )
            except _BadSpecifier as error:
                yield _refused(specifier, error)
        yield text[end:]

    def printed_string(self, conversion: Conversion, pointer: int) -> bytes:
        """Return what a `%s` prints."""
        specifier = conversion.specifier
        try:
            text = self._string(pointer) if pointer else b"(null)"
        except _BadSpecifier as error:
            return _refused(specifier, error)
        if specifier["precision"] is not None:
            text = text[: _number(specifier, "precision")]
        width = _number(specifier, "width")
        return text.ljust(width) if b"-" in specifier["flags"] else text.rjust(width)

    def use(self, site: int, pointer: int, calls: int) -> FormatUse | None:
        """Describe a site's calls with one format. If that is no string, the output alone says so."""
        call = self._instructions[site]
        assert call.op == "printf"
        try:
            return FormatUse(site, self._string(pointer), call.detail.parameters[1:], calls)
        except _BadSpecifier:
            return None

    def _string(self, pointer: int) -> bytes:
        """Read a string from constant memory, which no kernel can have changed since it printed."""
        number, offset = divmod(self._addresses.to_pointer(pointer), 1 << OFFSET_BITS)
        objects = self._kernel.objects
        if not 0 < number <= len(objects) or objects[number - 1].space is not Space.CONSTANT:
            raise _BadSpecifier("not a string in constant memory")
        variable = objects[number - 1]
        content: bytes | memoryview = variable.initial or b""
        if variable.argument is not None:
            buffer = self._launch.arguments[variable.argument]
            if isinstance(buffer, BufferArgument):
                content = buffer.allocation.read(buffer.offset, buffer.size)
        text, terminator, _ = bytes(content[offset:]).partition(b"\0")
        if not terminator:
            raise _BadSpecifier("a string with no end")
        return text


def _arguments(instruction: Instruction) -> Iterator[_PrintfArgument]:
    assert instruction.op == "printf"
    end = 1  # the format comes first
    for shape in instruction.detail.parameters[1:]:
        start, end = end, end + (1 if shape.space else shape.lanes)
        yield _PrintfArgument(shape, instruction.args[start].type, range(start, end))


def _conversion(specifier: re.Match[bytes], argument: _PrintfArgument | None) -> Conversion:
    if argument is None:
        raise _BadSpecifier("no argument")
    if any(float(specifier[field] or 0) > _WIDEST_FIELD for field in ("width", "precision")):
        raise _BadSpecifier(f"wider than {_WIDEST_FIELD}")
    shape, type, places = argument
    letter = specifier["conversion"]
    fits = type is PTR if letter == b"s" else type.is_float == (letter in b"fFeEgGaA")
    if not fits or float(specifier["lanes"] or 1) != len(places):
        raise _BadSpecifier(
            f"given {shape.scalar}{shape.lanes if shape.lanes > 1 else ''}{'*' * (type is PTR)}"
        )
    precision = b"" if specifier["precision"] is None else b"." + specifier["precision"]
    start = b"%" + specifier["flags"] + specifier["width"] + precision
    if type.is_float:
        return Conversion(specifier, "float", start + letter, places, type.bits)
    if letter in _OTHER_KINDS:
        return Conversion(specifier, _OTHER_KINDS[letter], start + letter.replace(b"p", b"s"), places, 64)
    bits = min(_INTEGER_BITS.get(specifier["length"], 64), type.bits)
    return Conversion(
        specifier, "signed" if letter in b"di" else "unsigned", start + b"ll" + letter, places, bits
    )


def _number(specifier: re.Match[bytes], field: str) -> int:
    return int(specifier[field].lstrip(b"0") or 0)


def _refused(specifier: re.Match[bytes], error: _BadSpecifier) -> bytes:
    return specifier[0] + f"({error})".encode()
