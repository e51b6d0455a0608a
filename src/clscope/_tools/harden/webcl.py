"""WebCL's restrictions, which `--webcl` adds to those that safety needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import product

from clscope._base.errors import BuildError
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.policy import Objection
from clscope._tools.harden.program import ParsedProgram, is_kernel
from clscope._tools.harden.samplers import ADDRESSING_BITS, sampler_value
from clscope._tools.harden.text import PreprocessedText

EXTENSIONS = (
    "cl_khr_fp64", "cl_khr_fp16", "cl_khr_gl_sharing",
    "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
)  # fmt: skip
_LONGEST_NAME = 255
_PRAGMA = re.compile(r"\s*#\s*pragma\s+OPENCL\s+EXTENSION\s+(\w+)\s*:\s*(\w+)")
_INCLUDE = re.compile(
    rb"""//[^\n]* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | (?P<include> (?:\#|%:|\?\?=) (?>[ \t]|\\\n|/\*.*?\*/)* (?:include|import|embed) )""",
    re.VERBOSE | re.DOTALL,
)
_UNSUPPORTED = ("async_work_group_copy", "async_work_group_strided_copy", "wait_group_events", "prefetch")
_ATOMIC_OPERANDS = dict.fromkeys(("add", "sub", "xchg", "min", "max", "and", "or", "xor"), 1) | {
    "inc": 0, "dec": 0, "cmpxchg": 2,
}  # fmt: skip
_QUALIFIERS = re.compile(r"(__)?(read_only|write_only|read_write)")


def refuse_includes(source: bytes, name: str) -> None:
    """Refuse an `#include`. This runs before the preprocessor, which would open the file."""
    for found in _INCLUDE.finditer(source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
        if found["include"]:
            line = found.string.count(b"\n", 0, found.start()) + 1
            raise BuildError(f"{name}:{line}: error: WebCL doesn't support the include directive.\n")


def declarations() -> str:
    """Return the builtins that WebCL adds: its `atomic_` functions take 64-bit integers too."""
    lines = []
    for name, count in _ATOMIC_OPERANDS.items():
        types = ("int", "uint", "long", "ulong", *(["float"] if name == "xchg" else []))
        for type, space in product(types, ("global", "local")):
            parameters = ", ".join([f"volatile {space} {type} *", *[type] * count])
            lines.append(f"{type} __attribute__((overloadable)) atomic_{name}({parameters});\n")
    return "".join(lines)


def text_objections(text: PreprocessedText, extensions: Collection[str]) -> Iterator[Objection]:
    for token in text.tokens:
        if pragma := _PRAGMA.match(token.text):
            name, action = pragma.groups()
            if action == "enable" and name not in (*extensions, "cl_khr_initialize_memory"):
                yield token.start, f"WebCL or platform doesn't support enabling '{name}' extension."
            elif action == "disable" and name in ("all", "cl_khr_initialize_memory"):
                yield token.start, f"WebCL program cannot disable extension '{name}'."
        elif token.text.startswith(("_wcl", "_Wcl", "_WCL")):
            yield token.start, f"Identifier '{token.text}' uses reserved prefix '{token.text[:4]}'."
        elif len(token.text) > _LONGEST_NAME and token.text.isidentifier():
            yield token.start, f"Identifier exceeds maximum length of {_LONGEST_NAME} characters."
        elif token.text == "goto":
            yield token.start, "WebCL does not support goto."
        elif re.fullmatch(r"double\d*", token.text) and not _is_enabled(text, "cl_khr_fp64", token.start):
            yield token.start, f"use of type '{token.text}' requires cl_khr_fp64 extension to be enabled"


def _is_enabled(text: PreprocessedText, extension: str, at: int) -> bool:
    actions = re.findall(rf"#\s*pragma\s+OPENCL\s+EXTENSION\s+{extension}\s*:\s*(\w+)", text.characters[:at])
    return actions[-1:] == ["enable"]


def objections(program: ParsedProgram) -> Iterator[Objection]:
    for top in program.syntax.top:
        for node in top.walk():
            yield from ((node.at, reason) for reason in _faults(program, node))


def _faults(program: ParsedProgram, node: AstNode) -> Iterator[str]:
    syntax = program.syntax
    if node.kind == "ParmVarDecl":
        type = syntax.type(node)
        if type.name == "image3d_t":
            yield "WebCL doesn't support 3D images."
        if type.kind == "record" and node.parent and is_kernel(node.parent):
            yield "WebCL doesn't support structures as kernel parameters."
        words = [token.text for token in syntax.text.between(node.start, node.end)]
        if type.is_image and type.name not in words and any(map(_QUALIFIERS.fullmatch, words)):
            yield "Invalid qualifier for typedef type."
    elif node.kind == "CallExpr":
        yield from _call_faults(program, node)
    elif (
        node.op == "IntToOCLSampler"
        and not sampler_value(syntax, node.children[0], webcl=True) & ADDRESSING_BITS
    ):
        yield "CLK_ADDRESS_NONE is not a valid address mode for sampler_t."
    elif program.variable(node) and node.kind == "DeclRefExpr":
        type = syntax.type(node)
        user = next(
            outer for outer in node.ancestors() if outer.kind not in ("ParenExpr", "ImplicitCastExpr")
        )
        if (type.is_image or type.name == "sampler_t") and user.kind not in ("CallExpr", "VarDecl"):
            yield f"{type.name} must always be used as a function argument."


def _call_faults(program: ParsedProgram, call: AstNode) -> Iterator[str]:
    syntax = program.syntax
    name = call.children[0].as_written().name
    callee = program.callee(call)
    if callee:
        yield from ["Calling kernels is not allowed."] if is_kernel(callee) else []
    elif name in _UNSUPPORTED:
        yield f"WebCL doesn't support {name}."
    elif name.startswith("write_image") and syntax.type(call.children[2]).value().spelled() != "int2":
        yield f"The coordinate of {name} must be int2."
    elif name.startswith("atom") and syntax.type(call).name.endswith("long"):
        kind = "extended" if name.endswith(("min", "max", "and", "or", "xor")) else "base"
        if not _is_enabled(syntax.text, f"cl_khr_int64_{kind}_atomics", call.start):
            yield f"{name} on 64 bits requires cl_khr_int64_{kind}_atomics extension to be enabled"
