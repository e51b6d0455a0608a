"""What the page shows of a launch and of the findings, as plain data."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from clscope._base.words import dimensions
from clscope._debugger.incidents import Incident, numbers_of
from clscope._debugger.replay import Replay
from clscope._debugger.stops import ASTRAY
from clscope._debugger.web.tab import Tab
from clscope._debugger.web.values import Values
from clscope._engines.compiled.stepping.state import TrackStatus
from clscope._findings.record import FindingRecord, LocationRecord, identity
from clscope._findings.reports.spans import span_at

View = dict[str, Any]


def launch_view(tab: Tab, expressions: Sequence[str], opened: Container[str]) -> View:
    replay, incidents = tab.replay, tab.scout.incidents()
    stepper, stop, extent = replay.stepper, replay.stop, tab.launch.range
    paths, frames = tab.paths.look(stepper), replay.frames()
    assert tab.paths.numbers is not None
    own_path = next(path for path in paths if stop.item in path.items)
    blamed = {
        numbers_of(extent, work_item)
        for incident in incidents
        for work_item in (
            *(side.work_item for side in incident.sides),
            *(w for s in incident.samples for w in s[:2]),
        )
        if work_item
    }
    at, digest = frames[replay.frame].at, tab.launch.program.digest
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
        "checking": not tab.scout.done.is_set(),
        "caveat": ASTRAY if stop.is_astray else tab.scout.caveat,
        "undermarked": any(each.finding.count > len(each.samples) for each in incidents),
        "stop": {
            "reason": stop.reason,
            "text": stop.incidents[0].finding.message if stop.incidents else stop.text,
            "findings": [incidents.index(each) for each in stop.incidents if each in incidents],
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
        "values": Values(replay, own_path, opened).view(expressions),
        "memory": tab.window and tab.window.view(incidents),
    }


def findings_view(tab: Tab | None, reported: Iterable[FindingRecord]) -> list[View]:
    """The tab's own findings come first, and only they have places that can be gone to."""
    incidents = tab.scout.incidents() if tab else []
    own = {identity(incident.finding) for incident in incidents}
    views = [_finding_view(incident.finding, incident) for incident in incidents]
    return views + [_finding_view(finding, None) for finding in reported if identity(finding) not in own]


def _finding_view(finding: FindingRecord, incident: Incident | None) -> View:
    sides = list(_sides(incident)) if incident else [None] * len(finding.locations)
    return {
        "check": finding.check,
        "message": finding.message,
        "kernel": finding.kernel,
        "launch": finding.launch,
        "count": finding.count,
        "notes": finding.notes,
        "own": incident is not None,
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


def _sides(incident: Incident) -> Iterator[int | None]:
    """Yield the side that each location stands for, if any."""
    unclaimed = dict(enumerate(incident.sides))

    def fits(at: LocationRecord, side: int) -> bool:
        return len(incident.sides) == 1 or at.work_item == incident.sides[side].work_item

    for at in incident.finding.locations:
        side = next((side for side in unclaimed if fits(at, side)), None)
        unclaimed.pop(-1 if side is None else side, None)
        yield side


def _line(replay: Replay, file: str, line: int) -> str:
    return "".join(replay.stepper.sources.get(file, "").split("\n", line)[line - 1 : line])
