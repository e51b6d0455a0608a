"""The JSON line that each case gives, and the file that keeps them so that a batch can resume."""

from __future__ import annotations

import fcntl
import json
import os
import stat
from collections.abc import Iterator
from typing import Any, Literal, get_args

from clscope._base.errors import UserError
from clscope._findings.reach import NO_REACH
from clscope._findings.reports.as_json import from_json
from clscope._tools.batch.cases import Case

FORMAT = 1
CaseStatus = Literal["clean", "findings", "timeout", "build-error", "compiler-crash", "input-error", "crash"]
ResultLine = dict[str, Any]

_OPENING = b'{"format": '
_TYPES = {"case": str, "status": str, "digest": str, "message": str, "findings": list, "launches": int}


def make_line(case: Case, status: CaseStatus, message: str = "", **details: object) -> ResultLine:
    return {
        "format": FORMAT,
        "case": case.path,
        "status": status,
        "message": message,
        "findings": [],
        "hazards": [],
        "warnings": [],
        "notes": [],
        "launches": 0,
        **NO_REACH.as_json(),
        "output": "",
        "output_sha256": None,
        "digest": case.digest,
        **details,
    }


def encode(line: ResultLine) -> bytes:
    return json.dumps(line).encode() + b"\n"


class ResultsFile:
    """A file of lines, which only one batch has open at a time."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another batch is writing to {path}") from None
        except OSError as error:
            raise UserError(f"cannot open the results {path}: {error.strerror}") from None

    def earlier(self) -> Iterator[ResultLine]:
        """Yield the lines of earlier runs, and drop a last one that was cut short."""
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            return
        with open(self._descriptor, "rb", closefd=False) as file:
            for number, text in enumerate(file, 1):
                try:
                    line = json.loads(text) if text.strip() else None
                except ValueError:
                    if not text.endswith(b"\n") and _OPENING.startswith(text[: len(_OPENING)]):
                        os.ftruncate(self._descriptor, file.tell() - len(text))
                        return
                    line = {}
                if line is not None:
                    yield self._checked(line, number)
                if not text.endswith(b"\n"):
                    self._write(b"\n")
                    return

    def append(self, line: ResultLine) -> None:
        self._write(encode(line))

    def close(self) -> None:
        os.close(self._descriptor)

    def _checked(self, line: object, number: int) -> ResultLine:
        place = f"{self._path}:{number}"
        if isinstance(line, dict) and line.get("format", FORMAT) != FORMAT:
            raise UserError(f"{place}: the line has format {line['format']}, and this release reads {FORMAT}")
        if not (isinstance(line, dict) and _is_well_formed(line)):
            raise UserError(f"{place}: this is not a line of a batch's results, so the file is left as it is")
        return line

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            raise UserError(f"cannot write to {self._path}: {error.strerror}") from None


def _is_well_formed(line: ResultLine) -> bool:
    if not all(isinstance(line.get(key), kind) for key, kind in _TYPES.items()):
        return False
    try:
        list(map(from_json, [*line["findings"], *line.get("hazards", ())]))
    except (LookupError, TypeError, AttributeError):
        return False
    return line["status"] in get_args(CaseStatus)
