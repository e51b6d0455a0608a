"""Finds the line of source for an address in a native program, with the tools of binutils.

In a DWARF 5 line table, code belongs to file 1 until the table names another. Some releases of `addr2line`,
2.40 among them, take it for file 0, the one that was compiled. The two differ when a header's function comes
first, so those stretches of code are read from the table itself.
"""

from __future__ import annotations

import os
import re
from functools import cache
from typing import NamedTuple

_TOOL_SECONDS = 10
# A row of the table of folders or of files: its number, a file's folder, and the name.
_ROW = re.compile(
    r"^  (\d+)\t(?:(\d+)[\t ])?(?:0x[0-9a-f]{1,32}[\t ])?(?:\(indirect[^)]*\): )?(.*)$", re.MULTILINE
)
_ADDRESS = re.compile(r" to (0x[0-9a-f]+)")
_NEW_ROW = re.compile(r"\]  (?:Special opcode|Copy).*")


class _Stretch(NamedTuple):
    """Addresses whose code comes from one file."""

    addresses: range
    file: str


@cache
def source_line(binary: str, address: int) -> tuple[str, int]:
    """Return the file and the line of an address, or an empty name and 0."""
    place = _output("addr2line", "-e", binary, hex(address)).partition(" (discriminator")[0]
    file, _, line = place.strip().rpartition(":")
    if not line.isdecimal() or not int(line):
        return "", 0
    return next((each.file for each in _opening_stretches(binary) if address in each.addresses), file), int(
        line
    )


@cache
def _opening_stretches(binary: str) -> list[_Stretch]:
    """Return the code that opens each sequence of the line tables, before any file is named."""
    stretches = []
    for table in _output("readelf", "--debug-dump=rawline", binary).split("The Directory Table")[1:]:
        head, _, program = table.partition("Line Number Statements:")
        if file := _first_file(head):
            for sequence in program.split("End of Sequence"):
                if addresses := _before_a_file_is_named(sequence):
                    stretches.append(_Stretch(addresses, file))
    return stretches


def _first_file(head: str) -> str | None:
    """Return the path of file 1, if the table is of DWARF 5, which counts its folders from 0."""
    folder_rows, _, file_rows = head.partition("The File Name Table")
    folders = {number: name for number, _, name in _ROW.findall(folder_rows)}
    for number, folder, name in _ROW.findall(file_rows):
        if number == "1" and "0" in folders and folder in folders:
            return os.path.join(folders["0"], folders[folder] if folder != "0" else "", name)
    return None


def _before_a_file_is_named(sequence: str) -> range:
    """Return the addresses up to the first row that follows a change of file."""
    before, _, after = sequence.partition("Set File Name")
    if not _NEW_ROW.search(before):
        return range(0)
    next_row = _NEW_ROW.search(after)
    addresses = _ADDRESS.findall(before + after[: next_row.end() if next_row else None])
    return range(int(addresses[0], 16), int(addresses[-1], 16)) if addresses else range(0)


def _output(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TOOL_SECONDS,
            env=os.environ | {"LC_ALL": "C"},
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)
