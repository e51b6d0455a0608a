"""Refuses what cannot be made safe, which includes any construct that is not listed here as understood."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from clscope._base.errors import BuildError
from clscope._tools.harden.builtins import is_relied_on, wrapper_for
from clscope._tools.harden.builtins_2 import SPACE_QUERIES
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.preprocess import is_drivers_number
from clscope._tools.harden.program import ParsedProgram
from clscope._tools.harden.syntax import SyntaxTree
from clscope._tools.harden.text import PreprocessedText, TextEdit

# A place in the text, and what is wrong there.
Objection = tuple[int, str]

_MOST_SHOWN = 20
_UNDERSTOOD_BY_ENDING = {
    "Decl": "Function ParmVar Var Typedef Record Field IndirectField Enum EnumConstant Empty StaticAssert",
    "Stmt": "Compound Decl Null If For While Do Switch Case Default Break Continue Return Goto Label "
    "Attributed",
    "Operator": "Unary Binary CompoundAssign Conditional",
    "Literal": "Integer Floating Character String",
    "Expr": "DeclRef Paren ImplicitCast CStyleCast Call ArraySubscript Member ExtVectorElement InitList "
    "ImplicitValueInit CompoundLiteral Constant UnaryExprOrTypeTrait Predefined OffsetOf CXXBoolLiteral",
    "Name": "Sampler",
}
_UNDERSTOOD = {name + ending for ending, names in _UNDERSTOOD_BY_ENDING.items() for name in names.split()}
_NAMED = {
    "GCCAsmStmt": "inline assembly",
    "FileScopeAsmDecl": "assembly",
    "AsmLabelAttr": "an assembly label",
    "StmtExpr": "a statement expression",
    "BinaryConditionalOperator": "`?:` without its middle operand",
    "BlockExpr": "a block, as device-side enqueue takes,",
    "BlockDecl": "a block, as device-side enqueue takes,",
    "IndirectGotoStmt": "a computed `goto`",
    "AddrLabelExpr": "the address of a label",
}
_ATTRIBUTES = {
    *("aligned", "packed", "endian", "reqd_work_group_size", "work_group_size_hint", "vec_type_hint"),
    *("always_inline", "noinline", "overloadable", "ext_vector_type", "opencl_unroll_hint", "may_alias"),
    *("unused", "used", "deprecated", "fallthrough", "nothrow", "warn_unused_result", "convergent"),
}
# Promises that the compiler would act on, and that the program may break.
_DROPPED_ATTRIBUTES = ("const", "pure", "noreturn", "nonnull", "returns_nonnull", "malloc")
_PRAGMAS = re.compile(r"\s*#\s*pragma\s+(OPENCL|STDC|unroll|nounroll|pack)\b")
_HARMLESS = (
    "__builtin_expect",
    "__builtin_inff",
    "__builtin_inf",
    "__builtin_huge_valf",
    "__builtin_huge_val",
)
_PIPES_AND_ENQUEUE = re.compile(r"\w*_pipe(_\w+)?|enqueue_(kernel|marker)|get_kernel_\w+|get_default_queue")
_CONVERSION = re.compile(r"%[-+ #0]*\d*(?:\.\d*)?(?:v(\d+))?(hh|hl|h|l)?(.?)", re.DOTALL)


def refuse(text: PreprocessedText, objections: Iterable[Objection]) -> None:
    found = sorted(set(objections))
    if found:
        more = f"and {len(found) - _MOST_SHOWN} more\n" if len(found) > _MOST_SHOWN else ""
        raise BuildError("".join(text.error_text(*objection) for objection in found[:_MOST_SHOWN]) + more)


def vetted(text: PreprocessedText) -> PreprocessedText:
    """Refuse what is seen in the tokens alone, and drop the pragmas and attributes that are only promises."""
    objections = []
    edits = []
    for index, token in enumerate(text.tokens):
        word = token.text
        if re.match(r"_(cls|CLS)(_|$)|_Z[\dLN]", word):
            objections.append(
                (token.start, f"`{word}` has a reserved prefix; is the program hardened already?")
            )
        elif word.lstrip().startswith("#"):
            edits += [] if _PRAGMAS.match(word) else [TextEdit(token.start, token.end, "")]
        elif word == "\\":  # clang takes `\u00a0` for a space, and so would see other words than these
            objections.append((token.start, "a `\\` that is no part of a name or a literal is not allowed"))
        elif word == "_Noreturn":
            edits.append(TextEdit(token.start, token.end, ""))
        elif word == "[" and text.word(index + 1) == "[":
            objections.append((token.start, "`[[attributes]]` are no part of OpenCL C"))
        elif word in ("__attribute__", "__attribute"):
            for attribute in text.outer_tokens(index + 3):
                name = attribute.text.strip("_")
                if name == ")":
                    break
                if name in _DROPPED_ATTRIBUTES and text.word(text.index_at(attribute.end)) != "(":
                    edits.append(TextEdit(attribute.start, attribute.end, ""))
                elif name not in _ATTRIBUTES and name not in (",", "("):
                    objections.append((attribute.start, f"the attribute `{name}` cannot be shown to be safe"))
    refuse(text, objections)
    return PreprocessedText(text.edited(0, len(text.characters), edits), text.origins) if edits else text


def objections(program: ParsedProgram) -> Iterator[Objection]:
    syntax = program.syntax
    named: set[int] = set()
    for top in syntax.top:
        for node in top.walk():
            if node.kind in _NAMED or (node.kind not in _UNDERSTOOD and not node.kind.endswith("Attr")):
                what = _NAMED.get(node.kind, f"this construct ({node.kind})")
                yield max(node.start, top.start), f"{what} cannot be checked"
            elif node.kind == "CallExpr":
                yield from ((node.start, reason) for reason in _call_faults(program, node))
            elif node.kind == "DeclRefExpr" and not node.enclosing("EnumDecl", "AlignedAttr"):
                named.add(node.start)
    for token in syntax.text.tokens:
        if is_drivers_number(token.text) and token.start not in named:
            yield token.start, f"`{token.text}` differs between drivers, so no type can depend on it"
    for kernel in program.kernels:
        if is_relied_on(kernel.name):
            yield kernel.at, f"a kernel cannot be called `{kernel.name}`: the checks rely on that builtin"


def _call_faults(program: ParsedProgram, call: AstNode) -> Iterator[str]:
    syntax = program.syntax
    named = call.children[0].as_written()
    arguments = call.children[1:]
    if callee := program.callee(call):
        if len(arguments) != len(callee.of_kind("ParmVarDecl")):
            yield f"`{callee.name}` is called with the wrong number of arguments"
    elif named.kind != "DeclRefExpr":
        yield "a function must be called by its name"
    elif syntax.declaration(named):
        yield f"`{named.name}` is declared but not defined; every function that is called must be defined"
    elif named.name == "printf":
        yield from _printf_faults(syntax, arguments)
    elif named.name.startswith("__") and named.name not in _HARMLESS:
        yield f"`{named.name}` belongs to the compiler, not to OpenCL C, and cannot be checked"
    elif _PIPES_AND_ENQUEUE.fullmatch(named.name):
        yield f"`{named.name}` cannot be checked, nor can any use of pipes or device-side enqueue"
    elif named.name in SPACE_QUERIES:
        return
    elif not wrapper_for(named.name) and any(syntax.is_pointer(argument) for argument in arguments):
        yield f"`{named.name}` takes a pointer, and is not a builtin that can be checked"


def _is_literal(node: AstNode) -> bool:
    node = node.as_written()
    if node.kind == "ConditionalOperator":
        return all(_is_literal(branch) for branch in node.children[1:])
    return node.kind in ("StringLiteral", "PredefinedExpr")


def _printf_faults(syntax: SyntaxTree, arguments: list[AstNode]) -> Iterator[str]:
    """Check that each `printf` conversion has a fitting argument, or the driver would read past them."""
    format, *rest = arguments
    if format.as_written().kind != "StringLiteral":
        yield "the format of `printf` must be a string literal"
        return
    waiting = iter(rest)
    for match in _CONVERSION.finditer(format.as_written().data["value"][1:-1]):
        if match[0] == "%%":
            continue
        lanes, length, letter = match.groups()
        argument = next(waiting, None)
        if not letter or letter not in "diouxXcfFeEgGaAsp":
            yield f"`{match[0]}` is not a conversion of OpenCL's `printf`"
        elif argument is None:
            yield f"`{match[0]}` has no argument"
        elif letter == "s":
            yield from [] if _is_literal(argument) else ["the argument for `%s` must be a string literal"]
        else:
            type = syntax.type(argument)
            wanted = "pointer" if letter == "p" else "vector" if lanes else "scalar"
            fits = type.kind == wanted and (letter == "p" or type.is_integer == (letter in "diouxXc"))
            if lanes:
                widths = {
                    "hh": ("char",),
                    "h": ("short", "half"),
                    "hl": ("int", "float"),
                    "l": ("long", "double"),
                }
                fits &= type.length == int(lanes) and type.name.endswith(widths[length or "hl"])
            if not fits:
                yield f"`{match[0]}` does not fit its argument, of type `{type.value().spelled()}`"
