"""Where in the host program a call was made."""

from __future__ import annotations

import linecache
import os
from typing import NamedTuple

from clscope._findings.record import LocationRecord
from clscope._host.opencl.source_lines import source_line


class CallSite(NamedTuple):
    """An API function, and where it was called: a line of a script, or else an address in a binary."""

    function: str
    file: str = ""
    address: int = 0
    line: int = 0

    def locations(self, label: str) -> tuple[LocationRecord, ...]:
        """Return the line of source, if it is known."""
        file, line = (self.file, self.line) if self.line else source_line(self.file, self.address)
        if not line:
            return ()
        source = linecache.getline(file, line).rstrip()
        shown = file.removeprefix(os.path.join(os.getcwd(), ""))
        column = source.find(self.function) + 1
        return (LocationRecord(shown, line, column, label, source=source, api_call=self.function),)

    def notes(self) -> tuple[str, ...]:
        """Return what can be said of a call that has no line of source."""
        if not self.file or self.locations(""):
            return ()
        place = f"{os.path.basename(self.file)}+{self.address:#x}"
        return (f"{self.function} was called at {place}; with `-g` and addr2line its line is shown",)
