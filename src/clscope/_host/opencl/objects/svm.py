"""Shared virtual memory: storage that the host and kernels know by one address."""

from __future__ import annotations

import threading
from bisect import bisect_right, insort
from collections import deque
from itertools import count
from operator import attrgetter
from typing import Literal

from clscope._base.constants import MemFlag
from clscope._device.launch import BufferArgument, SvmUse
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.memory import READ_ONLY, WRITE_ONLY, MappedRegion, MemoryObject, Storage
from clscope._host.opencl.objects.queues import Event
from clscope._session.device import Device

# Freed allocations keep their addresses for a while, so that a stale pointer is known for what it is.
_MOST_FREED, _MOST_FREED_BYTES = 256, 256 << 20
_ADDRESS = attrgetter("host_address")


class SvmStorage(Storage):
    """One allocation from `clSVMAlloc`. The host has pages for it at `host_address`.

    `last_launch` is the latest launch that was given it, with its kernel's name.
    """

    is_svm = True
    number = 0
    freed_at: CallSite | None = None
    last_launch: tuple[Event, str] | None = None

    def __init__(self, device: Device, context: Context, flags: int, size: int, made_at: CallSite) -> None:
        super().__init__(device, size, "SVM allocation")
        self.context, self.flags, self.size, self.made_at = context, flags, size, made_at
        self.is_fine_grained = bool(flags & MemFlag.MEM_SVM_FINE_GRAIN_BUFFER)
        self.mappings: list[MappedRegion] = []

    def from_address(self, address: int) -> MemoryObject:
        """Return the bytes from an address on, as a memory object that the host has no handle for."""
        offset = address - self.host_address
        memory = MemoryObject(self.context, self.flags, self.size - offset, self)
        memory.offset, memory.mappings = offset, self.mappings
        return memory

    def as_argument(self, lead: int = 0, *, is_declared: bool = True) -> BufferArgument:
        """Return the allocation as a launch finds it now, for a pointer that is `lead` bytes into it."""
        state: Literal["declared", "undeclared", "freed"] = "declared" if is_declared else "undeclared"
        return BufferArgument(
            self.allocation,
            0,
            0 if self.freed_at else self.size,
            readable=not self.flags & WRITE_ONLY,
            writable=not self.flags & READ_ONLY,
            mapped=tuple(self.mapped),
            address=self.host_address,
            lead=lead,
            svm=SvmUse(self.number, self.size, "freed" if self.freed_at else state, self.life),
        )

    def life(self) -> tuple[str, ...]:
        """Return notes on where the allocation was made, and freed."""
        notes = []
        for verb, call in (("made", self.made_at), ("freed", self.freed_at)):
            if call:
                place = "".join(f" at {at.file}:{at.line}" for at in call.locations(""))
                notes.append(f"it was {verb} by {call.function}{place}")
        return tuple(notes)


class SvmHeap:
    """The allocations of one host process, with those that it has freed most recently."""

    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), count(1)
        self._by_address: list[SvmStorage] = []
        self._freed = deque[SvmStorage]()
        self._freed_bytes = 0
        self.has_been_used = False

    def add(self, storage: SvmStorage) -> None:
        with self._lock:
            storage.number, self.has_been_used = next(self._numbers), True
            insort(self._by_address, storage, key=_ADDRESS)

    def at(self, address: int, *, or_at_end: bool = False) -> SvmStorage | None:
        """Return the allocation that an address lies in, or if asked, that it lies just past."""
        with self._lock:
            place = bisect_right(self._by_address, address, key=_ADDRESS)
            found = self._by_address[place - 1] if place else None
        return found if found and address < found.host_address + found.size + or_at_end else None

    def of_context(self, context: Context) -> list[SvmStorage]:
        with self._lock:
            return [each for each in self._by_address if each.context is context]

    def free(self, storage: SvmStorage, origin: CallSite, *, remembers: bool) -> list[SvmStorage]:
        """Mark an allocation as freed, and return those that are now forgotten, whose pages can go."""
        storage.freed_at, forgotten = origin, []
        with self._lock:
            self._freed.append(storage)
            self._freed_bytes += storage.size
            while len(self._freed) > remembers and (
                not remembers or len(self._freed) > _MOST_FREED or self._freed_bytes > _MOST_FREED_BYTES
            ):
                forgotten.append(oldest := self._freed.popleft())
                self._freed_bytes -= oldest.size
                self._by_address.remove(oldest)
        return forgotten
