"""What the terminal's commands do. An editor's debug console has them too."""

from __future__ import annotations

import re
from collections.abc import Callable

from clscope._base.errors import UserError
from clscope._debugger.breakpoints import Breakpoint
from clscope._debugger.launches import DebuggedLaunch
from clscope._debugger.lines import is_same_file, text_on_disk
from clscope._debugger.replay import Replay
from clscope._debugger.session import DebugSession
from clscope._debugger.steps import StepKind
from clscope._debugger.stops import FINDING_NOT_REACHED
from clscope._debugger.terminal import wording
from clscope._engines.compiled.stepping.state import Touch

_LISTED = 10
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _print(line: str) -> None:
    print(_CONTROLS.sub("\ufffd", line), flush=True)


class Console:
    """The commands of a session that are typed. `ask` puts a question, and `write` shows a line."""

    def __init__(
        self, session: DebugSession, ask: Callable[[str], str], write: Callable[[str], None] = _print
    ) -> None:
        self.session = session
        self._ask = ask
        self._write = write
        self._listed: range | None = None
        self._announced_launch: DebuggedLaunch | None = None
        self._last_announced: object = None
        self._warned_of: DebuggedLaunch | None = None

    @property
    def replay(self) -> Replay:
        return self.session.replay

    def say(self, *lines: str) -> None:
        for line in lines:
            self._write(line)

    def warn(self) -> None:
        """Say, once for each launch, if the replay cannot follow the reference run."""
        launch = self.session.launch
        if launch and launch is not self._warned_of and (caveat := launch.reference_run.caveat):
            self._warned_of = launch
            self.say(caveat)

    def where(self) -> None:
        """Say why the launch has stopped, and who is where."""
        replay = self.replay
        stop = self.replay.stop
        self._listed = None
        if self.session.launch is not self._announced_launch:
            self._announced_launch = self.session.launch
            self._last_announced = None
            self.say("", *wording.launch(replay))
        for located in stop.findings:
            self.say(f"Finding [{located.finding.check}]: {located.finding.message}")
        if stop.missed_its_finding:
            self.say(FINDING_NOT_REACHED)
        if stop.text and stop.reason != "start":
            self.say(f"{stop.text}.".replace("..", "."))
        if (who := (replay.stepper.group, stop.item)) != self._last_announced or stop.findings:
            self._last_announced = who
            self.say(f"[{wording.work_item(replay)}]")
        self.say(wording.position(replay))

    def step(self, kind: StepKind, count: str) -> None:
        self._repeat(lambda: self.session.step(kind), count)

    def step_back(self, count: str, *, over: bool) -> None:
        self._repeat(lambda: self.session.step_back(over=over), count)

    def _repeat(self, move: Callable[[], None], count: str) -> None:
        for _ in range(_number(count or "1", "a count")):
            move()
            self.where()
            if self.replay.stop.reason != "step":
                break

    def resume(self, _: str) -> None:
        self.session.resume()
        if not self.session.is_running:
            self.where()

    def launch(self, text: str) -> None:
        self.session.go_to_launch(text)
        if not self.session.is_running:
            self.where()

    def quit(self, _: str) -> None:
        self.session.detach()

    def lockstep(self, text: str) -> None:
        if text not in ("", "on", "off"):
            raise UserError("Say `lockstep on` or `lockstep off`.")
        self.session.options.singly = text == "off"
        self.say("Steps move one work-item." if text == "off" else "Steps move the whole group.")

    def catch(self, text: str) -> None:
        if not (match := re.fullmatch(r"(launches|findings)(?:\s+(on|off))?", text)):
            raise UserError("Say `catch launches` or `catch findings`, and then `on` or `off`.")
        setattr(self.session.options, f"stops_at_{match[1]}", match[2] != "off")
        self.say(f"The program {'does not stop' if match[2] == 'off' else 'stops'} at {match[1]}.")

    def set_breakpoint(self, text: str) -> None:
        match = re.fullmatch(r"(?:(?:(.+?):)?([0-9]{1,9}))?\s*(?:\bif\b(.+))?", text)
        if not match:
            raise UserError("Say `break [[FILE:]LINE] [if CONDITION]`.")
        replay = self.replay
        at = replay.scope().at
        file = match[1] or at.file
        line = int(match[2] or at.line)
        condition = (match[3] or "").strip()
        if known := sorted(
            each for each in replay.stepper.sources if each == file or is_same_file(each, file)
        ):
            new = replay.set_breakpoint(known[0], line, condition)
        else:
            new = self.session.breakpoints.add(Breakpoint(0, file, line, condition, text_on_disk(file)))
        self.say(wording.breakpoint(replay, new))

    def condition(self, text: str) -> None:
        word, _, condition = text.partition(" ")
        new = self.session.breakpoints.set_condition(
            _number(word, "a breakpoint's number"), condition.strip()
        )
        self.say(wording.breakpoint(self.replay, new))

    def watch(self, text: str, touch: Touch) -> None:
        place = self.replay.place(text)
        self.say(f"Watchpoint {self.replay.watch(text, place, touch).number}: {text}")

    def delete(self, text: str) -> None:
        if text:
            self.replay.breakpoints.delete(_number(text, "a breakpoint's number"))
        elif self._ask("Delete all breakpoints? (y/n) ").strip().lower() in ("y", "yes"):
            self.replay.breakpoints.clear()

    def info(self, text: str) -> None:
        topics = [tell for name, tell in wording.TOPICS.items() if name.startswith(text)]
        if not topics:
            raise UserError(f"There is no `info {text}`. There are: {', '.join(wording.TOPICS)}.")
        self.say(*topics[0](self.replay))

    def list(self, text: str) -> None:
        at = self.replay.scope().at
        listed = self._listed
        if text == "-":
            end = listed.start if listed else at.line
            lines = range(max(end - _LISTED, 1), end)
        else:
            first = (
                max(_number(text, "a line") - _LISTED // 2, 1) if text else listed.stop if listed else at.line
            )
            lines = range(first, first + _LISTED)
        if not (shown := wording.source(self.replay, at.file, lines)):
            raise UserError("There are no more lines that way.")
        self._listed = range(lines.start, lines.start + len(shown))
        self.say(*shown)

    def frame(self, text: str, distance: int = 0) -> None:
        replay = self.replay
        replay.choose_frame(_number(text, "a frame's number") if text else replay.frame + distance)
        self._listed = None
        self.say(wording.backtrace(replay)[replay.frame], wording.position(replay))

    def work_item(self, text: str) -> None:
        ids = [_number(word, "a global id") for word in text.replace(",", " ").split()]
        if len(ids) > 3:
            raise UserError("A global id has at most three numbers.")
        x, y, z, *_ = *ids, 0, 0, 0
        if ids:
            self.replay.go_to_item((x, y, z))
        self.replay.stop = self.replay.stop._replace(reason="step", text="", findings=(), side=None)
        self._last_announced = None
        self.where()

    def finding(self, text: str) -> None:
        findings = dict(enumerate(self.replay.reference_run.findings(), 1))
        if not (located := findings.get(_number(text, "a finding's number"))):
            raise UserError(f"There is no finding {text}. `info findings` lists them.")
        self.replay.go_to_finding(located, 0)
        self.where()

    def other(self, _: str) -> None:
        stop = self.replay.stop
        if stop.side is None or len(stop.findings[0].sides) < 2:
            raise UserError("The launch is not stopped at a race.")
        self.replay.go_to_finding(stop.findings[0], 1 - stop.side)
        self.say(f"[{wording.work_item(self.replay)}]", wording.position(self.replay))
        self._last_announced = (self.replay.stepper.group, self.replay.stop.item)
        self._listed = None

    def last_write(self, text: str) -> None:
        self.session.go_to_write(self.replay.place(text), text)
        self.where()

    def run_back(self, _: str) -> None:
        self.session.run_back()
        self.where()


def _number(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,19}", text):
        raise UserError(f"Expected {what}, but found {f'`{text}`' if text else 'nothing'}.")
    return int(text)
