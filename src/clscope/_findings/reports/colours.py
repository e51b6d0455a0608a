"""The colours of text on a terminal."""

from __future__ import annotations

import os
from typing import TextIO

# Each style's parameters in an ANSI escape sequence.
_STYLES = {
    "error": "1;31",
    "warning": "1;33",
    "note": "1;36",
    "good": "1;32",
    "strong": "1",
    "gutter": "1;34",
    "primary": "1;31",
    "secondary": "1;34",
    "added": "32",
    "removed": "31",
    "faint": "2",
}


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style and text else text


def wants_colour(choice: str, stream: TextIO) -> bool:
    if choice != "auto":
        return choice == "always"
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
