"""Builds the program of a captured launch."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._compiler.frontend import build
from clscope._compiler.frontend.binary import is_binary
from clscope._compiler.frontend.options import join_options, split_options
from clscope._device import building
from clscope._device.program import LinkedProgram
from clscope._session.device import Device
from clscope._tools.launchfile.capture_files import CapturedUnit, CaptureFolder

_VENDORS_OPTION = re.compile(r"-cl-(?:nv|intel|arm|qcom|amd)-.+")
_ELF_64 = b"\x7fELF\x02\x01"
_ELF_HEADER = struct.Struct("<40xQ10xHH")  # where the sections' headers are, their size and their number
_ELF_SECTION = struct.Struct("<24xQQ")  # where a section is, and its size
_ADVICE = (
    "If the program was loaded from a binary, capture again with CLI_RejectProgramBinaries=1. If it was "
    "linked, capture with `clscope trace`. Or save the source beside it as kernel.cl"
)


def build_program(
    folder: CaptureFolder, settings: Settings, device: Device, show_log: Callable[[str], object] | None
) -> LinkedProgram:
    built = [
        _compile(folder, unit, settings, device) if unit.file.endswith(".cl") else _read(folder, unit.file)
        for unit in folder.units
    ]
    for each in built:
        if show_log and each.log.strip():
            show_log(each.log)
    return building.load(build.link(built), settings, device.notice)


def _compile(
    folder: CaptureFolder, unit: CapturedUnit, settings: Settings, device: Device
) -> build.BuiltProgram:
    kept, accepted = [], building.compiler(settings)["dialect"].vendor_options
    for option in split_options(unit.options):
        if _VENDORS_OPTION.fullmatch(option.flag) and not option.flag.startswith(accepted):
            device.notice(f"the build option `{option.flag}` is for one vendor's compiler, and is left out")
        else:
            kept.append(option)
    return build.compile_source(
        folder.content(unit.file).rstrip(b"\0"),
        f"{join_options(kept)} {settings.build_options}",
        name=str(folder.path / unit.file),
        headers=unit.headers,
        **building.compiler(settings),
    )


def _read(folder: CaptureFolder, file: str) -> build.BuiltProgram:
    """Read SPIR-V or a binary. Intel's binaries keep SPIR-V or LLVM bitcode beside the machine code."""
    code = folder.content(file)
    for portable in filter(is_binary, _elf_sections(code)):
        with suppress(UserError):
            return build.read_binary(portable)
    try:
        return build.read_binary(code)
    except UserError as error:
        if file.endswith(".spv"):
            raise folder.error(file, str(error)) from None
        reason = f"the capture has no source, and only {folder.device} can run this binary"
        raise folder.error(file, f"{reason}. {_ADVICE}") from None


def _elf_sections(binary: bytes) -> Iterator[bytes]:
    if binary.startswith(_ELF_64):
        with suppress(struct.error, OverflowError):
            table, stride, count = _ELF_HEADER.unpack_from(binary)
            for number in range(count):
                start, size = _ELF_SECTION.unpack_from(binary, table + number * stride)
                yield binary[start : start + size]
