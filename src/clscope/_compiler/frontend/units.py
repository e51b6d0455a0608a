"""Compiled code as the compiler left it. Caches and program binaries keep this, and never the IR."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Mapping
from typing import Literal, NamedTuple

UNNAMED = "<source>"  # the file name of a program that was built from a string

ProgramKind = Literal["object", "library", "executable"]


class Translator(NamedTuple):
    """The tools with which `--via-spirv` compiles. One that is not named is looked for on the PATH."""

    clang: str | None = None
    llvm_spirv: str | None = None


class CompiledUnit(NamedTuple):
    """One translation unit, as LLVM's text or as SPIR-V, and the text of the files that it came from.

    `zero_divisions` has the file and line of each division by a constant zero that our compiler may have
    folded away. It is None for code from any other compiler.
    """

    language: Literal["llvm", "spirv"]
    code: bytes
    sources: Mapping[str, str] = {}
    zero_divisions: tuple[tuple[str, int], ...] | None = None
    allows_short_groups: bool = False  # whether a launch's local size need not divide its global size

    def digest(self) -> str:
        texts = (part for source in sorted(self.sources.items()) for part in source)
        return hash_of(
            self.language, self.code, repr((self.zero_divisions, self.allows_short_groups)), *texts
        )


def hash_of(*parts: str | bytes) -> str:
    """Return a hash of the parts, in which the boundaries between them count too."""
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()


def pickled(value: object) -> bytes | None:
    """Return a value as the cache keeps it, unless it is nested too deeply for that."""
    try:
        return pickle.dumps(value)
    except RecursionError:
        return None
