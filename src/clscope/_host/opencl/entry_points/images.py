"""Making images, and asking about them. On the device an image has no gaps between its rows."""

from __future__ import annotations

import struct
from typing import NamedTuple

from clscope._base.constants import ImageQuery, MemType, Status
from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS, PIXEL_SIZES
from clscope._device.launch import Image
from clscope._device.limits import limits_of
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.platform import (
    MAX_IMAGE_2D_SIDE,
    MAX_IMAGE_3D_SIDE,
    MAX_IMAGE_BUFFER_PIXELS,
    MAX_IMAGE_LAYERS,
)
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.memory import (
    USE_HOST_PTR,
    MemoryObject,
    Storage,
    check_flags,
    check_host_pointer,
    part_of_buffer,
)
from clscope._host.opencl.regions import ByteRegion


class ImageType(NamedTuple):
    """A type of image: its name in OpenCL C, and the limit of each extent. 0 is an extent that it lacks."""

    name: str
    width: int
    height: int = 0
    depth: int = 0
    layers: int = 0


IMAGE_TYPES: dict[int, ImageType] = {
    MemType.MEM_OBJECT_IMAGE1D: ImageType("image1d_t", MAX_IMAGE_2D_SIDE),
    MemType.MEM_OBJECT_IMAGE1D_BUFFER: ImageType("image1d_buffer_t", MAX_IMAGE_BUFFER_PIXELS),
    MemType.MEM_OBJECT_IMAGE1D_ARRAY: ImageType(
        "image1d_array_t", MAX_IMAGE_2D_SIDE, layers=MAX_IMAGE_LAYERS
    ),
    MemType.MEM_OBJECT_IMAGE2D: ImageType("image2d_t", MAX_IMAGE_2D_SIDE, MAX_IMAGE_2D_SIDE),
    MemType.MEM_OBJECT_IMAGE2D_ARRAY: ImageType(
        "image2d_array_t", MAX_IMAGE_2D_SIDE, MAX_IMAGE_2D_SIDE, layers=MAX_IMAGE_LAYERS
    ),
    MemType.MEM_OBJECT_IMAGE3D: ImageType(
        "image3d_t", MAX_IMAGE_3D_SIDE, MAX_IMAGE_3D_SIDE, MAX_IMAGE_3D_SIDE
    ),
}
_OPTIONAL_ORDERS = range(0x10BA, 0x10C4)  # from CL_Rx to CL_ABGR
_FORMAT = struct.Struct("=II")  # cl_image_format
_DESCRIPTOR = struct.Struct("@I6Q2IQ")  # cl_image_desc, with C's padding


class _ImageDescriptor(NamedTuple):
    """The fields of a `cl_image_desc`."""

    type: int
    width: int
    height: int
    depth: int = 0
    layers: int = 0
    row_pitch: int = 0
    slice_pitch: int = 0
    mip_levels: int = 0
    samples: int = 0
    buffer: int = 0


def _format(call: ApiCall, address: int) -> tuple[int, int]:
    if not address:
        raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, "`image_format` is NULL")
    order, data_type = _FORMAT.unpack(call.host.read(address, _FORMAT.size))
    if order in _OPTIONAL_ORDERS and data_type in DATA_TYPES:
        raise ApiError(Status.IMAGE_FORMAT_NOT_SUPPORTED, f"the device lacks the channel order {order:#x}")
    if (order, data_type) not in PIXEL_SIZES:
        order_name = ORDERS[order].name if order in ORDERS else hex(order)
        type_name = DATA_TYPES[data_type].name if data_type in DATA_TYPES else hex(data_type)
        raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, f"{order_name} with {type_name} is no format")
    return order, data_type


def _layout(given: _ImageDescriptor, order: int, data_type: int, invalid: Status) -> Image:
    if given.type not in IMAGE_TYPES:
        raise ApiError(invalid, f"{given.type:#x} is no type of image")
    if given.mip_levels or given.samples:
        raise ApiError(invalid, "`num_mip_levels` and `num_samples` must be 0")
    extents = []
    for name, extent, limit in zip(
        ImageType._fields[1:], given[1:5], IMAGE_TYPES[given.type][1:], strict=True
    ):
        assert isinstance(limit, int)
        if limit and not 0 < extent <= limit:
            status = Status.INVALID_IMAGE_SIZE if extent else invalid
            raise ApiError(status, f"the image's {name} is {extent:,}, not from 1 to {limit:,}")
        extents.append(extent if limit else 1)
    (width, height, depth, layers), pixel = extents, PIXEL_SIZES[order, data_type]
    return Image(
        width, height, depth * layers, order, data_type, pixel, width * pixel, width * pixel * height
    )


def _host_region(given: _ImageDescriptor, layout: Image, pointer: int, invalid: Status) -> ByteRegion:
    image_type = IMAGE_TYPES[given.type]
    given_slice_pitch = given.slice_pitch if image_type.depth or image_type.layers else 0
    if not pointer and (given.row_pitch or given_slice_pitch):
        raise ApiError(invalid, "a pitch is given, and `host_ptr` is NULL")
    row_pitch = given.row_pitch or layout.row_pitch
    slice_pitch = given_slice_pitch or row_pitch * layout.height
    if row_pitch < layout.row_pitch or row_pitch % layout.pixel_size:
        raise ApiError(invalid, f"the row pitch {row_pitch:,} is not {layout.width:,} or more whole pixels")
    if slice_pitch < row_pitch * layout.height or slice_pitch % row_pitch:
        raise ApiError(
            invalid, f"the slice pitch {slice_pitch:,} is not {layout.height:,} or more whole rows"
        )
    return ByteRegion(pointer, layout.row_pitch, layout.height, layout.depth, row_pitch, slice_pitch)


def _create(
    call: ApiCall,
    context: Context,
    flags: int,
    format_address: int,
    given: _ImageDescriptor,
    pointer: int,
    invalid: Status,
) -> MemoryObject:
    """Make an image. `invalid` is the error for a wrong description, which differs in OpenCL 1.1's calls."""
    check_flags(flags)
    layout = _layout(given, *_format(call, format_address), invalid)
    check_host_pointer(flags, pointer)
    outside = _host_region(given, layout, pointer, invalid)
    if given.type == MemType.MEM_OBJECT_IMAGE1D_BUFFER:
        buffer = call.process.objects.find(given.buffer, MemoryObject, "image_desc->buffer", invalid)
        if buffer.layout or buffer.context is not context or buffer.size < outside.size:
            raise ApiError(
                invalid, f"`image_desc->buffer` is no buffer of this context with {outside.size:,} bytes"
            )
        image = part_of_buffer(buffer, flags, 0, outside.size)
    elif given.buffer:
        raise ApiError(invalid, "only a CL_MEM_OBJECT_IMAGE1D_BUFFER can be made from a buffer")
    elif outside.size > limits_of(call.settings).global_memory:
        reason = f"the image's {outside.size:,} bytes are past the limit that --global-mem-size sets"
        raise ApiError(Status.MEM_OBJECT_ALLOCATION_FAILURE, reason)
    else:
        image = MemoryObject(context, flags, outside.size, Storage(call.device, outside.size, "image"))
    if pointer:
        call.process.host_memory.copy_to_device(call, image.storage, outside.packed_at(0), outside)
    if flags & USE_HOST_PTR:
        image.storage.host_address = pointer
    else:
        outside = outside.packed_at(0)
    image.type, image.layout = MemType(given.type), layout
    image.host_pitches = outside.row_pitch, outside.slice_pitch
    return call.add(image)


@entry_point
def clCreateImage(
    call: ApiCall, context: Context, flags: int, format_address: int, descriptor: int, pointer: int
) -> MemoryObject:
    if not descriptor:
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, "`image_desc` is NULL")
    given = _ImageDescriptor(*_DESCRIPTOR.unpack(call.host.read(descriptor, _DESCRIPTOR.size)))
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_DESCRIPTOR)


@entry_point
def clCreateImage2D(
    call: ApiCall,
    context: Context,
    flags: int,
    format_address: int,
    width: int,
    height: int,
    row_pitch: int,
    pointer: int,
) -> MemoryObject:
    given = _ImageDescriptor(MemType.MEM_OBJECT_IMAGE2D, width, height, row_pitch=row_pitch)
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_SIZE)


@entry_point
def clCreateImage3D(
    call: ApiCall, context: Context, flags: int, format_address: int, *args: int
) -> MemoryObject:
    width, height, depth, row_pitch, slice_pitch, pointer = args
    if depth == 1:
        raise ApiError(Status.INVALID_IMAGE_SIZE, "`image_depth` is 1, and must be more")
    given = _ImageDescriptor(MemType.MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch)
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_SIZE)


@entry_point
def clGetSupportedImageFormats(
    call: ApiCall, context: Context, flags: int, image_type: int, capacity: int, formats: int, count: int
) -> None:
    check_flags(flags)
    if image_type not in IMAGE_TYPES:
        raise InvalidValue(f"{image_type:#x} is no type of image")
    if formats and not capacity:
        raise InvalidValue("`num_entries` is 0, and `image_formats` is not NULL")
    call.put(formats, b"".join(_FORMAT.pack(*each) for each in list(PIXEL_SIZES)[:capacity]))
    call.put(count, uint(len(PIXEL_SIZES)))


def layout_of(image: MemoryObject, name: str) -> Image:
    if not image.layout:
        raise ApiError(Status.INVALID_MEM_OBJECT, f"`{name}` is a buffer, not an image")
    return image.layout


@entry_point
def clGetImageInfo(call: ApiCall, image: MemoryObject, *query: int) -> None:
    layout = layout_of(image, "image")
    image_type = IMAGE_TYPES[image.type]
    answers: dict[int, bytes] = {
        ImageQuery.IMAGE_FORMAT: _FORMAT.pack(layout.order, layout.data_type),
        ImageQuery.IMAGE_ELEMENT_SIZE: words(layout.pixel_size),
        ImageQuery.IMAGE_ROW_PITCH: words(image.host_pitches[0]),
        ImageQuery.IMAGE_SLICE_PITCH: words(
            (image_type.depth or image_type.layers) and image.host_pitches[1]
        ),
        ImageQuery.IMAGE_WIDTH: words(layout.width),
        ImageQuery.IMAGE_HEIGHT: words(image_type.height and layout.height),
        ImageQuery.IMAGE_DEPTH: words(image_type.depth and layout.depth),
        ImageQuery.IMAGE_ARRAY_SIZE: words(image_type.layers and layout.depth),
        ImageQuery.IMAGE_BUFFER: words(image.parent.handle if image.parent else 0),
        ImageQuery.IMAGE_NUM_MIP_LEVELS: uint(0),
        ImageQuery.IMAGE_NUM_SAMPLES: uint(0),
    }
    call.answer(answers, *query)
