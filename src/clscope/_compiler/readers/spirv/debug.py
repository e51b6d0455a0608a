"""Positions, variables and types from a module's debug information.

All the instruction sets for it have much the same records. The `NonSemantic` ones give numbers as the ids
of constants, and leave out a few operands. A record that cannot be read counts as absent, because debug
information must never stop a module from running.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from clscope._compiler.readers.common import debug_types
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.layouts import DAMAGE_ERRORS, Unreadable
from clscope._compiler.readers.spirv.declarations import Declarations
from clscope._compiler.readers.spirv.grammar import numbered
from clscope._compiler.readers.spirv.words import Statement
from clscope._ir.types import NOWHERE, Member, Position, SourceKind, SourceType
from clscope._ir.values import Variable

UNREADABLE = (*DAMAGE_ERRORS, Unreadable, RecursionError)

_SETS = (
    "OpenCL.DebugInfo.100", "SPIRV.debug",
    "NonSemantic.Shader.DebugInfo.100", "NonSemantic.Shader.DebugInfo.200",
)  # fmt: skip
_RECORDS = numbered({
    2: "Basic Pointer Qualifier Array Vector Typedef FunctionType Enum Composite Member",
    18: "GlobalVariable FunctionDeclaration Function Block Discriminator Scope NoScope InlinedAt",
    26: "LocalVariable",
    28: "Declare",
    35: "Source",
    101: "FunctionDefinition SourceContinued Line",
    110: "Subrange",  # as the extension's text numbers it
    201: "Subrange",  # as llvm-spirv does
})  # fmt: skip
_PARENTS = {"Block": 3, "Discriminator": 2, "LocalVariable": 5, "GlobalVariable": 5}
_ENCODINGS: dict[int, SourceKind] = {
    2: "bool",
    3: "float",
    4: "signed",
    5: "signed",
    6: "unsigned",
    7: "unsigned",
}
_UNION = 2
_CHECKSUM = re.compile(r"//__CSK_\w+:(\w*)")


class DebugRecord(NamedTuple):
    """One instruction of debug information. `indirect` says that its numbers are the ids of constants."""

    kind: str
    words: tuple[int, ...]
    indirect: bool


_ABSENT = DebugRecord("", (), False)


class DebugInfo:
    """A module's debug information: its positions, and the names and types of its variables."""

    def __init__(self, declared: Declarations, files: SourceFiles) -> None:
        self._declared, self.files = declared, files
        self._records: dict[int, DebugRecord] = {}
        self._functions: dict[int, int] = {}  # the record of each function, by the function's id
        self._types: dict[int, SourceType | None] = {}
        self._members = debug_types.RecordBuilder(self._read_members)
        self._file_names: dict[int, str] = {}
        self._checksums: dict[int, str] = {}
        self._texts = dict(declared.sources)
        inner = (
            s for routine in declared.routines.values() for block in routine.blocks.values() for s in block
        )
        for statement in (*declared.extended, *(s for s in inner if s.op == "ExtInst")):
            with suppress(*UNREADABLE):
                self._add(statement)
        for record in self._records.values():
            if record.kind == "GlobalVariable":
                with suppress(*UNREADABLE):
                    (variable,) = declared.values[record.words[7]][1]
                    if isinstance(variable, Variable):
                        self._describe(variable, record)

    def record(self, id: int) -> DebugRecord:
        return self._records.get(id, _ABSENT)

    def number(self, record: DebugRecord, index: int) -> int:
        return self._declared.number(record.words[index]) if record.indirect else record.words[index]

    def position(self, file: int, line: int, column: int, function: str) -> Position:
        """`file` is a string, or the record of a source."""
        if file not in self._file_names:
            path = self._records[file].words[0] if file in self._records else file
            self._file_names[file] = self.files.name(
                self._declared.strings[path], self._texts.get(path, ""), self._checksums.get(path, "")
            )
        return self.files.position(self._file_names[file], line, column, function)

    def declared(self, function: int) -> Position:
        """Return the line of a function's declaration."""
        with suppress(*UNREADABLE):
            record = self._records[self._functions[function]]
            return self.position(record.words[2], self.number(record, 3), 0, self._name(record))
        return NOWHERE

    def parameters(self, function: int) -> Mapping[int, tuple[str, SourceType | None]]:
        """Return the names and types of a function's parameters, by their places."""
        scope = self._functions.get(function)
        records = [
            record
            for record in self._records.values()
            if record.kind == "LocalVariable" and len(record.words) > 7 and record.words[5] == scope
        ]
        # llvm-spirv writes each parameter's number as a literal, even where it should be a constant's id.
        are_literals = any(record.words[7] not in self._declared.values for record in records)
        found = {}
        for record in records:
            with suppress(*UNREADABLE):
                number = record.words[7] if are_literals else self.number(record, 7)
                found[number - 1] = self._name(record), self._type_of(record)
        return found

    def function_of(self, scope: int) -> str:
        """Return the name of the function that a scope is in."""
        record = self.record(scope)
        if record.kind in _PARENTS:
            return self.function_of(record.words[_PARENTS[record.kind]])
        return self._name(record) if record.kind == "Function" else ""

    def call_site(self, inlined_at: int) -> Position:
        record = self._records[inlined_at]
        scope = (
            2 if len(record.words) > 2 and self.record(record.words[1]) is _ABSENT else 1
        )  # after a column
        block = self._records[record.words[scope]]
        file, column = (
            block.words[2 if block.kind == "Function" else 0],
            self.number(record, 1) if scope == 2 else 0,
        )
        at = self.position(file, self.number(record, 0), column, self.function_of(record.words[scope]))
        return at._replace(caller=self.call_site(record.words[-1])) if len(record.words) > scope + 1 else at

    def describe(self, variable: Variable, id: int, at: Position) -> None:
        """Give a private variable the name and type in a record. `at` is near its declaration."""
        self._describe(variable, self._records[id])
        if at[:2] == variable.declared[:2]:
            variable.declared = at

    def _add(self, statement: Statement) -> None:
        _, id, set, number, *words = statement.words
        if (name := self._declared.sets[set]) not in _SETS:
            return
        self._records[id] = record = DebugRecord(
            _RECORDS[number], tuple(words), name.startswith("NonSemantic")
        )
        strings = self._declared.strings
        if record.kind == "Function" and not record.indirect:
            self._functions[words[9]] = id
        elif record.kind == "FunctionDefinition":
            self._functions[words[1]] = words[0]
        elif record.kind == "Source":  # version 200 puts a checksum's kind and value before the text
            text = strings.get(words[-1], "") if len(words) in (2, 4) else ""
            checksum = strings[words[2]] if len(words) > 2 else "".join(_CHECKSUM.findall(text))
            self._checksums[words[0]] = checksum or self._checksums.get(words[0], "")
            self._texts[words[0]] = _CHECKSUM.sub("", text) or self._texts.get(words[0], "")
        elif record.kind == "SourceContinued":
            self._texts[list(self._texts)[-1]] += strings[words[0]]

    def _name(self, record: DebugRecord) -> str:
        return self._declared.strings.get(record.words[0], "")

    def _describe(self, variable: Variable, record: DebugRecord) -> None:
        function = self.function_of(record.words[5])
        variable.name = self._name(record)
        variable.declared = self.position(record.words[2], self.number(record, 3), 0, function)
        variable.source_type = self._type_of(record)

    def _type_of(self, record: DebugRecord) -> SourceType | None:
        type = self._type(record.words[1])
        self._members.fill()
        return type

    def _type(self, id: int) -> SourceType | None:
        if id not in self._types:
            self._types[id] = None
            with suppress(*UNREADABLE):
                self._types[id] = self._new_type(id, self._records[id])
        return self._types[id]

    def _new_type(self, id: int, record: DebugRecord) -> SourceType | None:
        kind, words, _ = record
        if kind == "Basic":
            encoding = _ENCODINGS.get(self.number(record, 2), "opaque")
            return debug_types.basic(encoding, self._name(record), self._declared.number(words[1]))
        if kind == "Composite":
            keyword: SourceKind = "union" if self.number(record, 1) == _UNION else "struct"
            bits = self._declared.number(words[7]) if words[7] in self._declared.values else 0
            return self._members.record(keyword, self._name(record), bits, id)
        base = self._type(words[1 if kind in ("Typedef", "Enum") else 0])
        if kind == "Pointer":
            return debug_types.pointer_to(base)
        if base is None:
            return None
        if kind == "Vector":
            return debug_types.vector_of(base, self.number(record, 1))
        if kind == "Array":  # translators follow the counts with lower bounds, which are zero or absent
            return debug_types.array_of(base, list(filter(None, map(self._count, words[1:]))) or [0])
        if kind == "Enum":  # its last operands are pairs of a value and a name
            pairs = zip(words[8::2], words[9::2], strict=False)
            named = ((self._declared.number(value), self._declared.strings[name]) for value, name in pairs)
            with suppress(*UNREADABLE):
                return debug_types.enum_of(self._name(record), base, named)
        if kind == "Typedef" and (name := self._name(record)):
            return self._members.alias(name, base)
        return base

    def _count(self, id: int) -> int:
        if self.record(id).kind == "Subrange":
            id = self._records[id].words[2]
        return self._declared.number(id) if id in self._declared.values else 0

    def _read_members(self, composite: int) -> list[Member]:
        members = []
        for record in map(self.record, self._records[composite].words[9:]):
            with suppress(*UNREADABLE):
                if record.kind == "Member" and (type := self._type(record.words[1])):
                    bits = self._declared.number(record.words[5 if record.indirect else 6])
                    members.append(Member(self._name(record), bits // 8, type))
        return members
