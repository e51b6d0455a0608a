"""Writes the C headers for the shared definitions into the folder that is named. Only the build runs this."""

from __future__ import annotations

import sys
from pathlib import Path

from clscope._base.c_declarations import header_lines
from clscope._engines.compiled.runtime import stepping_structs, structs, text_structs


def write_headers(folder: Path) -> None:
    for definitions in (structs.DEFINITIONS, stepping_structs.DEFINITIONS, text_structs.DEFINITIONS):
        text = "".join(f"{line}\n" for line in header_lines(definitions))
        (folder / f"{definitions.name}.h").write_text(text, encoding="ascii")


if __name__ == "__main__":
    write_headers(Path(sys.argv[1]))
