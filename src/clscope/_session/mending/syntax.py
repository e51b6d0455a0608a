"""clang's syntax tree of a draft, with each node placed in the text as its author wrote it.

The hardener's tree is of preprocessed text, which nobody wants a diff of. Here a node that comes from a macro
covers the whole use of that macro.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import count, pairwise
from typing import Any

from clscope._base.errors import BuildError
from clscope._compiler.frontend.clang import EMBEDDED, PRELUDES, run_clang
from clscope._compiler.frontend.compiling import with_preamble
from clscope._compiler.frontend.recipes import Recipe
from clscope._compiler.frontend.sources import placed_lines, tidy_name
from clscope._compiler.frontend.tree_dump import DUMP_TREE, without_indentation
from clscope._ir.types import Position
from clscope._session.mending.drafts import Draft, SourceFile

Json = dict[str, Any]
_DEEPEST = 200  # levels of the tree
_GAP = r"(?:\s|//[^\r\n]*|/\*.*?\*/)*"
_OPENING, _SEMICOLON = (re.compile(_GAP + mark, re.DOTALL) for mark in (r"\(", ";"))
_BRACKETS = re.compile(r"""//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|([()])""", re.DOTALL)
_TRANSPARENT = ("ParenExpr", "ImplicitCastExpr", "ConstantExpr", "ExprWithCleanups")


class Node:
    """A function, statement, declaration or expression. It covers `start` to `end` of its file."""

    def __init__(self, data: Json, parent: Node | None, file: SourceFile, start: int, end: int) -> None:
        self.data, self.parent, self.file, self.start, self.end = data, parent, file, start, end
        self.kind: str = data["kind"]
        self.op: str = data.get("opcode", "")
        self.name: str = data.get("name") or data.get("referencedDecl", {}).get("name", "")
        self.children: list[Node] = []

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def is_expression(self) -> bool:
        return "valueCategory" in self.data

    @property
    def is_spelled_out(self) -> bool:
        """Whether its parts stand apart in the text, as they do not if one macro makes them all."""
        return all(one.end <= other.start for one, other in pairwise(self.children)) and not any(
            (each.start, each.end) == (self.start, self.end) for each in self.children
        )

    @property
    def stop(self) -> int:
        """Where it ends as a statement: after its semicolon."""
        semicolon = not self.text.endswith(";") and _SEMICOLON.match(self.file.text, self.end)
        return semicolon.end() if semicolon else self.end

    @property
    def callee(self) -> str:
        return self.children[0].as_written().name if self.kind == "CallExpr" else ""

    @property
    def declaration(self) -> str:
        """The id of what it names or declares."""
        return str(self.data.get("referencedDecl", self.data)["id"])

    @property
    def type(self) -> str:
        """Its type, less any typedefs."""
        return str(self.data["type"].get("desugaredQualType") or self.data["type"]["qualType"])

    def holds(self, other: Node) -> bool:
        return other is self or self in other.ancestors()

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def function(self) -> Node:
        return [self, *self.ancestors()][-1]

    def as_written(self) -> Node:
        """Return the expression inside any parentheses and implicit conversions."""
        return self.children[0].as_written() if self.kind in _TRANSPARENT else self


class Syntax:
    """The functions of a draft. Raises BuildError if clang cannot give its tree."""

    def __init__(self, draft: Draft) -> None:
        self.functions: list[Node] = []
        self._files: dict[tuple[int, str], SourceFile | None] = {}
        self._recipes = draft.recipes
        self._names: dict[tuple[str, Node], str] = {}
        self._preambles = [
            len(with_preamble(each.source, each.options, each.name)) - len(each.source)
            for each in draft.recipes
        ]
        for unit, recipe in enumerate(draft.recipes):
            for data in _declarations(recipe):
                is_defined = any(each.get("kind") == "CompoundStmt" for each in data.get("inner", ()))
                if data["kind"] == "FunctionDecl" and is_defined and (node := self._node(unit, data, None)):
                    self.functions.append(node)

    def at(self, position: Position) -> Node | None:
        """Return the innermost node at a position."""
        for file, line_start in self._line_starts.get((position.file, position.line), ()):
            offset, found, nodes = line_start + position.column - 1, None, self.functions
            while inner := [each for each in nodes if each.file is file and each.start <= offset < each.end]:
                found, nodes = inner[0], inner[0].children
            if found:
                return found
        return None

    def call_at(self, position: Position) -> Node | None:
        node = self.at(position)
        return node and next((each for each in (node, *node.ancestors()) if each.callee), None)

    def frames(self, position: Position) -> list[Node]:
        """Return the node at a position, and then those of the calls that led there."""
        node = self.at(position)
        return [node, *(self.frames(position.caller) if position.caller else ())] if node else []

    def spelling(self, node: Node, side: str) -> tuple[SourceFile, int] | None:
        """Return where the token at a node's `begin` or `end` is written, which may be in a macro's body."""
        place = node.data["range"][side]
        return self._placed(node.file.unit, place.get("spellingLoc", place))

    def fresh_name(self, wanted: str, user: Node) -> str:
        """Return a name for a new variable. A node that asks again gets the same one."""
        if (wanted, user) not in self._names:
            names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
            taken = {*self._names.values(), *re.findall(r"\w+", user.function().text)}
            self._names[wanted, user] = next(name for name in names if name not in taken)
        return self._names[wanted, user]

    def _node(self, unit: int, data: Json, parent: Node | None) -> Node | None:
        first, last = (data.get("range", {}).get(side, {}) for side in ("begin", "end"))
        begin, end = (self._placed(unit, each.get("expansionLoc", each)) for each in (first, last))
        if not (begin and end) or begin[0] is not end[0]:
            return None
        node = Node(data, parent, *begin, end[1] + last.get("expansionLoc", last)["tokLen"])
        if "expansionLoc" in last and (arguments := _OPENING.match(node.file.text, node.end)):
            node.end = arguments.end()
        for inner in data.pop("inner", ()):
            is_padding = inner.get("kind") == "NullStmt" and node.kind == "CompoundStmt"
            if not is_padding and (child := self._node(unit, inner, node)):
                node.children.append(child)
        if node.is_expression or node.kind == "VarDecl":
            node.end = _closed(node.file.text, node.start, node.end)
        node.end = max([node.end, *(child.end for child in node.children if child.file is node.file)])
        return node

    def _placed(self, unit: int, place: Json) -> tuple[SourceFile, int] | None:
        if "offset" not in place:
            return None
        if (key := (unit, place["file"])) not in self._files:
            self._files[key] = _source_file(unit, self._recipes[unit], place["file"])
        file = self._files[key]
        return file and (file, place["offset"] - (0 if file.header else self._preambles[unit]))

    @cached_property
    def _line_starts(self) -> dict[tuple[str, int], list[tuple[SourceFile, int]]]:
        found: dict[tuple[str, int], list[tuple[SourceFile, int]]] = {}
        for file in filter(None, self._files.values()):
            starts = [0, *(ending.end() for ending in re.finditer(r"\r\n?|\n", file.text))]
            lines = placed_lines(tidy_name(file.name), re.sub(r"\r\n?", "\n", file.text))
            for start, line in zip(starts, lines, strict=True):
                name = (
                    line.file
                    if file.name == line.file
                    else line.file.encode("latin-1", "replace").decode(errors="replace")
                )
                found.setdefault((name, line.line), []).append((file, start))
        return found


def _declarations(recipe: Recipe) -> list[Json]:
    """Return a unit's declarations. clang names a file only where it changes, so each place is given one."""
    current = ""

    def with_file(data: Json) -> Json:
        nonlocal current
        if "offset" in data:
            current = data.setdefault("file", current)
        return data

    too_deep = BuildError(f"the code is nested more than {_DEEPEST} levels deep")
    dump = partial(
        run_clang,
        with_preamble(recipe.source, recipe.options, recipe.name),
        DUMP_TREE,
        name=recipe.name,
        headers=recipe.headers,
        read_output=partial(without_indentation, recipe.name, _DEEPEST, too_deep),
    )
    options = recipe.options._replace(forced=())
    try:
        output = dump(options)
    except BuildError:  # as in `compile_unit`
        output = dump(options._replace(dialect=options.dialect.with_unlisted()))
    return list(json.loads(output.data.decode(errors="replace"), object_hook=with_file)["inner"])


def _source_file(unit: int, recipe: Recipe, path: str) -> SourceFile | None:
    """Return the file that clang knows by a path, if it is the author's."""
    if path == "<stdin>":
        return SourceFile(unit, "", recipe.name, recipe.source.decode("latin-1"))
    name = path.removeprefix(EMBEDDED)
    header = name if path.startswith(EMBEDDED) else os.path.abspath(path)
    if header in recipe.headers:
        return SourceFile(unit, header, name, recipe.headers[header].decode("latin-1"))
    if path.startswith(PRELUDES) or not os.path.isfile(path):
        return None
    with open(path, encoding="latin-1", newline="") as file:
        return SourceFile(unit, header, name, file.read())


def _closed(text: str, start: int, end: int) -> int:
    """Return an end that leaves no parenthesis open. clang ends `(int2)(0)` at the zero."""
    depth = text.count("(", start, end) - text.count(")", start, end)
    for mark in _BRACKETS.finditer(text, end) if depth > 0 else ():
        if not (depth := depth + {"(": 1, ")": -1}.get(mark[1], 0)):
            return mark.end()
    return end
