"""Converts between a pixel's raw bytes and a colour. The format is known only when the kernel runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from clscope._compiler.builtins.conversions import saturate
from clscope._compiler.builtins.floats import libm
from clscope._compiler.builtins.image_formats import (
    DATA_TYPES,
    ORDERS,
    SRGB_LINEAR_KNEE,
    SRGB_OFFSET,
    SRGB_POWER,
    SRGB_SLOPE,
    SRGB_STORED_KNEE,
    DataType,
    Order,
)
from clscope._compiler.builtins.lane import Lane, choose, clamp, maximum, pure, switch
from clscope._ir.types import F32, FLOATS, I32, I64, INTEGERS

Colour = Sequence[Lane]


def _fields(data_type: DataType) -> Iterator[tuple[int, int]]:
    """Yield each channel's lowest bit in the pixel, and its width."""
    if data_type.packed:
        for index, width in enumerate(data_type.packed):
            yield sum(data_type.packed[index + 1 :]), width
    else:
        width = 8 * data_type.size
        yield from ((index * width, width) for index in range(4))


def _data_types(floating: bool) -> dict[int, DataType]:
    """Return the data types that go with float colours, or else with integer ones."""
    return {n: each for n, each in DATA_TYPES.items() if floating != (each.kind in ("signed", "unsigned"))}


def _unpack(data_type: DataType, words: Sequence[Lane]) -> Colour:
    channels = []
    for start, width in _fields(data_type):
        word, kind = words[start // 64] >> start % 64, data_type.kind
        raw = (
            word.to(I32) & (1 << width) - 1 if data_type.packed else word.to(INTEGERS[width], kind[0] == "s")
        )
        if kind == "unorm":
            channels.append(raw.to(F32) / ((1 << width) - 1))
        elif kind == "snorm":
            channels.append(maximum(raw.to(F32) / ((1 << width - 1) - 1), -1))
        else:
            channels.append(raw.as_float().to(F32) if kind == "float" else raw.to(I32))
    return channels + [channels[0].like(0)] * (4 - len(channels))


def _pack(data_type: DataType, channels: Colour) -> Sequence[Lane]:
    words = [channels[0].code.constant(I64, 0)] * 2
    for channel, (start, width) in zip(channels, _fields(data_type), strict=False):
        kind = data_type.kind
        if kind == "unorm":
            raw = (clamp(channel, 0, 1) * ((1 << width) - 1)).apply("rint").to(I32)
        elif kind == "snorm":
            raw = (channel * ((1 << width - 1) - 1)).apply("rint").to(INTEGERS[width])
        elif kind == "float":
            raw = channel.to(FLOATS[width])
        else:  # the format says whether integers are signed, because SPIR-V need not
            signed = kind == "signed"
            raw = saturate(Lane(channel.code, channel.operand, signed), INTEGERS[width], signed)
        words[start // 64] |= raw.as_integer().to(I64) << start % 64
    return words


def _from_srgb(stored: Lane) -> Lane:
    curved = libm("pow", (stored + SRGB_OFFSET) / (1 + SRGB_OFFSET), stored.like(SRGB_POWER))
    return choose(stored <= SRGB_STORED_KNEE, stored / SRGB_SLOPE, curved)


def _to_srgb(linear: Lane) -> Lane:
    curved = libm("pow", linear, linear.like(1 / SRGB_POWER)) * (1 + SRGB_OFFSET) - SRGB_OFFSET
    return choose(linear < SRGB_LINEAR_KNEE, linear * SRGB_SLOPE, curved)


def _as_read(order: Order, channels: Colour) -> Colour:
    if order.is_srgb and channels[0].type.is_float:
        channels = [*map(_from_srgb, channels[:3]), channels[3]]
    known = dict(zip(order.stored, channels, strict=False))
    known |= {"0": channels[0].like(0), "1": channels[0].like(1)}
    return [known[component] for component in order.read]


def _as_stored(order: Order, colour: Colour) -> Colour:
    if order.is_srgb and colour[0].type.is_float:
        colour = [*map(_to_srgb, colour[:3]), colour[3]]
    channels = [colour["rgba".index(component)] for component in order.stored]
    return channels + [colour[0].like(0)] * (4 - len(channels))


@pure
def decode(order: Lane, data_type: Lane, low: Lane, high: Lane, *, floating: bool) -> Colour:
    """Return a pixel's colour. All-zero bytes give the border colour, in every format."""
    zeros = [order.code.constant(F32 if floating else I32, 0)] * 4
    formats = _data_types(floating)
    channels = switch(
        data_type, {n: partial(_unpack, each, (low, high)) for n, each in formats.items()}, zeros
    )
    return switch(order, {n: partial(_as_read, each, channels) for n, each in ORDERS.items()}, zeros)


@pure
def _encode(order: Lane, data_type: Lane, *colour: Lane) -> Sequence[Lane]:
    formats = _data_types(colour[0].type.is_float)
    channels = switch(order, {n: partial(_as_stored, each, colour) for n, each in ORDERS.items()}, colour)
    zeros = [order.code.constant(I64, 0)] * 2
    return switch(data_type, {n: partial(_pack, each, channels) for n, each in formats.items()}, zeros)


def encode(order: Lane, data_type: Lane, colour: Colour) -> Sequence[Lane]:
    """Return a pixel's bytes, as two words. A component that the image lacks need not be defined."""
    # Each order gets a bit, so that one mask tests whether the image's order is among several.
    first = min(ORDERS)
    own_bit = order.like(1) << (order - first)
    kept = []
    for name, component in zip("rgba", colour, strict=True):
        orders_with_it = sum(1 << number - first for number, each in ORDERS.items() if name in each.stored)
        kept.append(choose(own_bit.has(orders_with_it), component, 0))
    return _encode(order, data_type, *kept)
