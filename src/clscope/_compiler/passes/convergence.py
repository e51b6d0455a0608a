"""Decides how a sub-group that has split comes together again, and keeps one in lockstep if that is asked.

Work-items run one at a time, so nothing says which of them are *active* at a ballot. This pass gives the
answer that a GPU does. It ranks the meetings so that those in a branch come before those after it, and those
in a loop before those at its exits. The work-items at the lowest rank go on first, and so catch up with the
others. One more meeting at the end of each iteration keeps a work-item from starting the next one alone.

In lockstep, the sub-group also meets before each access to shared memory, at a barrier that need not be
whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from clscope._ir import graph
from clscope._ir.code import Block, Collective, Instruction, Jump, Terminator, successors_of
from clscope._ir.details import BOTH_FENCES, IMAGE_FENCE
from clscope._ir.meetings import Meeting, MeetingForm
from clscope._ir.memory_orders import MemoryScope
from clscope._ir.operations import OPERATIONS, memory_accesses
from clscope._ir.types import I64, Position, Space
from clscope._ir.values import Constant

_ZERO = Constant(I64, 0)


def keep_in_lockstep(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    return tuple(tuple(_with_steps(block)) for block in blocks)


def _with_steps(block: Block) -> Iterator[Instruction]:
    subscripts: list[Instruction] = []  # these stay just before their access
    for instruction in block:
        if instruction.op == "subscript":
            subscripts.append(instruction)
            continue
        is_shared = any(each.space in (Space.LOCAL, Space.GLOBAL) for each in memory_accesses(instruction))
        if is_shared and not OPERATIONS[instruction.op].is_collective:
            yield _added_meeting("barrier", BOTH_FENCES | IMAGE_FENCE, instruction.at)
        yield from subscripts
        yield instruction
        subscripts = []


def _added_meeting(form: MeetingForm, key: int, at: Position) -> Collective:
    meeting = Meeting("", MemoryScope.SUB_GROUP, form, needs_all=False)
    return Collective((), (Constant(I64, key), _ZERO), meeting, at)


def rank_meetings(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    if not any(_meetings_in(block) for block in blocks):
        return blocks
    ranked, ranks = _with_ends_of_iterations(blocks), count()

    def with_rank(instruction: Instruction) -> Instruction:
        if instruction.op != "collective" or not instruction.detail.is_in_sub_group:
            return instruction
        *args, iteration = instruction.args
        meeting = instruction.detail._replace(rank=next(ranks))
        return Collective((), (*args, iteration if meeting.needs_all else _ZERO), meeting, instruction.at)

    for number in _in_order_of_catching_up(successors_of(ranked)):
        ranked[number] = tuple(map(with_rank, ranked[number]))
    return tuple(ranked)


def _meetings_in(block: Block) -> list[Meeting]:
    return [each.detail for each in block if each.op == "collective" and each.detail.is_in_sub_group]


def _with_ends_of_iterations(blocks: tuple[Block, ...]) -> list[Block]:
    """Give each loop that has a meeting one block through which all its iterations end."""
    found, meetings = list(blocks), list(map(_meetings_in, blocks))
    for header, body in graph.loops(successors_of(blocks)).items():
        inside = [meeting for number in body for meeting in meetings[number]]
        if not inside:
            continue
        for number in sorted(body):
            *rest, last = found[number]
            assert isinstance(last, Terminator)
            if header in last.detail:
                targets = tuple(len(found) if target == header else target for target in last.detail)
                found[number], at = (*rest, last.with_detail(targets)), last.at
        # A work-item that gets ahead of the others at meetings that need them all is a fault anyway.
        waits = () if all(each.needs_all for each in inside) else (_added_meeting("gather", 0, at),)
        found.append((*waits, Jump((), (), (header,), at)))
    return found


def _in_order_of_catching_up(successors: graph.Graph) -> list[int]:
    """Return the blocks, each before those that it leads to, and a whole loop before its exits."""
    loops, edges = graph.loops(successors), [list(targets) for targets in successors]
    for header, body in loops.items():
        exits = sorted({target for number in body for target in successors[number]} - body)
        onwards = [each for each in exits if header not in loops.get(each, ())]
        for number in body:
            if header in successors[number]:
                edges[number] = [target for target in edges[number] if target != header] + onwards
    return graph.reverse_postorder(edges)
