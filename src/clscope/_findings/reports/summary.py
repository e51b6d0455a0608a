"""The outcome of a whole run. Every report is made from this record."""

from __future__ import annotations

import signal
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from clscope._base.exit_status import crashed
from clscope._base.settings import CHECKS
from clscope._base.words import counted
from clscope._findings.profile import Profile
from clscope._findings.reach import Reach
from clscope._findings.record import FindingRecord


class Silenced(NamedTuple):
    """A finding that the user has silenced, with the place where they did so."""

    finding: FindingRecord
    by: str
    in_source: bool
    reason: str = ""


class Summary(NamedTuple):
    """What a run checked and found.

    `unlisted` counts the findings past `--max-errors`. `status` is the program's own exit status, and `used`
    says whether it loaded the driver. Under `--strict`, hazards are among the `findings`.
    """

    checks: frozenset[str]
    findings: tuple[FindingRecord, ...] = ()
    silenced: tuple[Silenced, ...] = ()
    unlisted: int = 0
    launches: int = 0
    unchecked_launches: int = 0
    notices: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    profiles: tuple[Profile, ...] = ()
    used: bool = True
    quick: bool = False
    status: int = 0
    hazards: tuple[FindingRecord, ...] = ()
    reach: Reach = Reach()
    notes: Mapping[str, str] = {}  # by a key that says which are the same

    @property
    def total(self) -> int:
        return len(self.findings) + self.unlisted

    @property
    def check_names(self) -> list[str]:
        return [name for name in CHECKS if name in self.checks]

    @property
    def why_unchecked(self) -> str:
        """Why nothing was checked, if that is so although checks were asked for."""
        if not self.used:
            return "the program never used the clscope device"
        if self.launches or self.errors or not self.checks:
            return ""
        return "--kernel matched no kernel that ran" if self.unchecked_launches else "no kernel was launched"

    @property
    def ending(self) -> str:
        """How the program ended, unless it ended well. What it did not get to run is unchecked."""
        if self.status - 128 in signal.valid_signals():
            cause = signal.strsignal(self.status - 128)
            return f"the program {'crashed' if crashed(self.status) else 'was stopped'} ({cause})"
        return f"the program ended with status {self.status}" if self.status else ""

    def headline(self) -> str:
        """Return the run in one line, such as `3 launches checked: 2 findings (mem: 1, races: 1)`."""
        launches = counted(self.launches, "launch", "launches")
        text = f"{launches} checked" if self.checks else f"{launches} run, with no checks"
        if self.quick:
            text += " (first and last groups only)"
        if self.unchecked_launches:
            text += f", {self.unchecked_launches:,} left out by --kernel"
        if self.total:
            tally = Counter(finding.check for finding in self.findings).most_common()
            tally += [("past --max-errors", self.unlisted)] if self.unlisted else []
            kinds = [name if n == self.total and not self.unlisted else f"{name}: {n:,}" for name, n in tally]
            text += f": {counted(self.total, 'finding')} ({', '.join(kinds)})"
        elif self.checks:
            text += ": no findings"
        if self.hazards:
            text += f", {counted(len(self.hazards), 'hazard')}"
        if self.silenced:
            text += f", {len(self.silenced):,} silenced"
        if self.errors:
            text += f"; {counted(len(self.errors), 'error')} kept it from checking everything"
        return text
