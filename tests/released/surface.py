"""Describes the public surface of the installed clscope, through public means alone.

Run as a script, it prints the description as JSON. Every part is a mapping, so that a later release can be
required to hold all that an earlier one did, and still be free to add.
"""

import argparse
import contextlib
import importlib
import inspect
import io
import json
import os
from importlib.metadata import entry_points
from unittest import mock

COMMANDS = ("run", "kernel", "trace", "harden", "path", "env")
VARIABLE_PREFIXES = ("CLSCOPE_", "OCLGRIND_", "VODD_")
# Users receive objects of the other classes, and never make them.
CLASSES_THAT_USERS_MAKE = ("Local", "Uninitialized", "Plugin", "Position")
# Between them, these give each setting a value that it accepts and that is not its default.
SAMPLE_VALUES = ("/a.json", "127.0.0.1:7", "interpreter", "never", "mem", "7", "1")


def printed_by(*words):
    """Run `clscope WORDS...` in this process, and return its standard output."""
    (script,) = entry_points(group="console_scripts", name="clscope")
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
        script.load()(words)
    return output.getvalue()


def parameters(function):
    described = {}
    for position, (name, each) in enumerate(inspect.signature(function).parameters.items()):
        described[name] = each.kind.name.lower().replace("_", " ")
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            described[name] += f" {position}"
        if each.default is not each.empty:
            described[name] += ", optional"
    return described


def members(kind):
    names = {name for base in kind.__mro__ if base.__module__ != "builtins" for name in vars(base)}
    described = {}
    for name in sorted(names | set(inspect.get_annotations(kind))):
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            described[name] = parameters(member) if inspect.isfunction(member) else "attribute"
    if kind.__name__ in CLASSES_THAT_USERS_MAKE:
        described["()"] = parameters(kind)
    return described


def names(module_name):
    module = importlib.import_module(module_name)
    described = {}
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isclass(value):
            described[name] = members(value)
        else:
            described[name] = parameters(value) if callable(value) else type(value).__name__
    return described


def flags(command):
    """Return each flag of a command, the hidden ones too, with whether it takes a value."""
    patch = mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True)
    with patch as print_help, contextlib.suppress(SystemExit):
        printed_by(command, "--help")
    actions = print_help.call_args.args[0]._actions
    return {
        flag: "value" if each.nargs != 0 else "switch" for each in actions for flag in each.option_strings
    }


def exports(variable, value):
    """Return the settings that `clscope env` exports when it is given this variable."""
    with mock.patch.dict(os.environ, {variable: value}):
        lines = printed_by("env").splitlines()
    return {line.removeprefix("export ") for line in lines if line.startswith("export CLSCOPE_")}


def variables():
    """Find the variables that are named after a flag, and return the settings that `NAME=VALUE` changes."""
    usual = exports("UNRELATED", "1")
    described = {}
    for flag in ("--debug", *flags("run")):
        for prefix in VARIABLE_PREFIXES:
            variable = prefix + flag.lstrip("-").upper().replace("-", "_")
            for value in SAMPLE_VALUES:
                if changed := exports(variable, value) - usual:
                    described[f"{variable}={value}"] = sorted(changed)
                    break
    return described


def trace_controls():
    return dict.fromkeys(
        (line.split()[0] for line in printed_by("trace", "--controls").splitlines()), "control"
    )


def library():
    """Return the driver library's path within the package, which users put in files of their own."""
    package = os.path.dirname(importlib.import_module("clscope").__file__)
    return os.path.relpath(printed_by("path").strip(), package)


if __name__ == "__main__":
    surface = {
        "names": {module: names(module) for module in ("clscope", "clscope.plugins")},
        "flags": {command: flags(command) for command in COMMANDS},
        "variables": variables(),
        "trace_controls": trace_controls(),
        "library": library(),
    }
    print(json.dumps(surface, indent=1))
