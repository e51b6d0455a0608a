"""What the page can ask for. Each public method of `PageCommands` is one command, under its own name."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast, get_type_hints

from clscope._base.errors import UserError
from clscope._debugger.debugger import Debugger
from clscope._debugger.expressions.syntax import parse
from clscope._debugger.replay import Replay
from clscope._debugger.scope import shared_objects
from clscope._debugger.steps import StepKind
from clscope._debugger.web.memory import MemoryWindow
from clscope._debugger.web.session import DebugSession
from clscope._debugger.web.tab import LaunchTab

_ALLOWED_DURING_MOVES = frozenset({"set_breakpoint", "delete_breakpoint", "set_option"})
_INTERRUPTING = frozenset({"pause", "detach"})
_MOST_EXPRESSIONS = 100


def submit(commands: PageCommands, session: DebugSession, name: object, arguments: object) -> int:
    """Queue a command, and return its ticket. Raises ValueError if there is no such command."""
    if not isinstance(name, str) or name.startswith("_") or name not in vars(PageCommands):
        raise ValueError("there is no such command")
    method = getattr(commands, name)
    *types, _ = get_type_hints(method).values()
    if not isinstance(arguments, list) or list(map(type, arguments)) != types:
        raise ValueError(f"`{name}` takes ({', '.join(each.__name__ for each in types)})")
    if name in _INTERRUPTING:
        session.pause.set()
    return session.submit(partial(method, *arguments), runs_during_moves=name in _ALLOWED_DURING_MOVES)


class PageCommands:
    """The page's commands. Their names and parameters are a public interface, so they never change."""

    def __init__(self, session: DebugSession, debugger: Debugger, on_detach: Callable[[], None]) -> None:
        self._session = session
        self._debugger = debugger
        self._on_detach = on_detach

    @property
    def _tab(self) -> LaunchTab:
        if self._session.tab is None:
            raise UserError("No kernel has been launched yet.")
        return self._session.tab

    @property
    def _replay(self) -> Replay:
        self._tab.replay.stops_at_findings = self._session.options["stopAtFindings"]
        return self._tab.replay

    @property
    def _window(self) -> MemoryWindow:
        if self._tab.window is None:
            raise UserError("This launch has no buffers and no local memory.")
        return self._tab.window

    def _move(self, move: Callable[..., None], *arguments: object) -> None:
        """Make a move that depends on whether the group goes in lockstep."""
        move(*arguments, single_item=self._session.options["singly"])
        self._tab.follow()

    def resume(self) -> None:
        if not self._replay.finished:
            self._move(self._replay.resume)
        elif not self._tab.released.is_set():
            self._tab.released.set()
        elif held := [tab for tab in self._session.tabs.values() if not tab.released.is_set()]:
            self._session.tab = held[0]

    def pause(self) -> None:
        """Clear the request to pause, which `submit` made and which has by now ended the move."""
        self._session.pause.clear()

    def step(self, kind: str) -> None:
        if kind not in ("into", "over", "out"):
            raise UserError("A step goes into, over or out.")
        self._move(self._replay.step, cast(StepKind, kind))

    def step_back(self) -> None:
        self._move(self._replay.step_back)

    def run_back(self) -> None:
        self._move(self._replay.run_back)

    def go_back(self) -> None:
        self._replay.go_back()
        self._tab.follow()

    def detach(self) -> None:
        self._session.pause.clear()
        self._debugger.detached = True
        for tab in self._session.tabs.values():
            tab.released.set()
        self._on_detach()

    def set_option(self, name: str, is_on: bool) -> None:
        if name in self._session.options:
            self._session.options[name] = is_on

    def choose_launch(self, number: int) -> None:
        if number not in self._session.tabs:
            raise UserError(f"Launch {number} is no longer kept.")
        self._session.tab = self._session.tabs[number]

    def choose_group(self, group: int) -> None:
        self._replay.go_to_group(group, self._replay.stop.item)
        self._tab.follow()

    def choose_item(self, item: int) -> None:
        self._replay.choose_item(item)
        self._tab.file = None

    def find_item(self, text: str) -> None:
        if not re.fullmatch(r"\(?\s*[0-9]{1,20}([\s,]+[0-9]{1,20}){0,2}\s*\)?", text.strip()):
            raise UserError("Give a global id, such as `40` or `3, 17`.")
        x, y, z, *_ = *map(int, re.findall("[0-9]+", text)), 0, 0
        self._replay.go_to_item((x, y, z))
        self._tab.follow()

    def choose_frame(self, frame: int) -> None:
        self._replay.choose_frame(frame)
        self._tab.file = None

    def choose_file(self, file: str) -> None:
        self._tab.file = file

    def go_to_finding(self, number: int, side: int) -> None:
        findings = dict(enumerate(self._tab.reference_run.findings()))
        if number not in findings or side not in range(len(findings[number].sides)):
            raise UserError("This launch has no such finding.")
        self._replay.go_to_finding(findings[number], side)
        self._tab.follow()

    def go_to_write(self, expression: str) -> None:
        self._replay.go_to_write(self._replay.place(expression), expression)
        self._tab.follow()

    def set_breakpoint(self, file: str, line: int, condition: str) -> None:
        self._replay.set_breakpoint(file, line, condition.strip())

    def delete_breakpoint(self, number: int) -> None:
        self._debugger.breakpoints.delete(number)

    def watch(self, expression: str) -> None:
        self._replay.watch(expression.strip(), self._replay.place(expression))

    def add_expression(self, text: str) -> None:
        parse(text := text.strip())
        if len(self._session.expressions) == _MOST_EXPRESSIONS:
            raise UserError(f"There may be at most {_MOST_EXPRESSIONS} expressions.")
        if text not in self._session.expressions:
            self._session.expressions.append(text)

    def remove_expression(self, text: str) -> None:
        with suppress(ValueError):
            self._session.expressions.remove(text)

    def toggle_value(self, expression: str) -> None:
        self._session.opened ^= {expression}

    def choose_memory(self, number: int) -> None:
        if number not in shared_objects(self._replay.stepper):
            raise UserError("This launch has no such memory.")
        self._tab.window = MemoryWindow(self._replay.stepper, number)
        self._tab.follow_accesses()

    def show_element(self, index: int, marks: bool) -> None:
        window = self._window
        if marks:
            self._check_element(index)
        window.point_at(index)
        window.follows = False
        window.marked = index if marks else None

    def go_to_element_write(self, index: int) -> None:
        window = self._check_element(index)
        self._replay.go_to_write(window.place(index), window.label(index))
        window.marked = index
        self._tab.file = None

    def watch_element(self, index: int) -> None:
        window = self._check_element(index)
        self._replay.watch(window.label(index), window.place(index))

    def _check_element(self, index: int) -> MemoryWindow:
        if not 0 <= index < self._window.count:
            raise UserError(f"`{self._window.name}` has elements 0 to {self._window.count - 1:,}.")
        return self._window
