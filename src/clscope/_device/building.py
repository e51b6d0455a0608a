"""Builds programs for the device, and with `--build-options`, `--via-spirv` and `--dump-spir`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TypedDict

from clscope._base.errors import BuildError, UserError
from clscope._base.settings import Settings
from clscope._compiler.frontend import build
from clscope._compiler.frontend.build import UNNAMED, BuiltProgram, Translator
from clscope._compiler.frontend.dialect import Dialect
from clscope._device.launch_builder import sub_group_size_complaint
from clscope._device.profiles import DeviceProfile, dialect_of, profile_of
from clscope._device.profiles.support import lacking
from clscope._device.program import LinkedProgram
from clscope._device.saved_sources import save_sources


def translator(settings: Settings) -> Translator | None:
    """Return the tools for compiling by way of SPIR-V, or None to compile directly."""
    return Translator(settings.clang, settings.llvm_spirv) if settings.via_spirv else None


class CompilerChoice(TypedDict):
    """The keywords that the settings decide for each function that compiles source."""

    via_spirv: Translator | None
    dialect: Dialect


def compiler(settings: Settings) -> CompilerChoice:
    return CompilerChoice(via_spirv=translator(settings), dialect=dialect_of(profile_of(settings)))


def build_file(path: str, settings: Settings) -> BuiltProgram:
    return build.build_file(path, settings.build_options, **compiler(settings))


def build_source(source: str | bytes, settings: Settings, name: str = UNNAMED) -> BuiltProgram:
    return build.build_source(source, settings.build_options, name=name, **compiler(settings))


def load(built: BuiltProgram, settings: Settings, notice: Callable[[str], None]) -> LinkedProgram:
    """Return an executable ready to launch. With `--dump-spir`, its code is left in the temporary folder."""
    if (wanted := translator(settings)) and any(unit.sources for unit in built.units):
        from clscope._compiler.frontend.via_spirv import NO_LINES, find_tools

        if not find_tools(wanted):
            notice(NO_LINES)
    _hold_to_profile(built, profile_of(settings), notice)
    if settings.save_source:
        try:
            save_sources(settings.save_source, built.digest, built.module.sources)
        except UserError as error:
            notice(str(error))
    for unit in built.units if settings.dump_spir else ():
        import tempfile

        descriptor, path = tempfile.mkstemp(".ll" if unit.language == "llvm" else ".spv", "clscope_")
        with os.fdopen(descriptor, "wb") as file:
            file.write(unit.code)
        notice(f"--dump-spir wrote {path}")
    return LinkedProgram(built.module, built.digest, built.recipes)


def _hold_to_profile(built: BuiltProgram, profile: DeviceProfile, notice: Callable[[str], None]) -> None:
    """Refuse what the device lacks and its compiler has not seen, and say what only the real device has."""
    for unit in built.units if profile.extensions is not None else ():
        if unit.language == "spirv" and not unit.sources:
            from clscope._device.profiles.spirv import check_module

            check_module(unit.code, profile)
    for signature in built.module.kernels.values():
        if complaint := sub_group_size_complaint(signature, profile.sub_group_sizes):
            raise BuildError(f"error: {complaint}")
    most = profile.max_global_variable_size  # 0 on a device that accepts them without listing the feature
    for variable in built.module.variables:
        if 0 < most < variable.size:
            raise BuildError(
                f"error: `{variable.name}` has {variable.size:,} bytes, and the limit is {most:,}"
            )
    for name in lacking(profile):
        if any(re.search(rf"\b{re.escape(name)}\b", text) for text in built.module.sources.values()):
            notice(f"the real device has `{name}` and clscope does not, so a program is built without it")
