"""The versions of the kernel language, and what clang is told for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clscope._compiler.frontend.dialect import Dialect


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


def dialect_arguments(arguments: Sequence[str], dialect: Dialect) -> list[str]:
    """Return checked build options as clang takes them, after those that set the language and features."""
    language = language_of(arguments)
    features = dialect.features if language.version >= 200 else ()
    major, minor = dialect.opencl_version
    return [
        *language.arguments,
        "-cl-ext=" + ",+".join(("-all", *dialect.extensions, *features)),
        # clang defines the macros only of those that it knows.
        *(f"-D{name}=1" for name in (*dialect.extensions, *features)),
        f"-D__OPENCL_VERSION__={major}{minor}0",
        "-D__IMAGE_SUPPORT__=1" if dialect.has_images else "-U__IMAGE_SUPPORT__",
        *(["-D__CLSCOPE_C_3_1"] if language.version >= 310 else []),
        *(word for word in arguments if not word.startswith(_OPTION)),
    ]
