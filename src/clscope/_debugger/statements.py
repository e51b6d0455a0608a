"""Finds the statement at a line of a program, in whichever of its kernels that is. Nothing is compiled."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._debugger.expressions.evaluate import holds
from clscope._debugger.launch_scope import LaunchScope
from clscope._device.program import LinkedProgram
from clscope._engines.compiled.stepping.points import LISTING, Point, find_points
from clscope._ir.module import callees_first


class Statement(NamedTuple):
    """The start of a statement, in one of the kernels that run it."""

    program: LinkedProgram
    kernel: str
    point: Point

    def check_condition(self, condition: str) -> None:
        """Raise UserError unless a condition can be tested here."""
        if condition:
            holds(
                condition, LaunchScope(self.program, self.program.kernel(self.kernel, debug=True), self.point)
            )


def sources_of(program: LinkedProgram, kernel: str) -> Mapping[str, str]:
    """Return the texts that a kernel is stepped through, by file."""
    return _points(program, kernel)[1]


def starts_in(program: LinkedProgram, kernel: str, file: str) -> list[Point]:
    """Return the points of a kernel at which a breakpoint in this file can stop."""
    return [p for p in _points(program, kernel)[0] if p.starts and not p.resumes and p.at.file == file]


def statement_at(program: LinkedProgram, kernel: str, file: str, line: int) -> Statement:
    """Return the first statement from a line on. If several kernels run it, `kernel` is preferred."""
    functions = [kernel] if file == LISTING else _functions_from(program, file, line)
    for function in functions if line > 0 else ():
        callers = (
            name for name in (kernel, *program.module.kernels) if function in _called_by(program, name)
        )
        if (caller := next(callers, None)) is None:
            shown = program.module.functions[function].declared.function
            raise UserError(f"Line {line} is in `{shown}`, which no kernel calls.")
        next_lines = _lines_of(program).get((file, function))
        later = [
            point
            for point in starts_in(program, caller, file)
            if point.at.line >= line and (next_lines is None or point.at.line in next_lines)
        ]
        if later:  # of the points on its line, take the one with the most variables in scope
            return Statement(program, caller, min(later, key=lambda p: (p.at.line, -p.live.bit_count())))
    raise UserError(f"There is no code at or after line {line}.")


def _functions_from(program: LinkedProgram, file: str, line: int) -> list[str]:
    """Return the functions that have code at or after a line, nearest first."""
    nearest = [
        (min(each for each in lines if each >= line), function)
        for (its_file, function), lines in _lines_of(program).items()
        if its_file == file and max(lines) >= line
    ]
    return [function for _, function in sorted(nearest)]


@lru_cache(maxsize=32)
def _lines_of(program: LinkedProgram) -> dict[tuple[str, str], set[int]]:
    """Return the lines that have instructions, by file and function."""
    lines: dict[tuple[str, str], set[int]] = {}
    for name, function in program.module.functions.items():
        for at in {instruction.at for block in function.blocks for instruction in block}:
            lines.setdefault((at.file, name), set()).add(at.line)
    return lines


@lru_cache(maxsize=1024)
def _called_by(program: LinkedProgram, kernel: str) -> set[str]:
    return {function.name for function in callees_first(program.module, kernel)}


@lru_cache(maxsize=64)
def _points(program: LinkedProgram, kernel: str) -> tuple[list[Point], Mapping[str, str]]:
    return find_points(program.kernel(kernel, debug=True), program.module.sources)
