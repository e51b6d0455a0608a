"""Breakpoints, which belong to a program and outlast a launch, and watchpoints, which belong to a launch."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.expressions.evaluate import holds
from clscope._debugger.expressions.syntax import parse
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.scope import ItemScope
from clscope._engines.compiled.stepping.state import Trap
from clscope._engines.compiled.stepping.stepper import Stepper

MOST_WATCHPOINTS = 16


class Breakpoint(NamedTuple):
    """A line to stop at. `program` is the digest of the program that it belongs to."""

    number: int
    program: str
    file: str
    line: int
    condition: str = ""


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
        self._numbers = count(1)

    def of_program(self, program: str) -> list[Breakpoint]:
        return [each for each in self.lines if each.program == program]

    def of_launch(self, launch: int) -> list[Watchpoint]:
        return [each for each in self.watches if each.launch == launch]

    def set(self, program: str, file: str, line: int, condition: str) -> Breakpoint:
        """Set a breakpoint. If the line has one, its condition is replaced."""
        same = [each for each in self.of_program(program) if (each.file, each.line) == (file, line)]
        new = Breakpoint(same[0].number if same else next(self._numbers), program, file, line, condition)
        self.lines = tuple(sorted([*(each for each in self.lines if each not in same), new]))
        return new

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

    def clear(self) -> None:
        self.lines = ()
        self.watches = ()


def line_for(stepper: Stepper, file: str, line: int, condition: str) -> int:
    """Return the first line from this one on that has code, and see that a condition can be tested there."""
    later = [number for name, number in stepper.lines_with_code if name == file and number >= line]
    if line < 1 or not later:
        raise UserError(f"There is no code at or after line {line}.")
    if condition:
        parse(condition)
        points = (n for n, p in enumerate(stepper.points) if p.starts and p.at[:2] == (file, min(later)))
        if found := list(points):  # a wrong name is better refused now than when the line is reached
            # Of the points on this line, take the one with the most variables in scope.
            point = max(found, key=lambda number: stepper.points[number].live.bit_count())
            holds(condition, ItemScope(stepper, np.array([0]), point))
    return min(later)
