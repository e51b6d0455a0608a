"""The files that one module's positions name."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache

from clscope._ir.types import Position

_STATEMENT_LINES = 3
_MOST_BYTES = 16 << 20


class SourceFiles:
    """The source files of one module.

    Each gets a name that no other text in `texts` has, and its text is added there.
    All the modules of a program share `texts`, and several of them may have been compiled from strings.
    `zero_divisions` are the lines where our compiler divided by a constant zero; None for any other's code.
    """

    def __init__(
        self,
        given: Mapping[str, str],
        texts: dict[str, str],
        zero_divisions: Collection[tuple[str, int]] | None,
    ) -> None:
        self.texts, self.compiled_here = texts, zero_divisions is not None
        self._names: dict[str, str] = {}
        self._wide_lines: dict[str, list[bytes]] = {}
        for name, text in given.items():
            self.name(name, text)
        self._zero_divisions = {(self.name(file), line) for file, line in zero_divisions or ()}

    def divides_by_zero(self, at: Position) -> bool:
        """Say whether the statement at a position divides by a constant zero, which compilers fold away."""
        return any((at.file, at.line + below) in self._zero_divisions for below in range(_STATEMENT_LINES))

    def name(self, path: str, text: str = "", md5: str = "") -> str:
        """Return the name for a path. The first text that is given for it, or found by checksum, counts."""
        path = os.path.normpath(path) if path else ""
        if md5 and not text and path not in self._names:
            text = _unchanged_text(path, md5)
        if text and path not in self._names:
            name, number = path, 1
            while self.texts.setdefault(name, text) != text:
                number += 1
                name = f"{path[:-1]} {number}>" if path.endswith(">") else f"{path} ({number})"
            self._names[path] = name
            if not text.isascii():  # a replacement character stands for one byte that was not UTF-8
                self._wide_lines[name] = text.replace("\ufffd", "?").encode(errors="replace").split(b"\n")
        return self._names.get(path, path)

    def position(self, name: str, line: int, column: int, function: str) -> Position:
        """Compilers count a column in bytes, and people in characters."""
        if name in self._wide_lines and column and 0 < line <= len(lines := self._wide_lines[name]):
            before = lines[line - 1][: column - 1]
            column -= len(before) - len(before.decode(errors="replace"))
        return Position(name, line, column, function)


def decoded(data: bytes) -> str:
    """Return a source file's text, with its lines as a compiler counts them."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=64)
def _unchanged_text(path: str, md5: str) -> str:
    """Return the text of a file that is still the one that a module was compiled from."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read(_MOST_BYTES)
            if hashlib.md5(data, usedforsecurity=False).hexdigest() == md5:
                return decoded(data)
    return ""
