"""Which commands are certain to have ended before another begins.

Commands form chains, each ordered from first to last: an in-order queue makes one, and an
out-of-order queue as many as it has commands side by side. Each command has a vector clock over the chains.

A wait by the host orders everything that it waited for before all later commands, whichever thread enqueues
them, since threads have ways to tell each other that the driver cannot see.
"""

from __future__ import annotations

from collections.abc import Sequence


class CommandChain:
    """Commands that run one after another. `known` counts those that the host knows to have ended."""

    __slots__ = ("known", "length")

    def __init__(self) -> None:
        self.length = self.known = 0


class VectorClock:
    """A command's place on its chain, and how many commands of each chain come no later than it."""

    __slots__ = ("chain", "counts", "place")
    chain: CommandChain
    counts: dict[CommandChain, int]
    place: int

    def __init__(self, predecessors: Sequence[VectorClock] = ()) -> None:
        if (
            len(predecessors) == 1
            and len((only := predecessors[0]).counts) == 1
            and only.place == only.chain.length
        ):
            chain = self.chain = only.chain  # as in a lone in-order queue
            place = self.place = chain.length = only.place + 1
            self.counts = {chain: place}
            return
        counts: dict[CommandChain, int] = {}
        own = None
        for earlier in predecessors:
            if own is None and earlier.place == earlier.chain.length:
                own = earlier.chain
            for chain, place in earlier.counts.items():
                if place > chain.known and place > counts.get(chain, 0):
                    counts[chain] = place
        self.chain = own or CommandChain()
        self.chain.length += 1
        self.place = counts[self.chain] = self.chain.length
        self.counts = counts

    def follows(self, earlier: VectorClock) -> bool:
        return earlier.host_knows_ended() or earlier.place <= self.counts.get(earlier.chain, 0)

    def host_knows_ended(self) -> bool:
        return self.place <= self.chain.known

    def make_known(self, *, only_start: bool = False) -> list[CommandChain]:
        """Note that the host has learnt of the command's end, or start, and so of the end of all before it.

        Return the chains of which that is news.
        """
        advanced = []
        for chain, place in self.counts.items():
            if (ended := place - 1 if only_start and chain is self.chain else place) > chain.known:
                chain.known = ended
                advanced.append(chain)
        return advanced
