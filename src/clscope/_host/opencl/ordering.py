"""Which commands are certain to have ended before another begins.

Commands are strung on chains, each ordered from first to last: an in-order queue makes one, and an
out-of-order queue as many as it has commands side by side. A stamp is a vector clock over the chains.

A wait by the host orders everything that it waited for before all later commands, whichever thread enqueues
them, since threads have ways to tell each other that the driver cannot see.
"""

from __future__ import annotations

from collections.abc import Iterable


class Chain:
    """`known` counts the commands of the chain that the host knows to have ended."""

    __slots__ = ("known", "length")

    def __init__(self) -> None:
        self.length = self.known = 0


class Stamp:
    """A command's place on its chain, and how many commands of each chain come no later than it."""

    __slots__ = ("chain", "clock", "place")
    chain: Chain
    clock: dict[Chain, int]
    place: int

    def __init__(self, predecessors: Iterable[Stamp] = ()) -> None:
        clock: dict[Chain, int] = {}
        own = None
        for earlier in predecessors:
            if own is None and earlier.place == earlier.chain.length:
                own = earlier.chain
            for chain, place in earlier.clock.items():
                if place > chain.known and place > clock.get(chain, 0):
                    clock[chain] = place
        self.chain = own or Chain()
        self.chain.length += 1
        self.place = clock[self.chain] = self.chain.length
        self.clock = clock

    def follows(self, earlier: Stamp) -> bool:
        return earlier.is_known() or earlier.place <= self.clock.get(earlier.chain, 0)

    def is_known(self) -> bool:
        return self.place <= self.chain.known

    def make_known(self) -> None:
        """Note that the host has learnt of the command's end, and so of the end of all before it."""
        for chain, place in self.clock.items():
            if place > chain.known:
                chain.known = place
