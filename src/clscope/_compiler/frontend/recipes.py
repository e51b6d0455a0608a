"""All that a unit was compiled from, so that it can be compiled again with a change."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.frontend.units import Translator


class Recipe(NamedTuple):
    """The inputs of one compilation, and the `directory` from which its relative paths start.

    One of the `headers` that is named by an absolute path stands in for the file at that path.
    """

    source: bytes
    options: CompileOptions
    name: str
    headers: Mapping[str, bytes]
    via_spirv: Translator | None
    directory: str

    def from_here(self) -> Recipe:
        """Return a recipe that finds the same headers from the present directory."""
        if self.directory == working_directory():
            return self
        folders = tuple(os.path.join(self.directory, each) for each in (*self.options.folders, ""))
        return self._replace(options=self.options._replace(folders=folders), directory=working_directory())


def working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been removed
        return ""
