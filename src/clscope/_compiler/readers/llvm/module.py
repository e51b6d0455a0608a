"""Reads a module: its variables, the heads of its functions, and its kernels' signatures."""

from __future__ import annotations

import re
from collections.abc import Iterator

from clscope._compiler.readers.common.absent import CONSTRUCTORS, absent_feature
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._compiler.readers.common.mangling import KERNEL_BODY, SPACES, plain_name
from clscope._compiler.readers.common.signatures import DeclaredParameter, signature, spelled
from clscope._compiler.readers.llvm.constants import LlvmInitialiser
from clscope._compiler.readers.llvm.function import FormalParameter, LlvmFunctionReader
from clscope._compiler.readers.llvm.metadata import NODE, Metadata
from clscope._compiler.readers.llvm.operands import ModuleScope
from clscope._compiler.readers.llvm.syntax import (
    TypeTable,
    closing,
    normalised,
    split,
    symbol_name,
    without_attributes,
)
from clscope._ir.module import Function, Module, Signature
from clscope._ir.types import Position, Space
from clscope._ir.values import Variable

_NAMED_TYPE = re.compile(r"\n(%\S+) = type (.*)")
_VARIABLE = re.compile(r"\n(@\S+) = ((?:[\w()]+ )*?)(global|constant|alias) (.*)")
_DEFINITION = re.compile(r"\ndefine ([^@\n]*) (@[^(\n]*)(.*) \{\n")
_KEYWORDS = re.compile(
    r"(?:(?:private|internal|available_externally|linkonce\w*|weak\w*|dso_\w+|hidden|protected|spir_\w+"
    r"|fastcc|coldcc) )*"
)
_INTERNAL = re.compile(r"\b(?:private|internal|available_externally|linkonce|linkonce_odr)\b")
_ATTACHMENT = re.compile(r"!(\w+) (!\d+)")
_ALIGN = re.compile(r"\balign (\d+)")
_ABSENT_TYPE = re.compile(r"\n(?:define|declare) [^\n]*?(?:[ (](pipe_t|queue_t)\b|@(\w+_block_invoke\w*)\()")
_SPACE = re.compile(r"addrspace\((\d+)\)")


def read_llvm(code: bytes, files: SourceFiles) -> Module:
    text = normalised(code.decode(errors="replace"))
    _refuse_absent_features(text)
    heads = list(_DEFINITION.finditer(text))
    before = text[: heads[0].start() + 1] if heads else text
    types = TypeTable(dict(_NAMED_TYPE.findall(before)))
    metadata = Metadata(dict(NODE.findall(text, heads[-1].end() if heads else 0)), files)
    variables, exports = _read_variables(before, types, metadata)
    defined = {head[2] for head in heads}
    scope = ModuleScope(types, metadata, variables, defined, files)

    bodies = {_function_name(head[2]): head for head in heads}
    bodies |= {_function_name(head[2]): head for head in heads if KERNEL_BODY in symbol_name(head[2][1:])}
    listed = dict(_listed_kernels(metadata))
    kernels = {
        _function_name(head[2]): _signature(head, scope, listed.get(head[2], {}))
        for head in heads
        if "spir_kernel" in head[1] or head[2] in listed
    }
    functions = {
        name: _read_function(
            name, head, text[head.end() : text.index("\n}", head.end())], scope, kernels.get(name)
        )
        for name, head in bodies.items()
    }
    internal = frozenset(name for name, head in bodies.items() if _INTERNAL.search(head[1]))
    return Module(functions, kernels, files.texts, exports, internal - kernels.keys())


def _refuse_absent_features(text: str) -> None:
    """clang takes pipes and device-side enqueue in OpenCL C 2.0, where they are not optional."""
    if found := _ABSENT_TYPE.search(text):
        raise Unreadable(absent_feature(found[1] or found[2]))


def _function_name(symbol: str) -> str:
    """clang makes each kernel a wrapper around a plain function. Here that function is the kernel."""
    return symbol_name(symbol[1:]).removeprefix(KERNEL_BODY)


def _read_variables(
    text: str, types: TypeTable, metadata: Metadata
) -> tuple[dict[str, Variable], dict[str, Variable]]:
    """Return the variables by their `@name`, and those that take part in linking by their name."""
    variables, exports = {}, {}
    contents: list[tuple[Variable, TypeLayout, str]] = []
    for symbol, keywords, kind, rest in _VARIABLE.findall(text):
        name = symbol_name(symbol[1:])
        if name in ("llvm.global_ctors", "llvm.global_dtors"):
            raise Unreadable(CONSTRUCTORS)
        if name.startswith("llvm."):
            continue
        if kind == "alias":
            raise Unreadable(f"`{name}` is an alias, which is not supported")
        space = SPACES.get(int(found[1]) if (found := _SPACE.search(keywords)) else 0)
        if space not in (Space.CONSTANT, Space.LOCAL, Space.GLOBAL):
            raise Unreadable(f"`{name}` is a program-scope variable outside global and constant memory")
        definition, *details = split(rest)
        layout, value = types.take(definition)
        detail = " ".join(details)
        align = int(found[1]) if (found := _ALIGN.search(detail)) else layout.align
        shown = "" if "private" in keywords else name.rpartition(".")[2]
        variables[symbol] = variable = Variable(shown, space or Space.LOCAL, layout.size, align)
        if node := dict(_ATTACHMENT.findall(detail)).get("dbg"):
            metadata.describe(variable, node)
        if space is not Space.LOCAL and value:
            contents.append((variable, layout, value))
        if space is not Space.LOCAL and not _INTERNAL.search(keywords):
            exports[name] = variable
    initialiser = LlvmInitialiser(types, variables)
    for variable, layout, value in contents:
        initialiser.fill(variable, layout, value)
    return variables, exports


def _formals(head: re.Match[str], types: TypeTable) -> tuple[list[FormalParameter], dict[str, str]]:
    """Return a function's parameters and the metadata that is attached to it."""
    end = closing(head[3], 0)
    formals = []
    for text in split(head[3][1 : end - 1]):
        if text == "...":
            raise Unreadable(f"`{plain_name(_function_name(head[2]))}` takes variable arguments")
        by_value = types[text.partition("byval(")[2]] if "byval(" in text else None
        align = int(found[1]) if (found := _ALIGN.search(text)) else 0
        formals.append(FormalParameter(text.rpartition(" ")[2], types[text], by_value, align))
    return formals, dict(_ATTACHMENT.findall(head[3], end))


def _read_function(
    name: str, head: re.Match[str], body: str, scope: ModuleScope, kernel: Signature | None
) -> Function:
    formals, attached = _formals(head, scope.types)
    returns = scope.types[without_attributes(_KEYWORDS.sub("", head[1], count=1))]
    declared = scope.metadata.declared(attached.get("dbg", ""))
    if not declared.line:
        declared = Position("", 0, 0, plain_name(name))
    return LlvmFunctionReader(scope, declared).read(name, formals, returns, body, kernel)


def _listed_kernels(metadata: Metadata) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """SPIR 1.2 describes kernels in a list of its own, where today's metadata hangs on the function."""
    for node in metadata.items("!opencl.kernels"):
        function, *facts = metadata.items(node)
        yield (
            function.rpartition(" ")[2],
            {items[0]: items[1:] for items in map(metadata.items, facts) if items},
        )


def _signature(head: re.Match[str], scope: ModuleScope, listed: dict[str, list[str]]) -> Signature:
    formals, attached = _formals(head, scope.types)
    facts = listed | {key: scope.metadata.items(node) for key, node in attached.items() if key != "dbg"}
    source_types = dict(enumerate(scope.metadata.parameter_types(attached.get("dbg", ""))))
    names, type_names, accesses, qualifiers = (
        dict(enumerate(facts.get(f"kernel_arg_{key}", ())))
        for key in ("name", "type", "access_qual", "type_qual")
    )
    if formals and not names:
        names = scope.metadata.parameter_names(attached.get("dbg", ""))
    parameters = [
        DeclaredParameter(
            names.get(n) or (f"arg{n}" if formal.name[1:].isdigit() else symbol_name(formal.name[1:])),
            formal.layout,
            formal.by_value,
            type_names.get(n, ""),
            source_types.get(n),
            accesses.get(n, ""),
            qualifiers.get(n, "").split(),
        )
        for n, formal in enumerate(formals)
    ]
    required, hint, sub_group_size = (
        [int(item.rpartition(" ")[2]) for item in facts.get(key, ())]
        for key in ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size")
    )
    hinted = facts.get("vec_type_hint")
    type_hint = spelled(scope.types[hinted[0]], signed=hinted[-1] != "i32 0") if hinted else ""
    return signature(_function_name(head[2]), parameters, required, hint, type_hint, sub_group_size)
