"""Reads the syntax tree that clang writes as JSON.

clang indents each line by its depth, and a chain such as `a + b + c` is one level deeper for each term. The
dump of a sum of 1,000 terms is then hundreds of megabytes of spaces, so they are dropped as they arrive.
"""

from __future__ import annotations

from typing import IO

from clscope._base.errors import BuildError
from clscope._compiler.frontend import limits

DUMP_TREE = ("-w", "-ast-dump=json")
_SPACES_PER_LEVEL = 4
_BATCH_BYTES = 1 << 20


def without_indentation(name: str, deepest: int, too_deep: BuildError, dump: IO[bytes]) -> bytes:
    """Return a dump less its indentation. Raises `too_deep` if the tree has more than `deepest` levels."""
    kept = bytearray()
    while lines := dump.readlines(_BATCH_BYTES):
        if len(lines[-1]) - len(lines[-1].lstrip()) > deepest * _SPACES_PER_LEVEL:
            raise too_deep
        kept += b"".join(map(bytes.lstrip, lines))
        if len(kept) > limits.BINARY_BYTES:
            limit = f"{limits.BINARY_BYTES >> 20} MiB"
            raise BuildError(f"{name}: error: the program's syntax tree passes the limit of {limit}\n")
    return bytes(kept)
