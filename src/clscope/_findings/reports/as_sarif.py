"""The SARIF 2.1.0 report, for code scanning services and editors.

It keeps to what GitHub reads. That ignores `suppressions`, so a silenced finding is left out, or it would be
an alert. It needs all four bounds of a region, and shows another location only if the message links to it.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from clscope._base.version import VERSION
from clscope._findings.record import FindingRecord, Hunk, LocationRecord, Mend
from clscope._findings.reports.as_text import (
    MEND_CAVEAT,
    describe_related,
    place,
    render_finding,
    render_hazard,
    render_mend,
)
from clscope._findings.reports.line_hashes import LineHashes
from clscope._findings.reports.sarif_rules import describe_rule, rule_id
from clscope._findings.reports.spans import span_at
from clscope._findings.reports.summary import Summary

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_LONGEST_SNIPPET = 1000
_MOST_LINKS = 99  # GitHub shows 100 locations of a result
_IN_THE_HOST = LocationRecord("<host>", 0, 0, "")  # GitHub refuses a whole report if one result is in no file

Json = dict[str, Any]


def render(summary: Summary) -> str:
    entries = [
        *((each, "error") for each in summary.findings),
        *((each, "warning") for each in summary.hazards),
    ]
    rules = {rule_id(finding): describe_rule(finding) for finding, _ in entries}
    root, hashes = {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}, LineHashes()
    warnings = [*summary.notices, *filter(None, [summary.ending])]
    if summary.why_unchecked:
        warnings.append(f"nothing was checked: {summary.why_unchecked}")
    if summary.unlisted:
        warnings.append(f"{summary.unlisted:,} findings past --max-errors are not listed")
    notifications = [
        {"level": level, "message": _message(text)}
        for level, texts in (("error", summary.errors), ("warning", warnings))
        for text in texts
    ]
    run = {
        "tool": {"driver": {"name": "clscope", "version": VERSION, "rules": list(rules.values())}},
        "invocations": [
            {
                "executionSuccessful": not summary.errors,
                "toolExecutionNotifications": notifications,
                "workingDirectory": root,
            }
        ],
        "originalUriBaseIds": {_ROOT: root},
        "columnKind": "unicodeCodePoints",
        "results": [_result(*entry, hashes) for entry in entries],
        "properties": {
            "checks": summary.check_names,
            "launches": summary.launches,
            "silenced": len(summary.silenced),
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(finding: FindingRecord, level: str, hashes: LineHashes) -> Json:
    first = finding.locations[0] if finding.locations else _IN_THE_HOST
    others = list(islice(_other_places(finding), _MOST_LINKS))
    links = [f"[{_link_text(at)}]({number})" for number, at in enumerate(others, 1)]
    # In the author's own text, `f[i](2)` would read as a link.
    own = [line.replace("](", "] (") for line in (finding.message, *finding.notes)]
    text = render_hazard(finding) if level == "warning" else render_finding(finding)
    if finding.mend:  # GitHub does not show `fixes`
        text += f"\n\n{render_mend(finding.mend)}"
    indented = "".join(f"\n    {line}" for line in text.split("\n"))
    fingerprint = _fingerprint(finding)
    result: Json = {
        "ruleId": rule_id(finding),
        "level": level,
        "message": {
            **_message("\n".join([own[0], *links, *own[1:]])),
            "markdown": _braces_doubled("\n\n".join([indented, *links])),
        },
        "occurrenceCount": max(finding.count, 1),
        "locations": [_location(first)],
        "relatedLocations": [{"id": n, **_location(at)} for n, at in enumerate(others, 1)],
        "partialFingerprints": {
            "clscope/v1": fingerprint,
            "primaryLocationLineHash": hashes.of(first.file, first.line) or f"{fingerprint[:16]}:1",
        },
        "properties": {"kernel": finding.kernel, "launch": finding.launch, "group": finding.group},
    }
    stacks = {(at.label, at.stack): _stack(at) for at in finding.locations if at.stack}
    if stacks:
        result["stacks"] = list(stacks.values())
    if finding.mend and finding.mend.hunks:
        result["fixes"] = [_fix(finding.mend)]
    return result


def _fix(mend: Mend) -> Json:
    changes = [
        {"artifactLocation": _artifact(file), "replacements": list(map(_replacement, hunks))}
        for file, hunks in groupby(mend.hunks, lambda hunk: hunk.file)
    ]
    return {"description": _message(f"{mend.description}; {MEND_CAVEAT}"), "artifactChanges": changes}


def _replacement(hunk: Hunk) -> Json:
    """A region with no columns holds whole lines, less the last one's line break."""
    return {
        "deletedRegion": {"startLine": hunk.line, "endLine": hunk.line + len(hunk.side("-")) - 1},
        "insertedContent": {"text": "\n".join(hunk.side("+"))},
    }


def _other_places(finding: FindingRecord) -> Iterator[LocationRecord]:
    """Yield the other accesses, the calls that led to them all, and what is listed under the finding."""
    yield from (*finding.locations[1:], *finding.landmarks)
    for call in dict.fromkeys(call for at in finding.locations for call in at.stack):
        yield LocationRecord(
            call.file, call.line, 0, f"called from `{call.function}`", function=call.function
        )
    for related in finding.related:
        yield from (at._replace(label=describe_related(related)) for at in related.finding.locations[:1])


def _link_text(at: LocationRecord) -> str:
    text = ": ".join(filter(None, (place(at), at.label.replace("\n", ": ")))) or "another place"
    return re.sub(r"[][\\]", r"\\\g<0>", text)


def _location(at: LocationRecord) -> Json:
    location: Json = {"message": _message(at.label)} if at.label else {}
    if at.function:
        location["logicalLocations"] = [{"name": at.function, "kind": "function"}]
    physical = {"artifactLocation": _artifact(at.file or "<program>")} | _regions(at)
    return location | {"physicalLocation": physical}


def _regions(at: LocationRecord) -> Json:
    """Return a place's expression, or else its whole line, or else the start of its file."""
    line, has_text = at.line or 1, bool(at.line and at.source.strip())
    start, end = span_at(at.source, at.column) if has_text and at.column else (0, len(at.source.rstrip()))
    regions: Json = {
        "region": {"startLine": line, "startColumn": start + 1, "endLine": line, "endColumn": end + 1}
    }
    if has_text and len(at.source) <= _LONGEST_SNIPPET:  # source that was built from a string is in no file
        regions["contextRegion"] = {"startLine": at.line, "snippet": {"text": at.source}}
    return regions


def _stack(at: LocationRecord) -> Json:
    callers: Sequence[LocationRecord] = [
        LocationRecord(f.file, f.line, 0, "", function=f.function) for f in at.stack
    ]
    frames = [{"location": _location(each)} for each in (at, *callers)]
    return {"message": _message(at.label or at.function), "frames": frames}


def _artifact(file: str) -> Json:
    """Services match a result to their checkout by a path that is relative to the working directory.

    GitHub cannot show a file through a symbolic link.
    """
    path = Path(os.path.realpath(file))
    if not path.is_relative_to(Path.cwd()):
        return {"uri": path.as_uri()}
    return {"uri": quote(os.fsencode(path.relative_to(Path.cwd()).as_posix())), "uriBaseId": _ROOT}


def _fingerprint(finding: FindingRecord) -> str:
    """Identify a finding by the text of its lines, so that it keeps its history when they move."""
    lines = sorted(" ".join(at.source.split()) or f"{at.line}:{at.site}" for at in finding.locations)
    parts = [rule_id(finding), finding.kernel, finding.variable, lines or finding.message]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _message(text: str) -> Json:
    return {"text": _braces_doubled(text)}


def _braces_doubled(text: str) -> str:
    """In SARIF's messages, `{0}` is a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
