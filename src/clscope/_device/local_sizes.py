"""The local sizes that another driver might choose for a launch whose host left that to it."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.indices import Index
from clscope._device.launch import Range
from clscope._device.limits import DeviceLimits

_USUAL_SIZES = (32, 64, 128, 256, 16, 8)
_X_FIRST, _Z_FIRST = (0, 1, 2), (2, 1, 0)


def other_local_sizes(range: Range, limits: DeviceLimits) -> list[Index]:
    """Return legal local sizes besides the range's own, with the most different ones first."""
    most = limits.group_size
    sides = [
        [size for size in _up_to(min(side, most, extent)) if extent % size == 0]
        for extent, side in zip(range.global_size, limits.group_sides, strict=True)
    ]
    odd_ones = [[size for size in sizes if size == 1 or size & (size - 1)] for sizes in sides]
    squat = [[size for size in sizes if size <= 8] for sizes in sides]
    candidates = [
        _filled(sides, most, _X_FIRST),
        (1, 1, 1),
        _filled(odd_ones, most, _X_FIRST),  # for code that takes the size to be a power of two
        _filled(sides, most, _Z_FIRST),
        _filled(squat, most, _X_FIRST),
        *(_filled(sides, min(room, most), _X_FIRST) for room in _USUAL_SIZES),
    ]
    return [size for size in dict.fromkeys(candidates) if size != range.local_size]


def _up_to(last: int) -> range:
    return range(1, last + 1)


def _filled(sides: Sequence[Sequence[int]], room: int, axes: Sequence[int]) -> Index:
    """Return a size of at most `room` work-items, as long as it can be along each axis in turn."""
    size = [1, 1, 1]
    for axis in axes:
        size[axis] = max(side for side in sides[axis] if side <= room)
        room //= size[axis]
    return size[0], size[1], size[2]
