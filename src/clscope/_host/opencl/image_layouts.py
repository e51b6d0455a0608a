"""Checks a host's description of an image, and works out how its pixels lie."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.constants import ChannelOrder, MemType, Status
from clscope._compiler.builtins.image_formats import DATA_TYPES, ORDERS, PIXEL_SIZES
from clscope._device.launch import Image
from clscope._device.profiles.images import image_formats_of
from clscope._device.profiles.profile import DeviceProfile
from clscope._host.opencl.errors import ApiError
from clscope._host.opencl.regions import ByteRegion


class ImageType(NamedTuple):
    """A type of image: its name in OpenCL C, and which extents it has besides a width."""

    name: str
    height: bool = False
    depth: bool = False
    layers: bool = False


IMAGE_TYPES: dict[int, ImageType] = {
    MemType.MEM_OBJECT_IMAGE1D: ImageType("image1d_t"),
    MemType.MEM_OBJECT_IMAGE1D_BUFFER: ImageType("image1d_buffer_t"),
    MemType.MEM_OBJECT_IMAGE1D_ARRAY: ImageType("image1d_array_t", layers=True),
    MemType.MEM_OBJECT_IMAGE2D: ImageType("image2d_t", height=True),
    MemType.MEM_OBJECT_IMAGE2D_ARRAY: ImageType("image2d_array_t", height=True, layers=True),
    MemType.MEM_OBJECT_IMAGE3D: ImageType("image3d_t", height=True, depth=True),
}
_WITH_DEPTH_ORDER = (MemType.MEM_OBJECT_IMAGE2D, MemType.MEM_OBJECT_IMAGE2D_ARRAY)


class ImageDescriptor(NamedTuple):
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


def formats_for(profile: DeviceProfile, image_type: int) -> list[tuple[int, int]]:
    """Return the channel order and the data type of each format that images of a type can have."""
    formats = image_formats_of(profile)
    return [each for each in formats if each[0] != ChannelOrder.DEPTH or image_type in _WITH_DEPTH_ORDER]


def packed_layout(
    profile: DeviceProfile, given: ImageDescriptor, format: tuple[int, int], invalid: Status
) -> Image:
    """Return the layout that an image has with no gaps between its rows."""
    _check_is_format(format)
    if given.type not in IMAGE_TYPES:
        raise ApiError(invalid, f"{given.type:#x} is no type of image")
    if format not in formats_for(profile, given.type):
        reason = f"the device has no `{IMAGE_TYPES[given.type].name}` of {_format_name(format)}"
        raise ApiError(Status.IMAGE_FORMAT_NOT_SUPPORTED, reason)
    if given.mip_levels or given.samples:
        raise ApiError(invalid, "`num_mip_levels` and `num_samples` must be 0")
    extents = dict.fromkeys(("width", "height", "depth", "layers"), 1)
    for name, limit in _limits(profile, given.type).items():
        extents[name] = extent = getattr(given, name)
        if not 0 < extent <= limit:
            status = Status.INVALID_IMAGE_SIZE if extent else invalid
            raise ApiError(status, f"the image's {name} is {extent:,}, not from 1 to {limit:,}")
    (width, height, depth, layers), pixel = extents.values(), PIXEL_SIZES[format]
    return Image(width, height, depth * layers, *format, pixel, width * pixel, width * pixel * height)


def pitched_region(given: ImageDescriptor, layout: Image, start: int, invalid: Status) -> ByteRegion:
    """Return where an image's pixels lie in the host's memory or in a buffer, by the pitches given."""
    image_type = IMAGE_TYPES[given.type]
    given_slice_pitch = given.slice_pitch if image_type.depth or image_type.layers else 0
    is_from_memory_object = given.buffer and given.type == MemType.MEM_OBJECT_IMAGE2D
    if not (start or is_from_memory_object) and (given.row_pitch or given_slice_pitch):
        raise ApiError(invalid, "a pitch is given, and `host_ptr` is NULL")
    row_pitch = given.row_pitch or layout.row_pitch
    slice_pitch = given_slice_pitch or row_pitch * layout.height
    if row_pitch < layout.row_pitch or row_pitch % layout.pixel_size:
        raise ApiError(invalid, f"the row pitch {row_pitch:,} is not {layout.width:,} or more whole pixels")
    if slice_pitch < row_pitch * layout.height or slice_pitch % row_pitch:
        raise ApiError(
            invalid, f"the slice pitch {slice_pitch:,} is not {layout.height:,} or more whole rows"
        )
    return ByteRegion(start, layout.row_pitch, layout.height, layout.depth, row_pitch, slice_pitch)


def _limits(profile: DeviceProfile, image_type: int) -> dict[str, int]:
    """Return the limit of each extent that a type of image has."""
    if image_type == MemType.MEM_OBJECT_IMAGE1D_BUFFER:
        return {"width": profile.image_max_buffer_size}
    if image_type == MemType.MEM_OBJECT_IMAGE3D:
        sides = profile.image3d_max_width, profile.image3d_max_height, profile.image3d_max_depth
        return dict(zip(("width", "height", "depth"), sides, strict=True))
    limits = {"width": profile.image2d_max_width}
    if IMAGE_TYPES[image_type].height:
        limits["height"] = profile.image2d_max_height
    if IMAGE_TYPES[image_type].layers:
        limits["layers"] = profile.image_max_array_size
    return limits


def _check_is_format(format: tuple[int, int]) -> None:
    order, data_type = format
    if order not in ORDERS and order in list(ChannelOrder) and data_type in DATA_TYPES:
        reason = f"the device lacks the channel order CL_{ChannelOrder(order).name}"
        raise ApiError(Status.IMAGE_FORMAT_NOT_SUPPORTED, reason)
    if format not in PIXEL_SIZES:
        raise ApiError(Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, f"{_format_name(format)} is no format")


def _format_name(format: tuple[int, int]) -> str:
    order, data_type = format
    order_name = ORDERS[order].name if order in ORDERS else hex(order)
    return f"{order_name} with {DATA_TYPES[data_type].name if data_type in DATA_TYPES else hex(data_type)}"
