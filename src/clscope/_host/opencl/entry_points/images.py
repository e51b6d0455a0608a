"""Making images, and asking about them. Only an image that is made from a buffer has gaps between rows."""

from __future__ import annotations

import struct

from clscope._base.constants import ChannelOrder, ImageQuery, MemFlag, MemType, Status
from clscope._device.launch import Image
from clscope._device.limits import limits_of
from clscope._device.profiles import profile_of, support_of
from clscope._host.opencl.answers import uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.memory import memory_properties
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.image_layouts import (
    IMAGE_TYPES,
    ImageDescriptor,
    formats_for,
    packed_layout,
    pitched_region,
)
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

_FORMAT = struct.Struct("=II")  # cl_image_format
_DESCRIPTOR = struct.Struct("@I6Q2IQ")  # cl_image_desc, with C's padding
# The order of an image that is made from another image, and the order that the other must have.
_COMPATIBLE_ORDERS: dict[int, int] = {
    ChannelOrder.sRGBA: ChannelOrder.RGBA,
    ChannelOrder.RGBA: ChannelOrder.sRGBA,
    ChannelOrder.sBGRA: ChannelOrder.BGRA,
    ChannelOrder.BGRA: ChannelOrder.sBGRA,
    ChannelOrder.DEPTH: ChannelOrder.R,
}


def _create(
    call: ApiCall,
    context: Context,
    flags: int,
    format_address: int,
    given: ImageDescriptor,
    pointer: int,
    invalid: Status,
) -> MemoryObject:
    """Make an image. `invalid` is the error for a wrong description, which differs in OpenCL 1.1's calls."""
    profile = profile_of(call.settings)
    if not profile.image_support:
        raise InvalidOperation("the device has no images")
    check_flags(flags)
    if not format_address:
        raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, "`image_format` is NULL")
    layout = packed_layout(
        profile, given, _FORMAT.unpack(call.host.read(format_address, _FORMAT.size)), invalid
    )
    check_host_pointer(flags, pointer)
    outside = pitched_region(given, layout, pointer, invalid)
    if given.buffer or given.type == MemType.MEM_OBJECT_IMAGE1D_BUFFER:
        parent = call.process.objects.find(given.buffer, MemoryObject, "image_desc->mem_object", invalid)
        if parent.context is not context:
            raise ApiError(invalid, "`image_desc->mem_object` belongs to another context")
        if parent.layout:
            image = _from_image(call, parent, flags, given, layout)
        else:
            image = _from_buffer(call, parent, flags, given, layout._replace(row_pitch=outside.row_pitch))
    else:
        image = _with_own_storage(call, context, flags, layout, outside)
    image.type = MemType(given.type)
    return call.add(image)


def _with_own_storage(
    call: ApiCall, context: Context, flags: int, layout: Image, outside: ByteRegion
) -> MemoryObject:
    """`outside` is the host's memory. It starts at 0 if the host gives none."""
    if outside.size > limits_of(call.settings).global_memory:
        reason = f"the image's {outside.size:,} bytes are past the limit that --global-mem-size sets"
        raise ApiError(Status.MEM_OBJECT_ALLOCATION_FAILURE, reason)
    image = MemoryObject(context, flags, outside.size, Storage(call.device, outside.size, "image"))
    if outside.start:
        call.process.host_memory.initialise(call, image, outside)
    if not flags & USE_HOST_PTR:
        outside = outside.packed_at(0)
    image.layout, image.host_pitches = layout, (outside.row_pitch, outside.slice_pitch)
    return image


def _from_buffer(
    call: ApiCall, buffer: MemoryObject, flags: int, given: ImageDescriptor, layout: Image
) -> MemoryObject:
    profile, size = profile_of(call.settings), layout.row_pitch * layout.height
    if given.type == MemType.MEM_OBJECT_IMAGE2D:
        if "cl_khr_image2d_from_buffer" not in support_of(profile).extensions:
            raise InvalidOperation("the device lacks cl_khr_image2d_from_buffer")
        start = buffer.offset + (buffer.storage.host_address if buffer.flags & USE_HOST_PTR else 0)
        for what, value, pixels in (
            ("row pitch", layout.row_pitch, profile.image_pitch_alignment),
            ("buffer's address", start, profile.image_base_address_alignment),
        ):
            if value % (multiple := max(pixels, 1) * layout.pixel_size):
                reason = f"the {what} is no multiple of {multiple:,} bytes, which this device needs"
                raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, reason)
    elif given.type != MemType.MEM_OBJECT_IMAGE1D_BUFFER:
        reason = f"an `{IMAGE_TYPES[given.type].name}` cannot be made from a buffer"
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, reason)
    if buffer.size < size:
        reason = f"the image needs {size:,} bytes, and the buffer has {buffer.size:,}"
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, reason)
    image = part_of_buffer(buffer, flags, 0, size)
    image.layout, image.host_pitches = layout._replace(slice_pitch=size), (layout.row_pitch, size)
    return image


def _from_image(
    call: ApiCall, other: MemoryObject, flags: int, given: ImageDescriptor, layout: Image
) -> MemoryObject:
    """Make a view of another 2-D image's pixels, in a different channel order."""
    theirs = layout_of(other, "image_desc->mem_object")
    if profile_of(call.settings).opencl_version < (2, 0):
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, "before OpenCL 2.0, no image is made from an image")
    is_alike = (layout.width, layout.height) == (theirs.width, theirs.height)
    if not (given.type == other.type == MemType.MEM_OBJECT_IMAGE2D and is_alike):
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, "both images must be 2-D, and of one size")
    if (_COMPATIBLE_ORDERS.get(layout.order), layout.data_type) != (theirs.order, theirs.data_type):
        reason = "the formats may differ only as sRGB does from RGB, or CL_DEPTH from CL_R"
        raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, reason)
    image = part_of_buffer(other, flags, 0, other.size)
    image.layout, image.host_pitches = theirs._replace(order=layout.order), other.host_pitches
    return image


@entry_point
def clCreateImage(
    call: ApiCall, context: Context, flags: int, format_address: int, descriptor: int, pointer: int
) -> MemoryObject:
    if not descriptor:
        raise ApiError(Status.INVALID_IMAGE_DESCRIPTOR, "`image_desc` is NULL")
    given = ImageDescriptor(*_DESCRIPTOR.unpack(call.host.read(descriptor, _DESCRIPTOR.size)))
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_DESCRIPTOR)


@entry_point
def clCreateImageWithProperties(call: ApiCall, context: Context, properties: int, *args: int) -> MemoryObject:
    given = memory_properties(call, properties)
    image = clCreateImage(call, context, *args)
    image.property_list = given
    return image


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
    given = ImageDescriptor(MemType.MEM_OBJECT_IMAGE2D, width, height, row_pitch=row_pitch)
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_SIZE)


@entry_point
def clCreateImage3D(
    call: ApiCall, context: Context, flags: int, format_address: int, *args: int
) -> MemoryObject:
    width, height, depth, row_pitch, slice_pitch, pointer = args
    if depth == 1:
        raise ApiError(Status.INVALID_IMAGE_SIZE, "`image_depth` is 1, and must be more")
    given = ImageDescriptor(MemType.MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch)
    return _create(call, context, flags, format_address, given, pointer, Status.INVALID_IMAGE_SIZE)


@entry_point
def clGetSupportedImageFormats(
    call: ApiCall, context: Context, flags: int, image_type: int, capacity: int, formats: int, count: int
) -> None:
    profile = profile_of(call.settings)
    check_flags(
        flags & ~int(MemFlag.MEM_KERNEL_READ_AND_WRITE) if profile.opencl_version >= (2, 0) else flags
    )
    if image_type not in IMAGE_TYPES:
        raise InvalidValue(f"{image_type:#x} is no type of image")
    if formats and not capacity:
        raise InvalidValue("`num_entries` is 0, and `image_formats` is not NULL")
    offered = formats_for(profile, image_type)
    has_read_write = "__opencl_c_read_write_images" in support_of(profile).features
    if flags & MemFlag.MEM_KERNEL_READ_AND_WRITE and not has_read_write:
        offered = []
    call.put(formats, b"".join(_FORMAT.pack(*each) for each in offered[:capacity]))
    call.put(count, uint(len(offered)))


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
        ImageQuery.IMAGE_BUFFER: words(
            image.parent.handle if image.parent and not image.parent.layout else 0
        ),
        ImageQuery.IMAGE_NUM_MIP_LEVELS: uint(0),
        ImageQuery.IMAGE_NUM_SAMPLES: uint(0),
    }
    call.answer(answers, *query)
