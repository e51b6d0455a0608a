"""Finds the points of a kernel: the places where the debugger can hold a work-item.

A point comes before each statement, each access to shared memory and each barrier. The compiler marks no
statements, so one starts wherever control comes from another line. Its own bookkeeping (prologues, the ends
of lifetimes, the jumps at closing braces) belongs to no line, or a step would stop at every brace.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple

from clscope._compiler.passes.show import show
from clscope._ir import graph
from clscope._ir.code import Instruction, targets_of
from clscope._ir.module import Kernel
from clscope._ir.operations import memory_accesses, operations_where
from clscope._ir.types import NOWHERE, Position, Space
from clscope._ir.values import Constant, Variable

LISTING = "<instructions>"
Line = tuple[str, int, Position | None]

_JUMPS = (b"break", b"continue", b"return", b"goto")
_MEETINGS = operations_where(lambda properties: properties.pauses == "for_group")


class Point(NamedTuple):
    """A place where the debugger can hold a work-item."""

    site: int
    at: Position
    starts: bool  # whether a statement starts here
    resumes: bool  # whether a call has just returned to this line
    depth: int  # how many calls deep it is
    live: int  # a bit for the object number of each variable that is alive

    @property
    def line(self) -> Line:
        return line_of(self.at)


def line_of(at: Position) -> Line:
    return at.file, at.line, at.caller


def frames_of(at: Position) -> list[Position]:
    """Return a position and the calls that led to it, innermost first."""
    return [at, *frames_of(at.caller)] if at.caller else [at]


def find_points(kernel: Kernel, sources: Mapping[str, str]) -> tuple[list[Point], Mapping[str, str]]:
    """Return the points, and the texts that they lie in. With no lines, that is a listing of the kernel."""
    code = list(kernel.instructions())
    firsts = [0, *accumulate(map(len, kernel.blocks))]
    successors = [
        [firsts[target] for target in targets_of(each)] if site + 1 in ends else [site + 1]
        for ends in [set(firsts)]
        for site, each in enumerate(code)
    ]
    if any(each.at.line and each.at.function for each in code if each.op not in ("move", "jump", "return")):
        places = _places(code, successors, sources)
    else:
        sources = {LISTING: show(kernel.blocks)}
        lines = (n for n, text in enumerate(sources[LISTING].split("\n"), 1) if not text.startswith("block"))
        places = [
            None
            if each.op in ("move", "begin", "end", "jump")
            else Position(LISTING, line, 0, kernel.signature.name)
            for each, line in zip(code, lines, strict=True)
        ]

    order = graph.reverse_postorder(successors)
    numbers: dict[object, int] = {variable: 1 << number for number, variable in enumerate(kernel.objects, 1)}

    def lives(site: int, mask: int) -> int:
        op, args = code[site].op, code[site].args
        return mask | numbers[args[0]] if op == "begin" else mask & ~numbers[args[0]] if op == "end" else mask

    bits: dict[Position | None, int] = {None: 1}  # None stands for the kernel's entry
    for place in filter(None, places):
        bits.setdefault(place._replace(column=0), 1 << len(bits))
    by_bit = list(bits)
    live = _propagate(successors, order, 0, lives)
    came_from = _propagate(
        successors, order, 1, lambda s, m: bits[at._replace(column=0)] if (at := places[s]) else m
    )
    waited = _propagate(successors, order, 0, lambda s, m: code[s].op in _MEETINGS or (0 if places[s] else m))

    points: dict[int, Point] = {}

    def add(site: int, *, starts: bool, resumes: bool = False) -> None:
        at = places[site] or next(filter(None, [*places[site::-1], *places]), NOWHERE)
        if code[site].at.column and at.file != LISTING:
            at = code[site].at
        points[site] = Point(site, at, starts, resumes, len(frames_of(at)) - 1, live[site])

    for site in order:
        at, others = places[site], came_from[site]
        if at and (others := others & ~bits[at._replace(column=0)]):
            last = by_bit[others.bit_length() - 1]
            calls = map(line_of, frames_of(last)[1:] if last else ())
            add(site, starts=True, resumes=line_of(at) in calls)
        elif _is_shared(code[site]) or (at and waited[site]):
            add(site, starts=False)
    for site in _loops_without_statements(
        successors, firsts, {site for site, point in points.items() if point.starts}
    ):
        add(site, starts=True)
    if not points:
        add(order[-1], starts=True)
    return sorted(points.values()), sources


def _places(
    code: list[Instruction], successors: list[list[int]], sources: Mapping[str, str]
) -> list[Position | None]:
    """Return each instruction's position, if it is part of a statement."""
    lines = {file: text.encode(errors="replace").split(b"\n") for file, text in sources.items()}
    has_columns = any(each.at.column for each in code)

    def text_at(at: Position) -> bytes:
        return b"".join(lines.get(at.file, [])[at.line - 1 : at.line])[max(at.column - 1, 0) :][:8]

    def deepens(site: int) -> int:
        target = code[successors[site][0]]
        return -1 if target.op == "return" else len(frames_of(target.at)) - len(frames_of(code[site].at))

    exits = {each.at for site, each in enumerate(code) if each.op == "jump" and deepens(site) < 0}

    def counts(site: int, instruction: Instruction) -> bool:
        op, args, at = instruction.op, instruction.args, instruction.at
        if not at.line or (has_columns and not at.column):
            return False
        if op == "end" or text_at(at).startswith(b"}"):  # a return's point comes while its variables live
            return at in exits
        if op == "jump":
            return at in exits or deepens(site) > 0 or text_at(at).startswith(_JUMPS)
        declares = op == "move" and isinstance(args[0], Constant) and not args[0].defined
        return op != "begin" and not declares

    return [each.at if counts(site, each) else None for site, each in enumerate(code)]


def _propagate(
    successors: list[list[int]], order: list[int], first: int, step: Callable[[int, int], int]
) -> list[int]:
    """Return the bits that some path brings to each site, where `step` gives those that leave one."""
    masks, settled = [first] + [0] * (len(successors) - 1), False
    while not settled:
        settled = True
        for site in order:
            leaving = step(site, masks[site])
            for target in successors[site]:
                if leaving & ~masks[target]:
                    masks[target] |= leaving
                    settled = False
    return masks


def _loops_without_statements(successors: list[list[int]], firsts: list[int], starts: set[int]) -> set[int]:
    """Return a site in each loop that starts no statement, as one that is written on one line."""
    resumed = [target + 1 for site in starts for target in successors[site]]
    edges = [[1, *resumed], *([] if s in starts else [t + 1 for t in to] for s, to in enumerate(successors))]
    rank = {node: place for place, node in enumerate(graph.reverse_postorder(edges))}
    closers = (node - 1 for node in rank for target in edges[node] if rank[target] <= rank[node])
    return {max(first for first in firsts if first <= site) for site in closers}


def _is_shared(instruction: Instruction) -> bool:
    """Say whether other work-items can tell when an instruction runs."""
    if instruction.op in _MEETINGS:
        return True
    args = instruction.args
    by_value = any(isinstance(a, Variable) and a.argument is not None and a.size is not None for a in args)
    return not by_value and any(each.space is not Space.PRIVATE for each in memory_accesses(instruction))
