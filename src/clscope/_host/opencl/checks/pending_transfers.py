"""Finds the misuse of the host memory of a non-blocking read or write.

A write's source must stay as it is. A read's target is filled with poison, and gets its data only when the
host learns that the read has ended. A store to it then shows in the poison, and a load on a watchpoint.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.delivery import Delivery
from clscope._host.opencl.checks.pending import Claim, Fate, checksum_of
from clscope._host.opencl.checks.watches import Touch, Watches
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.poison import poison
from clscope._host.opencl.regions import ByteRegion
from clscope._host.shim.protocol import Bytes
from clscope._host.shim.wire import MemoryState

_WAIT_FOR_READ = "help: wait for the read's event or call clFinish first, or make the read blocking"


class PendingWrite(Claim):
    """The source of a non-blocking write, which held `content` when the command ran."""

    allows_reading = True

    def __init__(self, event: Event, source: ByteRegion, content: Iterable[Bytes]) -> None:
        super().__init__(event, source)
        self.checksum = checksum_of(content)

    def finish(self, caller: Caller, fate: Fate) -> Sequence[tuple[int, Bytes]]:
        if fate != "intact":
            origin = self.event.origin
            message = f"host memory is {fate} while a non-blocking {origin.function} may still be reading it"
            notes = (
                f"the {self.region.size:,} bytes were {fate} between that call and {caller.name}",
                "help: wait for the write's event first, or make the write blocking",
                *origin.notes(),
            )
            places = origin.locations("the memory is this command's until it ends")
            finding = FindingRecord("races", "host-memory", message, locations=places, notes=notes)
            caller.report(self.event.context.callback, finding)
        return ()


def source_changed_while_waiting(origin: CallSite) -> FindingRecord:
    message = f"host memory is changed after a non-blocking {origin.function}, before that has started"
    notes = (
        "clscope writes the new bytes, but a driver may have copied the old ones at the enqueue",
        "help: fill the memory before the enqueue, and leave it alone until the write has ended",
        *origin.notes(),
    )
    places = origin.locations("this write is waiting for an event")
    return FindingRecord("hazards", "late-source", message, locations=places, notes=notes)


class PendingRead(Claim):
    """The target of a non-blocking read. Making this poisons it."""

    def __init__(self, caller: Caller, event: Event, delivery: Delivery, watches: Watches) -> None:
        super().__init__(event, delivery.outside)
        self._delivery, self._watches = delivery, watches
        self._pieces = [(address, bytearray(content)) for address, content in delivery.pieces()]
        poisoned = [(address, poison(address, len(content))) for address, content in self._pieces]
        self.checksum = checksum_of(content for _, content in poisoned)
        caller.host.write(poisoned)
        caller.host.mark(self.region.spans(), MemoryState.OFF_LIMITS)
        first_row = self.region.spans()[0]
        self._watch = watches.begin(caller, event.origin, *first_row)

    def release(self, caller: Caller) -> None:
        caller.host.mark(self.region.spans(), MemoryState.DEFINED)

    def finish(self, caller: Caller, fate: Fate) -> Sequence[tuple[int, Bytes]]:
        touch = self._watches.end(self._watch)
        if touch or fate != "intact":
            caller.report(self.event.context.callback, self._misuse(caller, fate, touch))
        if fate == "intact":
            return self._pieces
        # What has been overwritten may be another's by now, such as a stack frame or the allocator's.
        return [] if fate == "freed" else [self._where_poisoned(caller, *piece) for piece in self._pieces]

    def delivered(self, caller: Caller) -> None:
        caller.host.mark(self._delivery.undefined, MemoryState.UNDEFINED)

    def never_waited(self) -> FindingRecord:
        """Return the finding for a read that is still pending as its process ends."""
        origin = self.event.origin
        message = f"the program ends without waiting for a non-blocking {origin.function}"
        notes = (f"its {self.region.size:,} bytes never reached the host", _WAIT_FOR_READ, *origin.notes())
        places = origin.locations("nothing waits for this read")
        return FindingRecord("races", "read-not-awaited", message, locations=places, notes=notes)

    def _misuse(self, caller: Caller, fate: Fate, touch: Touch | None) -> FindingRecord:
        origin = self.event.origin
        what = {"intact": "used", "changed": "changed or freed", "freed": "freed"}[fate]
        message = f"the target of a non-blocking {origin.function} is {what} before the host waits for it"
        places = (
            *(touch.locations("the data has not arrived yet") if touch else ()),
            *origin.locations("the memory is this command's until it ends"),
        )
        notes = (
            f"its {self.region.size:,} bytes hold poison from that call until {caller.name}",
            _WAIT_FOR_READ,
            *(touch.notes() if touch else ()),
            *origin.notes(),
        )
        return FindingRecord("races", "early-use", message, locations=places, notes=notes)

    @staticmethod
    def _where_poisoned(caller: Caller, address: int, content: bytearray) -> tuple[int, Bytes]:
        """Return what the host has at an address, with `content` in each word that still holds poison."""
        import numpy as np

        caller.host.read_into(address, memoryview(current := bytearray(len(content))))
        now, poisoned, new = (
            np.frombuffer(each, np.uint32, len(content) // 4)
            for each in (current, poison(address, len(content)), content)
        )
        np.copyto(now, new, where=now == poisoned)
        return address, current
