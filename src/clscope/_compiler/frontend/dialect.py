"""The OpenCL C that a device compiles: its version, its extensions and its optional features."""

from __future__ import annotations

from typing import NamedTuple

from clscope._base.capabilities import EXTENSIONS, FEATURES, OPENCL_VERSIONS, Version

_WITH_MACROS = tuple(name for name, row in EXTENSIONS.items() if row.has_macro and row.is_default)


class Dialect(NamedTuple):
    """What a device's profile decides about its compiler. The default has all that clscope implements."""

    opencl_version: Version = OPENCL_VERSIONS[-1]  # the device's, and not the one that `-cl-std` chooses
    extensions: tuple[str, ...] = _WITH_MACROS
    features: tuple[str, ...] = FEATURES
    has_images: bool = True
    vendor_options: tuple[str, ...] = ()  # how the build options begin that are accepted and change nothing
    unlisted: tuple[str, ...] = ()  # extensions and features for a program that does not build without them

    def with_unlisted(self) -> Dialect:
        return self._replace(
            extensions=(*self.extensions, *(name for name in self.unlisted if name in EXTENSIONS)),
            features=(*self.features, *(name for name in self.unlisted if name in FEATURES)),
            unlisted=(),
        )


FULL_DIALECT = Dialect()
