"""Restores the alignment that each load and store of OpenCL C needs, in the LLVM text that clang wrote.

For `*(local float4*)&tile[i]` clang states only the alignment that it knows `tile` to have, which would hide
a misaligned cast. So an access is given its type's alignment, unless the program has asked for less: with a
packed struct or union, or with a typedef of lower alignment. Those facts come from clang's syntax tree and
debug information.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable

from clscope._compiler.readers.llvm.metadata import metadata_of
from clscope._compiler.readers.llvm.syntax import TypeTable, split

# Makes clang print the syntax tree and the LLVM type of each struct and union that the code uses.
DUMP_RECORDS = ("-fdump-record-layouts-simple", "-emit-llvm-only")

_POINTER = r"ptr(?: addrspace\(\d+\))?"
_ACCESS = re.compile(
    rf"  (?:%\S+ = load|store) (?:volatile )?(?P<type><\d+ x \w+>|i\d+|half|float|double|{_POINTER})"
    rf"(?P<operands>[ ,].*), align (?P<align>\d+)"
)
_ELEMENT_POINTER = re.compile(r"  (%\S+) = getelementptr (?:(?:inbounds|nuw|nusw) )*(.*)")
_VARIABLE = re.compile(r"^(@\S+) = .*?(?:global|constant) (.*)", re.MULTILINE)
_ALIGNED_TYPEDEF = re.compile(
    r"^(!\d+) = !DIDerivedType\(tag: DW_TAG_typedef, .*, align: (\d+)", re.MULTILINE
)
_RECORD_KIND = re.compile(
    r"^!\d+ = (?:distinct )?!DICompositeType\(tag: DW_TAG_(structure|union)", re.MULTILINE
)
_RECORD_TYPE = re.compile(r"^(%\S+) = type ", re.MULTILINE)
_DUMPED_RECORD = re.compile(r"^Record: (.*?)^  LLVMType:(\S+)", re.MULTILINE | re.DOTALL)
_PACKING_NODE = re.compile(r"^[| `]*-(?:PackedAttr|MaxFieldAlignmentAttr) ", re.MULTILINE)
_PACKED_LAYOUT = re.compile(r"^%\S+ = type <\{", re.MULTILINE)
_SOURCE_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\w+', re.DOTALL)
_PACKING_TOKENS = frozenset({"packed", "__packed__", "pack", "_Pragma"})
_LARGEST_ALIGNMENT = 128  # that of `long16`


def restore_alignment(code: bytes, dump_records: Callable[[], bytes]) -> bytes:
    """Return LLVM text in which each access states the alignment that it needs.

    `dump_records` compiles the program again with `DUMP_RECORDS`.
    """

    def packed_records(text: str) -> set[str]:
        records = _DUMPED_RECORD.findall(dump_records().decode("latin-1"))
        return {name for tree, name in records if _PACKING_NODE.search(tree)}

    return _restore(code, packed_records)


def restore_stored_alignment(code: bytes, sources: Iterable[str]) -> bytes:
    """Do as `restore_alignment` for a binary of the first release, which stored clang's own alignments.

    Such a binary lacks its build options, so its syntax tree cannot be made again. If it has any sign of
    packing, outside comments, all its structs and unions are taken to be packed.
    """

    def packed_records(text: str) -> set[str]:
        tokens = (token for source in sources for token in _SOURCE_TOKEN.findall(source))
        if _PACKING_TOKENS.isdisjoint(tokens) and not _PACKED_LAYOUT.search(text):
            return set()
        # A type that only a cast names is not in the code, so its kind stands for it.
        return {*_RECORD_TYPE.findall(text), *_RECORD_KIND.findall(text)}

    return _restore(code, packed_records)


def _restore(code: bytes, packed_records: Callable[[str], set[str]]) -> bytes:
    """`packed_records` gives the LLVM names of the structs and unions whose members may lie anywhere."""
    text, types = code.decode("latin-1"), TypeTable({})
    lines = text.split("\n")
    understated = {
        number: access
        for number, access in enumerate(map(_ACCESS.match, lines))
        if access and int(access["align"]) < types[access["type"]].align
    }
    if not understated:
        return code
    packed = packed_records(text) if _RECORD_KIND.search(text) else set()
    # Taking a member of a union leaves no instruction, so any access could be to one.
    if any(name.lstrip('%"').startswith("union") for name in packed):
        return code
    exempt = _accesses_to_packed_memory(text, lines, packed) if packed else set()
    most = _least_typedef_alignment(text)
    for number, access in understated.items():
        if number not in exempt:
            needed = max(int(access["align"]), min(types[access["type"]].align, most))
            lines[number] = f"{lines[number][: access.start('align')]}{needed}{lines[number][access.end() :]}"
    return "\n".join(lines).encode("latin-1")


def _accesses_to_packed_memory(text: str, lines: list[str], packed: Collection[str]) -> set[int]:
    """Return the numbers of the lines whose load or store may reach a member of a packed struct.

    LLVM folds the members that are taken of a constant address, so such an address may be one too.
    """
    variable_types = {name: split(rest)[0] for name, rest in _VARIABLE.findall(text)}
    found: set[int] = set()
    inside: set[str] = set()  # the registers of the current function that may point into a packed struct

    def may_be_inside(pointer: str) -> bool:
        name = pointer.rpartition(" ")[2]
        return name in inside or not name.startswith("%")

    for number, line in enumerate(lines):
        if line.startswith("define "):
            inside.clear()
        elif step := _ELEMENT_POINTER.match(line):
            type, base, *_ = split(step[2])
            indexes_a_variable = variable_types.get(base.rpartition(" ")[2], "").startswith(f"{type} ")
            if type in packed or (may_be_inside(base) and not indexes_a_variable):
                inside.add(step[1])
        elif (access := _ACCESS.match(line)) and may_be_inside(access["operands"]):
            found.add(number)
    return found


def _least_typedef_alignment(text: str) -> int:
    """Return the least alignment that a typedef lowers its type's to. A cast to one leaves no instruction."""
    least = _LARGEST_ALIGNMENT
    if typedefs := _ALIGNED_TYPEDEF.findall(text):
        metadata = metadata_of(text)
        for node, bits in typedefs:
            type, alignment = metadata.source_type(node), int(bits) // 8
            if type is None or alignment < type.size:
                least = min(least, alignment)
    return least
