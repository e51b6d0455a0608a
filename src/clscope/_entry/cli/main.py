"""The `clscope` command. It imports only the module of the command that is asked for."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence

from clscope._base.collector import collector_paused
from clscope._base.errors import UserError
from clscope._base.version import VERSION

# Each command with its module, its function there and its job.
_COMMANDS = {
    "run": ("run", "main", "run any OpenCL program, and its child processes, on the checking device"),
    "kernel": ("kernel", "main", "run kernels with no host program: launch files, captures or bare source"),
    "trace": ("trace", "main", "log, time, dump, inject and capture a program's calls, on any driver"),
    "harden": ("harden", "main", "rewrite a kernel so that it is memory-safe on any driver"),
    "device": ("device", "main", "list the devices that clscope can be, or record this machine's GPU as one"),
    "dap": ("dap", "main", "serve the debugger to an editor, by the Debug Adapter Protocol"),
    "path": (
        "library",
        "path",
        "print the driver library's path, for LD_PRELOAD, OCL_ICD_VENDORS or linking",
    ),
    "env": ("library", "env", "print shell exports that make every OpenCL program use the device"),
}

_HELP = """\
usage: clscope COMMAND [options] ...

An OpenCL device that watches every memory access. It reports races, divergent barriers, bad accesses
and uninitialised values at the source line.

commands:
{commands}

examples:
  clscope run -- ./app input.dat            check a program, unmodified
  clscope run --report out.html -- ./app    and write a page to share
  clscope run --debug -- python host.py     step through its kernels in a browser
  clscope kernel reduce.sim                 check one launch, described in a file

`clscope COMMAND --help` lists a command's options, and `clscope --version` prints the release.
"""


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except UserError as error:
        print(f"clscope: error: {str(error).rstrip()}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 141
    except Exception as error:
        from clscope._findings.reports.reporter import OUR_FAULT, describe_our_fault

        print(f"clscope: error: {describe_our_fault(error, f'running `{words[0]}`')}", file=sys.stderr)
        return OUR_FAULT
    return status


def _dispatch(words: list[str]) -> int:
    match words:
        case [command, *rest] if command in _COMMANDS:
            module, function, _ = _COMMANDS[command]
            with collector_paused():
                imported = importlib.import_module(f"clscope._entry.cli.{module}")
            status: int = getattr(imported, function)(rest)
            return status
        case ["oclgrind" | "oclgrind-kernel" as launcher, *rest]:
            return int(importlib.import_module("clscope._entry.cli.oclgrind").launch(launcher, rest))
        case ["help", command] if command in _COMMANDS:
            return _dispatch([command, "--help"])
        case ["-v" | "--version"]:
            print(f"clscope {VERSION}")
            return 0
        case [] | ["-h" | "--help" | "help", *_]:
            commands = "\n".join(f"  {name:8}{job}" for name, (_, _, job) in _COMMANDS.items())
            print(_HELP.format(commands=commands), end="", file=sys.stdout if words else sys.stderr)
            return 0 if words else 2
    raise UserError(f"there is no command `{words[0]}`. {_suggestion(words)}")


def _suggestion(words: list[str]) -> str:
    import difflib
    import shlex

    if close := difflib.get_close_matches(words[0], _COMMANDS, 1):
        return f"Did you mean `{close[0]}`?"
    command = "kernel" if words[-1].endswith((".sim", ".cl", ".spv", ".bc")) else "run"
    return f"Did you mean `clscope {command} {shlex.join(words)}`? `clscope --help` lists the commands."
