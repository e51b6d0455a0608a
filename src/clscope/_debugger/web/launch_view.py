"""What the page shows of one launch, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import partial

from clscope._base.words import dimensions
from clscope._debugger.findings import numbers_of
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.paths import ExecutionPath
from clscope._debugger.replay import Replay
from clscope._debugger.session_thread import attempt
from clscope._debugger.stops import FINDING_NOT_REACHED
from clscope._debugger.web.tab import LaunchTab
from clscope._debugger.web.values import ValuesPane
from clscope._debugger.web.views import View
from clscope._engines.compiled.stepping.state import TrackStatus
from clscope._findings.reports.spans import span_at


def launch_view(tab: LaunchTab, expressions: Sequence[str], opened: Container[str]) -> View:
    launch = tab.launch
    replay = launch.replay
    findings = launch.reference_run.findings()
    stepper = replay.stepper
    stop = replay.stop
    extent = replay.launch.range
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
    files = {point.at.file for point in stepper.points} | {
        file for file, text in stepper.sources.items() if text
    }
    is_mid_line = (
        replay.frame or stop.reason in ("finding", "write") or not stepper.point_of(stop.item).starts
    )
    return {
        "number": launch.number,
        "kernel": replay.launch.kernel,
        "program": replay.launch.program.digest,
        "dimensions": dimensions(extent.global_size),
        "globalSize": extent.global_size,
        "localSize": extent.local_size,
        "groupSize": stepper.local_size,
        "offset": extent.offset,
        "groups": extent.groups,
        "stride": stepper.groups.step,
        "group": stepper.group,
        "groupEnded": stepper.group_ended,
        "barriers": stepper.phase,
        "finished": replay.finished,
        "held": launch.is_held,
        "checking": not launch.reference_run.done.is_set(),
        "unchecked": _unchecked(launch),
        "caveat": FINDING_NOT_REACHED if stop.missed_its_finding else launch.reference_run.caveat,
        "undermarked": any(each.finding.count > len(each.samples) for each in findings),
        "stop": {
            "reason": stop.reason,
            "text": stop.findings[0].finding.message if stop.findings else stop.text,
            "findings": [findings.index(each) for each in stop.findings if each in findings],
            "side": stop.side,
            "serial": tab.stops_seen,
        },
        "item": stop.item,
        "itemName": replay.name_item(stop.item),
        "itemPaths": tab.paths.numbers[: stepper.item_count].tolist(),
        "blamedItems": sorted(item for group, item in blamed if group == stepper.group),
        "blamedGroups": sorted({group for group, _ in blamed}),
        "paths": _paths(replay, paths),
        "frame": replay.frame,
        "frames": [
            {"function": each.at.function, "file": each.at.file, "line": each.at.line} for each in frames
        ],
        "span": span_at(_line(replay, at.file, at.line), at.column)
        if is_mid_line and at.column and own_path.status is TrackStatus.READY
        else None,
        "file": tab.file or at.file,
        "line": tab.line,
        "files": sorted(files | {tab.file or at.file}),
        "watchpoints": [
            {"number": each.number, "text": each.text} for each in replay.breakpoints.of_launch(launch.number)
        ],
    } | _panes(
        {
            "values": lambda: ValuesPane(replay, own_path, opened).view(expressions),
            "memory": lambda: tab.window and tab.window.view(findings),
        }
    )


def _unchecked(launch: DebuggedLaunch) -> tuple[str, ...]:
    """Return what the engine had to leave unchecked, once the reference run has ended."""
    with suppress(Exception):  # a run that has failed is reported by the device
        return launch.reference_run.result().unchecked if launch.reference_run.done.is_set() else ()
    return ()


def _paths(replay: Replay, paths: list[ExecutionPath]) -> list[View]:
    return [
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
    ]


def _panes(makers: dict[str, Callable[[], object]]) -> View:
    """Return each pane's view by its name. One that fails is None, and `problems` says why."""
    panes: View = dict.fromkeys(makers)

    def make(name: str) -> None:
        panes[name] = makers[name]()

    problems = {name: problem for name in makers if (problem := attempt(partial(make, name)))}
    return panes | {"problems": problems}


def _line(replay: Replay, file: str, line: int) -> str:
    return "".join(replay.stepper.sources.get(file, "").split("\n", line)[line - 1 : line])
