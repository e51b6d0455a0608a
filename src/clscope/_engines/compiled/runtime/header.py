"""Writes the C headers for the shared definitions into the folder that is named. Only the build runs this."""

from __future__ import annotations

import ctypes
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from clscope._engines.compiled.runtime import stepping_structs, structs
from clscope._engines.compiled.runtime.declarations import SharedDefinitions


def header_lines(definitions: SharedDefinitions) -> Iterator[str]:
    """Yield a header, which also makes the C compiler confirm the layout that ctypes has chosen."""
    yield f"/* Generated from {definitions.name}.py, which explains these. */"
    yield f"#define {definitions.name.upper()}_SIGNATURE {json.dumps(definitions.signature())}"
    for name, value in definitions.constants.items():
        yield f"#define {name} ({value}{'ULL' if value >= 1 << 31 else ''})"
    for enum, prefix in definitions.enums.items():
        members = ", ".join(f"{prefix}{name} = {member.value}" for name, member in enum.__members__.items())
        yield f"enum {{ {members} }};"
    for struct in definitions.structs:
        name = struct.__name__
        yield f"typedef struct {name} {{ {'; '.join(struct._fields_.declarations)}; }} {name};"
        yield f'_Static_assert(sizeof({name}) == {ctypes.sizeof(struct)}, "size");'
        for field, _ in struct._fields_:
            yield f'_Static_assert(offsetof({name}, {field}) == {getattr(struct, field).offset}, "offset");'


def write_headers(folder: Path) -> None:
    for definitions in (structs.DEFINITIONS, stepping_structs.DEFINITIONS):
        text = "".join(f"{line}\n" for line in header_lines(definitions))
        (folder / f"{definitions.name}.h").write_text(text, encoding="ascii")


if __name__ == "__main__":
    write_headers(Path(sys.argv[1]))
