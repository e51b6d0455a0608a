"""Device profiles: which device clscope is, as data."""

from clscope._device.profiles.choosing import profile_of
from clscope._device.profiles.profile import DeviceProfile
from clscope._device.profiles.support import dialect_of, support_of

__all__ = ["DeviceProfile", "dialect_of", "profile_of", "support_of"]
