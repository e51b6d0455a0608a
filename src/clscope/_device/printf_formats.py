"""The conversion specifiers of OpenCL C's printf, and whether those of a format fit a call's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clscope._base.scalars import SCALAR_TYPES
from clscope._ir.details import Shape

SPECIFIER = re.compile(
    rb"%(?P<flags>[-+ #0]*)(?P<width>\d*)(?:\.(?P<precision>\d*))?(?:v(?P<lanes>\d+))?"
    rb"(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<conversion>[diouxXfFeEgGaAcsp%])"
)
_ANY_SPECIFIER = re.compile(SPECIFIER.pattern + rb"|%[-+ #.*\d]*[a-zA-Z]?")
_ON_FLOATS, _ON_INTEGERS = "fFeEgGaA", "diouxX"
_VECTOR_LENGTHS = {1: "hh", 2: "h", 4: "hl", 8: "l"}  # by the bytes in a lane


class Misfit(NamedTuple):
    """A specifier whose effect is undefined, the rest of a sentence about it, and what to change."""

    specifier: str
    complaint: str
    mend: str


class FormatUse(NamedTuple):
    """A format that the printf at `site` was given, with the shapes of its other arguments."""

    site: int
    format: bytes
    arguments: Sequence[Shape]
    calls: int


def misfits(format: bytes, arguments: Sequence[Shape]) -> Iterator[Misfit]:
    """Yield what is wrong with a call. Arguments that are left over are allowed."""
    remaining = iter(arguments)
    for match in _ANY_SPECIFIER.finditer(format):
        text = match[0].decode()
        if text == "%%":
            continue
        if match["conversion"] in (None, b"%"):
            mend = "write the width as a number" if "*" in text else "write `%%` for a percent sign"
            yield Misfit(text, "is no conversion of OpenCL C", mend)
            return  # nothing says which arguments the rest of the format takes
        if (argument := next(remaining, None)) is None:
            yield Misfit(text, "has no argument", "pass one for each conversion")
            return
        given = "".join((match[part] or b"").decode() for part in ("lanes", "length"))
        conversion = match["conversion"].decode()
        conversions, modifiers = _suitable(argument)
        if conversion not in conversions or given not in modifiers:
            letter = conversion if conversion in conversions else conversions[0]
            right = text[
                : match.end("precision" if match["precision"] is not None else "width") - match.start()
            ]
            right += f"{'v' * (argument.lanes > 1 and not argument.space)}{modifiers[0]}{letter}"
            yield Misfit(text, f"is given {_described(argument)}", f"write `{right}`")


def _suitable(argument: Shape) -> tuple[str, Sequence[str]]:
    """Return the conversions that take an argument, and the lanes and lengths that go with them."""
    scalar = SCALAR_TYPES.get(argument.scalar)
    if argument.space or scalar is None:
        return "ps", [""]
    conversions = _ON_FLOATS if scalar.kind == "float" else _ON_INTEGERS
    if argument.lanes > 1:
        return conversions, [f"{argument.lanes}{_VECTOR_LENGTHS[scalar.size]}"]
    if scalar.kind == "float":
        return conversions, ["", "l"]  # C allows `%lf`, and so do the drivers
    return (conversions, ["l", "z", "t"]) if scalar.size == 8 else (conversions + "c", ["", "h", "hh"])


def _described(argument: Shape) -> str:
    """A call does not record whether an integer is signed, nor that a `double` was a `float`."""
    scalar = SCALAR_TYPES.get(argument.scalar)
    if argument.space or scalar is None:
        return "a pointer"
    if argument.lanes > 1:
        lanes = f"`{scalar.name}`" if scalar.kind == "float" else f"{scalar.bits}-bit integers"
        return f"a vector of {argument.lanes} {lanes}"
    if scalar.kind == "float":
        return "a floating-point number"
    return "a 64-bit integer, such as a `size_t`" if scalar.size == 8 else "an integer of at most 32 bits"
