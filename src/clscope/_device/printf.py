"""Formats what kernels print.

OpenCL's printf is C's, with vectors. Each lane goes through the C library's own, so the text is exactly C's.
Where C would print rubbish, the specifier is printed with the reason, such as `%d(given float)`.
"""

from __future__ import annotations

import ctypes
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from clscope._device.addresses import AddressMap
from clscope._device.launch import BufferArgument, Launch, Run
from clscope._device.printf_formats import SPECIFIER
from clscope._ir.code import Instruction
from clscope._ir.details import Shape
from clscope._ir.module import Kernel
from clscope._ir.types import F16, F32, F64, PTR, Space, Type
from clscope._ir.values import OFFSET_BITS

_WIDEST_FIELD = 1 << 20
MOST_TEXT = 64 << 20
# A kernel that was stopped may have printed in an endless loop, and formatting must not undo the stop.
MOST_CALLS_IF_STOPPED = 100_000

_INTEGER_BITS = {None: 32, b"hh": 8, b"h": 16, b"hl": 32}  # every other length is 64 bits
_FLOAT_FORMATS = {F16: "<e", F32: "<f", F64: "<d"}
_snprintf = ctypes.CDLL(None).snprintf
_SHORT_TEXT = 512  # bytes; a longer conversion is made twice, as the first only gives its length

_Piece = Callable[[Sequence[int]], bytes]  # makes a part of a call's text, from the bits of its arguments


class _PrintfArgument(NamedTuple):
    """An argument of printf, with the places of its lanes among the call's bit patterns."""

    shape: Shape
    type: Type
    places: range


class _BadSpecifier(Exception):
    """A specifier that cannot be printed. The message says why."""


def render(kernel: Kernel, launch: Launch, run: Run) -> tuple[bytes, str | None]:
    """Return the text of a run's calls, in order, and a notice if it had to be cut short."""
    printer = _CallFormatter(kernel, launch)
    text = bytearray()
    for number, (site, bits) in enumerate(run.printed):
        if len(text) >= MOST_TEXT:
            return bytes(text), f"more than {MOST_TEXT >> 20} MiB was printed, and the rest was dropped"
        if number == MOST_CALLS_IF_STOPPED and run.stopped is not None:
            return bytes(text), f"only the first {number:,} calls of printf before the stop are shown"
        text += printer.call(site, bits)
    return bytes(text), None


def formats_used(kernel: Kernel, launch: Launch, run: Run) -> Iterator[tuple[int, bytes, int]]:
    """Yield each site that printed, with its format and the number of its calls."""
    printer = _CallFormatter(kernel, launch)
    for (site, pointer), calls in Counter((site, bits[0]) for site, bits in run.printed).items():
        with suppress(_BadSpecifier):  # the output says that the format is no string
            yield site, printer.string(pointer), calls


class _CallFormatter:
    """Turns one launch's calls of printf into text."""

    def __init__(self, kernel: Kernel, launch: Launch) -> None:
        self._kernel, self._launch = kernel, launch
        self._addresses, self._instructions = AddressMap(launch), list(kernel.instructions())
        self._pieces: dict[tuple[int, int], list[_Piece]] = {}  # by site and format
        self._text = ctypes.create_string_buffer(_SHORT_TEXT)

    def call(self, site: int, bits: Sequence[int]) -> bytes:
        if (key := (site, bits[0])) not in self._pieces:
            self._pieces[key] = list(self._read_format(*key))
        return b"".join([piece(bits) for piece in self._pieces[key]])

    def _read_format(self, site: int, pointer: int) -> Iterator[_Piece]:
        try:
            text = self.string(pointer)
        except _BadSpecifier as error:
            yield _fixed(f"(printf's format is {error})\n".encode())
            return
        arguments, end = _arguments(self._instructions[site]), 0
        for specifier in SPECIFIER.finditer(text):
            yield _fixed(text[end : specifier.start()])
            end = specifier.end()
            try:
                is_percent = specifier["conversion"] == b"%"
                yield _fixed(b"%") if is_percent else self._conversion(specifier, next(arguments, None))
            except _BadSpecifier as error:
                yield _fixed(_refused(specifier, error))
        yield _fixed(text[end:])

    def _conversion(self, specifier: re.Match[bytes], argument: _PrintfArgument | None) -> _Piece:
        if argument is None:
            raise _BadSpecifier("no argument")
        if any(float(specifier[field] or 0) > _WIDEST_FIELD for field in ("width", "precision")):
            raise _BadSpecifier(f"wider than {_WIDEST_FIELD}")
        shape, type, places = argument
        conversion = specifier["conversion"]
        fits = type is PTR if conversion == b"s" else type.is_float == (conversion in b"fFeEgGaA")
        if not fits or float(specifier["lanes"] or 1) != len(places):
            raise _BadSpecifier(
                f"given {shape.scalar}{shape.lanes if shape.lanes > 1 else ''}{'*' * (type is PTR)}"
            )
        precision = b"" if specifier["precision"] is None else b"." + specifier["precision"]
        start = b"%" + specifier["flags"] + specifier["width"] + precision
        form, value_of = self._for_libc(specifier["length"], conversion, type)

        def piece(bits: Sequence[int]) -> bytes:
            try:
                return b",".join([self._format(start + form, value_of(bits[place])) for place in places])
            except _BadSpecifier as error:
                return _refused(specifier, error)

        return piece

    def _for_libc(
        self, length: bytes | None, conversion: bytes, type: Type
    ) -> tuple[bytes, Callable[[int], object]]:
        """Return how a specifier ends for the C library, and what makes its argument from a lane's bits."""
        if type.is_float:
            unpack, size = struct.Struct(_FLOAT_FORMATS[type]).unpack, type.size
            return conversion, lambda bits: ctypes.c_double(*unpack(bits.to_bytes(size, "little")))
        if conversion == b"s":
            return b"s", lambda bits: self.string(bits) if bits else b"(null)"
        if conversion == b"p":
            return b"s", lambda bits: b"0x%016x" % bits
        if conversion == b"c":
            return b"c", lambda bits: bits & 0xFF
        width = min(_INTEGER_BITS.get(length, 64), type.bits)
        mask, sign = (1 << width) - 1, 1 << width - 1 if conversion in b"di" else 0
        return b"ll" + conversion, lambda bits: ctypes.c_longlong((bits & mask ^ sign) - sign)

    def _format(self, specifier: bytes, value: object) -> bytes:
        size = _snprintf(self._text, ctypes.c_size_t(len(self._text)), specifier, value)
        if size >= len(self._text):
            self._text = ctypes.create_string_buffer(size + 1)
            return self._format(specifier, value)
        return memoryview(self._text)[:size].tobytes()

    def string(self, pointer: int) -> bytes:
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


def _fixed(text: bytes) -> _Piece:
    return lambda bits: text


def _refused(specifier: re.Match[bytes], error: _BadSpecifier) -> bytes:
    return specifier[0] + f"({error})".encode()
