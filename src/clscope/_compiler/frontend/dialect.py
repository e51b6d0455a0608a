"""The OpenCL C that a device compiles: its version, its extensions and its optional features."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.capabilities import EXTENSIONS, FEATURES, OPENCL_VERSIONS, Version


class Dialect(NamedTuple):
    """What a device's profile decides about its compiler. The default has all that clscope implements."""

    opencl_version: Version = OPENCL_VERSIONS[-1]  # the device's, and not the one that `-cl-std` chooses
    extensions: tuple[str, ...] = tuple(name for name, row in EXTENSIONS.items() if row.has_macro)
    features: tuple[str, ...] = FEATURES
    has_images: bool = True
    vendor_options: tuple[str, ...] = ()  # how the build options begin that are accepted and change nothing


FULL_DIALECT = Dialect()
