"""Prepares a program's source files for display, so that a position's file and line find the right text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clscope._compiler.frontend.units import UNNAMED
from clscope._compiler.readers.common.files import decoded

_LINE_DIRECTIVE = re.compile(r'^[ \t]*#[ \t]*(?:line)?[ \t]*(\d{1,6})\b(?:[ \t]+"(.*?)")?', re.MULTILINE)


def tidy_name(name: str) -> str:
    """Return one spelling of a file's name, however an `#include` reached it."""
    return os.path.normpath(name) if name else UNNAMED


class PlacedLine(NamedTuple):
    """A line of text, with the file and the number that positions give it. A `#line` itself has no file."""

    file: str
    line: int
    text: str


def placed_lines(name: str, text: str) -> Iterator[PlacedLine]:
    number = 1
    for line in text.split("\n"):
        if directive := _LINE_DIRECTIVE.match(line):
            yield PlacedLine("", 0, line)
            number = int(directive[1])
            if directive[2] is not None:
                name = tidy_name(directive[2].replace("\\\\", "\\"))
        else:
            yield PlacedLine(name, number, line)
            number += 1


def presumed_sources(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return each file's text, with every line where `#line` directives say that it is."""
    texts: dict[str, str] = {}
    moved: dict[str, dict[int, str]] = {}
    for name, data in files.items():
        text = decoded(data)
        if not _LINE_DIRECTIVE.search(text):
            texts[tidy_name(name)] = text
            continue
        moved.setdefault(tidy_name(name), {})
        for file, number, line in placed_lines(tidy_name(name), text):
            if file:
                moved.setdefault(file, {})[number] = line
    for name, lines in moved.items():
        texts.setdefault(name, "\n".join(lines.get(n, "") for n in range(1, max(lines, default=0) + 1)))
    return texts
