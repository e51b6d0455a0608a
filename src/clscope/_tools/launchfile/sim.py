"""Reads Oclgrind's launch files.

    file     = program kernel gx gy gz lx ly lz argument*
    argument = "<" attribute* ">" value*

The kernel's signature says what each argument is, so the program is built as soon as its name is read.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from clscope._base.errors import UserError
from clscope._base.scalars import SCALAR_TYPES
from clscope._base.words import counted
from clscope._device.launch import LocalMemory
from clscope._device.launch_builder import LaunchBuilder, check_argument_size
from clscope._device.limits import limits_of
from clscope._device.program import LinkedProgram
from clscope._ir.module import Parameter
from clscope._ir.types import Space
from clscope._session.device import Device
from clscope._tools.launchfile.elements import Element, ValueList, element_of
from clscope._tools.launchfile.plan import PlannedBuffer, PlannedLaunch

MOST_BYTES = 256 << 20
_WORD = re.compile(r"[<>]|[^\s<>]+")
_COMMENT = re.compile(r"#.*")
_LONG_WORD = re.compile(r"(`[^\s`]{100})[^\s`]+")
_WITH_VALUES = ("size", "fill", "range")
_FLAGS = ("noinit", "null", "dump", "hex", "ro", "wo")
_ONLY_FOR_BUFFERS = ("noinit", "null", "dump", "ro", "wo")
_EXCLUSIVE = (
    ("fill", "range", "noinit", "null"),
    ("null", "size"),
    ("null", "dump"),
    ("ro", "wo"),
    tuple(SCALAR_TYPES),
)


class SimFileReader:
    """Reads a launch file one word at a time."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                text = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        if len(text) > MOST_BYTES:
            raise UserError(f"{path}: a launch file can have at most {MOST_BYTES >> 20} MiB")
        if "\0" in text:
            raise UserError(f"{path}:1: a launch file is text in UTF-8, and this is UTF-16 or not text")
        self._text = _COMMENT.sub("", text)
        self._place = 0  # just past the last word taken

    @property
    def line(self) -> int:
        """The line of the last word taken."""
        return self._text.count("\n", 0, self._place) + 1

    def peek(self) -> str:
        """Return the next word, or nothing at the end."""
        word = _WORD.search(self._text, self._place)
        return word[0] if word else ""

    def take(self, what: str) -> str:
        if not (word := _WORD.search(self._text, self._place)):
            raise UserError(f"the file ends where {what} should be")
        self._place = word.end()
        return word[0]

    def take_values(self, element: Element, count: int) -> bytes:
        values = ValueList(element, min(count, len(self._text)))  # the file cannot hold more
        self._place = values.read(self._ascii, self._place)
        while len(values) < count:
            if self.peek() in ("<", ""):
                needed = f"{counted(count, 'value')} of type `{element.name}`"
                raise UserError(f"{count * element.size:,} bytes need {needed}, not {len(values):,}")
            values.add(self.take(""))
            self._place = values.read(self._ascii, self._place)
        return values.packed()

    @cached_property
    def _ascii(self) -> bytes:
        """The text with one byte for each character."""
        return self._text.encode("ascii", "replace")

    def take_program(self) -> str:
        """Return the path of the program, which is beside the launch file or in the working directory."""
        with self.locating_errors():
            name = self.take("the program's file name")
            line = self._text.split("\n", self.line)[self.line - 1].strip()
            for spelling in (name, line):  # a name with spaces fills its line
                for path in (os.path.join(os.path.dirname(self.path), spelling), spelling):
                    if os.path.isfile(path):
                        for _ in _WORD.findall(spelling)[1:]:
                            self.take("the program's file name")
                        return os.path.normpath(path) if ".." not in path else path
            raise UserError(f"the program `{name}` is neither beside this file nor in the working directory")

    @contextmanager
    def locating_errors(self, subject: str = "") -> Iterator[None]:
        """Put the file and the line in front of an error."""
        try:
            yield
        except UserError as error:
            complaint = _LONG_WORD.sub(r"\1...", str(error))
            raise UserError(f"{self.path}:{self.line}: {subject}{complaint}") from None


def read_sim(path: str, device: Device, build: Callable[[str], LinkedProgram]) -> PlannedLaunch:
    """Return the launch that a file describes. `build` builds the program that it names."""
    words = SimFileReader(path)
    program = build(words.take_program())
    with words.locating_errors():
        builder = LaunchBuilder(program, words.take("the kernel's name"), limits_of(device.settings))
        global_size, local_size = (
            [_whole(words, f"the {kind} size in {axis}") for axis in "xyz"] for kind in ("global", "local")
        )
        range = builder.choose_range(global_size, local_size)
    signature = builder.signature
    arguments = []
    for index, parameter in enumerate(signature.parameters):
        with words.locating_errors(f"argument {index} (`{parameter.name}`): "):
            arguments.append(_argument(words, parameter, device))
    if words.peek() == "<":
        words.take("")
        takes = counted(len(arguments), "argument")
        raise UserError(f"{path}:{words.line}: `{signature.name}` takes {takes}, and this is one more")
    if words.peek():  # Oclgrind lets this pass
        extra = words.take("")
        device.notice(
            f"{path}:{words.line}: the last argument is complete, so `{extra[:40]}` and the rest are ignored"
        )
    return PlannedLaunch(builder, range, tuple(arguments))


def _whole(words: SimFileReader, what: str) -> int:
    word = words.take(what)
    if not re.fullmatch(r"[0-9]{1,20}", word):
        raise UserError(f"{what} should be a whole number, not `{word}`; all six sizes are needed")
    return int(word)


def _argument(
    words: SimFileReader, parameter: Parameter, device: Device
) -> PlannedBuffer | LocalMemory | bytes | None:
    header = _header(words)
    _check_header(header, parameter)
    if "null" in header:
        return None
    if not re.fullmatch(r"[0-9]{1,20}", header.get("size", "")):
        raise UserError("the header needs `size=N`, a decimal number of bytes")
    size = int(header["size"])
    if parameter.kind == "local" or (parameter.kind == "buffer" and size):  # Oclgrind allows an empty buffer
        check_argument_size(parameter, size, limits_of(device.settings))
    if parameter.kind == "local":
        return LocalMemory(size)
    element = _element(header, parameter, size)
    if parameter.kind == "buffer":
        data = None if "noinit" in header else _data(words, header, element, size)
        return PlannedBuffer(
            size, data, "wo" not in header, "ro" not in header, element if "dump" in header else None
        )
    least = parameter.size * 3 // 4 if parameter.lanes == 3 else parameter.size
    if parameter.kind == "sampler":
        least = 4
    if not least <= size <= max(parameter.size, 1024):
        raise UserError(f"`{parameter.type_name}` has {counted(parameter.size, 'byte')}, not {size:,}")
    if size > parameter.size:  # Oclgrind lets this pass too
        device.notice(
            f"{words.path}:{words.line}: `{parameter.name}` uses only {parameter.size} of its {size} bytes"
        )
    data = _data(words, header, element, size)
    return (data * (size // len(data)))[: parameter.size].ljust(parameter.size, b"\0")


def _header(words: SimFileReader) -> dict[str, str]:
    if (word := words.take("its header, such as <size=16>,")) != "<":
        raise UserError(
            f"`{word}` stands where its header, such as <size=16>, should be; is it a value too many?"
        )
    header: dict[str, str] = {}
    while (word := words.take("the `>` that ends its header")) != ">":
        if word == "<":
            raise UserError("its header has no closing `>`")
        name, equals, value = ("dump", "", "") if word.startswith("dump") else word.partition("=")
        if name not in (*_WITH_VALUES, *_FLAGS, *SCALAR_TYPES):
            known = ", ".join([*(f"{each}=" for each in _WITH_VALUES), *_FLAGS])
            raise UserError(f"`{word}` is neither a type nor one of {known}")
        if name in _WITH_VALUES and not value:
            raise UserError(f"`{name}` needs a value, with no spaces: `{name}=...`")
        if equals and name not in _WITH_VALUES:
            raise UserError(f"`{name}` takes no value")
        if header.setdefault(name, value) != value:
            raise UserError(f"`{name}` is given twice")
    return header


def _check_header(header: dict[str, str], parameter: Parameter) -> None:
    if parameter.kind == "image":
        raise UserError("a launch file cannot describe an image; use a host program, or a capture")
    for names in _EXCLUSIVE:
        if len(given := [name for name in names if name in header]) > 1:
            raise UserError(f"`{given[0]}` and `{given[1]}` exclude each other")
    for name in _ONLY_FOR_BUFFERS:
        if name in header and parameter.kind != "buffer":
            raise UserError(
                f"`{name}` is only for buffers, and this is {parameter.space} `{parameter.type_name}`"
            )
        if name in header and name in ("ro", "wo") and parameter.space is not Space.GLOBAL:
            raise UserError(f"`{name}` is only for global buffers")


def _element(header: dict[str, str], parameter: Parameter, size: int) -> Element:
    element = next((Element(name) for name in SCALAR_TYPES if name in header), None) or element_of(parameter)
    if element is None:
        raise UserError(
            f"`{parameter.type_name}` needs the type of its values in the header, as in <size={size} uint>"
        )
    if size % element.size:
        unit = f"{element.size}, the size of `{element.name}`"
        raise UserError(f"the size is in bytes, and {size:,} is no multiple of {unit}")
    return element._replace(hex="hex" in header)


def _data(words: SimFileReader, header: dict[str, str], element: Element, size: int) -> bytes:
    """Return the argument's bytes, or for `fill`, those of one element."""
    count = size // element.size
    if "fill" in header:
        return element.pack(element.read(header["fill"]))
    if "range" in header:
        if size > MOST_BYTES:
            raise UserError(f"a range can fill at most {MOST_BYTES >> 20} MiB")
        return element.pack_range(header["range"], count)
    return words.take_values(element, count)
