"""Chooses the device on which a capture is replayed."""

from __future__ import annotations

from clscope._base.settings import Settings
from clscope._device.profiles import DeviceProfile
from clscope._device.profiles.files import profile_text, read_profile
from clscope._tools.launchfile.capture_files import CaptureFolder
from clscope._tools.launchfile.capture_format import DEVICE

# Drivers run launches that are past these limits of their own, and a capture shows that this one did.
_OFTEN_EXCEEDED = (
    "global_mem_size",
    "max_mem_alloc_size",
    "max_constant_buffer_size",
    "max_constant_args",
    "max_parameter_size",
    "max_global_variable_size",
    "max_write_image_args",
)


def on_captured_device(folder: CaptureFolder, settings: Settings) -> Settings:
    """Return settings whose device is the capture's, unless `--device` has chosen another."""
    if settings.device or not folder.has(DEVICE):
        return settings
    profile = read_profile(str(folder.path / DEVICE))
    raised = {name: max(getattr(profile, name), getattr(DeviceProfile(), name)) for name in _OFTEN_EXCEEDED}
    # Likewise, the device has built the program, whatever it lists.
    return settings._replace(device=profile_text(profile._replace(unlisted=None, **raised)))
