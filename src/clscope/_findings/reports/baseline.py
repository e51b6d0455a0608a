"""`--write-suppressions`: rules that silence just one run's findings, so that only new ones fail later.

A rule knows its finding by the text of its lines and not by their numbers, so it survives when they move.
"""

from __future__ import annotations

import glob
import json
import os
import re

from clscope._base.errors import UserError
from clscope._findings.record import FindingRecord
from clscope._findings.reports.suppressions import FORMAT, lines_of

_HEADING = "# Known findings, written by `clscope --write-suppressions`. Give this file to --suppressions."


class Baseline:
    """The rules for the findings so far. The file keeps its old rules until `write`."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self._rules: set[str] = set()
        self._save("a", "")  # so that a bad path fails before a long run

    def add(self, finding: FindingRecord) -> None:
        """Add a finding, and what is listed under it, which would otherwise take its place."""
        keys: dict[str, str | list[str]] = {"check": finding.check, "kind": glob.escape(finding.kind)}
        first = finding.locations[0] if finding.locations else None
        if first and first.file:
            keys["source"] = glob.escape(os.path.basename(first.file))
        if first and first.function:
            keys["function"] = glob.escape(first.function)
        if finding.variable:
            keys["variable"] = glob.escape(finding.variable)
        if lines := lines_of(finding):
            keys["lines"] = list(lines)
        else:
            keys["kernel"] = glob.escape(finding.kernel or "")
            keys["message"] = re.sub(r"0x[\da-f]+|\d[\d,]*", "*", glob.escape(finding.message))
        self._rules.add("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
        for related in finding.related:
            self.add(related.finding)

    def write(self) -> int:
        """Replace the file, and return how many rules it has."""
        rules = "".join(f"\n[[suppress]]\n{rule}" for rule in sorted(self._rules))
        self._save("w", f"{_HEADING}\nformat = {FORMAT}\n{rules}")
        return len(self._rules)

    def _save(self, mode: str, text: str) -> None:
        try:
            with open(self.path, mode, encoding="utf-8", errors="replace") as file:
                file.write(text)
        except OSError as error:
            raise UserError(f"cannot write the suppressions file {self.path}: {error.strerror}") from None


def _toml(value: str | list[str]) -> str:
    """JSON's strings and lists are TOML's, except that TOML allows no bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
