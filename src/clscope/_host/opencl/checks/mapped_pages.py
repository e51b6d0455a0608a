"""Finds the misuse of a mapped pointer, by giving each mapped region protected pages of its own.

The region ends as near to a page that cannot be touched as its alignment allows, and poison fills the gap.
The pages are read-only under CL_MAP_READ, closed until a non-blocking map is known to have ended, and closed
for good at the unmap. The shim reports a fault in them, and then opens them so that the program goes on.
"""

from __future__ import annotations

import mmap
import threading
from collections import deque
from collections.abc import Sequence

from clscope._device.profiles import profile_of
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.mapped_window import MappedWindow
from clscope._host.opencl.checks.pending import Claim, Fate
from clscope._host.opencl.checks.watches import Touch, Watches
from clscope._host.opencl.objects.memory import Storage
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion
from clscope._host.opencl.span_index import SpanIndex
from clscope._host.shim.protocol import Bytes
from clscope._host.shim.wire import MOST_GUARDED

_LEAST_ALIGNMENT = 128
_LONGEST_GUARD = 16 << 20
# Closed pages cost only addresses. This many are kept, and beyond that a stale pointer is a wild one.
_MOST_CLOSED, _MOST_CLOSED_BYTES = 256, 1 << 30
_MOST_REVIVED = 64  # windows that the host goes on using after their unmap
_SHARING_DEPTH = 16  # how many of a buffer's latest windows are searched for one that holds a new region


class PendingMap(Claim):
    """The region of a non-blocking map, which is closed until this ends."""

    def __init__(self, event: Event, region: ByteRegion, window: MappedWindow) -> None:
        super().__init__(event, region)
        self._window = window

    def finish(self, caller: Caller, fate: Fate) -> Sequence[tuple[int, Bytes]]:
        self._window.make_ready(caller)
        return ()


class MappedPages:
    """The windows of one host process."""

    def __init__(self, watches: Watches) -> None:
        self._watches = watches
        self._lock = threading.Lock()
        self._all = SpanIndex[MappedWindow]()
        self._open: dict[Storage, dict[MappedWindow, None]] = {}
        self._closed = deque[MappedWindow]()
        self._closed_bytes = 0
        self._revived = deque[MappedWindow]()

    def window_for(
        self, caller: Caller, event: Event, storage: Storage, region: ByteRegion, *, writes: bool
    ) -> MappedWindow | None:
        """Return pages for a new map. `region` is measured from the start of the storage.

        A region inside one that is still mapped shares its pages, as hosts expect the two to agree.
        """
        with self._lock:
            latest = zip(reversed(self._open.get(storage, {})), range(_SHARING_DEPTH), strict=False)
            for window, _ in latest:
                if window.holds(region.moved(window.base)):
                    window.add_map(writes=writes)
                    return window
        guard = min(storage.allocation.size + mmap.PAGESIZE, _LONGEST_GUARD)
        alignment = max(profile_of(caller.settings).mem_base_addr_align // 8, _LEAST_ALIGNMENT)
        new = MappedWindow.reserve(caller, event, region, guard, min(alignment, mmap.PAGESIZE))
        if not new:
            caller.device.notice(
                f"some mapped pointers are not checked: there are over {MOST_GUARDED - _MOST_CLOSED:,}"
                " at once, or the program is short of memory"
            )
            return None
        new.add_map(writes=writes)
        with self._lock:
            self._all.add(new)
            self._open.setdefault(storage, {})[new] = None
        return new

    def unmap(self, caller: Caller, storage: Storage, window: MappedWindow, *, writes: bool) -> bool:
        """End one map of a window, and return whether that is to be closed."""
        with self._lock:
            if window.remove_map(writes=writes):
                del self._open[storage][window]
                return True
        window.protect(caller)
        return False

    def released(self, storage: Storage) -> list[MappedWindow]:
        """Return the windows that are to be closed, as their memory object has been released."""
        with self._lock:
            return list(self._open.pop(storage, ()))

    def check_pointer(self, caller: Caller, region: ByteRegion, *, writes: bool) -> None:
        """Check host memory that a call is given, and make sure that the driver can use it.

        A command may write to a region that is mapped for reading, as vendors' guides do with pinned memory.
        """
        if window := self.window_at(region.start):
            if window.closed_by or not window.holds(region):
                address = region.end - 1 if window.holds(ByteRegion(region.start, 1)) else region.start
                self._misused(caller, window, Touch(address, caller.origin()))
                window.open_all(caller)
            elif writes:
                window.allow_commands_to_write(caller)

    def trapped(self, caller: Caller, address: int) -> None:
        """Report the host's fault at an address."""
        if window := self.window_at(address):
            self._misused(caller, window, Touch(address, CallSite("", *caller.host.caller())))

    def window_at(self, address: int) -> MappedWindow | None:
        if not self._all:
            return None
        with self._lock:
            return next(self._all.overlapping(address, address + 1), None)

    def _misused(self, caller: Caller, window: MappedWindow, touch: Touch) -> None:
        window.report(caller, window.misuse_at(touch.address), touch)
        with self._lock:
            if window in self._closed:  # the host will go on using it
                self._closed.remove(window)
                self._closed_bytes -= window.end - window.start
                self._revived.append(window)

    def close(self, caller: Caller, window: MappedWindow, origin: CallSite) -> None:
        window.close(caller, origin, self._watches)
        with self._lock:
            self._closed.append(window)
            self._closed_bytes += window.end - window.start
            forgotten = [self._revived.popleft() for _ in range(len(self._revived) - _MOST_REVIVED)]
            while self._closed[0] is not window and (
                len(self._closed) > _MOST_CLOSED or self._closed_bytes > _MOST_CLOSED_BYTES
            ):
                forgotten.append(oldest := self._closed.popleft())
                self._closed_bytes -= oldest.end - oldest.start
            for each in forgotten:
                self._all.remove(each)
        for each in forgotten:
            caller.host.free(each.start, each.end - each.start)
