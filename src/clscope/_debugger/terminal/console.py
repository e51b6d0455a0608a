"""What the terminal's commands do. They follow one work-item, unless `lockstep` is on."""

from __future__ import annotations

import re
from collections.abc import Callable

from clscope._base.errors import UserError
from clscope._debugger.replay import Replay
from clscope._debugger.stops import FINDING_NOT_REACHED
from clscope._debugger.terminal import wording
from clscope._engines.compiled.stepping.state import Touch

_LISTED = 10
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Console:
    """The prompt for one launch.

    When `is_done` is set, the program goes on. If `has_quit` is set too, later launches do not stop.
    """

    def __init__(self, replay: Replay, ask: Callable[[str], str]) -> None:
        self.replay = replay
        self._ask = ask
        self.is_done = self.has_quit = False
        self._single_item = True
        self._listed: range | None = None
        self._last_announced: object = None

    def say(self, *lines: str) -> None:
        for line in lines:
            print(_CONTROLS.sub("\ufffd", line), flush=True)

    def announce_launch(self) -> None:
        self.say("", *wording.launch(self.replay))
        self.replay.on_progress = self._warn
        self.where()

    def _warn(self) -> None:
        if caveat := self.replay.reference_run.caveat:
            self.say(caveat)
            self.replay.on_progress = lambda: None

    def where(self) -> None:
        """Say why the launch has stopped, and who is where."""
        replay = self.replay
        stop = self.replay.stop
        self._listed = None
        for located in stop.findings:
            self.say(f"Finding [{located.finding.check}]: {located.finding.message}")
        if stop.missed_its_finding:
            self.say(FINDING_NOT_REACHED)
        if stop.reason not in ("start", "step", "finding"):
            self.say(f"{stop.text}.".replace("..", "."))
        if (who := (replay.stepper.group, stop.item)) != self._last_announced or stop.findings:
            self._last_announced = who
            self.say(f"[{wording.work_item(replay)}]")
        self.say(wording.position(replay))

    def repeat(self, move: Callable[..., None], count: str, *arguments: str, **options: bool) -> None:
        for _ in range(_number(count or "1", "a count")):
            move(*arguments, single_item=self._single_item, **options)
            self.where()
            if self.replay.stop.reason != "step":
                break

    def resume(self, _: str) -> None:
        if not self.replay.finished:
            self.replay.resume(single_item=self._single_item)
            if self.replay.stop.reason != "end":
                self.where()
                return
        self.is_done = True

    def quit(self, _: str) -> None:
        self.is_done = self.has_quit = True

    def lockstep(self, text: str) -> None:
        if text not in ("", "on", "off"):
            raise UserError("Say `lockstep on` or `lockstep off`.")
        self._single_item = text == "off"
        self.say("Steps move one work-item." if self._single_item else "Steps move the whole group.")

    def set_breakpoint(self, text: str) -> None:
        match = re.fullmatch(r"(?:(?:(.+?):)?([0-9]{1,9}))?\s*(?:\bif\b(.+))?", text)
        if not match:
            raise UserError("Say `break [[FILE:]LINE] [if CONDITION]`.")
        at = self.replay.scope().at
        files = sorted(f for f, _ in self.replay.stepper.lines_with_code if f"/{f}".endswith(f"/{match[1]}"))
        if match[1] and not files:
            raise UserError(f"This kernel has no code in a file `{match[1]}`.")
        file = files[0] if match[1] else at.file
        line = int(match[2] or at.line)
        self.say(wording.breakpoint(self.replay.set_breakpoint(file, line, (match[3] or "").strip())))

    def condition(self, text: str) -> None:
        number, _, condition = text.partition(" ")
        lines = {
            each.number: each
            for each in self.replay.breakpoints.of_program(self.replay.launch.program.digest)
        }
        if not (old := lines.get(_number(number, "a breakpoint's number"))):
            raise UserError(f"There is no breakpoint {number}.")
        self.say(wording.breakpoint(self.replay.set_breakpoint(old.file, old.line, condition.strip())))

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
        self.replay.stop = self.replay.stop._replace(reason="step", findings=(), side=None)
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
        self.replay.go_to_write(self.replay.place(text), text)
        self.where()

    def run_back(self, _: str) -> None:
        self.replay.run_back(single_item=self._single_item)
        self.where()


def _number(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,19}", text):
        raise UserError(f"Expected {what}, but found {f'`{text}`' if text else 'nothing'}.")
    return int(text)
