"""Works out which pixels a sampler reads, one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._compiler.builtins.lane import Lane, choose, clamp, pure
from clscope._ir.details import (
    SAMPLER_ADDRESSING,
    SAMPLER_ADDRESSING_BITS,
    SAMPLER_FILTERS,
    SAMPLER_NORMALIZED,
)
from clscope._ir.types import F32, I32


def _addressing_is(sampler: Lane, mode: str) -> Lane:
    return (sampler & SAMPLER_ADDRESSING_BITS).eq(SAMPLER_ADDRESSING[mode])


def repeats(sampler: Lane) -> Lane:
    return _addressing_is(sampler, "repeat") | _addressing_is(sampler, "mirrored_repeat")


def is_linear(sampler: Lane) -> Lane:
    return sampler.has(SAMPLER_FILTERS["linear"])


@pure
def address(sampler: Lane, index: Lane, size: Lane) -> tuple[Lane, Lane]:
    """Return the pixel that an index means, and whether it is read: the border has no pixels.

    With no addressing mode the index stays as it is, so that a bad one is reported.
    """
    wrapped = choose(index < 0, index + size, choose(index >= size, index - size, index))
    inside = clamp(choose(_addressing_is(sampler, "repeat"), wrapped, index), 0, size - 1)
    border = _addressing_is(sampler, "clamp") & inside.ne(index)
    return choose(_addressing_is(sampler, "none"), index, inside), ~border


def _in_pixels(sampler: Lane, coordinate: Lane, size: Lane) -> Lane:
    extent, normalized = size.to(F32), sampler.has(SAMPLER_NORMALIZED)
    fraction = choose(normalized, coordinate, coordinate / extent)
    repeated = fraction - fraction.apply("floor")
    mirrored = abs(fraction - (fraction * 0.5).apply("rint") * 2)
    pixels = choose(normalized, coordinate * extent, coordinate)
    pixels = choose(_addressing_is(sampler, "repeat"), repeated * extent, pixels)
    return choose(_addressing_is(sampler, "mirrored_repeat"), mirrored * extent, pixels)


@pure
def nearest(sampler: Lane, coordinate: Lane, size: Lane) -> Sequence[Lane]:
    """As `address`, for a float coordinate."""
    return address(sampler, _in_pixels(sampler, coordinate, size).apply("floor").to(I32), size)


@pure
def tap(sampler: Lane, coordinate: Lane, size: Lane, upper: Lane) -> tuple[Lane, Lane, Lane]:
    """As `address`, for the lower or upper of the two pixels that a filter blends, and with its weight."""
    linear, pixels = is_linear(sampler), _in_pixels(sampler, coordinate, size)
    shifted = choose(linear, pixels - 0.5, pixels)
    whole = shifted.apply("floor")
    share = choose(linear & shifted.is_finite(), shifted - whole, 0)
    index = choose(upper, whole + 1, whole).to(I32)
    # A coordinate inside the image is legal with no addressing mode, though its neighbour may be outside.
    legal = linear & _addressing_is(sampler, "none") & (pixels >= 0) & (pixels <= size.to(F32))
    index, is_read = address(sampler, choose(legal, clamp(index, 0, size - 1), index), size)
    return index, is_read, choose(upper, share, 1 - share)
