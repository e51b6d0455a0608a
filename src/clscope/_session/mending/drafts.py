"""A program's source with some edits made, and the difference between two such drafts."""

from __future__ import annotations

import codecs
import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from clscope._compiler.frontend.build import build_recipes
from clscope._compiler.frontend.recipes import Recipe
from clscope._compiler.frontend.sources import placed_lines
from clscope._compiler.readers.common.files import decoded
from clscope._device.program import LinkedProgram
from clscope._findings.record import Hunk

_CONTEXT = 2  # lines on each side of a change
_AND = "; "


class SourceFile(NamedTuple):
    """A file of one of a program's units. Its `text` has a character for each byte, as clang counts bytes.

    `header` is its key among a recipe's headers, or empty for the main source. Findings call it `name`.
    """

    unit: int
    header: str
    name: str
    text: str


class Edit(NamedTuple):
    """New text for the part of a file from `start` up to `end`."""

    file: SourceFile
    start: int
    end: int
    text: str


class Change(NamedTuple):
    """Some edits that are tried together, and what they do."""

    description: str
    edits: tuple[Edit, ...]


def combined(changes: Iterable[Change]) -> Change:
    """Return as one change all those that do not overlap an earlier one."""
    edits: list[Edit] = []
    descriptions: dict[str, None] = {}
    for change in changes:
        fresh = [edit for edit in change.edits if edit not in edits]
        if not any(
            new.file == old.file and new.start < old.end and old.start < new.end
            for new in fresh
            for old in edits
        ):
            edits += fresh
            descriptions[change.description] = None
    return Change(_AND.join(descriptions), tuple(edits))


class Draft(NamedTuple):
    """A program after some `steps`. `edited` has each file that they changed, as it was at first."""

    recipes: tuple[Recipe, ...]
    steps: tuple[str, ...] = ()
    edited: Mapping[tuple[int, str], SourceFile] = {}

    @classmethod
    def of(cls, program: LinkedProgram) -> Draft:
        recipes = (
            each._replace(source=each.source.removeprefix(codecs.BOM_UTF8)) for each in program.recipes
        )
        return cls(tuple(each.from_here() for each in recipes))

    def with_change(self, change: Change) -> Draft:
        recipes, edited = list(self.recipes), dict(self.edited)
        for file, edits in groupby(sorted(change.edits, reverse=True), lambda edit: edit.file):
            text, recipe = file.text, recipes[file.unit]
            for _, start, end, new in edits:
                text = text[:start] + new + text[end:]
            edited.setdefault((file.unit, file.header), file)
            data = text.encode("latin-1")
            if file.header:
                recipes[file.unit] = recipe._replace(headers={**recipe.headers, file.header: data})
            else:
                recipes[file.unit] = recipe._replace(source=data)
        return Draft(tuple(recipes), (*self.steps, change.description), edited)

    def description(self) -> str:
        return _AND.join(dict.fromkeys(part for step in self.steps for part in step.split(_AND)))

    def build(self) -> LinkedProgram:
        built = build_recipes(self.recipes)
        return LinkedProgram(built.module, built.digest)

    def hunks(self) -> tuple[Hunk, ...]:
        """Return all its changes, at the lines where findings place them."""
        found: list[Hunk] = []
        for (unit, header), file in self.edited.items():
            now = self.recipes[unit].headers[header] if header else self.recipes[unit].source
            found += _hunks(file.name, decoded(file.text.encode("latin-1")), decoded(now))
        return tuple(sorted(set(found)))


def _hunks(name: str, before: str, after: str) -> Iterator[Hunk]:
    old = [each for each in placed_lines(os.path.normpath(name), before.removesuffix("\n")) if each.file]
    new = [each.text for each in placed_lines(name, after.removesuffix("\n")) if each.file]
    matcher = difflib.SequenceMatcher(None, [each.text for each in old], new, autojunk=len(new) > 2000)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines: list[str] = []
        for tag, old_start, old_end, new_start, new_end in group:
            lines += (" -"[tag != "equal"] + each.text for each in old[old_start:old_end])
            lines += ("+" + text for text in new[new_start:new_end] if tag != "equal")
        # A `#line` may stand among the lines of context, so the last line before the change is placed.
        start = group[0][1]
        anchor = max(next(each[1] for each in group if each[0] != "equal") - 1, start)
        yield Hunk(old[anchor].file, max(old[anchor].line - (anchor - start), 1), tuple(lines))
