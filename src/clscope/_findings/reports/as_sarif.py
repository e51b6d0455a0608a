"""The SARIF 2.1.0 report, for code scanning services and editors."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from clscope._base.settings import CHECKS
from clscope._base.version import VERSION
from clscope._findings.record import FindingRecord, LocationRecord
from clscope._findings.reports.as_text import describe_related, render_finding, render_hazard
from clscope._findings.reports.spans import span_at
from clscope._findings.reports.summary import Silenced, Summary

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"
_DESCRIPTIONS = {**CHECKS, "timeout": "a launch that was stopped", "plugin": "a finding of a plugin"}
_LONGEST_SNIPPET = 1000
_IN_THE_HOST = LocationRecord("<host>", 0, 0, "")  # GitHub refuses a whole report if one result is in no file

Json = dict[str, Any]


def render(summary: Summary) -> str:
    entries = [
        *((finding, "error", None) for finding in summary.findings),
        *((hazard, "warning", None) for hazard in summary.hazards),
        *((each.finding, _default_level(each.finding), each) for each in summary.silenced),
    ]
    rules = {_rule_id(finding): _rule(finding) for finding, _, _ in entries}
    warnings = [*summary.notices]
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
            {"executionSuccessful": not summary.errors, "toolExecutionNotifications": notifications}
        ],
        "originalUriBaseIds": {_ROOT: {"uri": Path.cwd().as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(*entry) for entry in entries],
        "properties": {"checks": summary.check_names, "launches": summary.launches},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule_id(finding: FindingRecord) -> str:
    return f"{finding.check}/{finding.kind}"


def _rule(finding: FindingRecord) -> Json:
    return {
        "id": _rule_id(finding),
        "shortDescription": {"text": f"{finding.check}: {finding.kind.replace('-', ' ')}"},
        "fullDescription": {"text": _DESCRIPTIONS.get(finding.check, finding.check)},
        "defaultConfiguration": {"level": _default_level(finding)},
    }


def _default_level(finding: FindingRecord) -> str:
    return "warning" if finding.is_hazard else "error"


def _result(finding: FindingRecord, level: str, silenced: Silenced | None) -> Json:
    message = _message("\n".join([finding.message, *finding.notes]))
    text = render_hazard(finding) if level == "warning" else render_finding(finding)
    indented = "".join(f"\n    {line}" for line in text.split("\n"))
    others = [
        *finding.locations[1:],
        *(at._replace(label=describe_related(r)) for r in finding.related for at in r.finding.locations[:1]),
    ]
    result: Json = {
        "ruleId": _rule_id(finding),
        "level": level,
        "message": {**message, "markdown": _braces_doubled(indented)},
        "occurrenceCount": max(finding.count, 1),
        "locations": [_location(at) for at in finding.locations[:1] or [_IN_THE_HOST]],
        "relatedLocations": [{"id": n, **_location(at)} for n, at in enumerate(others, 1)],
        "partialFingerprints": {"clscope/v1": _fingerprint(finding)},
        "suppressions": [],
        "properties": {"kernel": finding.kernel, "launch": finding.launch, "group": finding.group},
    }
    stacks = {(at.label, at.stack): _stack(at) for at in finding.locations if at.stack}
    if stacks:
        result["stacks"] = list(stacks.values())
    if silenced:
        kind = "inSource" if silenced.in_source else "external"
        result["suppressions"] = [{"kind": kind, "justification": silenced.reason or silenced.by}]
    return result


def _location(at: LocationRecord) -> Json:
    location: Json = {"message": _message(at.label)} if at.label else {}
    if at.function:
        location["logicalLocations"] = [{"name": at.function, "kind": "function"}]
    physical = {"artifactLocation": _artifact(at.file or "<program>")} | (_regions(at) if at.line else {})
    return location | {"physicalLocation": physical}


def _regions(at: LocationRecord) -> Json:
    if not (at.source.strip() and at.column):
        return {"region": {"startLine": at.line}}
    start, end = span_at(at.source, at.column)
    regions: Json = {"region": {"startLine": at.line, "startColumn": start + 1, "endColumn": end + 1}}
    if len(at.source) <= _LONGEST_SNIPPET:  # source that was built from a string is in no file
        regions["contextRegion"] = {"startLine": at.line, "snippet": {"text": at.source}}
    return regions


def _stack(at: LocationRecord) -> Json:
    callers: Sequence[LocationRecord] = [
        LocationRecord(f.file, f.line, 0, "", function=f.function) for f in at.stack
    ]
    frames = [{"location": _location(each)} for each in (at, *callers)]
    return {"message": _message(at.label or at.function), "frames": frames}


def _artifact(file: str) -> Json:
    """Services match a result to their checkout by a path that is relative to the working directory."""
    path = Path(os.path.abspath(file))
    if not path.is_relative_to(Path.cwd()):
        return {"uri": path.as_uri()}
    return {"uri": quote(os.fsencode(path.relative_to(Path.cwd()).as_posix())), "uriBaseId": _ROOT}


def _fingerprint(finding: FindingRecord) -> str:
    """Identify a finding by the text of its lines, so that it keeps its history when they move."""
    lines = sorted(" ".join(at.source.split()) or f"{at.line}:{at.site}" for at in finding.locations)
    parts = [_rule_id(finding), finding.kernel, finding.variable, lines or finding.message]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _message(text: str) -> Json:
    return {"text": _braces_doubled(text)}


def _braces_doubled(text: str) -> str:
    """In SARIF's messages, `{0}` is a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
