"""The language and the device that a program is hardened for."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from clscope._base.errors import BuildError
from clscope._compiler.frontend.clang import EXTENSIONS
from clscope._compiler.frontend.dialect import FULL_DIALECT, Dialect
from clscope._compiler.frontend.languages import language_of
from clscope._compiler.frontend.options import CompileOptions
from clscope._tools.harden import webcl as webcl_policy

_GENERIC = "__opencl_c_generic_address_space"
# clang wants these whenever it has the extensions of the same meaning, which the hardener always gives it.
_WITH_EXTENSIONS = ("__opencl_c_fp64", "__opencl_c_3d_image_writes", "__opencl_c_images")
_OURS_ALONE = ("__SPIR__", "__SPIR64__", "__SPIR", "__SPIR64", "cl_khr_spir", "cl_khr_il_program")


class Target(NamedTuple):
    """A version of OpenCL C, such as 120, with the extensions and features that the device `offers`."""

    version: int
    offers: frozenset[str]

    @property
    def has_generic_pointers(self) -> bool:
        return self.version == 200 or (self.version > 200 and _GENERIC in self.offers)

    @property
    def language_option(self) -> str:
        """The build option that the output needs, unless it is OpenCL C 1.2."""
        return f"-cl-std=CL{self.version // 100}.{self.version // 10 % 10}" if self.version >= 200 else ""

    def dialect(self) -> Dialect:
        """Return what the compiler is to declare. `macros` then hides what the device lacks."""
        extensions = (name for name in FULL_DIALECT.extensions if name in {*self.offers, *EXTENSIONS})
        features = (
            name
            for name in FULL_DIALECT.features
            if self.version == 200 or name in self.offers or name in _WITH_EXTENSIONS
        )
        major, minor = divmod(max(self.version, 120) // 10, 10)
        return Dialect((major, minor), tuple(dict.fromkeys(("cl_khr_icd", *extensions))), tuple(features))

    def macros(self) -> str:
        """Return a header that leaves defined just the extensions and features that the device has."""
        always_given = (*_OURS_ALONE, *EXTENSIONS, *(_WITH_EXTENSIONS if self.version > 200 else ()))
        absent = [macro for macro in always_given if macro not in self.offers]
        present = [macro for macro in sorted(self.offers) if macro.isidentifier()]
        return "".join(
            [*(f"#undef {m}\n" for m in absent), *(f"#ifndef {m}\n#define {m} 1\n#endif\n" for m in present)]
        )


def target_for(
    options: CompileOptions, extensions: Iterable[str] | None, name: str, *, webcl: bool
) -> Target:
    """Return the target. If `extensions` names no feature of OpenCL C 3.0, the device has clscope's own."""
    language = language_of(options.arguments)
    if "clcpp" in language.arguments:
        raise BuildError(f"{name}: error: C++ for OpenCL cannot be hardened, only OpenCL C")
    if webcl and language.version >= 200:
        raise BuildError(f"{name}: error: WebCL has no OpenCL C 2.0 or later; leave out `-cl-std`")
    usual = default_extensions(options, webcl=webcl)
    offers = frozenset(usual if extensions is None else extensions)
    if not _features(offers):
        offers |= _features(usual) - ({"__opencl_c_fp64"} if "cl_khr_fp64" not in offers else set())
    return Target(language.version, offers)


def default_extensions(options: CompileOptions, *, webcl: bool = False) -> tuple[str, ...]:
    """Return the extensions and features that a device is taken to have, unless the user lists them."""
    if webcl:
        return webcl_policy.EXTENSIONS
    if language_of(options.arguments).version < 200:
        return EXTENSIONS
    return (*(name for name in FULL_DIALECT.extensions if name not in _OURS_ALONE), *FULL_DIALECT.features)


def _features(offers: Collection[str]) -> set[str]:
    return {name for name in offers if name.startswith("__opencl_c_")}
