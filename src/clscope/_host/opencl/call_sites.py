"""Where in the host program a call was made."""

from __future__ import annotations

import linecache
import os
from functools import cache
from typing import NamedTuple

from clscope._findings.record import LocationRecord

_ADDR2LINE_SECONDS = 10


class CallSite(NamedTuple):
    """An API function, and where it was called: a line of a script, or else an address in a binary."""

    function: str
    file: str = ""
    address: int = 0
    line: int = 0

    def locations(self, label: str) -> tuple[LocationRecord, ...]:
        """Return the line of source, if it is known."""
        file, line = (self.file, self.line) if self.line else _source_line(self.file, self.address)
        if not line:
            return ()
        source = linecache.getline(file, line).rstrip()
        shown = file.removeprefix(os.path.join(os.getcwd(), ""))
        return (LocationRecord(shown, line, source.find(self.function) + 1, label, source=source),)

    def notes(self) -> tuple[str, ...]:
        """Return what can be said of a call that has no line of source."""
        if not self.file or self.locations(""):
            return ()
        place = f"{os.path.basename(self.file)}+{self.address:#x}"
        return (f"{self.function} was called at {place}; with `-g` and addr2line its line is shown",)


@cache
def _source_line(binary: str, address: int) -> tuple[str, int]:
    import subprocess

    try:
        command = ["addr2line", "-e", binary, hex(address)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ADDR2LINE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return "", 0
    file, _, line = os.fsdecode(done.stdout).partition(" (discriminator")[0].strip().rpartition(":")
    return (file, int(line)) if line.isdecimal() else ("", 0)
