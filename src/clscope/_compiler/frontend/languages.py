"""The versions of the kernel language, and what clang is told for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

# The optional features of OpenCL C 3.0 that the device has. OpenCL C 2.0 has them all by definition.
FEATURES = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
)


class Language(NamedTuple):
    """One value of `-cl-std`. `version` is that of OpenCL C, as `__OPENCL_C_VERSION__` gives it."""

    version: int
    arguments: tuple[str, ...]  # for `clang -cc1`


def _in_c(version: int, known_to_clang_as: str) -> Language:
    return Language(version, ("-x", "cl", f"-cl-std={known_to_clang_as}"))


DEFAULT = "CL1.2"
LANGUAGES = {
    "CL1.0": _in_c(100, "CL1.0"),
    "CL1.1": _in_c(110, "CL1.1"),
    "CL1.2": _in_c(120, "CL1.2"),
    "CL2.0": _in_c(200, "CL2.0"),
    "CL3.0": _in_c(300, "CL3.0"),
    "CL3.1": _in_c(310, "CL3.0"),  # 3.1 is 3.0 with some extensions made core
    "CLC++": Language(200, ("-x", "clcpp", "-cl-std=CLC++")),
    "CLC++1.0": Language(200, ("-x", "clcpp", "-cl-std=CLC++1.0")),
    "CLC++2021": Language(300, ("-x", "clcpp", "-cl-std=CLC++2021")),
}
_OPTION = "-cl-std="


def language_of(arguments: Sequence[str]) -> Language:
    """Return the language that checked build options choose. The last `-cl-std` counts."""
    chosen = [word.removeprefix(_OPTION) for word in arguments if word.startswith(_OPTION)]
    return LANGUAGES[chosen[-1] if chosen else DEFAULT]


def dialect_arguments(arguments: Sequence[str], extensions: Sequence[str]) -> list[str]:
    """Return checked build options as clang takes them, after those that set the language and features."""
    language = language_of(arguments)
    features = FEATURES if language.version >= 200 else ()
    return [
        *language.arguments,
        "-cl-ext=-all,+" + ",+".join((*extensions, *features)),
        *(f"-D{feature}=1" for feature in features),
        *(["-D__CLSCOPE_C_3_1"] if language.version >= 310 else []),
        *(word for word in arguments if not word.startswith(_OPTION)),
    ]
