"""Device memory: allocations that cost only what is touched, and know which of their bits are defined."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import suppress

_MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)
_MADV_POPULATE_WRITE = 23  # Linux's
_HUGE_PAGE, _WORTH_HUGE_PAGES = 2 << 20, 1 << 20
_MOST_AT_ONCE = 8 << 20  # more is provided sooner by all threads as they come to it
_SCAN_BYTES = 1 << 16  # how much of `known` is compared at a time
_ALL_KNOWN = b"\xff" * _SCAN_BYTES


class Pages:
    """Zeroed, page-aligned memory that the system provides only as it is touched."""

    LEAST_DENSE = 32 << 10  # a smaller span gains nothing from being provided at once

    def __init__(self, size: int) -> None:
        self.size, self._is_provided = size, False
        room = -(-size // _HUGE_PAGE) * _HUGE_PAGE if size >= _WORTH_HUGE_PAGES else max(size, 1)
        self.map = mmap.mmap(-1, room, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.map))

    def view(self, offset: int = 0, size: int | None = None) -> memoryview:
        return memoryview(self.map)[offset : self.size if size is None else offset + size]

    def expect_dense_use(self, offset: int, size: int) -> None:
        """Ask for huge pages if the span is large, and for all of them now if it is a modest whole.

        One page at a time is slow, above all if it is read first, as each thread must then hear of the write.
        """
        if size < self.LEAST_DENSE or self._is_provided or not hasattr(mmap, "MADV_HUGEPAGE"):
            return
        self._is_provided = size == self.size
        with suppress(OSError):  # an old system, or one built without huge pages, refuses
            if size >= _WORTH_HUGE_PAGES:
                start, end = offset - offset % mmap.PAGESIZE, offset + size
                self.map.madvise(
                    mmap.MADV_HUGEPAGE, start, (len(self.map) if end == self.size else end) - start
                )
            if self._is_provided and size <= _MOST_AT_ONCE:
                self.map.madvise(_MADV_POPULATE_WRITE)


class Allocation:
    """The storage of a buffer or an image, shared by its sub-buffers.

    `known` has a bit set for each defined bit of `data`. It is None while every bit is defined, and always
    if definedness is not tracked. Whoever writes through `data` calls `define` too.
    """

    def __init__(self, size: int, *, track_definedness: bool) -> None:
        self.size = size
        self.data = Pages(size)
        self.known = Pages(size) if track_definedness else None
        self._tracks = track_definedness
        self._known_up_to = 0  # every byte before this is defined, so `settle` need not look there again

    def read(self, offset: int, size: int) -> memoryview:
        return self.data.view(offset, size)

    def write(self, offset: int, content: bytes | bytearray | memoryview) -> None:
        """Write bytes from the host, which defines them."""
        self.data.expect_dense_use(offset, len(content))
        self.data.view(offset, len(content))[:] = content
        self.define(offset, len(content))

    def expect_dense_use(self, offset: int, size: int) -> None:
        for pages in (self.data, self.known):
            if pages is not None:
                pages.expect_dense_use(offset, size)

    def define(self, offset: int, size: int) -> None:
        """Record that these bytes have been given values."""
        if size == self.size:
            self.known = None
        elif self.known is not None:
            ctypes.memset(self.known.address + offset, 0xFF, size)

    def undefine(self, offset: int, size: int) -> None:
        """Record that these bytes no longer have values."""
        if not self._tracks:
            return
        if size == self.size:
            self.known = Pages(self.size)
        else:
            ctypes.memset(self.known_for_change(offset).address + offset, 0, size)
        self._known_up_to = min(self._known_up_to, offset)

    def copy_from(self, offset: int, source: Allocation, source_offset: int, size: int) -> None:
        """Copy bytes from an allocation, undefined bits included."""
        ctypes.memmove(self.data.address + offset, source.data.address + source_offset, size)
        if source.known is None or source.is_defined(source_offset, size):
            self.define(offset, size)
        elif self._tracks:
            known = self.known_for_change(offset)
            ctypes.memmove(known.address + offset, source.known.address + source_offset, size)

    def copy(self) -> Allocation:
        self.settle()
        copy = Allocation(self.size, track_definedness=self._tracks)
        copy.expect_dense_use(0, self.size)
        copy.copy_from(0, self, 0, self.size)
        return copy

    def has_same_bytes(self, other: Allocation) -> bool:
        starts = range(0, self.size, _SCAN_BYTES)
        return all(self.data.map[n : n + _SCAN_BYTES] == other.data.map[n : n + _SCAN_BYTES] for n in starts)

    def is_defined(self, offset: int, size: int) -> bool:
        return next(self._undefined_chunks(offset, offset + size), None) is None

    def settle(self) -> None:
        """Drop `known` if every bit has become defined, so that later kernels need not keep it up to date."""
        self._known_up_to = next(self._undefined_chunks(self._known_up_to, self.size), self.size)
        if self._known_up_to == self.size:
            self.known = None

    def known_for_change(self, offset: int) -> Pages:
        """Return `known`, in which the caller may then clear bits from this offset on."""
        self._known_up_to = min(self._known_up_to, offset)
        if self.known is None:
            self.known = Pages(self.size)
            ctypes.memset(self.known.address, 0xFF, self.size)
        return self.known

    def _undefined_chunks(self, start: int, end: int) -> Iterator[int]:
        if self.known is not None:
            for offset in range(start, end, _SCAN_BYTES):
                if not _ALL_KNOWN.startswith(self.known.map[offset : min(offset + _SCAN_BYTES, end)]):
                    yield offset
