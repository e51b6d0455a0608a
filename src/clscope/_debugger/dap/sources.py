"""Turns a program's files and lines into ones that an editor can open.

A program that was built from a string has no file. If a file on disk holds that string, as a `.cl` file or
inside the host's source, the editor is sent there. Otherwise it is given the text, by a number.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from clscope._base.errors import UserError
from clscope._debugger.dap.wire import Body, Fields
from clscope._debugger.lines import ALIKE, follow_line, is_same_file, is_unnamed, likeness, text_on_disk

_MOST_SOUGHT_IN_A_FOLDER = 200


class EditorSources:
    """The files that the editor has named, those that lie beside the program, and the numbered texts."""

    def __init__(self) -> None:
        self._on_disk: dict[str, str] = {}
        self._numbered: list[tuple[str, str]] = []
        self._workspace = os.path.join(os.getcwd(), "")  # the folder that the editor has started us in

    def look_beside(self, paths: Iterable[str]) -> None:
        """Take note of the `.cl` files in the working folder, and beside any of these that are files."""
        folders = {Path.cwd(), *(Path(each).absolute().parent for each in paths if os.path.isfile(each))}
        for folder in sorted(folders):
            for path in map(str, islice(folder.glob("*.cl"), _MOST_SOUGHT_IN_A_FOLDER)):
                self._on_disk.setdefault(path, text_on_disk(path))

    def named_by(self, source: Fields) -> tuple[str, str]:
        """Return the name and the text of a source that the editor speaks of."""
        if number := source.get("sourceReference", int, 0):
            if not 0 < number <= len(self._numbered):
                raise UserError(f"There is no source {number}.")
            return self._numbered[number - 1]
        path = source.get("path", str)
        self._on_disk[path] = text_on_disk(path)
        return path, self._on_disk[path]

    def locate(self, texts: Mapping[str, str], file: str, line: int) -> tuple[Body, int]:
        """Return the editor's source and line for a line of a program, whose files have these `texts`."""
        text = texts.get(file, "")
        if not is_unnamed(file) and os.path.isfile(file):
            return _by_path(os.path.abspath(file)), line
        for path in sorted(self._on_disk, key=lambda path: -likeness(text, self._on_disk[path])):
            if is_same_file(path, file) or likeness(text, self._on_disk[path]) >= ALIKE:
                followed = follow_line(text or self._on_disk[path], self._on_disk[path], line)
                if not followed.has_changed:
                    return _by_path(path), followed.line
        if (file, text) not in self._numbered:
            self._numbered.append((file, text))
        name = f"{file.strip('<>')}.cl" if is_unnamed(file) else os.path.basename(file)
        return {"name": name, "sourceReference": self._numbered.index((file, text)) + 1}, line

    def link_to(self, texts: Mapping[str, str], file: str, line: int) -> str:
        """Return a line of a program as text that an editor makes a link of, such as `./blur.cl:12`."""
        source, line = self.locate(texts, file, line)
        path: str = source.get("path") or source["name"]
        is_inside = path.startswith(self._workspace)
        return f"{'./' * is_inside}{path.removeprefix(self._workspace)}:{line}"


def _by_path(path: str) -> Body:
    return {"name": os.path.basename(path), "path": path}
