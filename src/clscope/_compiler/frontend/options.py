"""OpenCL's compile and link options, and what clang is told for each."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from clscope._base.errors import OptionsError

# The device computes exactly and never optimises, which every permission to do otherwise allows.
_MATH = (
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
)
_WITHOUT_EFFECT = (
    *_MATH, "-cl-mad-enable", "-cl-opt-disable", "-cl-strict-aliasing", "-cl-kernel-arg-info",
    "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-uniform-work-group-size", "-spir-std=1.2",
    "-g", "-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-w",
)  # fmt: skip
_SWITCHES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_WITHOUT_EFFECT, ()),
    "-cl-fast-relaxed-math": ("-D__FAST_RELAXED_MATH__=1",),
    "-cl-single-precision-constant": ("-cl-single-precision-constant",),
    **{f"-cl-std={version}": (f"-cl-std={version}",) for version in ("CL1.0", "CL1.1", "CL1.2")},
}
# These take a value, joined to them or as the next word.
_WITH_VALUE = ("-D", "-U", "-I", "-include", "-x")
_LINK_SWITCHES = (*_MATH, "-cl-no-signed-zeroes", "-cl-fast-relaxed-math", "-enable-link-options", "-g")


class Options(NamedTuple):
    """Arguments for `clang -cc1`, the folders to look for headers in, and whether warnings are unwanted."""

    arguments: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    quiet: bool = False
    forced: tuple[str, ...] = ()  # the headers that `-include` names


def parse_options(text: str) -> Options:
    """Translate the options of clBuildProgram or clCompileProgram."""
    arguments: list[str] = []
    folders: list[str] = []
    forced: list[str] = []
    words = _words(text)
    waiting = iter(words)
    for word in waiting:
        if word in _SWITCHES:
            arguments += _SWITCHES[word]
        elif flag := next((flag for flag in _WITH_VALUE if word.startswith(flag)), None):
            value = word.removeprefix(flag) or next(waiting, "")
            if not value or (flag == "-x" and value not in ("spir", "cl")):
                raise OptionsError(f"error: the build option `{flag}` lacks a valid value")
            if flag in ("-I", "-include"):
                (folders if flag == "-I" else forced).append(value)
            elif flag != "-x":
                arguments += (flag, value)
        elif word.startswith("-W") and "," not in word:
            arguments.append(word)
        elif word.startswith("-cl-std="):
            raise OptionsError(
                f"error: `{word}` is not supported: the device compiles CL1.0, CL1.1 and CL1.2"
            )
        else:
            raise OptionsError(f"error: unknown build option `{word}`")
    quiet = "-w" in words
    if quiet:
        arguments = [argument for argument in arguments if not argument.startswith("-Werror")]
    return Options(tuple(arguments), tuple(folders), quiet, tuple(forced))


def parse_link_options(text: str) -> bool:
    """Check the options of clLinkProgram, and say whether they ask for a library."""
    words = _words(text)
    library = "-create-library" in words
    for word in words:
        if word != "-create-library" and word not in _LINK_SWITCHES:
            raise OptionsError(f"error: unknown link option `{word}`")
    if "-enable-link-options" in words and not library:
        raise OptionsError("error: `-enable-link-options` needs `-create-library`")
    return library


def _words(text: str) -> list[str]:
    """Split at white space outside double quotes. Single quotes stay, for `-DLETTER='a'`."""
    if "\0" in text:
        raise OptionsError("error: the options contain a NUL character")
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes = True, "", '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise OptionsError(f"error: the options cannot be split into words: {str(error).lower()}") from None
