"""Launchers named `oclgrind` and `oclgrind-kernel`, for scripts that were written for Oclgrind.

They are not installed with the package, where they would hide the real ones: `clscope env --oclgrind` puts
them on the PATH. A launcher outlives an upgrade, so it names no private module: it runs `clscope oclgrind` or
`clscope oclgrind-kernel`, two commands that `--help` does not list.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress

from clscope._base.errors import UserError
from clscope._entry.cli import main as cli
from clscope._entry.cli.options import device_parser, parse, parse_with_program

_LAUNCHERS = {"oclgrind": "run", "oclgrind-kernel": "kernel"}
# As in Oclgrind: races and uninit are asked for, findings leave the status alone, and a clean run is silent.
_DEFAULTS = {"CLSCOPE_CHECK": "mem,type,divergence", "CLSCOPE_ERROR_EXITCODE": "0", "CLSCOPE_QUIET": "1"}


def launchers_folder() -> str:
    """Write the launchers for this installation of clscope, and return their folder."""
    import platformdirs

    installation = hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:12]
    folder = platformdirs.user_data_path("clscope") / f"launchers-{installation}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _LAUNCHERS:
            words = shlex.join([sys.executable, "-P", "-m", "clscope", name])
            draft = folder / f".{name}.{os.getpid()}"
            draft.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            draft.chmod(0o755)
            draft.replace(folder / name)  # another shell may be running the old one
    except OSError as error:
        raise UserError(f"cannot write the launchers in {folder}: {error.strerror}") from None
    return str(folder)


def launch(name: str, argv: Sequence[str]) -> int:
    """Do the work of the launcher with this name."""
    return main(_LAUNCHERS[name], argv)


def main(command: str, argv: Sequence[str]) -> int:
    """Run a command of clscope with Oclgrind's defaults."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    with suppress(UserError, OSError):  # the command itself says what is wrong
        _empty_the_log(command, argv)
    return cli.main([command, *argv])


def _empty_the_log(command: str, argv: Sequence[str]) -> None:
    """Oclgrind overwrites its log, and scripts take an empty one for a clean run."""
    parser = device_parser(command, "[options] ...", f"As `clscope {command}`, with Oclgrind's defaults.")
    if command == "kernel":
        parser.add_argument("files", nargs="*", help=argparse.SUPPRESS)
        parser.add_argument("-g", "--global-mem", action="store_true", help="dump all global memory")
    settings = (parse if command == "kernel" else parse_with_program)(parser, argv)[0]
    if settings.log:
        open(settings.log, "w").close()
