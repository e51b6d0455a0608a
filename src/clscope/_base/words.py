"""Formats counts and coordinates for findings and reports."""

from __future__ import annotations

from clscope._base.indices import Index


def counted(number: int, one: str, many: str = "") -> str:
    """Return `1 byte` or `1,024 bytes`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def dimensions(global_size: Index | None) -> int:
    """Return how many dimensions a launch really spreads over: a launch file always gives three."""
    return max((axis + 1 for axis, size in enumerate(global_size or ()) if size > 1), default=1)


def coordinates(index: Index, used: int) -> str:
    """Return `(3)` or `(3, 1)`, leaving out the zeros of the dimensions past `used`."""
    shown = max(used, *(axis + 1 if value else 0 for axis, value in enumerate(index)))
    return f"({', '.join(map(str, index[:shown]))})"
