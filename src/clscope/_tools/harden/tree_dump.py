"""Has clang write a program's syntax tree as JSON, and reads that."""

from __future__ import annotations

import json
import json.scanner
from functools import partial
from typing import Any

from clscope._base.errors import BuildError
from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.frontend.tree_dump import DUMP_TREE, without_indentation
from clscope._tools.harden.preprocess import run_with_header

DEEPEST = 2_500  # levels of the tree


def dump_tree(source: bytes, header: str, options: CompileOptions, name: str) -> list[dict[str, Any]]:
    """Return the declarations at file scope."""
    condense = partial(without_indentation, name, DEEPEST, too_deep(name))
    dump = run_with_header(source, header, list(DUMP_TREE), options, name, read_output=condense)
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
