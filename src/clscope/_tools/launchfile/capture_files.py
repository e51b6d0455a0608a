"""Reads the files of a capture. Each error names the file that is wrong."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from clscope._base.errors import UserError
from clscope._tools.launchfile.capture_format import FORMAT, MANIFEST

_Value = TypeVar("_Value")
_PROGRAMS = ("kernel.cl", "kernel.spv", "DeviceBinary0.bin")


class CapturedUnit(NamedTuple):
    """One of the compiled programs that were linked to make the captured one."""

    file: str
    options: str
    headers: dict[str, str]


class Placement(NamedTuple):
    """Where a buffer lies. Arguments with the same `allocation` may overlap."""

    allocation: int
    origin: int = 0
    readable: bool = True
    writable: bool = True
    initialised: bool = True
    row_pitch: int = 0  # of an image that lies in a buffer; its file has no gaps
    address: int = 0  # only of SVM


class CaptureFolder:
    """A capture's folder, with what its manifest says. `capture_format` describes the files."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.device = "the captured device"
        self.units: list[CapturedUnit] = []
        self.placements: dict[int, Placement] = {}
        self.other_svm: list[Placement] = []
        if self.has(MANIFEST):
            self._read_manifest()
        if not self.units:
            # For a program that has no source, the Intercept Layer may save an empty string.
            present = [name for name in _PROGRAMS if self.has(name) and self.content(name).strip(b"\0")]
            self.units = [CapturedUnit(name, "", {}) for name in present[:1]]
        if not self.units:
            raise UserError(f"{path}: the capture has no program: none of {', '.join(_PROGRAMS)} is there")
        if (
            len(self.units) == 1
            and self.has("buildOptions.txt")
            and (options := self.text("buildOptions.txt"))
        ):
            self.units = [self.units[0]._replace(options=options)]

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def error(self, name: str | Path, text: str) -> UserError:
        return UserError(f"{self.path / name}: {text}")

    def content(self, name: str | Path) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise self.error(name, str(error.strerror)) from None

    def text(self, name: str) -> str:
        text = self.content(name).decode("utf-8-sig", "surrogateescape").rstrip("\0").strip()
        if "\0" in text:
            raise self.error(name, "this should be text in UTF-8, and is UTF-16 or not text")
        return text

    def numbers(self, name: str, *counts: int) -> list[int]:
        """Return the whole numbers that make up a file. It must have one of these counts of them."""
        words = self.text(name).split()
        if len(words) not in counts or not all(re.fullmatch(r"[0-9]{1,19}", word) for word in words):
            amount = " or ".join(map(str, counts))
            raise self.error(name, f"this should hold {amount} whole number{'s' * (amount != '1')}")
        return list(map(int, words))

    def memory_file(self, moment: str, index: int) -> Path | None:
        """Return the file in Pre or Post that holds an argument."""
        pattern = re.compile(rf"Enqueue_.*_Arg_{index}_(Buffer_\d+\.bin|Image_\d+_[\dx]+_\d+bpp\.raw)")
        found = sorted(path for path in (self.path / moment).glob("*") if pattern.fullmatch(path.name))
        if len(found) > 1:
            raise self.error(moment, f"both {found[0].name} and {found[1].name} are for argument {index}")
        return found[0].relative_to(self.path) if found else None

    def _read_manifest(self) -> None:
        try:
            manifest = _typed(json.loads(self.text(MANIFEST)), dict)
            if manifest["format"] != FORMAT:
                raise self.error(
                    MANIFEST,
                    f"the capture has format {manifest['format']}, and this clscope reads format {FORMAT}",
                )
            self.device = _typed(manifest["device"], str) or self.device
            for unit in manifest["units"]:
                headers = {name: _typed(text, str) for name, text in _typed(unit["headers"], dict).items()}
                self.units.append(
                    CapturedUnit(Path(unit["file"]).name, _typed(unit["options"], str), headers)
                )
            for index, facts in _typed(manifest["memory"], dict).items():
                self.placements[int(index)] = _placement(facts)
            self.other_svm = list(map(_placement, _typed(manifest.get("other_svm", []), list)))
        except KeyError as error:
            raise self.error(MANIFEST, f"the manifest has no {error}") from None
        except (ValueError, TypeError, RecursionError) as error:
            raise self.error(MANIFEST, f"the manifest is damaged: {error}") from None


def _placement(facts: Any) -> Placement:
    facts = {"row_pitch": 0, "address": 0} | _typed(facts, dict)
    return Placement._make(_typed(facts[name], int) for name in Placement._fields)


def _typed(value: Any, kind: type[_Value]) -> _Value:
    """Return a value of the manifest if it has this type. No number there may be negative."""
    if not isinstance(value, kind) or (isinstance(value, int) and value < 0):
        raise TypeError(f"`{str(value)[:40]}` is not the kind of value that belongs there")
    return value
