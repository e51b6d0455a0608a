"""Formats what kernels print.

OpenCL's printf is C's, with vectors. Each lane goes through the C library's own, so the text is exactly C's.
Where C would print rubbish, the specifier is printed with the reason, such as `%d(given float)`.
"""

from __future__ import annotations

import ctypes
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from clscope._device.addresses import AddressMap
from clscope._device.launch import BufferArgument, Launch, Run
from clscope._device.printf_formats import SPECIFIER
from clscope._ir.code import Instruction
from clscope._ir.details import Shape
from clscope._ir.module import Kernel
from clscope._ir.types import F16, F32, F64, PTR, Space, Type
from clscope._ir.values import OFFSET_BITS, Constant

_WIDEST_FIELD = 1 << 20
MOST_TEXT = 64 << 20
# A kernel that was stopped may have printed in an endless loop, and formatting must not undo the stop.
MOST_CALLS_IF_STOPPED = 100_000

_INTEGER_BITS = {None: 32, b"hh": 8, b"h": 16, b"hl": 32}  # every other length is 64 bits
_FLOAT_FORMATS = {F16: "<e", F32: "<f", F64: "<d"}
_snprintf = ctypes.CDLL(None).snprintf


class _PrintfArgument(NamedTuple):
    """An argument of printf, with the bit pattern of each of its lanes."""

    shape: Shape
    type: Type
    lanes: Sequence[int]


class _BadSpecifier(Exception):
    """A specifier that cannot be printed. The message says why."""


def render(kernel: Kernel, launch: Launch, run: Run) -> tuple[bytes, str | None]:
    """Return the text of a run's calls, in order, and a notice if it had to be cut short."""
    printer, instructions = _CallFormatter(kernel, launch), list(kernel.instructions())
    text = bytearray()
    for number, (site, bits) in enumerate(run.printed):
        if len(text) >= MOST_TEXT:
            return bytes(text), f"more than {MOST_TEXT >> 20} MiB was printed, and the rest was dropped"
        if number == MOST_CALLS_IF_STOPPED and run.stopped is not None:
            return bytes(text), f"only the first {number:,} calls of printf before the stop are shown"
        text += printer.call(instructions[site], bits)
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
        self._addresses = AddressMap(launch)

    def call(self, instruction: Instruction, bits: Sequence[int]) -> bytes:
        arguments = _arguments(instruction, bits)

        def replace(specifier: re.Match[bytes]) -> bytes:
            if specifier["conversion"] == b"%":
                return b"%"
            try:
                return self._convert(specifier, next(arguments, None))
            except _BadSpecifier as error:
                return specifier[0] + f"({error})".encode()

        try:
            return SPECIFIER.sub(replace, self.string(bits[0]))
        except _BadSpecifier as error:
            return f"(printf's format is {error})\n".encode()

    def _convert(self, specifier: re.Match[bytes], argument: _PrintfArgument | None) -> bytes:
        if argument is None:
            raise _BadSpecifier("no argument")
        if any(float(specifier[field] or 0) > _WIDEST_FIELD for field in ("width", "precision")):
            raise _BadSpecifier(f"wider than {_WIDEST_FIELD}")
        shape, type, lanes = argument
        conversion = specifier["conversion"]
        fits = type is PTR if conversion == b"s" else type.is_float == (conversion in b"fFeEgGaA")
        if not fits or float(specifier["lanes"] or 1) != len(lanes):
            raise _BadSpecifier(
                f"given {shape.scalar}{shape.lanes if shape.lanes > 1 else ''}{'*' * (type is PTR)}"
            )
        precision = b"" if specifier["precision"] is None else b"." + specifier["precision"]
        start = b"%" + specifier["flags"] + specifier["width"] + precision
        return b",".join(self._lane(start, specifier["length"], conversion, type, lane) for lane in lanes)

    def _lane(self, start: bytes, length: bytes | None, conversion: bytes, type: Type, bits: int) -> bytes:
        if type.is_float:
            (number,) = struct.unpack(_FLOAT_FORMATS[type], bits.to_bytes(type.size, "little"))
            return _format_with_libc(start + conversion, ctypes.c_double(number))
        if conversion == b"s":
            return _format_with_libc(start + b"s", self.string(bits) if bits else b"(null)")
        if conversion == b"p":
            return _format_with_libc(start + b"s", b"0x%016x" % bits)
        if conversion == b"c":
            return _format_with_libc(start + b"c", bits & 0xFF)
        unused = 64 - min(_INTEGER_BITS.get(length, 64), type.bits)
        shifted = Constant(PTR, bits << unused & PTR.mask)
        value = (shifted.signed if conversion in b"di" else shifted.bits) >> unused
        return _format_with_libc(start + b"ll" + conversion, ctypes.c_longlong(value))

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


def _arguments(instruction: Instruction, bits: Sequence[int]) -> Iterator[_PrintfArgument]:
    assert instruction.op == "printf"
    lanes = zip(instruction.args[1:], bits[1:], strict=True)
    for shape in instruction.detail.parameters[1:]:
        operands, values = zip(*islice(lanes, 1 if shape.space else shape.lanes), strict=True)
        yield _PrintfArgument(shape, operands[0].type, values)


def _format_with_libc(specifier: bytes, value: object) -> bytes:
    size = _snprintf(None, ctypes.c_size_t(0), specifier, value)
    text = ctypes.create_string_buffer(size + 1)
    _snprintf(text, ctypes.c_size_t(size + 1), specifier, value)
    return text.raw[:size]
