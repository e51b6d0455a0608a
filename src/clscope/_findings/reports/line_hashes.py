"""The hash by which GitHub's code scanning recognises a line from one commit to the next.

It covers the 100 characters from the start of the line, less spaces and tabs. GitHub's upload action works it
out as well, and warns if a report has any other value.
"""

from __future__ import annotations

import os
import re
from collections import Counter

_WINDOW, _BASE = 100, 37
_END_OF_FILE = "\uffff"


class LineHashes:
    """The hashes of the lines of files, each of which is read once."""

    def __init__(self) -> None:
        self._windows: dict[str, list[tuple[str, int]]] = {}

    def of(self, path: str, line: int) -> str | None:
        """Return a line's hash, or None if there is no such file or line."""
        if path not in self._windows:
            self._windows[path] = _windows(path)
        if not 0 < line <= len(self._windows[path]):
            return None
        window, repeat = self._windows[path][line - 1]
        total = 0
        for unit in memoryview(window.encode("utf-16")[2:]).cast("H")[:_WINDOW]:
            total = (total * _BASE + unit) % 2**64
        return f"{total:x}:{repeat}"


def _windows(path: str) -> list[tuple[str, int]]:
    """Return the text that each line's hash covers, and how many lines so far have had the same."""
    if not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = re.sub("[ \t]", "", file.read()) + _END_OF_FILE
    except OSError:
        return []
    seen: Counter[str] = Counter()
    windows = []
    for start in (0, *(ending.end() for ending in re.finditer("\n", text))):
        seen[window := text[start : start + _WINDOW].ljust(_WINDOW, "\0")] += 1
        windows.append((window, seen[window]))
    return windows
