"""What an editor shows at a stop: work-items as threads, their stacks and variables, and the finding.

The protocol names each of these by a number. A thread's is its work-item's number in the present group, plus
one. Those of frames and of values that can be opened are given out as they are needed, until the next stop.
"""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.words import dimensions
from clscope._debugger.dap.sources import EditorSources
from clscope._debugger.dap.wire import Body, Fields
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, show
from clscope._debugger.places import locations_of
from clscope._debugger.replay import Replay
from clscope._debugger.scope import ItemScope
from clscope._debugger.session import DebugSession
from clscope._debugger.stops import FINDING_NOT_REACHED
from clscope._debugger.value_tree import Branch, branches_of
from clscope._engines.compiled.stepping.state import TrackStatus

_DOING = {TrackStatus.READY: "", TrackStatus.WAITING: " (at a barrier)", TrackStatus.ENDED: " (ended)"}
_IDS = ("get_global_id", "get_local_id", "get_group_id")


class Handle(NamedTuple):
    """What a number stands for: one frame of a work-item, and perhaps some rows of values in it."""

    item: int
    frame: int
    rows: tuple[Branch, ...] = ()


class Inspection:
    """Answers the requests that only look."""

    def __init__(self, session: DebugSession, sources: EditorSources) -> None:
        self._session = session
        self._sources = sources
        self._handles: list[Handle] = []
        self._expired = 0  # how many numbers were given out at earlier stops

    @property
    def replay(self) -> Replay:
        if self._session.is_running or self._session.program != "running":
            raise UserError("The program is not stopped.")
        return self._session.replay

    def forget_handles(self) -> None:
        self._expired += len(self._handles)
        self._handles.clear()

    def handle(self, number: int) -> Handle:
        """Return what a number stands for. 0 is the frame that the stop is in."""
        if not number:
            return Handle(self.replay.stop.item, self.replay.frame)
        if not 0 < number - self._expired <= len(self._handles):
            raise UserError("That frame or value belongs to another stop.")
        return self._handles[number - self._expired - 1]

    def scope_of(self, handle: Handle) -> ItemScope:
        return self.replay.frames(handle.item)[handle.frame]

    def item_of(self, arguments: Fields) -> int:
        thread = arguments.get("threadId", int)
        if not 0 < thread <= self.replay.stepper.item_count:
            raise UserError(f"There is no thread {thread}.")
        return thread - 1

    def threads(self) -> Body:
        replay = self.replay
        statuses = replay.stepper.tracks["status"][: replay.stepper.item_count].tolist()
        names = (replay.name_item(item) + _DOING[status] for item, status in enumerate(statuses))
        return {"threads": [{"id": thread, "name": name} for thread, name in enumerate(names, 1)]}

    def stack_trace(self, arguments: Fields) -> Body:
        replay, item = self.replay, self.item_of(arguments)
        frames = []
        for frame, scope in enumerate(replay.frames(item)):
            at = scope.at
            source, line = self._sources.locate(replay.stepper.sources, at.file, at.line)
            place = {"source": source, "line": line, "column": max(at.column, 1)}
            frames.append({"id": self._number(Handle(item, frame)), "name": at.function} | place)
        wanted = frames[arguments.get("startFrame", int, 0) :][: arguments.get("levels", int, 0) or None]
        return {"stackFrames": wanted, "totalFrames": len(frames)}

    def scopes(self, arguments: Fields) -> Body:
        frame = self.handle(arguments.get("frameId", int))
        used = range(dimensions(self.replay.launch.range.global_size))
        listed = {
            "Variables": list(self.scope_of(frame).variables),
            "Work-item": [f"{function}({dimension})" for function in _IDS for dimension in used],
        }
        scopes = []
        for title, names in listed.items():
            number = self._number(frame._replace(rows=tuple(Branch(name, name) for name in names)))
            scopes.append({"name": title, "variablesReference": number, "expensive": False})
        return {"scopes": scopes}

    def variables(self, arguments: Fields) -> Body:
        handle = self.handle(arguments.get("variablesReference", int))
        variables = []
        for row in handle.rows:
            try:
                variables.append({"name": row.name} | self._value(handle, row))
            except UserError as error:
                variables.append({"name": row.name, "value": str(error), "variablesReference": 0})
        return {"variables": variables}

    def evaluate(self, text: str, frame: Handle) -> Body:
        value = self._value(frame, Branch(text, text))
        return {
            "result": value["value"],
            "type": value["type"],
            "variablesReference": value["variablesReference"],
        }

    def finding(self) -> Body:
        """Describe the findings of the stop, with each of their places on a line."""
        replay = self.replay
        stop = replay.stop
        if not stop.findings:
            raise UserError("The program is not stopped at a finding.")
        first, *others = (each.finding for each in stop.findings)
        lines = [FINDING_NOT_REACHED] * stop.missed_its_finding
        for at in locations_of(first):
            lines.append(f"{self._sources.link_to(replay.stepper.sources, at.file, at.line)}: {at.label}")
        lines += [*first.notes, *(f"Also here: {each.message}" for each in others)]
        if stop.findings[0].is_race and stop.side is not None:
            lines.append("To go to the other access, type :other in the debug console.")
        details = {"message": first.message, "stackTrace": "\n".join(lines)}
        return {
            "exceptionId": first.check,
            "description": first.message,
            "breakMode": "always",
            "details": details,
        }

    def _value(self, frame: Handle, row: Branch) -> Body:
        scope = self.scope_of(frame)
        inner = tuple(branches_of(row, scope, 0))
        opens = {"variablesReference": self._number(frame._replace(rows=inner)) if inner else 0}
        if row.indices:
            return opens | {"value": ""}
        result = evaluate(row.expression, scope)
        text = show(fetch(result, scope), 0, scope)
        return opens | {"value": text, "type": result.type.name, "evaluateName": row.expression}

    def _number(self, handle: Handle) -> int:
        self._handles.append(handle)
        return self._expired + len(self._handles)
