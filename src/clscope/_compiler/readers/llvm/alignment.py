"""Whether each access must be aligned as its type is, whatever its instruction says.

For `*(local float4*)&tile[i]` clang states only what it knows of `tile`, which would hide a misaligned cast.
That looks the same as an access to a packed member, so a program that may ask for less is taken at its word.
"""

from __future__ import annotations

import re

from clscope._compiler.readers.common.files import Files

_PACKED = re.compile(r"__packed__|\bpacked\s*[,)]|\bpragma\W+pack\b")
_ALIGNED_TYPEDEF = re.compile(r"DW_TAG_typedef, .*, align: ")


def keeps_natural_alignment(text: str, files: Files) -> bool:
    if not files.compiled_here or "= type <{" in text or _ALIGNED_TYPEDEF.search(text):
        return False
    return not any("pack" in source and _PACKED.search(source) for source in files.texts.values())
