"""Has clang write a program's syntax tree as JSON, and reads that.

clang indents each line by its depth, and a chain such as `a + b + c` is one level deeper for each term. The
dump of a sum of 1,000 terms is then hundreds of megabytes of spaces, so they are dropped as they arrive.
"""

from __future__ import annotations

import json
import json.scanner
from functools import partial
from typing import IO, Any

from clscope._base.errors import BuildError
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.options import CompileOptions
from clscope._tools.harden.preprocess import run_with_header

DEEPEST = 2_500  # levels of the tree
_SPACES_PER_LEVEL = 4
_BATCH_BYTES = 1 << 20


def dump_tree(source: bytes, header: str, options: CompileOptions, name: str) -> list[dict[str, Any]]:
    """Return the declarations at file scope."""
    condense = partial(_without_indentation, name)
    dump = run_with_header(source, header, ["-w", "-ast-dump=json"], options, name, read_output=condense)
    text = dump.data.decode(errors="replace")
    decoder = json.JSONDecoder()
    try:
        return list(decoder.decode(text)["inner"])
    except RecursionError:  # from Python 3.12, the scanner in C has a limit that cannot be raised
        decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
        return list(decoder.decode(text)["inner"])


def too_deep(name: str) -> BuildError:
    return BuildError(
        f"{name}: error: the code is nested past the hardener's limit of {DEEPEST:,} levels. Each term of a "
        "sum and each `else if` is a level; split the longest such chain into several statements\n"
    )


def _without_indentation(name: str, dump: IO[bytes]) -> bytes:
    kept = bytearray()
    while lines := dump.readlines(_BATCH_BYTES):
        if len(lines[-1]) - len(lines[-1].lstrip()) > DEEPEST * _SPACES_PER_LEVEL:
            raise too_deep(name)
        kept += b"".join(map(bytes.lstrip, lines))
        if len(kept) > limits.BINARY_BYTES:
            limit = f"{limits.BINARY_BYTES >> 20} MiB"
            raise BuildError(f"{name}: error: the program's syntax tree passes the limit of {limit}\n")
    return bytes(kept)
