"""Turns a program into text that has no macros and means the same to every driver.

Macros whose values belong to the driver, or that hide compiler builtins, stay as names. So that clang's
tree has plain offsets all the same, `declarations` makes each of those a constant or a function.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from clscope._compiler.frontend.clang import (
    EMBEDDED,
    PRELUDES,
    CompilerOutput,
    OutputReader,
    run_clang,
)
from clscope._compiler.frontend.options import CompileOptions
from clscope._tools.harden.c_types import SCALAR_SIZES
from clscope._tools.harden.text import OriginalLine, PreprocessedText, TextEdit

# The last thing before the program's own text, and before its own declarations.
BOUNDARY = "_cls_program_follows"

Headers = Mapping[str, bytes]

_KEPT = re.compile(
    r"as_\w+|CLK_\w+|M_\w+|FP_ILOGB\w+|(?:FLT|DBL)_(?:MAX|MIN|EPSILON)|MAXFLOAT|HUGE_VALF?|INFINITY|NAN"
)
_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')
# A literal, or in UTF-8 one of the characters that clang takes for a space, such as a no-break space.
_WIDE_SPACE = re.compile(
    r"""("(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*')
    | \xc2[\x85\xa0] | \xe1\x9a\x80 | \xe1\xa0\x8e | \xe2\x80[\x80-\x8a\xa8\xa9\xaf]
    | \xe2\x81\x9f | \xe3\x80\x80""",
    re.VERBOSE,
)
_TAGGED = ("struct", "union", "enum")


def run_with_header(
    source: bytes,
    header: str,
    action: list[str],
    options: CompileOptions,
    name: str,
    others: Headers | None = None,
    read_output: OutputReader | None = None,
) -> CompilerOutput:
    forced = (f"{EMBEDDED}clscope-harden.h", *options.forced)  # the author's are part of the program
    headers = {**(others or {}), "clscope-harden.h": header.encode()}
    return run_clang(source, action, options._replace(forced=forced), name, headers, read_output=read_output)


def preprocess(
    source: bytes, options: CompileOptions, name: str, device_macros: str, headers: Headers
) -> PreprocessedText:
    """Expand a program as a device would whose extensions the header `device_macros` defines."""
    lines = [f"#ifdef {macro}\n#undef {macro}\n#define {macro} {macro}\n#endif" for macro in kept_macros()]
    header = device_macros + "\n".join([*lines, BOUNDARY, ""])
    output = run_with_header(source, header, ["-w", "-E"], options, name, headers).data.decode("latin-1")
    kept: list[str] = []
    origins: list[OriginalLine] = []
    at = OriginalLine(name, 1)
    for line in output.partition(f"{BOUNDARY}\n")[2].split("\n"):
        if marker := _MARKER.fullmatch(line):
            file = marker[2].encode("latin-1").decode("unicode_escape").encode("latin-1", "replace")
            at = OriginalLine(
                name if file == b"<stdin>" else file.decode(errors="replace").removeprefix(EMBEDDED),
                int(marker[1]),
            )
            continue
        if line.strip() or (kept and kept[-1].strip()):
            kept.append(_WIDE_SPACE.sub(lambda found: found[1] or " ", line))
            origins.append(at)
        at = at._replace(line=at.line + 1)
    return PreprocessedText("".join(f"{line}\n" for line in kept), [*origins, at])


@cache
def kept_macros() -> dict[str, str]:
    """Return the macros that stay as names, each with the value that clscope's own device gives it."""
    preludes = "".join(Path(path).read_text("utf-8") for path in PRELUDES)
    defined = re.findall(r"^#define (\w+)(?:\(x\))? (.*)$", preludes, re.MULTILINE)
    return {name: value for name, value in defined if _KEPT.fullmatch(name) and not name.endswith("_H")}


def is_drivers_number(name: str) -> bool:
    return name.startswith(("CLK_", "FP_ILOGB")) and name in kept_macros()


def declarations(text: PreprocessedText) -> str:
    """Return a header that declares the kept macros which a program uses."""
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable"]
    for name in sorted({token.text for token in text.tokens} & kept_macros().keys()):
        value = kept_macros()[name]
        lines.append(f"#undef {name}")
        if name.startswith("as_"):
            target = name.removeprefix("as_")
            lines += [f"{target} __attribute__((overloadable)) {name}({t});" for t in _same_size(target)]
        elif is_drivers_number(name):
            lines.append(f"enum {{ {name} = {value} }};")
        else:
            lines.append(f"__constant __typeof__({value}) {name} = {value};")
    return "\n".join([*lines, "#pragma OPENCL EXTENSION cl_khr_fp16 : disable", f"typedef int {BOUNDARY};\n"])


def _same_size(name: str) -> list[str]:
    sizes = {
        f"{scalar}{lanes}": size * room
        for scalar, size in SCALAR_SIZES.items()
        for lanes, room in (("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16))
    }
    return [other for other, size in sizes.items() if size == sizes.get(name, 8)]


def name_types(text: PreprocessedText) -> PreprocessedText:
    """Give every struct, union and enum a tag of its own, so that it can be named anywhere."""
    edits: list[TextEdit] = []
    uses = list(_tag_uses(text))
    defined = Counter(text.word(tag) for tag, _, _ in uses if text.word(tag + 1) == "{")
    outermost = {text.word(tag) for tag, _, block in uses if text.word(tag + 1) == "{" and block is None}
    renamed: dict[int, str] = {}
    for number, (tag, in_record, block) in enumerate(uses, 1):
        token = text.tokens[tag]
        if token.text == "{":
            after = text.word(_past_attributes(text, text.closing(tag) + 1))
            if after != ";" or not in_record:  # an anonymous member has to stay so
                hint = after if after.isascii() and after.isidentifier() else "type"
                edits.append(TextEdit(token.start, token.start, f" _cls_{hint}_{number} "))
        elif text.word(tag + 1) == "{" and defined[token.text] > 1 and block is not None:
            scope = range(tag if token.text in outermost else block, text.closing(block))
            same = (use for use, _, _ in uses if use in scope and text.word(use) == token.text)
            renamed.update(dict.fromkeys(same, f"_cls_{token.text}_{number}"))
    edits += [TextEdit(*text.tokens[tag][1:], name) for tag, name in renamed.items()]
    return PreprocessedText(text.edited(0, len(text.characters), edits), text.origins) if edits else text


def _tag_uses(text: PreprocessedText) -> Iterator[tuple[int, bool, int | None]]:
    """Yield where each tag is or would be, whether that is in a record, and the block of code around it."""
    braces: list[tuple[int, bool]] = []
    body = -1
    for index, token in enumerate(text.tokens):
        if token.text in _TAGGED:
            tag = _past_attributes(text, index + 1)
            body = tag if text.word(tag) == "{" else tag + 1
            block = next((brace for brace, is_record in reversed(braces) if not is_record), None)
            yield tag, bool(braces and braces[-1][1]), block
        elif token.text == "{":
            braces.append((index, index == body))
        elif token.text == "}" and braces:
            braces.pop()


def _past_attributes(text: PreprocessedText, index: int) -> int:
    while text.word(index) in ("__attribute__", "__attribute"):
        index = text.closing(index + 1) + 1
    return index
