"""Moves bytes between a host process and the device, and keeps the checks on the host's memory informed."""

from __future__ import annotations

from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_transfer
from clscope._host.opencl.checks.pending_writes import PendingWrites
from clscope._host.opencl.objects.history import AccessHistory
from clscope._host.opencl.objects.memory import Storage
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion, matching_stretches


class HostMemory:
    """The memory of one host process, as commands use it.

    In each copy, `inside` is a region of the storage and `outside` is one of the same shape in the host.
    """

    def __init__(self) -> None:
        self.pending_writes = PendingWrites()
        self._history = AccessHistory("host memory")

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
        allocation, stretches = storage.allocation, matching_stretches(inside, outside)
        if len(stretches) == 1:
            allocation.data.expect_dense_use(inside.start, inside.size)
        caller.host.gather([(address, allocation.data.view(at, size)) for at, address, size in stretches])
        for at, _, size in stretches:
            if defines:
                allocation.define(at, size)
            caller.device.events.host_wrote(allocation, at, size)

    def copy_to_host(self, caller: Caller, storage: Storage, inside: ByteRegion, outside: ByteRegion) -> None:
        allocation, stretches = storage.allocation, matching_stretches(inside, outside)
        self.pending_writes.check_within(caller, outside.start, outside.end)
        caller.host.write((address, allocation.read(at, size)) for at, address, size in stretches)
        for at, _, size in stretches:
            caller.device.events.host_read(allocation, at, size)

    def free(self, caller: Caller, address: int, size: int) -> None:
        """Give back pages that the driver made in the host."""
        self.pending_writes.check_within(caller, address, address + size)
        caller.host.free(address, size)

    def check_transfer(self, caller: Caller, event: Event, region: ByteRegion, *, writes: bool) -> None:
        """Check a command's use of host memory for races with other commands."""
        if event.context.concurrent:
            check_transfer(caller, self._history, event, region, writes=writes)
