"""What a device offers: the part of its profile that clscope implements."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from clscope._base.capabilities import (
    EXTENSIONS,
    FEATURES,
    FLOAT_ATOMIC_FEATURES,
    NON_UNIFORM_GROUPS,
    SPIRV_VERSIONS,
    SVM,
)
from clscope._compiler.frontend.dialect import Dialect
from clscope._device.profiles.profile import DeviceProfile, Names
from clscope._device.profiles.vendors import VENDOR_OPTIONS

# OpenCL C 3.0 requires these features wherever the extension is listed, and the reverse.
_FEATURE_EXTENSIONS = {
    "__opencl_c_fp64": "cl_khr_fp64",
    "__opencl_c_3d_image_writes": "cl_khr_3d_image_writes",
    "__opencl_c_integer_dot_product_input_4x8bit_packed": "cl_khr_integer_dot_product",
}


class Support(NamedTuple):
    """What programs are offered. `features` are OpenCL C's, and `svm` the kinds of shared virtual memory."""

    extensions: Names
    features: Names
    svm: Names
    spirv_versions: Names
    has_non_uniform_groups: bool

    @property
    def has_sub_groups(self) -> bool:
        names = ("__opencl_c_subgroups", "cl_khr_subgroups", "cl_intel_subgroups")
        return any(name in (*self.features, *self.extensions) for name in names)


@lru_cache(16)
def support_of(profile: DeviceProfile) -> Support:
    def offered(implemented: Names, listed: Names | None) -> Names:
        return tuple(
            name
            for name in implemented
            if (listed is None or name in listed) and (profile.image_support or "image" not in name)
        )

    possible = tuple(
        name
        for name, row in EXTENSIONS.items()
        if row.needs <= profile.opencl_version and (row.is_default or profile.extensions is not None)
    )
    spirv = offered(SPIRV_VERSIONS, profile.spirv_versions)
    extensions = offered(possible, profile.extensions)
    if profile.opencl_version < (2, 0):
        return Support(extensions, (), (), spirv, False)
    listed = offered(FEATURES, profile.opencl_c_features)
    features = tuple(
        name
        for name in FEATURES
        if (_FEATURE_EXTENSIONS[name] in extensions if name in _FEATURE_EXTENSIONS else name in listed)
    )
    features = tuple(name for name in features if set(_float_atomic_needs(name)) <= set(extensions))
    svm = offered(SVM, profile.svm_capabilities)
    return Support(
        extensions, features, svm, spirv, NON_UNIFORM_GROUPS and profile.non_uniform_work_group_support
    )


def _float_atomic_needs(feature: str) -> Names:
    """Return the extensions without which a feature of `cl_ext_float_atomics` means nothing."""
    if feature not in FLOAT_ATOMIC_FEATURES:
        return ()
    return "cl_ext_float_atomics", *(f"cl_khr_{type}" for type in ("fp16", "fp64") if type in feature)


@lru_cache(16)
def dialect_of(profile: DeviceProfile) -> Dialect:
    """Return the OpenCL C that the device compiles."""
    support = support_of(profile)
    with_macros = tuple(name for name in support.extensions if EXTENSIONS[name].has_macro)
    words = re.findall(r"\w+", profile.vendor.lower())
    options = tuple(start for word in words for start in VENDOR_OPTIONS.get(word, ()))
    dialect = Dialect(profile.opencl_version, with_macros, support.features, profile.image_support, options)
    if profile.unlisted == ():
        return dialect
    most = dialect_of(profile._replace(extensions=None, opencl_c_features=None, unlisted=()))
    absent = [
        name for name in (*most.extensions, *most.features) if name not in (*with_macros, *support.features)
    ]
    return dialect._replace(
        unlisted=tuple(n for n in absent if profile.unlisted is None or n in profile.unlisted)
    )


def lacking(profile: DeviceProfile) -> Names:
    """Return the extensions, features and kinds of shared virtual memory that only the real device has."""
    support = support_of(profile)
    features = profile.opencl_c_features or ()
    if profile.opencl_version[0] == 2:  # these are not optional there, so it does not list them
        features = (*features, "__opencl_c_pipes", "__opencl_c_device_enqueue")
    return (
        *(name for name in profile.extensions or () if name not in support.extensions),
        *(name for name in features if name.startswith("__") and name not in support.features),
        *(f"svm_{kind}" for kind in profile.svm_capabilities or () if kind not in support.svm),
    )
