"""Compiles OpenCL C to a unit, or finds the unit in the cache."""

from __future__ import annotations

import codecs
import os
import pickle
from collections.abc import Mapping
from typing import NamedTuple

from clscope._base import disk_cache
from clscope._base.errors import BuildError, CompilerCrash
from clscope._compiler.frontend.languages import language_of
from clscope._compiler.frontend.options import CompileOptions
from clscope._compiler.frontend.units import CompiledUnit, Translator, hash_of, pickled

# With casts of floats that saturate, only a constant division that has no value is folded to `poison`.
_TO_TEXT = ("-fno-strict-float-cast-overflow", "-discard-value-names", "-disable-llvm-verifier", "-emit-llvm")
# Source with these may compile differently next time, so it is not cached. A false match only costs time.
_UNREPEATABLE = (b"__TIME", b"__DATE__", b"__has_include", b"#embed")


class _CacheEntry(NamedTuple):
    """A compiled unit, with what shows whether it is still up to date.

    `files` has the hash of each path that could change the result. That of a missing file is empty.
    """

    unit: CompiledUnit
    log: str
    files: dict[str, str]


def compile_unit(
    source: bytes,
    options: CompileOptions,
    name: str,
    headers: Mapping[str, bytes],
    via_spirv: Translator | None,
) -> tuple[CompiledUnit, str]:
    """Return the unit and its build log."""
    try:
        return _find_or_compile(source, options, name, headers, via_spirv)
    except BuildError as error:
        if isinstance(error, CompilerCrash) or not options.dialect.unlisted:
            raise
        cause = next((line for line in str(error).splitlines() if "error: " in line), "").replace(
            "error: ", ""
        )
    # They are left out at first because their macros would send other programs down the wrong path.
    lenient = options._replace(dialect=options.dialect.with_unlisted())
    unit, log = _find_or_compile(source, lenient, name, headers, via_spirv)
    warning = f"warning: the program needs what the device accepts but does not list, as here: {cause}\n"
    return unit, "" if options.quiet else log + warning


def _find_or_compile(
    source: bytes,
    options: CompileOptions,
    name: str,
    headers: Mapping[str, bytes],
    via_spirv: Translator | None,
) -> tuple[CompiledUnit, str]:
    tools: tuple[str, ...] = ()
    if via_spirv is not None:
        from clscope._compiler.frontend.via_spirv import find_tools

        tools = find_tools(via_spirv)
    setting = repr((options, name, via_spirv, [(tool, os.path.getmtime(tool)) for tool in tools]))
    key = hash_of(
        disk_cache.fingerprint("_compiler/frontend"),
        setting,
        source,
        *(p for h in headers.items() for p in h),
    )
    if stored := disk_cache.load("unit", key):
        compiled: _CacheEntry = pickle.loads(stored)
        if all(_hash_file(path) == known for path, known in compiled.files.items()):
            return compiled.unit, compiled.log
    compiled, repeatable = _compile(source, options, name, headers, None if via_spirv is None else tools)
    if repeatable and (entry := pickled(compiled)):
        disk_cache.store("unit", key, entry)
    return compiled.unit, compiled.log


def disassemble(bitcode: bytes) -> CompiledUnit:
    """Return the unit for LLVM bitcode, whose code is the same module as text."""
    key = hash_of(disk_cache.fingerprint("_compiler/frontend"), bitcode)
    if (text := disk_cache.load("bitcode", key)) is None:
        from clscope._compiler.frontend.clang import bitcode_as_text

        text = bitcode_as_text(bitcode)
        disk_cache.store("bitcode", key, text)
    return CompiledUnit("llvm", text)


def _compile(
    source: bytes,
    options: CompileOptions,
    name: str,
    headers: Mapping[str, bytes],
    tools: tuple[str, ...] | None,
) -> tuple[_CacheEntry, bool]:
    """Run the compiler. Return its result, and whether the same files will always give that result."""
    from clscope._compiler.frontend.alignment import DUMP_RECORDS, restore_alignment
    from clscope._compiler.frontend.clang import (
        DEBUG_INFO,
        EMBEDDED,
        PRELUDES,
        UNOPTIMISED,
        run_clang,
        search_path,
    )
    from clscope._compiler.frontend.divisions import CHECK_DIVISORS, find_zero_divisions, has_folded_division
    from clscope._compiler.frontend.samplers import restore_samplers
    from clscope._compiler.frontend.sources import presumed_sources

    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BuildError(f"{name}:1:1: error: the source is UTF-16; save it as UTF-8")
    given = with_preamble(source, options, name)
    options = options._replace(forced=())  # clang would not list them among the headers that it opened
    to_text = (*UNOPTIMISED, *DEBUG_INFO, "-debug-info-macro", *_TO_TEXT)

    def compile_again(*action: str, appended: bytes = b"") -> bytes:
        """Ask clang for a fact that its usual output leaves out. Few programs need this."""
        data = run_clang(given + appended, (*action, "-w"), options, name, headers).data
        return data.replace(EMBEDDED.encode(), b"")

    try:
        if tools is None:
            output = run_clang(given, to_text, options, name, headers)
        else:
            from clscope._compiler.frontend.via_spirv import translate

            output = translate(given, options, name, headers, tools)
    except CompilerCrash:
        raise
    except BuildError as error:
        from clscope._compiler.frontend.advice import advice_on

        advice = advice_on(
            str(error), options, lambda other: run_clang(given, ("-fsyntax-only",), other, name, headers)
        )
        raise BuildError(f"{error}{advice}") from None
    if tools is None:
        text = restore_samplers(output.data, lambda more: compile_again(*to_text, appended=more))
        text = restore_alignment(text, lambda: compile_again(*UNOPTIMISED, *DUMP_RECORDS))
        output = output._replace(data=text.replace(EMBEDDED.encode(), b""))
    on_disk = [path for path in output.included if not path.startswith((*PRELUDES, EMBEDDED))]
    files = {name: source, **{path: _read(path) or b"" for path in on_disk}, **headers}
    divisions: tuple[tuple[str, int], ...] = ()
    if tools or (tools is None and has_folded_division(output.data)):  # with no tools, SPIR-V has no lines
        divisions = find_zero_divisions(compile_again(*to_text, *CHECK_DIVISORS))
    is_later = language_of(options.arguments).version >= 200
    unit = CompiledUnit(
        "llvm" if tools is None else "spirv",
        output.data,
        presumed_sources(files),
        divisions,
        is_later and not options.needs_uniform_groups,
    )
    watched = {path: _hash_file(path) for path in _paths_to_watch(on_disk, search_path(name, options))}
    repeatable = not any(word in text for text in files.values() for word in _UNREPEATABLE)
    return _CacheEntry(unit, "" if options.quiet else output.log, watched), repeatable


def with_preamble(source: bytes, options: CompileOptions, name: str) -> bytes:
    """Return source as clang is given it: after the headers that `-include` names, and under its own name."""
    quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
    forced = b"".join(b'#include "%s"\n' % os.fsencode(header) for header in options.forced)
    return b'%s#line 1 "%s"\n%s' % (forced, quoted, source.removeprefix(codecs.BOM_UTF8))


def _paths_to_watch(included: list[str], folders: tuple[str, ...]) -> set[str]:
    """Return the headers that were included, and the paths at which a new file could hide one of them."""
    places = {*folders, *map(os.path.dirname, included)}
    prefixes = [os.path.join(place, "") for place in places]
    names = {path.removeprefix(prefix) for path in included for prefix in prefixes if path.startswith(prefix)}
    return {*included, *(prefix + name for prefix in prefixes for name in names)}


def _read(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def _hash_file(path: str) -> str:
    data = _read(path)
    return "" if data is None else hash_of(data)
