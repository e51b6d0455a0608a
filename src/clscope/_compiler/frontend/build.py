"""Compiles, reads and links programs. Every failure is a `BuildError` whose message is the build log."""

from __future__ import annotations

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from clscope._base import disk_cache
from clscope._base.errors import BuildError
from clscope._compiler.frontend import binary, limits
from clscope._compiler.frontend.compiling import compile_unit
from clscope._compiler.frontend.dialect import FULL_DIALECT, Dialect
from clscope._compiler.frontend.options import parse_link_options, parse_options
from clscope._compiler.frontend.recipes import Recipe, working_directory
from clscope._compiler.frontend.units import UNNAMED, CompiledUnit, ProgramKind, Translator, hash_of, pickled
from clscope._ir.module import Definition, Module

__all__ = [
    "UNNAMED",
    "BuiltProgram",
    "Translator",
    "build_file",
    "build_recipes",
    "build_source",
    "compile_source",
    "link",
    "read_binary",
    "to_binary",
]

_Value = TypeVar("_Value")
# Libraries build a program to ask about it, and then again to run it. It is read only once.
_readers: deque[tuple[str, Callable[[], Module]]] = deque(maxlen=2)


class BuiltProgram(NamedTuple):
    """A compiled object, a library or an executable. Only an executable's module can run."""

    module: Module
    digest: str
    log: str
    kind: ProgramKind
    units: tuple[CompiledUnit, ...]
    recipes: tuple[Recipe, ...] = ()  # one for each unit, unless any of them came from a binary


def compile_source(
    source: str | bytes,
    options: str = "",
    *,
    name: str = UNNAMED,
    headers: Mapping[str, str | bytes] | None = None,
    via_spirv: Translator | None = None,
    dialect: Dialect = FULL_DIALECT,
) -> BuiltProgram:
    """Compile OpenCL C to an object, as clCompileProgram does. `headers` are found by their names."""
    texts = {header: _encoded(text) for header, text in (headers or {}).items()}
    parsed = parse_options(options, dialect)
    return _compile(Recipe(_encoded(source), parsed, name, texts, via_spirv, working_directory()))


def _compile(recipe: Recipe) -> BuiltProgram:
    unit, log = compile_unit(recipe.source, recipe.options, recipe.name, recipe.headers, recipe.via_spirv)
    read = _reader((unit,), "object")
    module = Module(
        _LazyMapping(lambda: read().functions), _LazyMapping(lambda: read().kernels), unit.sources
    )
    return BuiltProgram(module, _digest((unit,), "object"), log, "object", (unit,), (recipe,))


def link(inputs: Sequence[BuiltProgram], options: str = "") -> BuiltProgram:
    """Link anything built to an executable or, with `-create-library`, to a library."""
    kind: ProgramKind = "library" if parse_link_options(options) else "executable"
    linked = _assemble(tuple(unit for built in inputs for unit in built.units), kind)
    recipes = tuple(recipe for built in inputs for recipe in built.recipes)
    return linked._replace(recipes=recipes if len(recipes) == len(linked.units) else ())


def build_recipes(recipes: Sequence[Recipe]) -> BuiltProgram:
    return link([_compile(recipe) for recipe in recipes])


def build_source(
    source: str | bytes,
    options: str = "",
    *,
    name: str = UNNAMED,
    via_spirv: Translator | None = None,
    dialect: Dialect = FULL_DIALECT,
) -> BuiltProgram:
    """Compile and link OpenCL C, as clBuildProgram does."""
    compiled = compile_source(source, options, name=name, via_spirv=via_spirv, dialect=dialect)
    try:
        return link([compiled])._replace(log=compiled.log)
    except BuildError as error:
        raise type(error)(f"{compiled.log}{error}") from None


def read_binary(data: bytes) -> BuiltProgram:
    """Read what `to_binary` wrote, or SPIR-V or LLVM bitcode, which give an object. `link` it to run it."""
    kind, units = binary.decode(data)
    return _assemble(units, kind)


def with_options(built: BuiltProgram, options: str, dialect: Dialect = FULL_DIALECT) -> BuiltProgram:
    """Check the options with which a binary is built or compiled, and apply the one that affects it."""
    if not parse_options(options, dialect).needs_uniform_groups:
        return built
    return _assemble(tuple(unit._replace(allows_short_groups=False) for unit in built.units), built.kind)


def to_binary(built: BuiltProgram) -> bytes:
    """Return the program binary that clGetProgramInfo hands to the host."""
    return binary.encode(built.kind, built.units)


def build_file(
    path: str | os.PathLike[str],
    options: str = "",
    *,
    via_spirv: Translator | None = None,
    dialect: Dialect = FULL_DIALECT,
) -> BuiltProgram:
    """Return the executable of a file that holds OpenCL C or anything that `read_binary` reads."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            data = file.read(limits.BINARY_BYTES + 1)
    except OSError as error:
        raise BuildError(f"{name}: error: {error.strerror}") from None
    if not binary.is_binary(data):
        return build_source(data, options, name=name, via_spirv=via_spirv, dialect=dialect)
    try:
        return link([with_options(read_binary(data), options, dialect)])
    except BuildError as error:
        raise type(error)(f"{name}: {error}") from None


def _assemble(units: tuple[CompiledUnit, ...], kind: ProgramKind) -> BuiltProgram:
    """Read and link units. If that has succeeded before, their code is not read until it is needed."""
    digest = _digest(units, kind)
    read = dict(_readers.copy()).get(digest) or _reader(units, kind)
    _readers.append((digest, read))
    if stored := disk_cache.load("program", digest):
        module = pickle.loads(stored)._replace(functions=_LazyMapping(lambda: read().functions))
    else:
        module = read()
        if outline := pickled(module._replace(functions={})):
            disk_cache.store("program", digest, outline)
    module = module._replace(definitions=_LazyMapping(cache(lambda: _definitions(units))))
    return BuiltProgram(module, digest, "", kind, units)


def _definitions(units: tuple[CompiledUnit, ...]) -> dict[str, list[Definition]]:
    from clscope._compiler.readers.llvm.definitions import read_definitions

    by_name: dict[str, list[Definition]] = {}
    for unit in units:
        for definition in read_definitions(unit.code) if unit.language == "llvm" else ():
            by_name.setdefault(definition.name, []).append(definition)
    return by_name


def _reader(units: tuple[CompiledUnit, ...], kind: ProgramKind) -> Callable[[], Module]:
    """Return a function that reads and links the units the first time that it is called."""

    @cache
    def read() -> Module:
        from clscope._compiler.frontend.linker import link_units  # a cached build never needs the readers

        return link_units(units, executable=kind == "executable")

    return read


def _digest(units: tuple[CompiledUnit, ...], kind: ProgramKind) -> str:
    readers = disk_cache.fingerprint("_compiler", "_ir")
    return hash_of(readers, kind, *(unit.digest() for unit in units))


def _encoded(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


class _LazyMapping(Mapping[str, _Value]):
    """A mapping that is fetched when it is used."""

    def __init__(self, fetch: Callable[[], Mapping[str, _Value]]) -> None:
        self._fetch = fetch

    def __getitem__(self, name: str) -> _Value:
        return self._fetch()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetch())

    def __len__(self) -> int:
        return len(self._fetch())
