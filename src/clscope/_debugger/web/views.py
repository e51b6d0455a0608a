"""What the page shows of a launch and of the findings, as plain data."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from clscope._base.words import dimensions
from clscope._debugger.findings import LocatedFinding, numbers_of
from clscope._debugger.replay import Replay
from clscope._debugger.stops import FINDING_NOT_REACHED
from clscope._debugger.web.tab import LaunchTab
from clscope._debugger.web.values import ValuesPane
from clscope._engines.compiled.stepping.state import TrackStatus
from clscope._findings.record import FindingRecord, LocationRecord, identity
from clscope._findings.reports.spans import span_at

View = dict[str, Any]


def launch_view(tab: LaunchTab, expressions: Sequence[str], opened: Container[str]) -> View:
    replay = tab.replay
    findings = tab.reference_run.findings()
    stepper = replay.stepper
    stop = replay.stop
    extent = tab.launch.range
    paths = tab.paths.update(stepper)
    frames = replay.frames()
    assert tab.paths.numbers is not None
    own_path = next(path for path in paths if stop.item in path.items)
    blamed = {
        numbers_of(extent, work_item)
        for located in findings
        for work_item in (
            *(side.work_item for side in located.sides),
            *(w for s in located.samples for w in s[:2]),
        )
        if work_item
    }
    at = frames[replay.frame].at
    digest = tab.launch.program.digest
    is_mid_line = (
        replay.frame or stop.reason in ("finding", "write") or not stepper.point_of(stop.item).starts
    )
    return {
        "number": tab.number,
        "kernel": tab.launch.kernel,
        "program": digest,
        "dimensions": dimensions(extent.global_size),
        "globalSize": extent.global_size,
        "localSize": extent.local_size,
        "offset": extent.offset,
        "groups": extent.groups,
        "stride": stepper.groups.step,
        "group": stepper.group,
        "groupEnded": stepper.group_ended,
        "barriers": stepper.phase,
        "finished": replay.finished,
        "held": not tab.released.is_set(),
        "canReturn": replay.can_return,
        "checking": not tab.reference_run.done.is_set(),
        "caveat": FINDING_NOT_REACHED if stop.missed_its_finding else tab.reference_run.caveat,
        "undermarked": any(each.finding.count > len(each.samples) for each in findings),
        "stop": {
            "reason": stop.reason,
            "text": stop.findings[0].finding.message if stop.findings else stop.text,
            "findings": [findings.index(each) for each in stop.findings if each in findings],
            "side": stop.side,
        },
        "item": stop.item,
        "itemName": replay.name_item(stop.item),
        "itemPaths": tab.paths.numbers.tolist(),
        "blamedItems": sorted(item for group, item in blamed if group == stepper.group),
        "blamedGroups": sorted({group for group, _ in blamed}),
        "paths": [
            {
                "number": path.number,
                "file": path.point.at.file,
                "line": path.point.at.line,
                "text": _line(replay, path.point.at.file, path.point.at.line).strip()[:200],
                "status": path.status.name.lower(),
                "count": len(path.items),
                "first": int(path.items[0]),
            }
            for path in paths
        ],
        "frame": replay.frame,
        "frames": [
            {"function": each.at.function, "file": each.at.file, "line": each.at.line} for each in frames
        ],
        "span": span_at(_line(replay, at.file, at.line), at.column)
        if is_mid_line and at.column and own_path.status is TrackStatus.READY
        else None,
        "file": tab.file or at.file,
        "files": sorted({point.at.file for point in stepper.points} | {each.at.file for each in frames}),
        "breakpoints": [each._asdict() for each in replay.breakpoints.of_program(digest)],
        "watchpoints": [
            {"number": each.number, "text": each.text} for each in replay.breakpoints.of_launch(tab.number)
        ],
        "values": ValuesPane(replay, own_path, opened).view(expressions),
        "memory": tab.window and tab.window.view(findings),
    }


def findings_view(tab: LaunchTab | None, reported: Iterable[FindingRecord]) -> list[View]:
    """Return all findings. The tab's own come first, and only their places can be gone to."""
    findings = tab.reference_run.findings() if tab else []
    own = {identity(located.finding) for located in findings}
    views = [_finding_view(located.finding, located) for located in findings]
    return views + [_finding_view(finding, None) for finding in reported if identity(finding) not in own]


def _finding_view(finding: FindingRecord, located: LocatedFinding | None) -> View:
    sides = list(_sides(located)) if located else [None] * len(finding.locations)
    return {
        "check": finding.check,
        "message": finding.message,
        "kernel": finding.kernel,
        "launch": finding.launch,
        "count": finding.count,
        "notes": finding.notes,
        "own": located is not None,
        "places": [
            {
                "file": at.file,
                "line": at.line,
                "label": at.label,
                "source": at.source.strip()[:200],
                "side": side,
            }
            for at, side in zip(finding.locations, sides, strict=True)
        ],
    }


def _sides(located: LocatedFinding) -> Iterator[int | None]:
    """Yield, for each of a finding's locations, the number of the side that it shows, or None."""
    unclaimed = dict(enumerate(located.sides))

    def fits(at: LocationRecord, side: int) -> bool:
        return len(located.sides) == 1 or at.work_item == located.sides[side].work_item

    for at in located.finding.locations:
        side = next((side for side in unclaimed if fits(at, side)), None)
        unclaimed.pop(-1 if side is None else side, None)
        yield side


def _line(replay: Replay, file: str, line: int) -> str:
    return "".join(replay.stepper.sources.get(file, "").split("\n", line)[line - 1 : line])
