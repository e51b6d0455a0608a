"""`clscope harden`: rewrites a kernel so that it is memory-safe on any driver."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from clscope._base.errors import UserError
from clscope._compiler.frontend.options import parse_options, quoted
from clscope._entry.cli.options import CommandParser, join_dashed_values
from clscope._tools.harden.harden import harden, read_program
from clscope._tools.harden.target import default_extensions

_DESCRIPTION = """\
Rewrite OpenCL C so that every access stays inside its own object: a stray read gives zero, and a stray
write is dropped. Each kernel gains arguments for its buffers' sizes, which the output's opening comment
describes as JSON. FILE may be `-`, for standard input.

To harden a program that you cannot change, use `clscope trace --harden -- PROGRAM`."""
_EPILOG = "Exit status: 0, or 2 if the program does not compile or cannot be shown to be safe."
_COMPILER_FLAGS = {
    "-D": ("NAME[=VALUE]", "define a macro"),
    "-U": ("NAME", "undefine a macro"),
    "-I": ("FOLDER", "look for headers here"),
    "-include": ("FILE", "read this file ahead of the source"),
}


def main(argv: Sequence[str]) -> int:
    options = _parser().parse_args(join_dashed_values(argv))
    for path in filter(None, (options.output, options.json)):
        if "-" not in (path, options.file) and os.path.realpath(path) == os.path.realpath(options.file):
            raise UserError(f"{path} is the input, and would be lost; name another file for the output")
    hardened = harden(
        read_program(0 if options.file == "-" else options.file),
        name="<stdin>" if options.file == "-" else options.file,
        options=" ".join(options.compiler),
        report=options.reporting,
        webcl=options.webcl,
        extensions=_extensions(options),
    )
    sys.stderr.write(hardened.warnings)
    if not hardened.description["kernels"]:
        print("clscope: warning: the source has no kernel", file=sys.stderr)
    if options.json:
        _write(options.json, json.dumps(hardened.description, indent=2) + "\n")
    _write(options.output, hardened.source)
    return 0


def _parser() -> CommandParser:
    parser = CommandParser("harden", "[options] FILE.cl", _DESCRIPTION, _EPILOG)
    add = parser.add_argument
    add("file", metavar="FILE.cl", help=argparse.SUPPRESS)
    add("-o", "--output", metavar="OUT.cl", default="-", help="write here, not to standard output")
    add("--json", metavar="FILE", help="also write the description of the arguments here")
    add("--reporting", action="store_true", help="kernels record their bad accesses in a buffer")
    add("--webcl", action="store_true", help="the WebCL Validator's header, arguments and restrictions")
    add = parser.add_argument_group("compiling").add_argument
    for flag, (metavar, help) in _COMPILER_FLAGS.items():
        add(flag, dest="compiler", action="append", type=_after(flag), default=[], metavar=metavar, help=help)
    add(
        "--build-options",
        dest="compiler",
        action="append",
        metavar="OPTIONS",
        help="options as clBuildProgram takes them",
    )
    add("--extensions", metavar="LIST", help="the target device's extensions, for the program's #ifdefs")
    add("--disable", action="append", default=[], metavar="EXTENSION", help="take one extension away")
    return parser


def _after(flag: str) -> Callable[[str], str]:
    return lambda value: f"{flag} {quoted(value)}"


def _extensions(options: argparse.Namespace) -> set[str]:
    listed = options.extensions
    usual = default_extensions(parse_options(" ".join(options.compiler)), webcl=options.webcl)
    offered = set(usual if listed is None else listed.replace(",", " ").split())
    if unknown := sorted(set(options.disable) - offered):
        raise UserError(f"`{unknown[0]}` cannot be disabled: the extensions are {', '.join(sorted(offered))}")
    return offered - set(options.disable)


def _write(path: str, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    if path == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        Path(path).write_bytes(data)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
