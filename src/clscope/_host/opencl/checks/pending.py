"""The host memory that non-blocking commands hold until the host learns that they have ended.

Commands here run at once, so a host that does not wait for them would get the right answer by luck. Instead,
such a command leaves a claim on its memory, and what the host may count on happens only as the claim ends.
A claim also ends when a later command needs the memory, so commands that chain through it stay correct.
"""

from __future__ import annotations

import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.ordering import CommandChain
from clscope._host.opencl.regions import ByteRegion, overlap
from clscope._host.opencl.span_index import SpanIndex
from clscope._host.shim.protocol import BadPointer, Bytes

Fate = Literal["intact", "changed", "freed"]

_CHUNK = 1 << 20  # bytes that are fetched from the host at a time
_CLAIMS_AT_ONCE = 1024


class Claim:
    """A command's hold on a region of host memory, which must keep its `checksum` if it has one."""

    checksum: int | None = None
    allows_reading = False

    def __init__(self, event: Event, region: ByteRegion) -> None:
        self.event, self.region = event, region
        self.start, self.end = region.start, region.end

    def release(self, caller: Caller) -> None:
        """Let the driver read the memory."""

    def finish(self, caller: Caller, fate: Fate) -> Sequence[tuple[int, Bytes]]:
        """Report what has become of the memory, and return what is to be written to it."""
        return ()

    def delivered(self, caller: Caller) -> None:
        """Act once that has been written."""


class PendingCommands:
    """The claims of one host process."""

    def __init__(self) -> None:
        # Held until claims have wholly ended, so that no other thread's wait returns before that.
        self._lock = threading.RLock()
        self._sources, self._targets = SpanIndex[Claim](), SpanIndex[Claim]()
        self._by_chain: dict[CommandChain, OrderedDict[Claim, None]] = {}  # each in the chain's order

    def add(self, claim: Claim) -> None:
        with self._lock:
            self._index_of(claim).add(claim)
            self._by_chain.setdefault(claim.event.clock.chain, OrderedDict())[claim] = None

    def has_claims(self) -> bool:
        return bool(self._by_chain)

    def undelivered(self) -> list[Claim]:
        """Return the claims of reads and maps."""
        with self._lock:
            return list(self._targets)

    def targets_near(self, region: ByteRegion) -> list[Claim]:
        """Return the claims of reads and maps that lie between a region's ends."""
        with self._lock:
            return list(self._targets.overlapping(region.start, region.end))

    def end_known(self, caller: Caller, learn: Callable[[], Iterable[CommandChain]]) -> None:
        """End the claims of the commands that the host learns of. `learn` returns their chains."""
        with self._lock:
            due = []
            for chain in dict.fromkeys(learn()):
                for claim in self._by_chain.get(chain, ()):
                    if not claim.event.clock.host_knows_ended():
                        break
                    due.append(claim)
            if due:
                self._end(caller, due)

    def end_within(self, caller: Caller, start: int, end: int) -> None:
        """End the claims on memory that the driver is about to use, or to free."""
        self.end_overlapping(caller, ByteRegion(start, end - start))

    def end_overlapping(self, caller: Caller, region: ByteRegion, *, writes: bool = True) -> None:
        """Do the same for a region, which the driver may be about only to read."""
        if not (self._targets or (writes and self._sources)):
            return
        indexes = (self._targets, self._sources) if writes else (self._targets,)
        with self._lock:
            if near := [claim for index in indexes for claim in index.overlapping(region.start, region.end)]:
                spans = region.spans()
                self._end(caller, [claim for claim in near if overlap(claim.region.spans(), spans)])

    def _index_of(self, claim: Claim) -> SpanIndex[Claim]:
        return self._sources if claim.allows_reading else self._targets

    def _end(self, caller: Caller, due: list[Claim]) -> None:
        try:
            for claim in due:
                claim.release(caller)
            fates = _fates(caller, [claim for claim in due if claim.checksum is not None])
            pieces = [piece for claim in due for piece in claim.finish(caller, fates.get(claim, "intact"))]
            if pieces:
                caller.host.write(pieces)
            for claim in due:
                claim.delivered(caller)
        finally:
            for claim in reversed(due):  # addresses tend to ascend, and a sorted list shrinks best at its end
                self._index_of(claim).remove(claim)
                of_chain = self._by_chain[chain := claim.event.clock.chain]
                del of_chain[claim]
                if not of_chain:
                    del self._by_chain[chain]


def checksum_of(pieces: Iterable[Bytes]) -> int:
    total = 0
    for piece in pieces:
        total = zlib.crc32(piece, total)
    return total


def _fates(caller: Caller, claims: list[Claim]) -> dict[Claim, Fate]:
    """Compare each claim's memory with its checksum. Small ones are fetched together, for speed."""
    fates: dict[Claim, Fate] = {}
    small = [claim for claim in claims if claim.end - claim.start == claim.region.size <= 4096]
    for first in range(0, len(small), _CLAIMS_AT_ONCE):
        spans = [(claim.start, claim.end) for claim in small[first : first + _CLAIMS_AT_ONCE]]
        packed, at = memoryview(bytearray(sum(end - start for start, end in spans))), 0
        try:
            caller.host.read_spans(spans, packed)
        except BadPointer:
            continue
        for claim in small[first : first + _CLAIMS_AT_ONCE]:
            copy = packed[at : (at := at + claim.end - claim.start)]
            fates[claim] = "intact" if zlib.crc32(copy) == claim.checksum else "changed"
    for claim in claims:
        if claim not in fates:
            try:
                is_intact = checksum_of(fetch(caller, claim.region)) == claim.checksum
                fates[claim] = "intact" if is_intact else "changed"
            except BadPointer:
                fates[claim] = "freed"
    return fates


def fetch(caller: Caller, region: ByteRegion) -> Iterable[Bytes]:
    if region.has_many_rows:
        caller.host.read_spans(region.spans(), packed := memoryview(bytearray(region.size)))
        yield packed
        return
    scratch = memoryview(bytearray(min(region.size, _CHUNK)))
    for start, end in region.spans():
        for address in range(start, end, _CHUNK):
            caller.host.read_into(address, part := scratch[: end - address])
            yield part
