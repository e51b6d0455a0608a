"""The bytes that a read or a map gives to the host."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._device.spans import Span
from clscope._host.opencl.objects.memory import Storage
from clscope._host.opencl.region_bytes import is_defined
from clscope._host.opencl.regions import ByteRegion, matching_stretches
from clscope._host.shim.protocol import Bytes

_CHUNK = 4 << 20
_MOST_UNDEFINED_SPANS = 1 << 16


class Delivery:
    """A copy from `inside` a storage to `outside`, in the host.

    With `marks`, undefined bytes are given as a pattern, and not as the zeros that they happen to hold. With
    `lists_undefined` too, `undefined` has their addresses once `pieces` has been gone through.
    """

    def __init__(
        self,
        storage: Storage,
        inside: ByteRegion,
        outside: ByteRegion,
        *,
        marks: bool,
        lists_undefined: bool = False,
    ) -> None:
        self.allocation, self._inside, self.outside = storage.allocation, inside, outside
        self.undefined: list[Span] = []
        self._marks, self._lists_undefined = marks, lists_undefined

    def pieces(self) -> Iterator[tuple[int, Bytes]]:
        """Yield addresses in the host, each with the bytes that belong there."""
        allocation, inside = self.allocation, self._inside
        if inside.has_many_rows or self.outside.has_many_rows:
            needs_marks = self._marks and not is_defined(allocation, inside)
            if not (needs_marks and self._lists_undefined):
                yield from self._rows_together(needs_marks)
                return
        for at, address, size in matching_stretches(inside, self.outside):
            if not self._marks or allocation.is_defined(at, size):
                yield address, allocation.read(at, size)
                continue
            from clscope._host.opencl.checks import unwritten

            for done in range(0, size, _CHUNK):
                part = at + done, min(size - done, _CHUNK)
                yield address + done, unwritten.marked(allocation, *part)
                if self._lists_undefined and (room := _MOST_UNDEFINED_SPANS - len(self.undefined)):
                    spans = unwritten.undefined_spans(allocation, *part, room)
                    self.undefined += [(start - at + address, end - at + address) for start, end in spans]

    def _rows_together(self, needs_marks: bool) -> Iterator[tuple[int, Bytes]]:
        if needs_marks:
            from clscope._host.opencl.checks import unwritten

            packed = unwritten.marked_rows(self.allocation, self._inside)
        else:
            packed = self._inside.taken_from(self.allocation.data)
        width = self.outside.size if self.outside.is_whole else self.outside.width
        for (address, _), at in zip(self.outside.spans(), range(0, len(packed), width), strict=True):
            yield address, packed[at : at + width]
