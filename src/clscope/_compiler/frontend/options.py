"""OpenCL's compile and link options: how their text is split, and what clang is told for each."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from clscope._base.errors import OptionsError
from clscope._compiler.frontend.dialect import FULL_DIALECT, Dialect
from clscope._compiler.frontend.languages import LANGUAGES, language_of

# These allow a device to be less exact, but do not oblige it to. This one computes exactly all the same.
_MATH = (
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
)
_WITHOUT_EFFECT = (
    *_MATH, "-cl-mad-enable", "-cl-opt-disable", "-cl-strict-aliasing", "-cl-kernel-arg-info",
    "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-no-subgroup-ifp", "-spir-std=1.2",
    "-g", "-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-w",
)  # fmt: skip
_UNIFORM_GROUPS = "-cl-uniform-work-group-size"
_SWITCHES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_WITHOUT_EFFECT, ()),
    "-cl-fast-relaxed-math": ("-D__FAST_RELAXED_MATH__=1",),
    _UNIFORM_GROUPS: (_UNIFORM_GROUPS,),
    "-cl-single-precision-constant": ("-cl-single-precision-constant",),
    **{f"-cl-std={version}": (f"-cl-std={version}",) for version in LANGUAGES},
}
# These take a value, joined to them or as the next word.
_WITH_VALUE = ("-D", "-U", "-I", "-include", "-x")
_LINK_SWITCHES = (
    *_MATH,
    "-cl-no-signed-zeroes",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
    "-enable-link-options",
    "-g",
)
_WORD_PART = re.compile(
    r"""(?P<backslashes>\\*)"   # a double quote, which an odd number of backslashes escapes
      | \\[ ]                   # an escaped space
      | (?P<space>\s+) | \\+ | [^\s"\\]+""",
    re.VERBOSE | re.ASCII,
)


class Option(NamedTuple):
    """One option, without its quotes. `value` is None unless the flag takes a value, as `-D` does."""

    flag: str
    value: str | None = None


class CompileOptions(NamedTuple):
    """Checked build options, in the form that the compiler takes."""

    arguments: tuple[str, ...] = ()  # for `clang -cc1`
    folders: tuple[str, ...] = ()  # those that `-I` names
    quiet: bool = False  # whether `-w` leaves warnings out of the log
    forced: tuple[str, ...] = ()  # the headers that `-include` names
    dialect: Dialect = FULL_DIALECT

    @property
    def needs_uniform_groups(self) -> bool:
        return _UNIFORM_GROUPS in self.arguments


def split_options(text: str) -> list[Option]:
    """Return the options in a text, whether or not this device knows them."""
    options = []
    words = iter(_words(text))
    for word in words:
        if flag := next((flag for flag in _WITH_VALUE if word.startswith(flag)), None):
            options.append(Option(flag, word.removeprefix(flag) or next(words, "")))
        else:
            options.append(Option(word))
    return options


def join_options(options: Iterable[Option]) -> str:
    """Return a text that `split_options` reads as these options."""
    return " ".join(quoted(word) for option in options for word in option if word is not None)


def quoted(word: str) -> str:
    """Return a word as it is written among options. Drivers differ over quotes, so few words get them."""
    if re.fullmatch(r'[^\s"\\]+', word):
        return word
    escaped = re.sub(r'(\\*)"', r'\1\1\\"', word)
    return '"' + re.sub(r"(\\+)\Z", r"\1\1", escaped) + '"'


def parse_options(text: str, dialect: Dialect = FULL_DIALECT) -> CompileOptions:
    """Translate the options of clBuildProgram or clCompileProgram."""
    arguments: list[str] = []
    folders: list[str] = []
    forced: list[str] = []
    options = split_options(text)
    for flag, value in options:
        if value == "" or (flag == "-x" and value not in ("spir", "cl")):
            raise OptionsError(f"error: the build option `{flag}` lacks a valid value")
        if value is None:
            arguments += () if flag.startswith(dialect.vendor_options) else _translate_switch(flag)
        elif flag == "-I":
            folders.append(value)
        elif flag == "-include":
            forced.append(value)
        elif flag != "-x":
            arguments += (flag, value)
    if language_of(arguments).version > 100 * dialect.opencl_version[0] + 10 * dialect.opencl_version[1]:
        version = "{}.{}".format(*dialect.opencl_version)
        raise OptionsError(f"error: `-cl-std` asks for a later language than the device's, OpenCL {version}")
    quiet = Option("-w") in options
    if quiet:
        arguments = [argument for argument in arguments if not argument.startswith("-Werror")]
    return CompileOptions(tuple(arguments), tuple(folders), quiet, tuple(forced), dialect)


def _translate_switch(flag: str) -> tuple[str, ...]:
    if flag in _SWITCHES:
        return _SWITCHES[flag]
    if flag.startswith("-W") and "," not in flag:  # with a comma, it would pass arguments to another tool
        return (flag,)
    if flag.startswith("-cl-std="):
        raise OptionsError(f"error: `{flag}` is not supported: the device compiles {', '.join(LANGUAGES)}")
    raise OptionsError(f"error: unknown build option `{flag}`")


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
    r"""Split at white space outside double quotes.

    This is not a shell. Drivers hand single quotes and backslashes on to the compiler, as `-DBREAK='\n'`
    needs. So a backslash is an escape only before a double quote or, outside quotes, a space.
    """
    if "\0" in text:
        raise OptionsError("error: the options contain a NUL character")
    words: list[str] = []
    in_word = in_quotes = False
    for match in _WORD_PART.finditer(text):
        part = match[0]
        if match["space"] and not in_quotes:
            in_word = False
            continue
        if match["backslashes"] is not None:
            pairs, is_escaped = divmod(len(match["backslashes"]), 2)
            part = "\\" * pairs + '"' * is_escaped
            in_quotes ^= not is_escaped
        elif part == "\\ " and not in_quotes:
            part = " "
        if not in_word:
            words.append("")
        words[-1] += part
        in_word = True
    if in_quotes:
        raise OptionsError("error: the options cannot be split into words: no closing quotation")
    return words
