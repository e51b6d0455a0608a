"""A debugging session: all that the page, the terminal and the editor's adapter have in common.

A `Replay` moves inside one launch. The session has what outlasts a launch: the breakpoints, the options, the
launches that are kept, and the decision of where the program stops next.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from clscope._base.errors import UserError
from clscope._debugger.breakpoints import Breakpoints
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.findings import LocatedFinding
from clscope._debugger.jumps import to_reference_run
from clscope._debugger.launches import DebuggedLaunch, drop_oldest
from clscope._debugger.origins import go_to_origin
from clscope._debugger.places import go_to_location
from clscope._debugger.replay import Replay
from clscope._debugger.steps import StepKind
from clscope._debugger.stops import Stop
from clscope._findings.record import FindingRecord, LocationRecord, identity

_POLL_EVERY = 0.01  # seconds


@dataclass
class Options:
    """What the user has chosen. With `singly`, only the chosen work-item moves, and otherwise its group."""

    singly: bool = False
    stops_at_findings: bool = True
    stops_at_launches: bool = True


class DebugSession:
    """One program under the debugger. Any thread may set `pause`. All else is for one thread at a time.

    `launch` is the one that the user looks at, and `passing` is one that is being run without stopping.
    `program` says whether the host still runs. `on_progress` is called often during a long move.
    """

    def __init__(self) -> None:
        self.breakpoints = Breakpoints()
        self.options = Options()
        self.launches: dict[int, DebuggedLaunch] = {}
        self.launch: DebuggedLaunch | None = None
        self.passing: DebuggedLaunch | None = None
        self.reported: list[FindingRecord] = []
        self.program: Literal["running", "detached", "crashed", "ended"] = "running"
        self.pause = threading.Event()
        self.on_progress: Callable[[], None] = lambda: None
        self.wanted: int | str | None = None  # the number or the kernel of the launch to stop at; "" is any
        self._left_at: tuple[DebuggedLaunch, Stop] | None = None  # where the user let the program go on
        self._crossings: list[tuple[DebuggedLaunch, Stop]] = []  # jumps to another launch: from, and to

    @property
    def replay(self) -> Replay:
        if self.launch is None:
            raise UserError("No kernel has been launched yet.")
        self.launch.replay.stops_at_findings = self.options.stops_at_findings
        return self.launch.replay

    @property
    def held(self) -> DebuggedLaunch | None:
        """The launch that the program waits for while the user looks at it."""
        newest = next(reversed(self.launches.values()), None)
        return newest if newest and newest.is_held and newest is not self.passing else None

    @property
    def is_running(self) -> bool:
        """Whether the program is running on towards its next stop."""
        return self.program == "running" and self.held is None

    @property
    def is_looking_back(self) -> bool:
        """Whether the user has moved in a launch since letting the program go on."""
        if self.launch is None or self._left_at is None:
            return False
        launch, stop = self._left_at
        return self.launch is not launch or launch.replay.stop is not stop

    def admit(self, launch: DebuggedLaunch) -> None:
        """Take a launch from the program. Hold it at its first stop, or release it if it has none."""
        self.launches[launch.number] = launch
        drop_oldest(self.launches, self.launch)
        self.breakpoints.placed_in(launch.launch)
        is_wanted = self.wanted in ("", launch.number, launch.launch.kernel)
        if self.program != "running":
            launch.released.set()
        elif is_wanted or self.pause.is_set() or (self.wanted is None and self.options.stops_at_launches):
            self._hold(launch)
        elif self._pass(launch, heeds_stops=self.wanted is None):
            self._hold(launch)
            self.replay.passed_over = set(map(identity, self.reported))
            self.replay.resume(single_item=self.options.singly, unseen=True)
            if self.replay.stop.reason == "end":
                self._pass(launch)

    def resume(self, *, stops_at_end: bool = False) -> None:
        """Run to the next stop. Past the end of a launch, the program goes on."""
        replay = self.replay
        if not replay.finished:
            replay.resume(single_item=self.options.singly)
            if stops_at_end or replay.stop.reason != "end":
                return
        if held := self.held:
            if held is self.launch:
                self._pass(held)
            else:
                self.launch = held

    def step(self, kind: StepKind) -> None:
        self.replay.step(kind, single_item=self.options.singly)

    def step_back(self, *, over: bool = False) -> None:
        self.replay.step_back(single_item=self.options.singly, over=over)

    def run_back(self) -> None:
        self.replay.run_back(single_item=self.options.singly)

    def finish_pausing(self) -> None:
        """Follow up `pause`, which has by now ended any move. Between launches, stop at the next one."""
        self.pause.clear()
        if self.is_running:
            self.wanted = ""

    def detach(self) -> None:
        """Let the program run to its end."""
        if self.program == "running":
            self.program = "detached"
        for launch in self.launches.values():
            launch.released.set()

    def go_to_launch(self, text: str) -> None:
        """Go to a launch by its number, or to a kernel's next one. Nothing on the way stops the program."""
        if not (match := re.fullmatch(r"#?([1-9][0-9]{0,17})|([^\W\d]\w*)", text.strip())):
            raise UserError("Give a launch's number, such as `77`, or a kernel's name.")
        wanted = int(match[1]) if match[1] else match[2]
        if isinstance(wanted, int) and wanted <= max(self.launches, default=0):
            self.choose_launch(wanted)
        elif self.program != "running":
            raise UserError("The program makes no more launches that can be stopped at.")
        else:
            self.wanted = wanted
            if held := self.held:
                self.launch = held
                self._pass(held)

    def choose_launch(self, number: int) -> None:
        if number not in self.launches:
            raise UserError(f"Launch {number} is not kept. To stop at it, run the program again.")
        self.launch = self.launches[number]

    def go_to_write(self, place: Lvalue, name: str) -> None:
        """Go to the last write to some memory, in this launch or an earlier one, or else to its next."""
        assert self.launch is not None
        self._cross_to(go_to_origin(self.launch, self.launches, place, name))

    def findings(self) -> list[tuple[FindingRecord, LocatedFinding | None]]:
        """Return the present launch's findings, and then the rest of the program's, which are not located."""
        own = self.launch.reference_run.findings() if self.launch else []
        known = {identity(located.finding) for located in own}
        others = [(finding, None) for finding in self.reported if identity(finding) not in known]
        return [*((located.finding, located) for located in own), *others]

    def go_to_location(self, finding: FindingRecord, at: LocationRecord) -> bool:
        """Go to the moment that one of a finding's locations shows, and return whether there is one."""
        for launch in filter(None, (self.launch, self.launches.get(finding.launch or 0))):
            for located in launch.reference_run.findings():
                if identity(located.finding) == identity(finding):
                    if has_moment := go_to_location(launch.replay, located, at):
                        self._cross_to(launch)
                    return has_moment
        return False

    @property
    def can_go_back(self) -> bool:
        return self.launch is not None and self.replay.can_return

    def go_back(self) -> None:
        """Return to where the last run or jump began, in whichever launch that was."""
        is_crossing = self._crossings and self._crossings[-1][1] is self.replay.stop
        self.replay.go_back()
        if is_crossing:
            origin = self._crossings.pop()[0]
            self.launch = self.launches.get(origin.number, self.launch)

    def _cross_to(self, launch: DebuggedLaunch) -> None:
        if self.launch and launch is not self.launch:
            self._crossings = [*self._crossings[-len(self.launches) :], (self.launch, launch.replay.stop)]
            self.launch = launch

    def _hold(self, launch: DebuggedLaunch) -> None:
        self.launch = launch
        self.wanted = None

    def _pass(self, launch: DebuggedLaunch, *, heeds_stops: bool = False) -> bool:
        """Release a launch once its reference run has ended. Return True, instead, if it may have a stop.

        A pause holds it where that run has got to, which shows a launch that never ends.
        """
        self.passing = launch
        if self.launch is launch:
            self._left_at = launch, launch.replay.stop
        try:
            while not self.pause.is_set():
                has_ended = launch.reference_run.done.wait(_POLL_EVERY)
                if heeds_stops and self._may_stop(launch):
                    return True
                if has_ended:
                    launch.released.set()
                    return False
                self.on_progress()
        finally:
            self.passing = None
        self.pause.clear()
        if self.program == "running":
            self._hold(launch)
            to_reference_run(self.replay)
        return False

    def _may_stop(self, launch: DebuggedLaunch) -> bool:
        """Say, without replaying it, whether a launch has a breakpoint, or a finding that is new."""
        found = launch.reference_run.stopping_findings() if self.options.stops_at_findings else []
        is_new = bool(found) and bool(
            {identity(f.finding) for f in found} - set(map(identity, self.reported))
        )
        return is_new or bool(self.breakpoints.active_in(launch.launch))
