"""Compiles OpenCL C to SPIR-V: with a matching clang and llvm-spirv, or else with the bundled clang."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from functools import cache

from clscope._base.errors import BuildError
from clscope._compiler.frontend.clang import (
    DEBUG_INFO,
    SPIRV,
    UNOPTIMISED,
    CompilerOutput,
    run_clang,
    run_tool,
)
from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.frontend.units import Translator

NO_LINES = (
    "no matching `clang` and `llvm-spirv` are on the PATH, so the bundled clang writes the SPIR-V: "
    "findings have no source lines, and variables live as long as their functions"
)

_OLDEST = 14  # the first clang that can declare every builtin by itself
_KEEP_NO_WRAP = "--spirv-ext=+SPV_KHR_no_integer_wrap_decoration"
_EXTENSIONS = (
    "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,"
    "+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_INTEL_subgroups,"
    "+SPV_KHR_subgroup_rotate,+SPV_KHR_uniform_group_instructions"
)
_VERSIONS = ("", *(f"-{major}" for major in range(30, _OLDEST - 1, -1)))
_VERSION = re.compile(rb"(?:clang|LLVM) version (\d+)")


@cache
def find_tools(wanted: Translator) -> tuple[str, ...]:
    """Return the paths of clang and llvm-spirv, or nothing if neither is named and no pair is found."""
    compilers, translators = _candidates(wanted.clang, "clang"), _candidates(wanted.llvm_spirv, "llvm-spirv")
    if wanted.clang and wanted.llvm_spirv:
        return compilers[0], translators[0]
    for translator in translators:
        for compiler in compilers:
            if _major(compiler) == _major(translator) >= _OLDEST:
                return compiler, translator
    if named := wanted.clang or wanted.llvm_spirv:
        partner = "llvm-spirv" if wanted.clang else "clang"
        raise BuildError(f"error: no `{partner}` of the same LLVM version as `{named}` is on the PATH")
    return ()


def translate(
    source: bytes, options: CompileOptions, name: str, headers: Mapping[str, bytes], tools: tuple[str, ...]
) -> CompilerOutput:
    """Compile source to SPIR-V, with the tools that `find_tools` returned."""
    if not tools:
        # This back end aborts on debug information, and drops the body of a function that is only `inline`.
        action = (
            "-O0",
            "-ffp-contract=off",
            "-fgnu89-inline",
            "-mllvm",
            f"{_KEEP_NO_WRAP},{_EXTENSIONS}",
            "-emit-obj",
        )
        return run_clang(source, action, options, name, headers, triple=SPIRV)
    compiler, translator = tools
    major = _major(compiler)
    typed_pointers = ["-no-opaque-pointers"] * (major in (15, 16))
    to_bitcode = (*UNOPTIMISED, *DEBUG_INFO, *typed_pointers, "-emit-llvm-bc")
    output = run_clang(source, to_bitcode, options, name, headers, [compiler])
    command = [translator, "--preserve-ocl-kernel-arg-type-metadata-through-string", "-o", "-", "-"]
    command.insert(1, f"--spirv-ext={_EXTENSIONS}")
    status, code, errors = run_tool(command, output.data, "llvm-spirv")
    if status:
        raise BuildError(f"{output.log}{errors}error: llvm-spirv cannot translate the program\n")
    return output._replace(data=code)


def _candidates(named: str | None, tool: str) -> list[str]:
    if named is None:
        return list(filter(None, (shutil.which(tool + version) for version in _VERSIONS)))
    if (path := shutil.which(named)) is None:
        raise BuildError(f"error: `{named}` is not a program that can be run")
    return [path]


@cache
def _major(tool: str) -> int:
    """Return the major LLVM version of a tool, or 0 if it does not say."""
    if suffix := re.search(r"-(\d+)$", os.path.realpath(tool)):
        return int(suffix[1])
    found = _VERSION.search(run_tool([tool, "--version"], b"", tool)[1])
    return int(found[1]) if found else 0
