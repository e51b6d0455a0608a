"""Questions about a control-flow graph, given as each block's successors. Block 0 is the entry."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeVar

Graph = Sequence[Sequence[int]]
_Node = TypeVar("_Node", bound=Hashable)


def predecessors(graph: Graph) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in graph]
    for block, targets in enumerate(graph):
        for target in targets:
            found[target].append(block)
    return found


def reverse_postorder(graph: Graph) -> list[int]:
    """Return the reachable blocks, each before its successors except along an edge that closes a cycle."""
    order, seen, path = [], {0}, [(0, reversed(graph[0]))]
    while path:
        block, targets = path[-1]
        for target in targets:
            if target not in seen:
                seen.add(target)
                path.append((target, reversed(graph[target])))
                break
        else:
            order.append(block)
            path.pop()
    return order[::-1]


def reachable(graph: Graph, starts: Sequence[int], avoiding: int | None = None) -> set[int]:
    """Return `starts` and the blocks that they lead to, never passing through `avoiding`."""
    found = {start for start in starts if start != avoiding}
    waiting = list(found)
    while waiting:
        for target in graph[waiting.pop()]:
            if target not in found and target != avoiding:
                found.add(target)
                waiting.append(target)
    return found


def loops(graph: Graph) -> dict[int, set[int]]:
    """Return each loop's blocks by its header, outer loops first. A cycle with two ways in is no loop."""
    order = reverse_postorder(graph)
    rank = {block: place for place, block in enumerate(order)}
    sources = [[source for source in found if source in rank] for found in predecessors(graph)]
    bodies = {}
    for header in order:
        latches = [source for source in sources[header] if rank[source] >= rank[header]]
        body = reachable(sources, latches, avoiding=header)
        if latches and 0 not in body:
            bodies[header] = body | {header}
    return bodies


def meeting_points(graph: Graph) -> dict[int, int]:
    """Return for each block the nearest other that lies on all its paths to the last block, if it has any.

    These are the immediate post-dominators, found by the method of Cooper, Harvey and Kennedy.
    """
    last = len(graph) - 1
    mirrored = [[last - source for source in sources] for sources in reversed(predecessors(graph))]
    rank = {last - block: place for place, block in enumerate(reverse_postorder(mirrored))}
    meets = {last: last}

    def common(one: int, other: int) -> int:
        while one != other:
            one, other = (meets[one], other) if rank[one] > rank[other] else (one, meets[other])
        return one

    earlier: dict[int, int] = {}
    while meets != earlier:
        earlier = dict(meets)
        for block in list(rank)[1:]:
            meets[block] = reduce(common, (target for target in graph[block] if target in meets))
    return meets


def closure(sources: Iterable[_Node], edges: Mapping[_Node, Iterable[_Node]]) -> set[_Node]:
    """Return some nodes of any graph, those that their edges lead to, and so on."""
    found: set[_Node] = set()
    waiting = list(sources)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += edges.get(node, ())
    return found
