"""`clscope harden`: rewrites a kernel so that it is memory-safe on any driver."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from clscope._cli.options import Parser
from clscope._errors import UserError
from clscope._frontend import limits
from clscope._harden.harden import default_extensions, harden, quoted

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
    words = iter(argv)  # argparse would take the value of --build-options for an option
    options = _parser().parse_args([f"{w}={next(words, '')}" if w == "--build-options" else w for w in words])
    hardened = harden(
        _read(options.file),
        name="<stdin>" if options.file == "-" else options.file,
        options=" ".join(options.compiler),
        report=options.reporting,
        webcl=options.webcl,
        extensions=_extensions(options),
    )
    sys.stderr.write(hardened.warnings)
    if options.json:
        _write(options.json, json.dumps(hardened.description, indent=2) + "\n")
    _write(options.output, hardened.source)
    return 0


def _parser() -> Parser:
    parser = Parser("harden", "[options] FILE.cl", _DESCRIPTION, _EPILOG)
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
    offered = set(default_extensions(options.webcl) if listed is None else listed.replace(",", " ").split())
    if unknown := sorted(set(options.disable) - offered):
        raise UserError(f"`{unknown[0]}` cannot be disabled: the extensions are {', '.join(sorted(offered))}")
    return offered - set(options.disable)


def _read(path: str) -> bytes:
    try:
        with open(0 if path == "-" else path, "rb") as file:
            return file.read(limits.SOURCE_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def _write(path: str, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    if path == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        Path(path).write_bytes(data)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
