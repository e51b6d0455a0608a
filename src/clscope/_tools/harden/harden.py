"""Hardens a program: preprocess, vet, parse, find the pointers' provenance, rewrite, and audit the result."""

from __future__ import annotations

import codecs
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from clscope._base.errors import BuildError
from clscope._compiler.frontend import limits
from clscope._compiler.frontend.binary import is_binary
from clscope._compiler.frontend.build import build_source
from clscope._compiler.frontend.options import (
    CompileOptions,
    parse_options,
    quoted,
)
from clscope._compiler.frontend.units import UNNAMED
from clscope._tools.harden import policy
from clscope._tools.harden import webcl as webcl_policy
from clscope._tools.harden.audit import audit
from clscope._tools.harden.describe import describe, header
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.preprocess import name_types, preprocess, run_with_header
from clscope._tools.harden.program import ParsedProgram
from clscope._tools.harden.result import Hardened
from clscope._tools.harden.rewrite import rewrite
from clscope._tools.harden.syntax import SyntaxTree
from clscope._tools.harden.target import Target, target_for
from clscope._tools.harden.text import OriginalLine
from clscope._tools.harden.tree_dump import DEEPEST, too_deep

_STACK_DEPTH = 10 * DEEPEST  # a level of the tree takes a few calls
_DEEP = threading.RLock()


def harden(
    source: str | bytes | os.PathLike[str],
    *,
    name: str = UNNAMED,
    options: str | Sequence[str] = (),
    headers: Mapping[str, bytes] | None = None,
    report: bool = False,
    webcl: bool = False,
    extensions: Iterable[str] | None = None,
    offsets: bool = False,
) -> Hardened:
    """Rewrite OpenCL C, or the file at a `Path`, so that it cannot leave its memory, or raise `BuildError`.

    `options` are those of clBuildProgram, as one string or as words, and `headers` are found by their names.
    With `report`, each kernel takes a buffer in which it records bad accesses. `webcl` gives the WebCL
    Validator's arguments, header and restrictions. `extensions` are the target device's, for `#ifdef`s.
    With `offsets`, a kernel is also told how far into its memory each global pointer is, as SVM needs.
    """
    if isinstance(source, os.PathLike):
        name = os.fspath(source)
        source = read_program(name)
    if isinstance(extensions, str):
        extensions = extensions.replace(",", " ").split()
    data = source.encode(errors="surrogateescape") if isinstance(source, str) else source
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BuildError(f"{name}:1:1: error: the source is UTF-16; save it as UTF-8")
    if is_binary(data):
        raise BuildError(f"{name}: error: this is a compiled program, and only OpenCL C can be hardened")
    data = data.removeprefix(codecs.BOM_UTF8)
    parsed = parse_options(options if isinstance(options, str) else " ".join(map(quoted, options)))
    target = target_for(parsed, extensions, name, webcl=webcl)
    parsed = parsed._replace(dialect=target.dialect())
    if webcl:
        webcl_policy.refuse_includes(data, name)
    text = preprocess(data, parsed, name, target.macros(), headers or {})
    if webcl:
        policy.refuse(text, webcl_policy.text_objections(text, target.offers))
    builtins = webcl_policy.declarations() if webcl else ""
    # The original is compiled too, so that errors and warnings are shown in the author's own text.
    log = run_with_header(data, target.macros() + builtins, ["-fsyntax-only"], parsed, name, headers).log
    text = name_types(policy.vetted(text))
    with _deep_stack(name):
        syntax = SyntaxTree(text, parsed, name, builtins)
        if plainer := syntax.without_selections():
            text, syntax = plainer, SyntaxTree(plainer, parsed, name, builtins)
        program = ParsedProgram(syntax)
        policy.refuse(
            text, [*policy.objections(program), *(webcl_policy.objections(program) if webcl else ())]
        )
        defined = {word.partition("=")[0] for word in parsed.arguments}
        plan = RewritePlan(
            program,
            target,
            report=report,
            webcl=webcl,
            offsets=offsets,
            clear_local="cl_khr_initialize_memory" not in defined,
        )
        lines = rewrite(plan)
        description = describe(plan)
    output = "".join(f"{line}\n" for line, _ in lines).encode("latin-1")
    _check(output, parsed, target, [origin for _, origin in lines])
    return Hardened(
        header(description) + output.decode(errors="surrogateescape"),
        description,
        "" if parsed.quiet else log,
    )


def read_program(path: str | int) -> bytes:
    """Return a file's bytes, or enough of them to show that it is past the limit."""
    try:
        with open(path, "rb") as file:
            return file.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise BuildError(f"{path}: {error.strerror}") from None


def _check(output: bytes, options: CompileOptions, target: Target, origins: list[OriginalLine]) -> None:
    dialect = " ".join(word for word in options.arguments if word == "-cl-single-precision-constant")
    try:
        module = build_source(
            output, f"-w {dialect} {target.language_option}", dialect=options.dialect
        ).module
    except BuildError as error:
        found = re.search(rf"^{UNNAMED}:(\d+):[\d:]* (?:fatal )?error: (.*)", str(error), re.MULTILINE)
        file, line = origins[min(int(found[1]), len(origins)) - 1] if found else origins[0]
        reason = found[2] if found else str(error).strip()
        raise BuildError(f"{file}:{line}: error: this cannot be hardened: {reason}\n") from None
    audit(module, origins)


@contextmanager
def _deep_stack(name: str) -> Iterator[None]:
    """Allow the recursion that a long chain of operators needs."""
    with _DEEP:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _STACK_DEPTH))
        try:
            yield
        except RecursionError:
            raise too_deep(name) from None
        finally:
            sys.setrecursionlimit(usual)
