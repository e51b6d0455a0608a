"""Program binaries.

Format 1 is the magic, the format as four little-endian bytes, then one zlib stream: a line of JSON that
describes the units, followed by their code. The code is LLVM's text or SPIR-V, which outlive our IR.
The first release wrote no `alignment_restored` (see `alignment.py`) or `allows_short_groups` for a unit.
"""

from __future__ import annotations

import zlib
from typing import get_args

from clscope._base.errors import BuildError
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.units import CompiledUnit, ProgramKind

_MAGIC = b"\x89clscope"
_FORMAT = 1
_SPIRV_MAGICS = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def is_spirv(data: bytes) -> bool:
    return data.startswith(_SPIRV_MAGICS)


def is_binary(data: bytes) -> bool:
    """Say whether data starts as something that `decode` reads."""
    return data.startswith((_MAGIC, *_SPIRV_MAGICS, *_BITCODE_MAGICS))


def encode(kind: ProgramKind, units: tuple[CompiledUnit, ...]) -> bytes:
    """Return the program binary that holds these units."""
    import json

    described = [{**unit._asdict(), "code": len(unit.code), "alignment_restored": True} for unit in units]
    index = json.dumps({"kind": kind, "units": described}).encode()
    body = b"".join((index, b"\n", *(unit.code for unit in units)))
    return _MAGIC + _FORMAT.to_bytes(4, "little") + zlib.compress(body, 1)


def decode(data: bytes) -> tuple[ProgramKind, tuple[CompiledUnit, ...]]:
    """Return the kind and the units of a program binary, of SPIR-V or of LLVM bitcode."""
    if len(data) > limits.BINARY_BYTES:
        raise BuildError(f"error: the binary is larger than the limit of {limits.BINARY_BYTES >> 20} MiB")
    if is_spirv(data):
        return "object", (CompiledUnit("spirv", data, allows_short_groups=True),)
    if data.startswith(_BITCODE_MAGICS):
        from clscope._compiler.frontend.compiling import disassemble

        return "object", (disassemble(data),)
    if not data.startswith(_MAGIC):
        raise BuildError("error: this is not a clscope program binary, SPIR-V or LLVM bitcode")
    start = len(_MAGIC) + 4
    if (version := int.from_bytes(data[len(_MAGIC) : start], "little")) > _FORMAT:
        raise BuildError(f"error: the program binary has format {version}, and needs a later clscope")
    try:
        return _unpack(data[start:])
    except (zlib.error, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BuildError(f"error: the program binary is damaged: {error}") from None


def _unpack(compressed: bytes) -> tuple[ProgramKind, tuple[CompiledUnit, ...]]:
    import json

    stream = zlib.decompressobj()
    line, _, code = stream.decompress(compressed, limits.BINARY_BYTES).partition(b"\n")
    if not stream.eof:
        raise ValueError("it is cut short")
    index, units = json.loads(line), []
    if index["kind"] not in get_args(ProgramKind):
        raise ValueError("its kind is unknown")
    for unit in index["units"]:
        if unit["language"] not in ("llvm", "spirv"):
            raise ValueError("its language is unknown")
        sources = {name: str(text) for name, text in unit["sources"].items()}
        places = unit["zero_divisions"]
        divisions = None if places is None else tuple((str(file), int(line)) for file, line in places)
        own_code, code = code[: unit["code"]], code[unit["code"] :]
        if unit["language"] == "llvm" and divisions is not None and not unit.get("alignment_restored"):
            from clscope._compiler.frontend.alignment import restore_stored_alignment

            own_code = restore_stored_alignment(own_code, sources.values())
        units.append(
            CompiledUnit(
                unit["language"], own_code, sources, divisions, bool(unit.get("allows_short_groups"))
            )
        )
    return index["kind"], tuple(units)
