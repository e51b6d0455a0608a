"""Macros, enumerators and typedefs from LLVM's debug metadata, for the debugger's expressions."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.scalars import SCALAR_NAMES
from clscope._compiler.readers.llvm.metadata import Metadata, metadata_of, unquoted
from clscope._ir.module import Definition


def read_definitions(code: bytes) -> Iterator[Definition]:
    """Yield a module's definitions. Those of one name come in the order in which the compiler met them."""
    metadata = metadata_of(code.decode(errors="replace"))
    for node in metadata.nodes_of_kind("DIEnumerator"):
        fields = metadata.fields(node)
        yield Definition(unquoted(fields["name"]), f"({fields['value']})")
    for node in metadata.nodes_of_kind("DIDerivedType(tag: DW_TAG_typedef"):
        if type := metadata.source_type(node):
            lane = type.element if type.kind == "vector" and type.element else type
            if scalar := SCALAR_NAMES.get((lane.kind, 8 * lane.size)):
                yield Definition(type.name, f"{scalar}{type.count or ''}")
    for unit in metadata.items("!llvm.dbg.cu"):
        nodes = metadata.items(metadata.fields(unit).get("macros"))
        # The list has the source's macros first, although those of the build options are defined before.
        yield from _macros(metadata, sorted(nodes, key=lambda node: "nodes" in metadata.fields(node)), "")


def _macros(metadata: Metadata, nodes: list[str], header: str) -> Iterator[Definition]:
    for fields in map(metadata.fields, nodes):
        if "nodes" in fields:
            file = metadata.file_name(fields["file"])
            yield from _macros(metadata, metadata.items(fields["nodes"]), "" if file == "<stdin>" else file)
        elif fields.get("type") == "DW_MACINFO_define":
            name, opens, listed = unquoted(fields["name"]).partition("(")
            parameters = tuple(listed[:-1].replace(",", " ").split()) if opens else None
            text = unquoted(fields.get("value", ""))
            yield Definition(name, text, parameters, header, int(fields.get("line", 0)))
