"""Writes the shim's generated C into the folder that is named. Only the build runs this."""

from __future__ import annotations

import sys
from pathlib import Path

from clscope._base.c_declarations import header_lines
from clscope._host.shim.signatures import CODES, SIGNATURES, SIZES, ApiSignature
from clscope._host.shim.wire import DEFINITIONS, DEVICE_ADDRESS_VARIABLE, TRACER_ADDRESS_VARIABLE

_C_TYPES = {"i": "int32_t", "I": "uint32_t", "Q": "uint64_t"}


def _slots_header() -> str:
    """Return slots.h, which names each entry point's slot."""
    slots = "".join(f"    SLOT_{signature.name},\n" for signature in SIGNATURES)
    return f"enum {{\n{slots}    SLOT_COUNT\n}};\n"


def _entry_points_source() -> str:
    """Return the C entry points, their dispatch table, and the table that describes them to the shim."""
    return "\n".join(
        (
            '#include "shim.h"',
            *map(_c_entry_point, SIGNATURES),
            "void *const dispatch_table[SLOT_COUNT] = {",
            *(f"    (void *){signature.name}," for signature in SIGNATURES),
            "};",
            "const struct signature signatures[SLOT_COUNT] = {",
            *map(_c_description, SIGNATURES),
            "};\n",
        )
    )


def _wire_header() -> str:
    variables = (
        f'#define DEVICE_ADDRESS_VARIABLE "{DEVICE_ADDRESS_VARIABLE}"',
        f'#define TRACER_ADDRESS_VARIABLE "{TRACER_ADDRESS_VARIABLE}"',
    )
    return "".join(f"{line}\n" for line in (*header_lines(DEFINITIONS), *variables))


def _c_entry_point(signature: ApiSignature) -> str:
    result = _C_TYPES[CODES.get(signature.result, "Q")]
    declared = ", ".join(f"{_C_TYPES[p.code]} a{i}" for i, p in enumerate(signature.parameters))
    passed = ", ".join(f"(word)a{i}" for i in range(len(signature.parameters)))
    return (
        f"EXPORTED {result} {signature.name}({declared or 'void'}) {{\n"
        f"    word args[MAX_ARGS] = {{{passed or 0}}};\n"
        f"    return ({result})enter(SLOT_{signature.name}, args);\n"
        "}"
    )


def _c_description(signature: ApiSignature) -> str:
    """Return the initialiser of an entry point's `struct signature`, which shim.h defines."""
    arrays = "".join(
        f"{{{i}, {signature.position(p.length)}, {SIZES[CODES[p.type]]}}}, "
        if isinstance(p.length, str)
        else f"{{{i}, -1, {p.length * SIZES[CODES[p.type]]}}}, "
        for i, p in enumerate(signature.parameters)
        if p.direction == "in" and p.length is not None
    )
    facts = len(signature.parameters), int(signature.result == "status"), signature.position("errcode_ret")
    return f'    {{"{signature.name}", {", ".join(map(str, facts))}, {{{arrays}{{0}}}}}},'


def write_sources(folder: Path) -> None:
    for name, text in (
        ("slots.h", _slots_header()),
        ("wire.h", _wire_header()),
        ("entry_points.c", _entry_points_source()),
    ):
        (folder / name).write_text(text, encoding="ascii")


if __name__ == "__main__":
    write_sources(Path(sys.argv[1]))
