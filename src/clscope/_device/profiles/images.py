"""The image formats that a profile lists, and those of them that the device offers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from clscope._base.constants import ChannelOrder, ChannelType
from clscope._compiler.builtins.image_formats import PIXEL_SIZES
from clscope._device.profiles.profile import DeviceProfile, Names
from clscope._device.profiles.support import support_of

_SINCE_OPENCL_2 = (ChannelOrder.sRGBA, ChannelOrder.sBGRA, ChannelOrder.ABGR)


@lru_cache(16)
def image_formats_of(profile: DeviceProfile) -> tuple[tuple[int, int], ...]:
    """Return the channel order and the data type of each format that the profile and clscope both have."""
    if not profile.image_support:
        return ()
    if profile.image_formats is None:
        absent = set(_SINCE_OPENCL_2 if profile.opencl_version < (2, 0) else ())
        if "cl_khr_depth_images" not in support_of(profile).extensions:
            absent.add(ChannelOrder.DEPTH)
        return tuple(each for each in PIXEL_SIZES if each[0] not in absent)
    lines = map(str.split, profile.image_formats)
    listed = {(ChannelOrder[order], ChannelType[each]) for order, *types in lines for each in types}
    return tuple(each for each in PIXEL_SIZES if each in listed)


def format_lines(formats: Iterable[tuple[int, int]]) -> Names:
    """Return formats as a profile lists them. Those that only a vendor defines are left out."""
    found = set(formats)
    lines = (
        [order.name, *(each.name for each in ChannelType if (order, each) in found)] for order in ChannelOrder
    )
    return tuple(" ".join(words) for words in lines if len(words) > 1)
