"""What the page shows of the session, its breakpoints and its findings, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clscope._base.settings import ALL, CHECKS, Settings
from clscope._debugger.breakpoints import Breakpoint
from clscope._debugger.findings import LocatedFinding
from clscope._debugger.places import sides_of
from clscope._debugger.session import DebugSession
from clscope._findings.record import FindingRecord, LocationRecord

View = dict[str, Any]

# The page's name for each option. They were released, and so never change.
OPTIONS = {"singly": "singly", "stopAtFindings": "stops_at_findings", "stopAtLaunches": "stops_at_launches"}


def session_view(session: DebugSession, settings: Settings) -> View:
    return {
        "program": session.program,
        "options": {name: getattr(session.options, field) for name, field in OPTIONS.items()},
        "running": _running(session),
        "checked": {
            "on": [name for name in CHECKS if name in settings.checks],
            "off": [name for name in CHECKS if name in ALL - settings.checks],
        },
        "tabs": [
            {
                "number": number,
                "kernel": each.launch.kernel,
                "held": each.is_held,
                "findings": len(each.reference_run.findings()),
            }
            for number, each in session.launches.items()
        ],
    }


def _running(session: DebugSession) -> View | None:
    """Say what the program is doing, if it is running on towards its next stop."""
    if not session.is_running:
        return None
    newest = next(reversed(session.launches.values()), None)
    return {
        "launch": newest and newest.number,
        "kernel": newest and newest.launch.kernel,
        "isInKernel": session.passing is not None,
        "wanted": session.wanted,
        "isLookingBack": session.is_looking_back,
    }


def breakpoints_view(session: DebugSession, digest: str, mistyped: Mapping[int, tuple[str, str]]) -> View:
    """Return the breakpoints of the present launch's program, and the rest, which are `elsewhere`."""

    def view(each: Breakpoint) -> View:
        condition, problem = mistyped.get(each.number, (each.condition, ""))
        note = each.note
        if each.is_restored:
            note = f"Waits for a program that has {f'`{each.function}`' if each.function else 'this line'}."
        fields = {name: getattr(each, name) for name in ("number", "file", "line", "function")}
        return fields | {"condition": condition, "problem": problem, "note": note}

    placed = session.breakpoints.placed_in(session.launch.launch) if session.launch else []
    here = {each.number for each in placed}
    return {
        "breakpoints": [view(each) | {"program": digest} for each in placed],
        "elsewhere": [view(each) for each in session.breakpoints.lines if each.number not in here],
    }


def findings_view(session: DebugSession) -> list[View]:
    return [_finding_view(finding, located) for finding, located in session.findings()]


def _finding_view(finding: FindingRecord, located: LocatedFinding | None) -> View:
    sides = list(sides_of(located)) if located else [None] * len(finding.locations)
    return {
        "check": finding.check,
        "message": finding.message,
        "kernel": finding.kernel,
        "launch": finding.launch,
        "count": finding.count,
        "notes": finding.notes,
        "own": located is not None,
        "places": [_place(at) | {"side": side} for at, side in zip(finding.locations, sides, strict=True)],
        "related": [
            {"message": each.finding.message, "places": list(map(_place, each.finding.locations))}
            for each in finding.related
        ],
    }


def _place(at: LocationRecord) -> View:
    return {"file": at.file, "line": at.line, "label": at.label, "source": at.source.strip()[:200]}
