"""Prepares a program's source files for display, so that a position's file and line find the right text."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from clscope._compiler.frontend.units import UNNAMED
from clscope._compiler.readers.common.files import decoded

_LINE_DIRECTIVE = re.compile(r'^[ \t]*#[ \t]*(?:line)?[ \t]*(\d{1,6})\b(?:[ \t]+"(.*?)")?', re.MULTILINE)


def tidy_name(name: str) -> str:
    """Return one spelling of a file's name, however an `#include` reached it."""
    return os.path.normpath(name) if name else UNNAMED


def presumed_sources(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return each file's text, with every line where `#line` directives say that it is."""
    texts: dict[str, str] = {}
    moved: dict[str, dict[int, str]] = {}
    for name, data in files.items():
        text = decoded(data)
        if not _LINE_DIRECTIVE.search(text):
            texts[tidy_name(name)] = text
            continue
        lines, number = moved.setdefault(tidy_name(name), {}), 1
        for line in text.split("\n"):
            if directive := _LINE_DIRECTIVE.match(line):
                number = int(directive[1])
                if directive[2] is not None:
                    lines = moved.setdefault(tidy_name(directive[2].replace("\\\\", "\\")), {})
            else:
                lines[number] = line
                number += 1
    for name, lines in moved.items():
        texts.setdefault(name, "\n".join(lines.get(n, "") for n in range(1, max(lines, default=0) + 1)))
    return texts
