"""Points findings at the files that `--save-source` has written.

This is done only as a finding is shown, so suppressions match the same names with the option as without it.
"""

from __future__ import annotations

import os
import re

from clscope._base.errors import UserError
from clscope._device.saved_sources import saved_path
from clscope._findings.record import FindingRecord, LocationRecord, Related


class SavedPlaces:
    """Renames the files in findings. With no folder it changes nothing."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        try:
            if folder:
                os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise UserError(f"--save-source cannot make the folder {folder}: {error.strerror}") from None

    def finding(self, finding: FindingRecord) -> FindingRecord:
        if not (self._folder and finding.program):
            return finding

        def renamed(name: str) -> str:
            path = saved_path(self._folder, finding.program, name)
            return path if name and os.path.isfile(path) else name

        def in_text(text: str) -> str:
            return re.sub(r"(<[^<>]+>|[^\s(]+)(?=:\d)", lambda place: renamed(place[0]), text)

        def moved(at: LocationRecord) -> LocationRecord:
            stack = tuple(frame._replace(file=renamed(frame.file)) for frame in at.stack)
            return at._replace(file=renamed(at.file), stack=stack)

        if mend := finding.mend:
            mend = mend._replace(hunks=tuple(hunk._replace(file=renamed(hunk.file)) for hunk in mend.hunks))
        return finding._replace(
            message=in_text(finding.message),
            locations=tuple(map(moved, finding.locations)),
            landmarks=tuple(map(moved, finding.landmarks)),
            mend=mend,
            notes=tuple(map(in_text, finding.notes)),
            related=tuple(map(self.related, finding.related)),
        )

    def related(self, related: Related) -> Related:
        return related._replace(finding=self.finding(related.finding))
