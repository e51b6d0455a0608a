"""The JSON report. Later releases may add fields, and never change these."""

from __future__ import annotations

import json
from typing import Any, TypeVar

from clscope._base.version import VERSION
from clscope._findings.profile import Profile
from clscope._findings.record import CallFrame, FindingRecord, Hunk, LocationRecord, Mend, Occurrence, Related
from clscope._findings.reports.summary import Summary

FORMAT = 1

_Record = TypeVar("_Record", FindingRecord, LocationRecord, CallFrame, Occurrence, Hunk)


def render(summary: Summary) -> str:
    report = {
        "format": FORMAT,
        "version": VERSION,
        "checks": summary.check_names,
        "used": summary.used,
        "launches": summary.launches,
        "unchecked_launches": summary.unchecked_launches,
        **summary.reach.as_json(),
        "program_status": summary.status,
        "findings": [to_json(finding) for finding in summary.findings],
        "hazards": [to_json(hazard) for hazard in summary.hazards],
        "unlisted": summary.unlisted,
        "silenced": [{**to_json(s.finding), "by": s.by, "reason": s.reason} for s in summary.silenced],
        "warnings": summary.notices,
        "notes": list(summary.notes.values()),
        "errors": summary.errors,
        "instruction_counts": [_profile(profile) for profile in summary.profiles],
    }
    return json.dumps(report, indent=1) + "\n"


def to_json(finding: FindingRecord) -> dict[str, Any]:
    mend = finding.mend
    return {
        **finding._asdict(),
        "locations": [_place_to_json(at) for at in finding.locations],
        "landmarks": [_place_to_json(at) for at in finding.landmarks],
        "mend": mend and {"description": mend.description, "hunks": [hunk._asdict() for hunk in mend.hunks]},
        "occurrences": [o._asdict() for o in finding.occurrences],
        "related": [
            {**to_json(r.finding), "relation": r.relation, "reason": r.reason} for r in finding.related
        ],
    }


def from_json(record: dict[str, Any]) -> FindingRecord:
    """Undo `to_json`, after a trip through JSON or without one."""
    mend = record.get("mend")
    return _restored(FindingRecord, record)._replace(
        locations=tuple(map(_place_from_json, record["locations"])),
        landmarks=tuple(map(_place_from_json, record.get("landmarks", ()))),
        occurrences=tuple(_restored(Occurrence, each) for each in record["occurrences"]),
        related=tuple(Related(r["relation"], r["reason"], from_json(r)) for r in record.get("related", ())),
        mend=mend and Mend(mend["description"], tuple(_restored(Hunk, hunk) for hunk in mend["hunks"])),
    )


def _place_to_json(at: LocationRecord) -> dict[str, Any]:
    return {**at._asdict(), "stack": [frame._asdict() for frame in at.stack]}


def _place_from_json(at: dict[str, Any]) -> LocationRecord:
    stack = tuple(_restored(CallFrame, frame) for frame in at["stack"])
    return _restored(LocationRecord, at)._replace(stack=stack)


def _restored(kind: type[_Record], fields: dict[str, Any]) -> _Record:
    """Fields that a later release has added are passed over."""
    known: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in fields.items()
        if key in kind._fields
    }
    return kind(**known)


def _profile(profile: Profile) -> dict[str, Any]:
    return {
        "kernel": profile.kernel,
        "launches": profile.launches,
        "instructions": dict(profile.instructions.most_common()),
        "bytes": dict(+profile.moved),
        "lines": [{"file": f, "line": line, "count": n} for (f, line), n in sorted(profile.lines.items())],
    }
