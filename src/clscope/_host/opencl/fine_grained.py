"""Keeps fine-grained SVM the same for the host and the device, although they are two processes.

The host may use such memory at any time. So a command first takes what the host has now, and afterwards gives
back only the bytes that it has changed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from clscope._base.constants import Status
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks import unwritten
from clscope._host.opencl.objects.memory import Storage
from clscope._host.opencl.objects.queues import Event, Work
from clscope._host.opencl.regions import ByteRegion
from clscope._host.shim.protocol import Bytes

Content = NDArray[np.uint8]


def sharing(work: Work, storages: Sequence[Storage]) -> Work:
    """Return a command's work, with the copies around it that its fine-grained storages need."""

    def shared_work(caller: Caller, event: Event) -> Status | None:
        before = [_take_from_host(caller, storage) for storage in storages]
        try:
            return work(caller, event)
        finally:
            for storage, old in zip(storages, before, strict=True):
                caller.host.write(_changes(caller, storage, old))

    return shared_work


def _take_from_host(caller: Caller, storage: Storage) -> Content:
    """Copy the host's bytes to the device, and return them."""
    allocation = storage.allocation
    content = _in_host(caller, storage, 0, allocation.size)
    allocation.data.view()[:] = content.data
    if allocation.known is not None:
        unwritten.define_written(allocation, ByteRegion(0, allocation.size))
    return content


def _in_host(caller: Caller, storage: Storage, start: int, end: int) -> Content:
    content = np.empty(end - start, np.uint8)
    caller.host.read_into(storage.host_address + start, content.data)
    return content


def _changes(caller: Caller, storage: Storage, old: Content) -> Iterator[tuple[int, Bytes]]:
    """Yield what the host is to be given: one piece, unless it has meanwhile changed bytes in that."""
    allocation = storage.allocation
    shown = (
        allocation.read(0, len(old))
        if allocation.known is None
        else unwritten.marked(allocation, 0, len(old))
    )
    new = np.frombuffer(shown, np.uint8)
    is_changed = new != old
    if not is_changed.any():
        return
    start, end = int(is_changed.argmax()), len(old) - int(is_changed[::-1].argmax())
    edges = [start, end]
    if not np.array_equal(_in_host(caller, storage, start, end), old[start:end]):
        edges = np.flatnonzero(np.diff(is_changed, prepend=False, append=False)).tolist()
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        yield storage.host_address + start, new[start:end].data
