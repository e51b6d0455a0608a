"""Silences deliberate findings: by a comment on the line, or by a rule in a suppressions file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from clscope._base.errors import UserError
from clscope._base.settings import CHECKS
from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.summary import Silenced

FORMAT = 1
_CHECKS = (*CHECKS, "timeout", "plugin")
_COMMENT = re.compile(r"(?://|/\*|#).*?\bclscope:\s*ignore\b(?:\s*\[([^\]]*)\])?(.*?)(?:\*/|$)")


class Rule(NamedTuple):
    """One `[[suppress]]` table. Each key that is given must match.

    `lines` is the exact text of the lines that a finding points at. The rest, but for `reason`, are patterns.
    """

    origin: str
    check: str = "*"
    kind: str = "*"
    kernel: str = "*"
    function: str = "*"
    source: str = "*"
    message: str = "*"
    variable: str = "*"
    lines: tuple[str, ...] = ()
    reason: str = ""

    def matches(self, finding: FindingRecord) -> bool:
        texts = (finding.check, finding.kind, finding.kernel or "", finding.variable)
        patterns = (self.check, self.kind, self.kernel, self.variable)
        messages = (finding.message, finding.plain_message or finding.message)
        places = finding.locations or (LocationRecord("", 0, 0, ""),)
        return (
            all(map(fnmatchcase, texts, patterns))
            and any(fnmatchcase(message, self.message) for message in messages)
            and any(map(self._matches_place, places))
            and (not self.lines or self.lines == lines_of(finding))
        )

    def _matches_place(self, at: LocationRecord) -> bool:
        frames = [(at.function, at.file, at.line), *((f.function, f.file, f.line) for f in at.stack)]
        return any(fnmatchcase(function, self.function) for function, _, _ in frames) and any(
            fnmatchcase(spelling, pattern)
            for _, file, line in frames
            for spelling in (file, f"{file}:{line}")
            for pattern in (self.source, f"*/{self.source}")
        )


def lines_of(finding: FindingRecord) -> tuple[str, ...]:
    """Return the text of a finding's lines, in a form that is the same if they are moved or indented."""
    return _tidied(at.source for at in finding.locations)


def _tidied(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({" ".join(line.split()) for line in lines} - {""}))


class Suppressions:
    """The rules of some suppressions files, together with the `clscope: ignore` comments in source."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._rules = [rule for path in paths for rule in _read(path)]

    def silence(self, finding: FindingRecord) -> Silenced | None:
        """Return how the user has silenced a finding, if they have."""
        for at in finding.locations:
            if "clscope:" in at.source and (comment := _COMMENT.search(at.source)):
                names = (comment[1] or "").replace(",", " ").split()
                if not names or finding.check in names or finding.kind in names:
                    return Silenced(finding, f"{at.file}:{at.line}", True, comment[2].strip(" \t\r:-"))
        rule = next((rule for rule in self._rules if rule.matches(finding)), None)
        return rule and Silenced(finding, rule.origin, False, rule.reason)


def _read(path: str) -> Iterator[Rule]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            document = tomllib.loads(file.read())
    except OSError as error:
        raise UserError(f"cannot read the suppressions file {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: a suppressions file is TOML in UTF-8, and this is not: {error}") from None
    if (version := document.pop("format", None)) != FORMAT:
        problem = "it must begin with `format = 1`" if version is None else f"format {version!r} is not known"
        raise UserError(f"{path}: {problem}; this release reads format {FORMAT}")
    tables = document.pop("suppress", [])
    if document or not isinstance(tables, list):
        raise UserError(
            f"{path}: `{next(iter(document), 'suppress')}` is out of place: a rule begins [[suppress]]"
        )
    for number, table in enumerate(tables, 1):
        yield _rule(f"{path}, rule {number}", table)


def _rule(origin: str, table: Any) -> Rule:
    keys = Rule._fields[1:]
    if not isinstance(table, dict) or not table.keys() - {"reason"}:
        raise UserError(f"{origin}: it would silence everything; give one of {', '.join(keys[:-1])}")
    for key, value in table.items():
        if key not in keys:
            raise UserError(f"{origin}: there is no key `{key}`; choose from {', '.join(keys)}")
        if key == "lines":
            if not (
                isinstance(value, list) and all(isinstance(each, str) for each in value) and _tidied(value)
            ):
                raise UserError(f'{origin}: `lines` must be a list of lines of source, such as ["a[i] = 0;"]')
        elif not isinstance(value, str):
            raise UserError(f"{origin}: `{key}` must be text in quotes")
    rule = Rule(origin, **table)._replace(lines=_tidied(table.get("lines", ())))
    if not any(fnmatchcase(check, rule.check) for check in _CHECKS):
        raise UserError(f"{origin}: there is no check `{rule.check}`; choose from {', '.join(_CHECKS)}")
    return rule
