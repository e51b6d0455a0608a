"""The part of the device's profile that launches are checked against."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from clscope._base.settings import Settings
from clscope._device.profiles import profile_of, support_of


class DeviceLimits(NamedTuple):
    """The device's limits. Memory is in bytes."""

    group_size: int  # the most work-items in a group
    group_sides: tuple[int, ...]  # and in each of its dimensions
    global_memory: int  # for each buffer or image
    constant_buffer: int  # for each `constant` argument
    local_memory: int  # for each group
    sub_group_size: int
    sub_group_sizes: tuple[int, ...]  # those that a kernel may require
    lockstep: bool  # whether the work-items of a sub-group run in step
    argument_bytes: int  # of all of a kernel's arguments together
    argument_counts: tuple[tuple[str, int], ...]  # the most arguments of each kind that has a limit
    has_non_uniform_groups: bool
    preferred_group_size: int = 256  # the most that the device chooses when it is given no local size
    launch_size: int = 1 << 40  # the most work-items in a launch


@lru_cache(16)
def limits_of(settings: Settings) -> DeviceLimits:
    """Return the limits of the device that the settings describe."""
    profile = profile_of(settings)
    return DeviceLimits(
        group_size=profile.max_work_group_size,
        group_sides=profile.max_work_item_sizes,
        global_memory=profile.max_mem_alloc_size,
        constant_buffer=profile.max_constant_buffer_size,
        local_memory=profile.local_mem_size,
        sub_group_size=profile.sub_group_size,
        sub_group_sizes=profile.sub_group_sizes,
        lockstep=settings.lockstep,
        has_non_uniform_groups=support_of(profile).has_non_uniform_groups,
        argument_bytes=profile.max_parameter_size,
        argument_counts=(
            ("constant", profile.max_constant_args),
            ("sampler", profile.max_samplers * profile.image_support),
            ("read_only image", profile.max_read_image_args * profile.image_support),
            ("write_only image", profile.max_write_image_args * profile.image_support),
            ("read_write image", profile.max_read_write_image_args * profile.image_support),
        ),
    )
