"""The commands that read, write, copy and fill images."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from clscope._base.constants import ChannelOrder, CommandType, MemType, Status
from clscope._compiler.builtins.image_formats import (
    DATA_TYPES,
    ORDERS,
    SRGB_LINEAR_KNEE,
    SRGB_OFFSET,
    SRGB_POWER,
    SRGB_SLOPE,
)
from clscope._device.launch import Image
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points import transfers
from clscope._host.opencl.entry_points.buffers import in_buffer
from clscope._host.opencl.entry_points.commands import NewCommand
from clscope._host.opencl.entry_points.images import layout_of
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.queues import CommandQueue
from clscope._host.opencl.regions import ByteRegion

_LEAST_INFINITE_HALF = 65520.0


def in_image(
    call: ApiCall,
    queue: CommandQueue,
    image: MemoryObject,
    name: str,
    origin: int,
    region: int,
    pitches: Sequence[int] = (),
) -> ByteRegion:
    """Check a command's image and a box of its pixels, and return where that lies in the storage.

    With `pitches`, it is where it would lie if the image had those.
    """
    layout = layout_of(image, name)
    queue.context.check_owns(image, name)
    start, size = call.triple(origin, "origin"), call.triple(region, "region")
    extents = (layout.width, layout.height, layout.depth)
    row_pitch, slice_pitch = pitches or (layout.row_pitch, layout.slice_pitch)
    if image.type == MemType.MEM_OBJECT_IMAGE1D_ARRAY:  # its layers are the second coordinate
        extents, row_pitch = (layout.width, layout.depth, 1), slice_pitch
    if not all(0 < n <= extent - at for at, n, extent in zip(start, size, extents, strict=True)):
        raise InvalidValue(f"the region {size} at {start} is empty, or not inside the {extents} of `{name}`")
    at = image.offset + start[0] * layout.pixel_size + start[1] * row_pitch + start[2] * slice_pitch
    return ByteRegion(at, size[0] * layout.pixel_size, size[1], size[2], row_pitch, slice_pitch)


def _places(
    call: ApiCall, queue: CommandQueue, image: MemoryObject, args: Sequence[int]
) -> tuple[ByteRegion, int, ByteRegion]:
    origin, region, row_pitch, slice_pitch, pointer = args
    inside = in_image(call, queue, image, "image", origin, region)
    row_pitch = row_pitch or inside.width
    if row_pitch < inside.width:
        raise InvalidValue(
            f"`row_pitch` is {row_pitch:,}, which is less than the {inside.width:,} bytes of a row"
        )
    layered = image.type == MemType.MEM_OBJECT_IMAGE1D_ARRAY
    least = row_pitch if layered else row_pitch * inside.rows
    if 0 < slice_pitch < least:
        raise InvalidValue(
            f"`slice_pitch` is {slice_pitch:,}, which is less than the {least:,} bytes of a slice"
        )
    slice_pitch = slice_pitch or least
    outside = inside._replace(
        start=0, row_pitch=slice_pitch if layered else row_pitch, slice_pitch=slice_pitch
    )
    return inside, pointer, outside


@entry_point
def clEnqueueReadImage(
    call: ApiCall, queue: CommandQueue, image: MemoryObject, blocking: int, *args: int
) -> None:
    places = _places(call, queue, image, args[:-3])
    transfers.read(
        NewCommand(call, queue, CommandType.COMMAND_READ_IMAGE, args[-3:]), image, *places, blocking
    )


@entry_point
def clEnqueueWriteImage(
    call: ApiCall, queue: CommandQueue, image: MemoryObject, blocking: int, *args: int
) -> None:
    places = _places(call, queue, image, args[:-3])
    transfers.write(
        NewCommand(call, queue, CommandType.COMMAND_WRITE_IMAGE, args[-3:]), image, *places, blocking
    )


@entry_point
def clEnqueueCopyImage(
    call: ApiCall,
    queue: CommandQueue,
    source: MemoryObject,
    target: MemoryObject,
    start: int,
    to: int,
    region: int,
    *events: int,
) -> None:
    one, other = layout_of(source, "src_image"), layout_of(target, "dst_image")
    if (one.order, one.data_type) != (other.order, other.data_type):
        raise ApiError(Status.IMAGE_FORMAT_MISMATCH, "the two images have different formats")
    origin = in_image(call, queue, source, "src_image", start, region)
    destination = in_image(call, queue, target, "dst_image", to, region)
    command = NewCommand(call, queue, CommandType.COMMAND_COPY_IMAGE, events)
    transfers.copy(command, source, origin, target, destination)


@entry_point
def clEnqueueCopyImageToBuffer(
    call: ApiCall,
    queue: CommandQueue,
    image: MemoryObject,
    buffer: MemoryObject,
    start: int,
    region: int,
    to: int,
    *events: int,
) -> None:
    origin = in_image(call, queue, image, "src_image", start, region)
    destination = in_buffer(queue, buffer, "dst_buffer", origin.packed_at(to))
    command = NewCommand(call, queue, CommandType.COMMAND_COPY_IMAGE_TO_BUFFER, events)
    transfers.copy(command, image, origin, buffer, destination)


@entry_point
def clEnqueueCopyBufferToImage(
    call: ApiCall,
    queue: CommandQueue,
    buffer: MemoryObject,
    image: MemoryObject,
    start: int,
    to: int,
    region: int,
    *events: int,
) -> None:
    destination = in_image(call, queue, image, "dst_image", to, region)
    origin = in_buffer(queue, buffer, "src_buffer", destination.packed_at(start))
    command = NewCommand(call, queue, CommandType.COMMAND_COPY_BUFFER_TO_IMAGE, events)
    transfers.copy(command, buffer, origin, image, destination)


@entry_point
def clEnqueueFillImage(
    call: ApiCall,
    queue: CommandQueue,
    image: MemoryObject,
    colour: int,
    origin: int,
    region: int,
    *events: int,
) -> None:
    inside = in_image(call, queue, image, "image", origin, region)
    if not colour:
        raise InvalidValue("`fill_color` is NULL")
    layout = layout_of(image, "image")
    components = 1 if layout.order == ChannelOrder.DEPTH else 4
    pixel = _pixel(layout, call.host.read(colour, 4 * components).ljust(16, b"\0"))
    transfers.fill(NewCommand(call, queue, CommandType.COMMAND_FILL_IMAGE, events), image, inside, pixel)


def _pixel(layout: Image, colour: bytes) -> bytes:
    """Convert a colour as `write_image` does."""
    data_type = DATA_TYPES[layout.data_type]
    components = struct.unpack({"signed": "=4i", "unsigned": "=4I"}.get(data_type.kind, "=4f"), colour)
    if ORDERS[layout.order].is_srgb:
        components = (*map(_to_srgb, components[:3]), components[3])
    channels = [components["rgba".index(name)] for name in ORDERS[layout.order].stored]
    if data_type.kind == "float" and data_type.size == 4:
        return struct.pack(f"={len(channels)}f", *channels)
    if data_type.kind == "float":
        halves = (c * math.inf if abs(c) >= _LEAST_INFINITE_HALF else c for c in channels)
        return struct.pack(f"={len(channels)}e", *halves)
    widths = data_type.packed or (8 * data_type.size,) * len(channels)
    fields = [(_integer(c, data_type.kind, width), width) for c, width in zip(channels, widths, strict=True)]
    # A packed format has its first channel in the highest bits. The others have it at the lowest address.
    bits = 0
    for value, width in fields if data_type.packed else reversed(fields):
        bits = bits << width | value % (1 << width)
    return bits.to_bytes(layout.pixel_size, "little")


def _to_srgb(linear: float) -> float:
    if linear < SRGB_LINEAR_KNEE:
        return linear * SRGB_SLOPE
    return math.pow(linear, 1 / SRGB_POWER) * (1 + SRGB_OFFSET) - SRGB_OFFSET


def _integer(channel: float, kind: str, width: int) -> int:
    """Convert a channel to an integer of `width` bits, rounding and saturating."""
    is_signed = kind in ("signed", "snorm")
    most = 2 ** (width - 1 if is_signed else width) - 1
    least = -most - 1 if is_signed else 0
    scaled = channel * most if kind in ("snorm", "unorm") else channel
    return 0 if math.isnan(scaled) else round(min(max(scaled, least), most))
