"""The protected pages of one mapped region, and the findings about their misuse."""

from __future__ import annotations

import mmap
import threading
from typing import Literal

from clscope._device.spans import Span
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.watches import Touch, Watch, Watches
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.poison import poison
from clscope._host.opencl.regions import ByteRegion
from clscope._host.shim.wire import MemoryState, PageAccess

Misuse = Literal["stale", "past", "early", "written"]

# For each misuse: the finding's kind, what happens to the pointer, and the advice.
_WORDS: dict[Misuse, tuple[str, str, str]] = {
    "stale": (
        "use-after-unmap",
        "is used after {closer}",
        "finish with the pointer before {closer}, or map the memory again and use the new pointer",
    ),
    "past": (
        "outside-map",
        "is used outside the {size:,} bytes that were mapped",
        "map all that the host uses; the size is in bytes, and the pointer is already at the offset",
    ),
    "early": (
        "early-use",
        "is used before the host waits for the map",
        "wait for the map's event or call clFinish first, or make the map blocking",
    ),
    "written": (
        "write-to-read-map",
        "is written through, but the memory is mapped only for reading",
        "add CL_MAP_WRITE to the map's flags, or the device may never see the change",
    ),
}
_PAGE = mmap.PAGESIZE
_MARGIN_BEFORE = 64  # bytes of poison before the region, where its first page has room


class MappedWindow:
    """Pages from `start` to `end`, which hold a mapped `region` between two guards.

    `base` is where the storage's first byte would be. `closed_by` is the call that ended the last map.
    """

    def __init__(self, event: Event, pages: Span, region: ByteRegion, base: int) -> None:
        self.start, self.end = pages
        self.region, self.base = region, base
        self.closed_by: CallSite | None = None
        self._origin, self._callback = event.origin, event.context.callback
        self._first_page, self._last_page_end = self.start + _PAGE, _whole_pages(region.end)
        before = max(region.start - _MARGIN_BEFORE, self._first_page), region.start
        self._margins = [span for span in (before, (region.end, self._last_page_end)) if span[0] < span[1]]
        self._lock = threading.Lock()
        self._access = PageAccess.NONE
        self._maps = self._writers = 0
        self._is_being_filled = self._is_filled = self._is_ready = False
        self._is_open = False  # after a misuse has been reported
        self._watch: Watch | None = None

    @classmethod
    def reserve(
        cls, caller: Caller, event: Event, region: ByteRegion, guard: int, alignment: int
    ) -> MappedWindow | None:
        """Make pages for a region of a storage. Its pointer keeps the alignment that its offset has."""
        lead = region.start % alignment
        aligned_size = -(-(lead + region.end - region.start) // alignment) * alignment
        size = _PAGE + _whole_pages(aligned_size) + _whole_pages(guard)
        if not (start := caller.host.reserve_guarded(size)):
            return None
        base = start + _PAGE + _whole_pages(aligned_size) - aligned_size + lead - region.start
        return cls(event, (start, start + size), region.moved(base), base)

    def holds(self, region: ByteRegion) -> bool:
        return self.region.start <= region.start and region.end <= self.region.end

    def add_map(self, *, writes: bool) -> None:
        self._maps += 1
        self._writers += writes

    def remove_map(self, *, writes: bool) -> bool:
        """Return whether that was the last."""
        self._maps -= 1
        self._writers -= writes
        return not self._maps

    def begin_filling(self, caller: Caller, watches: Watches) -> None:
        """Let the driver write the region, until `end_filling`."""
        self._is_being_filled = True
        self.protect(caller)
        if not self._is_filled:
            self._is_filled = True
            for start, end in self._margins:
                caller.host.post(start, poison(start, end - start))
            caller.host.mark(self._margins, MemoryState.OFF_LIMITS)
            if gap := min(self._last_page_end - self.region.end, 8):
                self._watch = watches.begin(caller, self._origin, self.region.end, self.region.end + gap)

    def end_filling(self, caller: Caller, *, is_ready: bool) -> None:
        self._is_being_filled = False
        self._is_ready |= is_ready
        self.protect(caller)

    def make_ready(self, caller: Caller) -> None:
        """Let the host use the region, now that it knows that a map has ended."""
        self._is_ready = True
        self.protect(caller)

    def allow_commands_to_write(self, caller: Caller) -> None:
        self._writers += 1
        self.protect(caller)

    def protect(self, caller: Caller) -> None:
        """Allow just what the present maps do."""
        with self._lock:
            access = PageAccess.READ if self._is_ready else PageAccess.NONE
            if self._is_being_filled or (self._is_ready and self._writers):
                access = PageAccess.WRITE
            if access is not self._access and not (self._is_open or self.closed_by):
                self._access = access
                caller.host.protect(self._first_page, self._last_page_end - self._first_page, access)

    def open_all(self, caller: Caller) -> None:
        caller.host.protect(self.start, self.end - self.start, PageAccess.WRITE)

    def close(self, caller: Caller, origin: CallSite, watches: Watches) -> None:
        """Check the poison on either side of the region, and close the pages for good."""
        touch = watches.end(self._watch)
        caller.host.mark(self._margins, MemoryState.DEFINED)
        is_readable = self._access is not PageAccess.NONE
        if is_readable and not self._is_open and (touch := touch or self._changed_margin(caller)):
            self.report(caller, "past", touch)
        self.closed_by, self._is_open = origin, False
        caller.host.protect(self.start, self.end - self.start, PageAccess.DISCARD)

    def misuse_at(self, address: int) -> Misuse:
        if self.closed_by:
            return "stale"
        if not self.region.start <= address < self.region.end:
            return "past"
        return "written" if self._is_ready else "early"

    def report(self, caller: Caller, misuse: Misuse, touch: Touch) -> None:
        """Report the first misuse. The pages stay open from then on."""
        with self._lock:
            if self._is_open:
                return
            self._is_open = True
        kind, happens, advice = _WORDS[misuse]
        closer = self.closed_by or CallSite("")
        facts = {"closer": closer.function, "size": self.region.end - self.region.start}
        message = f"the pointer from {self._origin.function} {happens.format(**facts)}"
        user = f"given to {touch.site.function}" if touch.site.function else "used"
        places = (
            *touch.locations(f"{user} here"),
            *(closer.locations("unmapped here") if closer.file else ()),
            *self._origin.locations("mapped here"),
        )
        distance = touch.address - self.region.start
        notes = (
            f"the access is {abs(distance):,} bytes {'after' if distance >= 0 else 'before'} the pointer",
            f"help: {advice.format(**facts)}",
            *touch.notes(),
            *self._origin.notes(),
        )
        check = "races" if misuse == "early" else "mem"
        caller.report(self._callback, FindingRecord(check, kind, message, locations=places, notes=notes))

    def _changed_margin(self, caller: Caller) -> Touch | None:
        copies = [(start, memoryview(bytearray(end - start))) for start, end in self._margins]
        caller.host.gather(copies)
        for start, copy in copies:
            if (expected := poison(start, len(copy))) != copy:
                first = next(at for at, byte in enumerate(copy) if byte != expected[at])
                return Touch(start + first, CallSite(""))
        return None


def _whole_pages(size: int) -> int:
    return -(-size // _PAGE) * _PAGE
