"""What the device can hold and run. Launches are checked against these limits, and hosts are told them."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.settings import Settings


class DeviceLimits(NamedTuple):
    """The device's limits. Memory is in bytes."""

    group_size: int  # the most work-items in a group, and so in each of its dimensions
    global_memory: int
    constant_buffer: int  # for each `constant` argument
    local_memory: int  # for each group
    preferred_group_size: int = 256  # the most that the device chooses when it is given no local size
    launch_size: int = 1 << 40  # the most work-items in a launch


def limits_of(settings: Settings) -> DeviceLimits:
    """Return the limits of the device that the settings describe."""
    return DeviceLimits(
        settings.max_wgsize, settings.global_mem_size, settings.constant_mem_size, settings.local_mem_size
    )
