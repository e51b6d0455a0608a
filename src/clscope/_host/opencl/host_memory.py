"""Moves bytes between a host process and the device, and keeps the checks on the host's memory informed."""

from __future__ import annotations

from clscope._device.memory import Pages
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_transfer
from clscope._host.opencl.checks.delivery import Delivery
from clscope._host.opencl.checks.lent_memory import LentMemory
from clscope._host.opencl.checks.mapped_pages import MappedPages, PendingMap
from clscope._host.opencl.checks.mapped_window import MappedWindow
from clscope._host.opencl.checks.pending import PendingCommands, checksum_of, fetch
from clscope._host.opencl.checks.pending_transfers import (
    PendingRead,
    PendingWrite,
    source_changed_while_waiting,
)
from clscope._host.opencl.checks.watches import Watches
from clscope._host.opencl.objects.history import AccessHistory
from clscope._host.opencl.objects.memory import USE_HOST_PTR, MappedRegion, MemoryObject, Storage
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.region_bytes import define, is_defined, pieces_of
from clscope._host.opencl.regions import ByteRegion, copy_rows, matching_stretches, overlap
from clscope._host.shim.protocol import BadPointer
from clscope._host.shim.wire import MemoryState


class HostMemory:
    """The memory of one host process, as commands use it.

    In each copy, `inside` is a region of the storage and `outside` is one of the same shape in the host.
    """

    def __init__(self) -> None:
        self.watches = Watches()
        self.pending = PendingCommands()
        self.mapped_pages = MappedPages(self.watches)
        self.lent = LentMemory(self.pending)
        self._history = AccessHistory("host memory")
        self._deliveries = 0  # how many copies to the host have begun

    def initialise(self, caller: Caller, memory: MemoryObject, outside: ByteRegion) -> None:
        """Fill a new memory object from its `host_ptr`."""
        is_lent = memory.storage.is_lent = bool(memory.flags & USE_HOST_PTR)
        self.mapped_pages.check_pointer(caller, outside, writes=is_lent)
        self.copy_to_device(caller, memory.storage, outside.packed_at(0), outside)
        if is_lent:
            memory.storage.host_address = outside.start
            if caller.checks_memory:
                self.lent.lend(caller, memory, outside)

    def released(self, caller: Caller, memory: MemoryObject) -> None:
        """Give up what a memory object has in the host, now that its storage is going."""
        self.lent.take_back(memory.storage)
        for window in self.mapped_pages.released(memory.storage):
            self.close_window(caller, window, CallSite("clReleaseMemObject"))
        if memory.storage.host_address and not memory.storage.is_lent:
            self.free(caller, memory.storage.host_address, memory.size)

    def copy_to_device(
        self,
        caller: Caller,
        storage: Storage,
        inside: ByteRegion,
        outside: ByteRegion,
        *,
        defines: bool = True,
    ) -> None:
        """Copy from the host. Unless it `defines` them, the bytes stay as initialised as they were."""
        allocation = storage.allocation
        self.pending.end_overlapping(caller, outside, writes=False)
        if inside.has_many_rows or outside.has_many_rows:
            caller.host.read_spans(outside.spans(), (packed := Pages(outside.size)).view())
            copy_rows(allocation.data, inside, packed, inside.packed_at(0))
        elif len(stretches := matching_stretches(inside, outside)) == 1:
            allocation.data.expect_dense_use(inside.start, size := stretches[0][2])
            caller.host.read_into(outside.start, allocation.data.view(inside.start, size))
        else:
            caller.host.gather([(address, allocation.data.view(at, size)) for at, address, size in stretches])
        if defines and allocation.known is not None:
            define(allocation, inside)
        for start, end in inside.spans() if caller.settings.plugins else ():
            caller.device.events.host_wrote(allocation, start, end - start)

    def source_now(self, caller: Caller, outside: ByteRegion) -> tuple[int, int] | None:
        """Return what `check_source_kept` needs, for a write that has to wait for other commands."""
        if any(
            overlap(claim.region.spans(), outside.spans()) for claim in self.pending.targets_near(outside)
        ):
            return None  # a read is yet to fill it
        try:
            return self._deliveries, checksum_of(fetch(caller, outside))
        except BadPointer:
            return None  # the write itself will report that

    def check_source_kept(
        self, caller: Caller, event: Event, storage: Storage, inside: ByteRegion, before: tuple[int, int]
    ) -> None:
        """Report a write that has just copied other bytes than its source had at the enqueue."""
        deliveries, checksum = before
        content = pieces_of(storage.allocation.data, inside)
        if deliveries == self._deliveries and checksum != checksum_of(content):
            event.report(caller, source_changed_while_waiting)

    def watch_source(self, event: Event, storage: Storage, inside: ByteRegion, outside: ByteRegion) -> None:
        """See that the source of a non-blocking write, which has just been copied, stays as it is."""
        content = pieces_of(storage.allocation.data, inside)
        self.pending.add(PendingWrite(event, outside, content))

    def copy_to_host(self, caller: Caller, storage: Storage, inside: ByteRegion, outside: ByteRegion) -> None:
        delivery = self._begin_delivery(caller, storage, inside, outside)
        try:
            caller.host.write(delivery.pieces())
        except BadPointer:
            # A constant table may be lent to a buffer, and then it needs no writing.
            if not storage.is_lent or any(
                caller.host.read(at, len(new)) != new for at, new in delivery.pieces()
            ):
                raise
        caller.host.mark(delivery.undefined, MemoryState.UNDEFINED)

    def copy_to_host_later(
        self, caller: Caller, event: Event, storage: Storage, inside: ByteRegion, outside: ByteRegion
    ) -> None:
        """Poison the target of a non-blocking read, and fill it when the host learns that that has ended."""
        delivery = self._begin_delivery(caller, storage, inside, outside)
        self.pending.add(PendingRead(caller, event, delivery, self.watches))

    def fill_window(
        self,
        caller: Caller,
        event: Event,
        window: MappedWindow,
        storage: Storage,
        mapping: MappedRegion,
        *,
        is_ready: bool,
    ) -> None:
        """Copy a mapped region to its pages. Unless it `is_ready`, they stay closed until the host waits."""
        window.begin_filling(caller, self.watches)
        self.copy_to_host(caller, storage, mapping.inside, mapping.outside)
        window.end_filling(caller, is_ready=is_ready)
        if not is_ready:
            self.pending.add(PendingMap(event, mapping.outside, window))

    def check_written(self, caller: Caller, event: Event, memory: MemoryObject, inside: ByteRegion) -> None:
        """Report the elements that nothing has written, in a region that goes to the host."""
        storage = memory.storage
        if storage.allocation.known is None or storage.had_faults or caller.settings.quick:
            return
        if caller.checks_hazards and not is_defined(storage.allocation, inside):
            from clscope._host.opencl.checks.unwritten import UnwrittenElements

            if (unwritten := UnwrittenElements(memory, inside)).count:
                event.report(caller, unwritten.hazard)

    def free(self, caller: Caller, address: int, size: int) -> None:
        """Give back pages that the driver made in the host."""
        self.pending.end_within(caller, address, address + size)
        caller.host.free(address, size)

    def close_window(self, caller: Caller, window: MappedWindow, origin: CallSite) -> None:
        self.pending.end_within(caller, window.start, window.end)
        self.mapped_pages.close(caller, window, origin)

    def check_transfer(self, caller: Caller, event: Event, region: ByteRegion, *, writes: bool) -> None:
        """Check a command's use of host memory for races with other commands."""
        if event.context.concurrent:
            check_transfer(caller, self._history, event, region, writes=writes)

    def _begin_delivery(
        self, caller: Caller, storage: Storage, inside: ByteRegion, outside: ByteRegion
    ) -> Delivery:
        self._deliveries += 1
        self.pending.end_overlapping(caller, outside)
        # Under --quick most groups never run, so what they would have written is undefined by design.
        marks, is_sanitized = not caller.settings.quick, caller.host.has_sanitizer
        delivery = Delivery(storage, inside, outside, marks=marks, lists_undefined=is_sanitized)
        for start, end in inside.spans() if caller.settings.plugins else ():
            caller.device.events.host_read(storage.allocation, start, end - start)
        return delivery
