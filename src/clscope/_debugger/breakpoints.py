"""Breakpoints, which belong to a file and line, and watchpoints, which belong to a launch.

A breakpoint is *placed* afresh in each program that has its file, so it can wait for a kernel that has not
run yet. Most programs are built from strings and have no file's name, so a breakpoint keeps the text that it
was set in, and is placed by comparing texts.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.expressions.evaluate import may_hold
from clscope._debugger.expressions.syntax import check_length
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.launch_scope import LaunchScope
from clscope._debugger.lines import ALIKE, follow_line, is_same_file, is_unnamed, likeness
from clscope._debugger.statements import Statement, sources_of, starts_in, statement_at
from clscope._device.launch import Launch
from clscope._device.program import LinkedProgram
from clscope._engines.compiled.stepping.points import LISTING
from clscope._engines.compiled.stepping.state import Trap

MOST_WATCHPOINTS = 16


class Breakpoint(NamedTuple):
    """A line to stop at.

    `text` is the file's, and `function` is the one that the line is in, where they are known. One that
    `is_restored` comes from an earlier run, and has not been placed in this one yet. `note` is for the user.
    """

    number: int
    file: str
    line: int
    condition: str = ""
    text: str = ""
    function: str = ""
    is_restored: bool = False
    note: str = ""


class Watchpoint(NamedTuple):
    """Memory to stop at. `place` is what `text` named for the chosen work-item when it was set."""

    number: int
    launch: int
    text: str
    place: Lvalue
    traps: tuple[Trap, ...]


class Breakpoints:
    """All breakpoints and watchpoints, numbered together.

    A change replaces a whole tuple, so another thread can read them without a lock.
    """

    def __init__(self) -> None:
        self.lines: tuple[Breakpoint, ...] = ()
        self.watches: tuple[Watchpoint, ...] = ()
        self.statements: dict[int, Statement] = {}  # where each breakpoint was last placed, by its number
        self._numbers = count(1)

    def placed_in(self, launch: Launch) -> list[Breakpoint]:
        """Return the breakpoints of a launch's program, each with the file and line that it has there."""
        placed = []
        for each in self.lines:
            if statement := _place(each, launch.program, launch.kernel):
                self.statements[each.number] = statement
                at = statement.point.at
                if each.is_restored:
                    each = self._store(_settled(each, statement))
                placed.append(each._replace(file=at.file, line=at.line, function=at.function))
        return placed

    def active_in(self, launch: Launch) -> list[Breakpoint]:
        """Return the placed breakpoints that this launch, with its kernel and arguments, could stop at."""
        return [each for each in self.placed_in(launch) if _can_stop(each, launch)]

    def of_launch(self, launch: int) -> list[Watchpoint]:
        return [each for each in self.watches if each.launch == launch]

    def set_in(self, launch: Launch, file: str, line: int, condition: str) -> Breakpoint:
        """Set a breakpoint in a launch's program. If the line has one, its condition is replaced."""
        statement = statement_at(launch.program, launch.kernel, file, line)
        statement.check_condition(condition)
        at = statement.point.at
        same = [each.number for each in self.placed_in(launch) if (each.file, each.line) == at[:2]]
        number = same[0] if same else next(self._numbers)
        self.statements[number] = statement
        text = sources_of(launch.program, launch.kernel).get(file, "")
        return self._store(Breakpoint(number, file, at.line, condition, text, at.function))

    def add(self, waiting: Breakpoint) -> Breakpoint:
        """Number a breakpoint, and keep it for the programs that have its file."""
        check_length(waiting.condition)
        return self._store(waiting._replace(number=next(self._numbers)))

    def set_condition(self, number: int, condition: str) -> Breakpoint:
        if not (found := [each for each in self.lines if each.number == number]):
            raise UserError(f"There is no breakpoint {number}.")
        check_length(condition)
        if statement := self.statements.get(number):
            statement.check_condition(condition)
        return self._store(found[0]._replace(condition=condition))

    def watch(self, launch: int, text: str, place: Lvalue, traps: tuple[Trap, ...]) -> Watchpoint:
        if len(self.of_launch(launch)) == MOST_WATCHPOINTS:
            raise UserError(f"A launch may have at most {MOST_WATCHPOINTS} watchpoints.")
        self.watches += (Watchpoint(next(self._numbers), launch, text, place, traps),)
        return self.watches[-1]

    def delete(self, number: int) -> None:
        if number not in [each.number for each in self.lines] + [each.number for each in self.watches]:
            raise UserError(f"There is no breakpoint {number}.")
        self.lines = tuple(each for each in self.lines if each.number != number)
        self.watches = tuple(each for each in self.watches if each.number != number)
        self.statements.pop(number, None)

    def clear(self) -> None:
        self.lines = ()
        self.watches = ()
        self.statements.clear()

    def _store(self, new: Breakpoint) -> Breakpoint:
        self.lines = tuple(sorted([*(each for each in self.lines if each.number != new.number), new]))
        return new


@lru_cache(maxsize=4096)
def _place(breakpoint: Breakpoint, program: LinkedProgram, kernel: str) -> Statement | None:
    """Return the statement of a program that a breakpoint is on, if the program has its file."""
    for file, text in sources_of(program, kernel).items():
        if (line := _line_in(breakpoint, file, text)) is not None:
            with suppress(UserError):
                statement = statement_at(program, kernel, file, line)
                if breakpoint.function in ("", statement.point.at.function):
                    return statement
    return None


def _line_in(breakpoint: Breakpoint, file: str, text: str) -> int | None:
    """Return a breakpoint's line in one file of a program, unless that is another file."""
    if LISTING in (file, breakpoint.file):
        return breakpoint.line if text == breakpoint.text else None
    if is_same_file(file, breakpoint.file):
        known = breakpoint.text and text
        return follow_line(breakpoint.text, text, breakpoint.line).line if known else breakpoint.line
    if not (is_unnamed(file) or is_unnamed(breakpoint.file)):
        return None
    if breakpoint.is_restored and breakpoint.function:  # the function's name tells, however much has changed
        return follow_line(breakpoint.text, text, breakpoint.line).line
    if text != breakpoint.text and likeness(breakpoint.text, text) < ALIKE:
        return None
    line, has_changed = follow_line(breakpoint.text, text, breakpoint.line)
    return None if has_changed else line


def _settled(restored: Breakpoint, statement: Statement) -> Breakpoint:
    """Return a breakpoint of an earlier run as one of this run, with a note if its line is not as it was."""
    at = statement.point.at
    text = sources_of(statement.program, statement.kernel).get(at.file, "")
    note = ""
    if follow_line(restored.text, text, restored.line).has_changed:
        note = f"Its line, which was {restored.line}, has been edited or removed."
    elif at.line != restored.line:
        note = f"Moved with its line, which was {restored.line}."
    return restored._replace(file=at.file, line=at.line, text=text, is_restored=False, note=note)


def _can_stop(placed: Breakpoint, launch: Launch) -> bool:
    points = [p for p in starts_in(launch.program, launch.kernel, placed.file) if p.at.line == placed.line]
    if not placed.condition:
        return bool(points)
    kernel = launch.program.kernel(launch.kernel, debug=True)
    try:
        scopes = (LaunchScope(launch.program, kernel, point, launch.arguments) for point in points)
        return any(may_hold(placed.condition, scope) for scope in scopes)
    except UserError:  # the stop says why it cannot be tested
        return True
