"""The editor's breakpoints and data breakpoints. Each list that it sends replaces the last."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.breakpoints import Breakpoint
from clscope._debugger.dap.sources import EditorSources
from clscope._debugger.dap.wire import Body, Fields
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.scope import ItemScope
from clscope._debugger.session import DebugSession
from clscope._debugger.statements import sources_of
from clscope._debugger.writes import traps_on
from clscope._engines.compiled.stepping.state import Touch

_TOUCHES = {"write": Touch.WRITE, "read": Touch.READ}


class _Watchable(NamedTuple):
    """Memory that the editor has asked about: what `text` named for one work-item of one launch."""

    launch: int
    item: int
    text: str
    place: Lvalue


class EditorBreakpoints:
    """Keeps a session's breakpoints and watchpoints as the editor wants them."""

    def __init__(self, session: DebugSession, sources: EditorSources) -> None:
        self._session = session
        self._sources = sources
        self._by_source: dict[tuple[str, int], list[int]] = {}
        self._told: dict[int, Body] = {}  # what the editor last heard of each breakpoint
        self._watchable: dict[str, _Watchable] = {}
        self._watching: dict[tuple[str, str], int] = {}  # each watchpoint's number, by its memory and access

    def set_lines(self, arguments: Fields) -> Body:
        breakpoints, source = self._session.breakpoints, arguments.object("source")
        file, text = self._sources.named_by(source)
        wanted = [
            Breakpoint(0, file, each.get("line", int), each.get("condition", str, "").strip(), text)
            for each in arguments.objects("breakpoints")
        ]
        numbers = self._by_source.setdefault((file, source.get("sourceReference", int, 0)), [])
        while numbers:
            self._delete(numbers.pop())
        numbers.extend(breakpoints.add(each).number for each in wanted)
        if launch := self._session.launch:
            breakpoints.placed_in(launch.launch)
        views = [self._view(each) for each in breakpoints.lines if each.number in numbers]
        self._told |= {view["id"]: view for view in views}
        return {"breakpoints": views}

    def changes(self) -> Iterator[Body]:
        """Yield the breakpoints that a launch has placed since the editor last heard of them."""
        for each in self._session.breakpoints.lines:
            if each.number in self._told and (view := self._view(each)) != self._told[each.number]:
                self._told[each.number] = view
                yield view

    def offer_data(self, text: str, scope: ItemScope) -> Body:
        """Say whether an expression can be watched, and give the editor a name to ask for that by."""
        replay = self._session.replay
        try:
            place = evaluate(text, scope)
        except UserError as error:
            return {"dataId": None, "description": str(error)}
        if not isinstance(place, Lvalue):
            return {"dataId": None, "description": f"`{text}` is a value, not something in memory."}
        key = str(len(self._watchable))
        self._watchable[key] = _Watchable(replay.number, int(scope.items[0]), text, place)
        return {
            "dataId": key,
            "description": f"{text} in launch {replay.number}",
            "accessTypes": list(_TOUCHES),
        }

    def set_data(self, arguments: Fields) -> Body:
        wanted = [
            (each.get("dataId", str), each.get("accessType", str, "write"))
            for each in arguments.objects("breakpoints")
        ]
        for key in self._watching.keys() - wanted:
            self._delete(self._watching.pop(key))
        return {"breakpoints": [self._watch(*key) for key in wanted]}

    def _watch(self, key: str, access: str) -> Body:
        try:
            if (key, access) not in self._watching:
                self._watching[key, access] = self._new_watchpoint(key, access)
        except UserError as error:
            return {"verified": False, "message": str(error)}
        return {"verified": True, "id": self._watching[key, access]}

    def _new_watchpoint(self, key: str, access: str) -> int:
        if access not in _TOUCHES:
            raise UserError("A data breakpoint stops at a `write` or at a `read`.")
        memory = self._watchable.get(key)
        if not memory or not (launch := self._session.launches.get(memory.launch)):
            raise UserError("A data breakpoint belongs to one launch, and this one's is no longer kept.")
        address, size = int(memory.place.address[0]), memory.place.type.size
        traps = traps_on(launch.replay.stepper, address, size, memory.item, _TOUCHES[access])
        return self._session.breakpoints.watch(memory.launch, memory.text, memory.place, traps).number

    def _delete(self, number: int) -> None:
        self._told.pop(number, None)
        with suppress(UserError):  # a command in the debug console may have deleted it
            self._session.breakpoints.delete(number)

    def _view(self, breakpoint: Breakpoint) -> Body:
        view: Body = {"id": breakpoint.number, "verified": False, "line": breakpoint.line}
        if not (statement := self._session.breakpoints.statements.get(breakpoint.number)):
            return view | {"reason": "pending", "message": "No program that has been launched has this line."}
        at = statement.point.at
        source, line = self._sources.locate(sources_of(statement.program, statement.kernel), at.file, at.line)
        try:
            statement.check_condition(breakpoint.condition)
        except UserError as error:
            return view | {"reason": "failed", "message": f"Its condition cannot be tested. {error}"}
        return view | {
            "verified": True,
            "line": line if source.get("path") in (None, breakpoint.file) else breakpoint.line,
        }
