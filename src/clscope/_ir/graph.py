"""Questions about a control-flow graph, given as each block's successors. Block 0 is the entry."""

from __future__ import annotations

from collections.abc import Sequence

Graph = Sequence[Sequence[int]]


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
