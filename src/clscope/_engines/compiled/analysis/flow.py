"""Cuts a body into segments at the places where a work-item can pause, and finds what is live there.

A work-item is a state machine, not a thread with a stack. To pause, it stores its live registers in its
frame and the number of the next segment in its record. That costs a few moves, needs nothing from the
processor, and leaves a work-item's whole state in plain memory.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from clscope._ir import graph
from clscope._ir.code import Block, Instruction, successors_of
from clscope._ir.operations import operations_where
from clscope._ir.values import Operand, Register

Sited = tuple[int, Instruction]
PAUSING = operations_where(lambda properties: properties.pauses == "for_group")


class Pause(NamedTuple):
    """A place where a work-item can pause.

    It always does after a barrier, a wait or a collective ("group"). It may after one of the `switches`
    ("poll"), and before a site that a probe has asked for ("probe").
    """

    kind: Literal["group", "poll", "probe"]
    site: int


class Segment:
    """Straight-line code that ends with a terminator or else with a `pause`.

    `sites` also has those of instructions that were dropped. Sets of registers are bit masks, with
    the bits of `Flow.bit_of`, because liveness then takes a few integer operations for each segment.
    """

    def __init__(self) -> None:
        self.code: list[Sited] = []
        self.sites: list[int] = []
        self.successors: tuple[int, ...] = ()
        self.pause: Pause | None = None
        self.live_in = self.live_out = 0
        self.changed = 0  # the registers whose value at the end may not be the one in the frame

    def first_site_with_line(self) -> int:
        """Return the site to report a stopped work-item at: the first that has a source line."""
        lined = (site for site, instruction in self.code if instruction.at.line)
        return next(lined, self.pause.site if self.pause else self.sites[0])


class Flow:
    """A body's reachable segments. `has_effect` says which instructions matter whatever their results.

    Work-items wait for each other at the `pausing` operations.
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        has_effect: Callable[[Instruction], bool],
        probe_pauses: Container[int] = (),
        switches: Container[int] = (),
        pausing: Container[str] = PAUSING,
    ) -> None:
        needed = _needed_registers(blocks, has_effect)
        self.segments = _cut(blocks, probe_pauses, switches, pausing)
        self.order = graph.reverse_postorder([segment.successors for segment in self.segments])
        self.shared: list[Register] = []  # the registers that carry a value from one segment to another
        self.bit_of: dict[Register, int] = {}
        for segment in self.segments:
            segment.code = [
                (site, each)
                for site, each in segment.code
                if has_effect(each) or not needed.isdisjoint(each.results)
            ]
        self._find_live()
        for segment in self.segments:
            self._drop_dead(segment, has_effect)
        self.yields = any(segment.pause for segment in self.segments)
        if self.yields:
            self._find_changed()

    def instructions(self) -> Iterator[Sited]:
        for number in self.order:
            yield from self.segments[number].code

    def registers(self, mask: int) -> Iterator[Register]:
        while mask:
            lowest = mask & -mask
            yield self.shared[lowest.bit_length() - 1]
            mask ^= lowest

    def loop_heads(self) -> set[int]:
        """Return segments such that every cycle without a barrier or a wait passes through one."""
        # Node 0 is a root that leads to the entry and to each resumption, so segment n is node n + 1.
        resumed = [s.successors[0] + 1 for s in self.segments if s.pause and s.pause.kind == "group"]
        edges = [[1, *resumed]] + [
            [] if s.pause and s.pause.kind == "group" else [target + 1 for target in s.successors]
            for s in self.segments
        ]
        rank = {node: place for place, node in enumerate(graph.reverse_postorder(edges))}
        return {target - 1 for node in rank for target in edges[node] if rank[target] <= rank[node]}

    def _mask(self, registers: Iterable[Operand]) -> int:
        mask = 0
        for register in registers:
            if isinstance(register, Register):
                mask |= self.bit_of.get(register, 0)
        return mask

    def _find_live(self) -> None:
        assigned: list[set[Register]] = []
        for segment in self.segments:
            seen: set[Register] = set()
            assigned.append(seen)
            for _, instruction in segment.code:
                for argument in instruction.args:
                    if isinstance(argument, Register) and argument not in seen:
                        if argument not in self.bit_of:
                            self.bit_of[argument] = 1 << len(self.shared)
                            self.shared.append(argument)
                        segment.live_in |= self.bit_of[argument]
                seen.update(instruction.results)
        self._assigned = [self._mask(registers) for registers in assigned]
        settled = False
        while not settled:
            settled = True
            for number in reversed(self.order):
                segment, live = self.segments[number], 0
                for target in segment.successors:
                    live |= self.segments[target].live_in
                if live != segment.live_out:
                    segment.live_out, settled = live, False
                    segment.live_in |= live & ~self._assigned[number]

    def _drop_dead(self, segment: Segment, has_effect: Callable[[Instruction], bool]) -> None:
        is_read_later: dict[Operand, bool] = {}
        kept = []
        for site, instruction in reversed(segment.code):
            wanted = any(
                is_read_later.get(r, segment.live_out & self.bit_of.get(r, 0)) for r in instruction.results
            )
            if wanted or has_effect(instruction):
                kept.append((site, instruction))
                is_read_later.update(dict.fromkeys(instruction.results, False))
                is_read_later.update(dict.fromkeys(instruction.args, True))
        segment.code = kept[::-1]

    def _find_changed(self) -> None:
        entering = [self.segments[0].live_in] + [0] * (len(self.segments) - 1)
        settled = False
        while not settled:
            settled = True
            for number in self.order:
                segment = self.segments[number]
                segment.changed = (entering[number] | self._assigned[number]) & segment.live_out
                if not (segment.pause and segment.pause.kind == "group"):
                    for target in segment.successors:
                        if segment.changed & ~entering[target]:
                            entering[target] |= segment.changed
                            settled = False


def _needed_registers(blocks: Sequence[Block], has_effect: Callable[[Instruction], bool]) -> set[Operand]:
    """Return the operands on which some effect may depend."""
    sources: dict[Operand, list[Operand]] = {}
    waiting: list[Operand] = []
    for block in blocks:
        for instruction in block:
            if has_effect(instruction):
                waiting += instruction.args
            else:
                for result in instruction.results:
                    sources.setdefault(result, []).extend(instruction.args)
    needed: set[Operand] = set()
    while waiting:
        operand = waiting.pop()
        needed.add(operand)
        waiting += sources.pop(operand, ())
    return needed


def _cut(
    blocks: Sequence[Block], probe_pauses: Container[int], switches: Container[int], pausing: Container[str]
) -> list[Segment]:
    """Return the segments: blocks are joined where one only follows another, and cut at each pause."""
    successors = successors_of(blocks)
    order = graph.reverse_postorder(successors)
    ways_in = [1] + [0] * (len(blocks) - 1)
    for number in order:
        for target in successors[number]:
            ways_in[target] += 1
    followers = {
        successors[n][0] for n in order if blocks[n][-1].op == "jump" and ways_in[successors[n][0]] == 1
    }
    heads = {block: place for place, block in enumerate(n for n in order if n not in followers)}
    first_sites = [0]
    for block in blocks:
        first_sites.append(first_sites[-1] + len(block))

    segments = [Segment() for _ in heads]

    def pause(segment: Segment, reason: Pause) -> Segment:
        segment.pause, segment.successors = reason, (len(segments),)
        segments.append(Segment())
        return segments[-1]

    for number, place in heads.items():
        segment = segments[place]
        while True:
            for site, instruction in enumerate(blocks[number], first_sites[number]):
                if site in probe_pauses:
                    segment = pause(segment, Pause("probe", site))
                segment.sites.append(site)
                segment.code.append((site, instruction))
                if instruction.op in pausing:
                    segment = pause(segment, Pause("group", site))
                elif site in switches:
                    segment = pause(segment, Pause("poll", site))
            if not successors[number] or successors[number][0] not in followers:
                break
            segment.code.pop()
            number = successors[number][0]
        segment.successors = tuple(heads[target] for target in successors[number])
    return segments
