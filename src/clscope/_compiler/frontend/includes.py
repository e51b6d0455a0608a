"""Lists the headers that source names, for tools that copy a program's files without compiling it."""

from __future__ import annotations

import re

_CONTINUATION = re.compile(rb"\\\r?\n")
_GAP = rb"(?:[ \t]|/\*[^*\n]*\*/)*"
_INCLUDE = re.compile(rb'#%sinclude%s["<]([^">\r\n\0]+)[">]' % (_GAP, _GAP))


def included_names(source: bytes) -> list[bytes]:
    """Return the name in each `#include`, even one that a condition or a comment disables.

    So a name may be that of no file. A header that is named by a macro is missed.
    """
    return _INCLUDE.findall(_CONTINUATION.sub(b"", source))
