"""Finds the profile that the settings ask for."""

from __future__ import annotations

import os
from functools import lru_cache

from clscope._base.settings import Settings
from clscope._device.profiles.profile import DeviceProfile

PRESETS_FOLDER = os.path.join(os.path.dirname(__file__), "presets")


@lru_cache(16)  # it is asked for at every launch
def profile_of(settings: Settings) -> DeviceProfile:
    """Return the profile that `--device` names, as the options for single limits change it."""
    profile = find_profile(settings.device)
    if size := settings.global_mem_size:
        profile = profile._replace(global_mem_size=size, max_mem_alloc_size=size)
    if size := settings.max_wgsize:
        profile = profile._replace(max_work_group_size=size, max_work_item_sizes=(size, size, size))
    if size := settings.sub_group_size:
        profile = profile._replace(sub_group_size=size, preferred_work_group_size_multiple=size)
    most = profile.max_work_group_size
    return profile._replace(
        max_compute_units=settings.compute_units or profile.max_compute_units,
        max_constant_buffer_size=settings.constant_mem_size or profile.max_constant_buffer_size,
        local_mem_size=settings.local_mem_size or profile.local_mem_size,
        max_mem_alloc_size=min(profile.max_mem_alloc_size, profile.global_mem_size),
        max_work_item_sizes=tuple(min(size, most) for size in profile.max_work_item_sizes),
        preferred_work_group_size_multiple=min(profile.preferred_work_group_size_multiple, most),
        sub_group_sizes=tuple(sorted({*profile.sub_group_sizes, profile.sub_group_size})),
    )


def with_profile_inside(settings: Settings) -> Settings:
    """Return settings that hold their profile's content, and so do not depend on its file."""
    if not os.path.isabs(settings.device):
        return settings
    from clscope._device.profiles.files import profile_text

    return settings._replace(device=profile_text(find_profile(settings.device)))


def find_profile(device: str) -> DeviceProfile:
    """Return the profile for a value of `--device`: a preset's name, a file's path or a file's content."""
    if device in ("", "gpu"):
        return DeviceProfile()
    from clscope._device.profiles.files import parse_profile, read_profile

    if device.startswith("{"):
        return parse_profile(device, "--device")
    return read_profile(device if os.path.isabs(device) else os.path.join(PRESETS_FOLDER, f"{device}.json"))
