"""What the page can ask for. Each public method of `PageCommands` is one command, under its own name."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast, get_type_hints

from clscope._base.errors import UserError
from clscope._debugger.expressions.syntax import check_length, parse, tokens_of
from clscope._debugger.places import locations_of
from clscope._debugger.replay import Replay
from clscope._debugger.scope import shared_objects
from clscope._debugger.steps import StepKind
from clscope._debugger.web.memory import MemoryWindow
from clscope._debugger.web.state import PageState
from clscope._debugger.web.tab import LaunchTab
from clscope._debugger.web.views import OPTIONS

_ALLOWED_DURING_MOVES = frozenset({"set_breakpoint", "set_condition", "delete_breakpoint", "set_option"})
_INTERRUPTING = frozenset({"pause", "detach"})
_MOST_EXPRESSIONS = 100


def submit(commands: PageCommands, state: PageState, name: object, arguments: object) -> int:
    """Queue a command, and return its ticket. Raises ValueError if there is no such command."""
    if not isinstance(name, str) or name.startswith("_") or name not in vars(PageCommands):
        raise ValueError("there is no such command")
    method = getattr(commands, name)
    *types, _ = get_type_hints(method).values()
    if not isinstance(arguments, list) or list(map(type, arguments)) != types:
        raise ValueError(f"`{name}` takes ({', '.join(each.__name__ for each in types)})")
    if name in _INTERRUPTING:
        state.session.pause.set()
    return state.submit(partial(method, *arguments), runs_during_moves=name in _ALLOWED_DURING_MOVES)


class PageCommands:
    """The page's commands. Their names and parameters are a public interface, so they never change."""

    def __init__(self, state: PageState, on_detach: Callable[[], None]) -> None:
        self._state = state
        self._session = state.session
        self._on_detach = on_detach

    @property
    def _tab(self) -> LaunchTab:
        if (tab := self._state.tab) is None:
            raise UserError("No kernel has been launched yet.")
        return tab

    @property
    def _replay(self) -> Replay:
        return self._session.replay

    @property
    def _window(self) -> MemoryWindow:
        if self._tab.window is None:
            raise UserError("This launch has no buffers and no local memory.")
        return self._tab.window

    def _refuse_if_mistyped(self) -> None:
        """Refuse to run, since the program would not stop where the user means it to."""
        for condition, problem in self._state.mistyped.values():
            raise UserError(f"Mend or clear the condition `{condition}` first. {problem}")

    def resume(self) -> None:
        self._refuse_if_mistyped()
        self._session.resume(stops_at_end=self._session.options.stops_at_launches)

    def pause(self) -> None:
        self._session.finish_pausing()

    def step(self, kind: str) -> None:
        if kind not in ("into", "over", "out"):
            raise UserError("A step goes into, over or out.")
        self._session.step(cast(StepKind, kind))

    def step_back(self) -> None:
        self._session.step_back()

    def run_back(self) -> None:
        self._refuse_if_mistyped()
        self._session.run_back()

    def go_back(self) -> None:
        self._session.go_back()

    def detach(self) -> None:
        self._session.pause.clear()
        self._session.detach()
        self._on_detach()

    def set_option(self, name: str, is_on: bool) -> None:
        if name in OPTIONS:
            setattr(self._session.options, OPTIONS[name], is_on)

    def choose_launch(self, number: int) -> None:
        self._session.choose_launch(number)

    def find_launch(self, text: str) -> None:
        self._session.go_to_launch(text)

    def choose_group(self, group: int) -> None:
        self._replay.go_to_group(group, self._replay.stop.item)

    def choose_item(self, item: int) -> None:
        self._replay.choose_item(item)

    def find_item(self, text: str) -> None:
        if not re.fullmatch(r"\(?\s*[0-9]{1,20}([\s,]+[0-9]{1,20}){0,2}\s*\)?", text.strip()):
            raise UserError("Give a global id, such as `40` or `3, 17`.")
        x, y, z, *_ = *map(int, re.findall("[0-9]+", text)), 0, 0
        self._replay.go_to_item((x, y, z))

    def choose_frame(self, frame: int) -> None:
        self._replay.choose_frame(frame)
        self._tab.file = self._tab.line = None

    def choose_file(self, file: str) -> None:
        self.show_line(file, 0)

    def show_line(self, file: str, line: int) -> None:
        self._tab.file = file
        self._tab.line = line or None

    def go_to_finding(self, number: int, side: int) -> None:
        findings = dict(enumerate(self._replay.reference_run.findings()))
        if number not in findings or side not in range(len(findings[number].sides)):
            raise UserError("This launch has no such finding.")
        self._replay.go_to_finding(findings[number], side)

    def go_to_place(self, number: int, place: int) -> None:
        """Go to the moment of one of a finding's places or, if it has none, show its line."""
        finding, _ = dict(enumerate(self._session.findings())).get(number, (None, None))
        if not finding or not (at := dict(enumerate(locations_of(finding))).get(place)):
            raise UserError("There is no such finding.")
        if not self._session.go_to_location(finding, at):
            self.show_line(at.file, at.line)

    def go_to_write(self, expression: str) -> None:
        self._session.go_to_write(self._replay.place(expression), expression)

    def set_breakpoint(self, file: str, line: int, condition: str) -> None:
        self._replay.set_breakpoint(file, line, condition.strip())

    def set_condition(self, number: int, condition: str) -> None:
        self._state.mistyped.pop(number, None)
        try:
            self._session.breakpoints.set_condition(number, condition.strip())
        except UserError as error:
            if any(each.number == number for each in self._session.breakpoints.lines):
                self._state.mistyped[number] = condition, str(error)
            raise

    def delete_breakpoint(self, number: int) -> None:
        self._state.mistyped.pop(number, None)
        self._session.breakpoints.delete(number)

    def watch(self, expression: str) -> None:
        self._replay.watch(expression.strip(), self._replay.place(expression))

    def add_expression(self, text: str) -> None:
        check_length(text := text.strip())
        if not self._session.launch or not any(map(self._replay.scope().definition, tokens_of(text))):
            parse(text)  # a macro can make an expression of what is none as it is written
        if len(self._state.expressions) >= _MOST_EXPRESSIONS:
            raise UserError(f"There may be at most {_MOST_EXPRESSIONS} expressions.")
        if text not in self._state.expressions:
            self._state.expressions.append(text)

    def remove_expression(self, text: str) -> None:
        with suppress(ValueError):
            self._state.expressions.remove(text)

    def toggle_value(self, expression: str) -> None:
        self._state.opened ^= {expression}

    def choose_memory(self, number: int) -> None:
        if number not in shared_objects(self._replay.stepper):
            raise UserError("This launch has no such memory.")
        self._tab.window = MemoryWindow(self._replay, number)
        self._tab.window.follow_accesses()

    def choose_part(self, suffix: str) -> None:
        self._window.choose_part(suffix)

    def show_element(self, index: int, marks: bool) -> None:
        if marks:
            self._window.place(index)
        self._window.point_at(index, marks=marks)
        self._window.follows = False

    def find_element(self, text: str) -> None:
        self.show_element(self._window.elements.find(text), True)

    def go_to_element_write(self, index: int) -> None:
        self._session.go_to_write(self._window.place(index), self._window.label(index))

    def watch_element(self, index: int) -> None:
        place = self._window.place(index)
        self._replay.watch(self._window.label(index), place)
