"""Positions, variables and types from LLVM's debug metadata. A node is parsed when it is first needed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

from clscope._compiler.readers.common import debug_types
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.llvm.syntax import split, unescaped
from clscope._ir.types import NOWHERE, Member, Position, SourceKind, SourceType
from clscope._ir.values import Variable

NODE = re.compile(r"\n(![\w.]+) = (.*)")
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_LOCATION = re.compile(r"line: (\d+)(?:, column: (\d+))?, scope: (!\d+)(?:, inlinedAt: (!\d+))?")
_ENCODINGS: dict[str, SourceKind] = {
    "DW_ATE_boolean": "bool",
    "DW_ATE_float": "float",
    "DW_ATE_signed": "signed",
    "DW_ATE_signed_char": "signed",
    "DW_ATE_unsigned": "unsigned",
    "DW_ATE_unsigned_char": "unsigned",
}
_RECORDS: dict[str, SourceKind] = {"DW_TAG_structure_type": "struct", "DW_TAG_union_type": "union"}


class Metadata:
    """A module's metadata. `nodes` has the text of each node by its name, such as `!7`."""

    def __init__(self, nodes: Mapping[str, str], files: SourceFiles) -> None:
        self._nodes, self._files = nodes, files
        self._scopes: dict[str, tuple[str, str]] = {}
        self._file_names: dict[str, str] = {}
        self._types: dict[str, SourceType | None] = {}
        self._members = debug_types.RecordBuilder(self._read_members)

    def items(self, node: str | None) -> list[str]:
        """Return the items of a list; strings lose their quotes."""
        text = self._nodes.get(node or "", "").partition("!{")[2][:-1]
        return [unquoted(item[1:]) if item.startswith('!"') else item for item in split(text)]

    def nodes_of_kind(self, kind: str) -> list[str]:
        """Return the nodes whose text starts with `!` and this, such as `DIEnumerator`."""
        return [node for node, text in self._nodes.items() if text.startswith(f"!{kind}")]

    def position(self, node: str) -> Position | None:
        """Return where a `DILocation` is, unless the compiler made the code up."""
        match = _LOCATION.search(self._nodes.get(node, ""))
        if match is None or match[1] == "0":
            return None
        line, column, scope, caller = match.groups()
        file, function = self._scopes.get(scope) or self._scope(scope)
        found = self._files.position(file, int(line), int(column or 0), function)
        return found._replace(caller=self.position(caller)) if caller else found

    def declared(self, node: str) -> Position:
        """Return the line of a function's or a variable's declaration."""
        line = int(self.fields(node).get("line", 0))
        file, function = self._scope(node)
        return self._files.position(file, line, 0, function) if line else NOWHERE

    def describe(self, variable: Variable, node: str, at: Position | None = None) -> None:
        """Give a variable the name, type and position in a node."""
        fields = self.fields(node)
        if "var" in fields:
            fields = self.fields(node := fields["var"])
        variable.name = unquoted(fields.get("name", ""))
        variable.declared = at or self.declared(node)
        variable.source_type = self.source_type(fields.get("type"))

    def parameter_types(self, subprogram: str) -> list[SourceType | None]:
        types = self.items(self.fields(self.fields(subprogram).get("type")).get("types"))
        return [self.source_type(type) for type in types[1:]]

    def parameter_names(self, subprogram: str) -> dict[int, str]:
        """Return the names of a function's parameters, by their places."""
        found = (self.fields(node) for node, text in self._nodes.items() if ", arg: " in text)
        return {int(f["arg"]) - 1: unquoted(f.get("name", "")) for f in found if f.get("scope") == subprogram}

    def source_type(self, node: str | None) -> SourceType | None:
        type = self._type(node)
        self._members.fill()
        return type

    def fields(self, node: str | None) -> dict[str, str]:
        return dict(_FIELD.findall(self._nodes.get(node or "", "")))

    def _scope(self, node: str) -> tuple[str, str]:
        """Return the file and the function that a node is in. Blocks nest too deeply for recursion."""
        unknown: dict[str, str] = {}  # the nodes on the way out to a function, with their files
        outer, function = node, ""
        while outer in self._nodes and outer not in self._scopes and outer not in unknown:
            fields = self.fields(outer)
            unknown[outer] = self.file_name(fields.get("file", ""))
            if "!DISubprogram(" in self._nodes[outer]:
                function = unquoted(fields.get("name", ""))
                break
            outer = fields.get("scope", "")
        if outer in self._scopes:
            function = self._scopes[outer][1]
        for inner, file in unknown.items():
            self._scopes[inner] = file, function
        return self._scopes.get(node, ("", ""))

    def file_name(self, node: str) -> str:
        if node not in self._file_names:
            fields = self.fields(node)
            folder, name, text, checksum = (
                unquoted(fields.get(key, "")) for key in ("directory", "filename", "source", "checksum")
            )
            self._file_names[node] = self._files.name(os.path.join(folder, name), text, checksum)
        return self._file_names[node]

    def _read_members(self, elements: str) -> Iterator[Member]:
        for fields in map(self.fields, self.items(elements)):
            if fields.get("tag") == "DW_TAG_member" and (type := self._type(fields.get("baseType"))):
                yield Member(unquoted(fields.get("name", "")), int(fields.get("offset", 0)) // 8, type)

    def _type(self, node: str | None) -> SourceType | None:
        if node is None or node not in self._nodes:
            return None
        if node not in self._types:
            self._types[node] = None
            self._types[node] = self._new_type(self.fields(node))
        return self._types[node]

    def _new_type(self, fields: dict[str, str]) -> SourceType | None:
        tag, name, bits = fields.get("tag", ""), unquoted(fields.get("name", "")), int(fields.get("size", 0))
        if "encoding" in fields:
            return debug_types.basic(_ENCODINGS.get(fields["encoding"], "opaque"), name, bits)
        if kind := _RECORDS.get(tag):
            return self._members.record(kind, name, bits, fields.get("elements", ""))
        base = self._type(fields.get("baseType"))
        if tag == "DW_TAG_pointer_type":
            return debug_types.pointer_to(base)
        if base is None:
            return None
        if tag == "DW_TAG_array_type":
            ranges = (self.fields(item).get("count", "0") for item in self.items(fields.get("elements")))
            counts = [int(count) if count.isdigit() else 0 for count in ranges]
            if "DIFlagVector" in fields.get("flags", ""):
                return debug_types.vector_of(base, counts[0])
            return debug_types.array_of(base, counts)
        if tag == "DW_TAG_enumeration_type":
            listed = map(self.fields, self.items(fields.get("elements")))
            return debug_types.enum_of(name, base, ((int(f["value"]), unquoted(f["name"])) for f in listed))
        return self._members.alias(name, base) if name else base


def metadata_of(text: str) -> Metadata:
    """Return the metadata in a module's text, for a caller that reads nothing else of the module."""
    return Metadata(dict(NODE.findall(text)), SourceFiles({}, {}, None))


def unquoted(quoted: str) -> str:
    text = quoted[1:-1]
    return unescaped(text).decode(errors="replace") if "\\" in text else text
