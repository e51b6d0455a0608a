"""What commands do to a region of an allocation. Where it has many rows, the runtime goes through them."""

from __future__ import annotations

from collections.abc import Iterable

from clscope._device.memory import Allocation, Pages
from clscope._host.opencl.regions import ByteRegion, copy_rows, matching_stretches

_FILL_CHUNK = 1 << 20


def pieces_of(pages: Pages, region: ByteRegion) -> Iterable[memoryview]:
    """Return a region's bytes, in order."""
    if region.is_whole or region.has_many_rows:
        return (region.taken_from(pages),)
    return (pages.view(start, end - start) for start, end in region.spans())


def is_defined(allocation: Allocation, region: ByteRegion) -> bool:
    if (known := allocation.known) is None:
        return True
    if region.has_many_rows:
        return region.taken_from(known).tobytes().count(0xFF) == region.size
    return all(allocation.is_defined(start, end - start) for start, end in region.spans())


def define(allocation: Allocation, region: ByteRegion) -> None:
    if not region.has_many_rows:
        for start, end in region.spans():
            allocation.define(start, end - start)
    elif allocation.known is not None:
        region.fill(allocation.known, b"\xff" * region.width)


def fill(allocation: Allocation, region: ByteRegion, pattern: bytes) -> None:
    if region.has_many_rows:
        region.fill(allocation.data, pattern * (region.width // len(pattern)))
    else:
        chunk = memoryview(pattern * (min(region.size, _FILL_CHUNK) // len(pattern)))
        for start, end in region.spans():
            for at in range(start, end, len(chunk)):
                part = chunk[: end - at]
                allocation.data.view(at, len(part))[:] = part
    define(allocation, region)


def copy(target: Allocation, destination: ByteRegion, source: Allocation, origin: ByteRegion) -> None:
    """Copy between two regions of one shape, undefined bits included."""
    if not (origin.has_many_rows or destination.has_many_rows):
        for start, to, size in matching_stretches(origin, destination):
            target.copy_from(to, source, start, size)
        return
    copy_rows(target.data, destination, source.data, origin)
    if source.known is None or is_defined(source, origin):
        define(target, destination)
    else:
        copy_rows(target.known_for_change(destination.start), destination, source.known, origin)
