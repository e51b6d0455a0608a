"""Finds the cases of a batch, and the files that each one needs."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.clang import search_path
from clscope._compiler.frontend.includes import included_names
from clscope._compiler.frontend.options import parse_options
from clscope._device.profiles import dialect_of, profile_of
from clscope._tools.launchfile.capture_format import is_capture
from clscope._tools.launchfile.running import BARE_SUFFIXES
from clscope._tools.launchfile.sim import SimFileReader

_SUFFIXES = (".sim", *BARE_SUFFIXES)


class Job(NamedTuple):
    """What all the cases of a batch share."""

    settings: Settings
    seed: int
    dump_memory: bool
    directory: str


class Case(NamedTuple):
    """One launch file, capture or bare program of a batch.

    `files` is the case's own, then its program and its headers. `digest` is a hash of them and of the job.
    """

    path: str
    files: tuple[str, ...]
    digest: str


def find_cases(paths: Sequence[str], job: Job) -> list[Case]:
    """Return the cases at these paths. Source in a folder is a case only if no other case uses it."""
    found: dict[str, bool] = {}  # whether the user named the case
    for path in paths:
        if not os.path.exists(path):
            raise UserError(f"{path}: No such file or directory")
        found |= (
            {each: found.get(each, False) for each in _walk(path)} if os.path.isdir(path) else {path: True}
        )
    shared = [repr((job.seed, job.dump_memory, _changed_settings(job.settings))).encode()]
    shared += map(read, shared_files(job.settings))
    cases = []
    for path in found:
        files = _needed(path, job.settings)
        cases.append(Case(path, files, _digest(*shared, *map(read, files))))
    used = {os.path.abspath(file) for case in cases for file in case.files[1:]}
    cases = [case for case in cases if found[case.path] or os.path.abspath(case.path) not in used]
    if not cases:
        raise UserError(f"there is no .sim file, .cl file or capture in {', '.join(paths)}")
    return cases


def shared_files(settings: Settings) -> list[str]:
    return [*settings.suppressions, *(name for name in settings.plugins if name.endswith(".py"))]


def read(path: str) -> bytes:
    """Return a file's bytes. If it cannot be read, the case that needs it says so when it runs."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(limits.BINARY_BYTES + 1)
    return b""


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UserError(f"{error.filename}: {error.strerror}")

    for place, folders, names in os.walk(folder, onerror=refuse):
        if is_capture(place):
            folders.clear()
            yield os.path.normpath(place)
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield os.path.normpath(os.path.join(place, name))


def _needed(path: str, settings: Settings) -> tuple[str, ...]:
    """Every `#include` counts, in every folder that it could mean, whatever conditions surround it."""
    if os.path.isdir(path):
        return path, *sorted(os.path.join(place, name) for place, _, names in os.walk(path) for name in names)
    options, program = parse_options(settings.build_options, dialect_of(profile_of(settings))), path
    if not path.lower().endswith(BARE_SUFFIXES):
        try:
            program = SimFileReader(path).take_program()
        except UserError:
            return (path,)
    files, waiting = {os.path.realpath(path): path, os.path.realpath(program): program}, [program]
    while waiting:
        file = waiting.pop()
        for name in [*options.forced, *map(os.fsdecode, included_names(read(file)))]:
            for folder in (os.path.dirname(file), *search_path(program, options)):
                header = os.path.join(folder, name)
                if os.path.isfile(header) and os.path.realpath(header) not in files:
                    files[os.path.realpath(header)] = header
                    waiting.append(header)
    return tuple(files.values())


def _changed_settings(settings: Settings) -> list[tuple[str, object]]:
    """Return the settings that the user has changed, spelt in one way."""
    changed = {
        name: value for name, value in settings._asdict().items() if value != getattr(Settings(), name)
    }
    return sorted({**changed, "checks": sorted(settings.checks)}.items())


def _digest(*parts: bytes) -> str:
    hashes = (hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:16]
