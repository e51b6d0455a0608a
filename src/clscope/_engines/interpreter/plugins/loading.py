"""Finds and loads users' plugins, and words the error when one fails."""

from __future__ import annotations

import os
import runpy
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points

from clscope._base import PACKAGE_FOLDER
from clscope._base.errors import UserError
from clscope.plugins import Plugin

ENTRY_POINTS = "clscope.plugins"
_MODULE_NAME = "clscope_plugin"
_EVENTS = [name for name in vars(Plugin) if not name.startswith("_") and name != "report"]


class PluginError(UserError):
    """A plugin cannot be loaded, or has raised an exception."""


def plugin_failure(plugin: str, doing: str, error: BaseException) -> PluginError:
    """Return the error for a plugin's exception, with the traceback of the plugin's own code."""
    ours = (PACKAGE_FOLDER + os.sep, "<frozen ")
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)
    ]
    calls = "".join(f"\n  at {each.filename}:{each.lineno}: {each.line}" for each in reversed(frames[-8:]))
    return PluginError(f"The plugin `{plugin}` failed {doing}: {type(error).__name__}: {error}{calls}")


def load_plugins(names: Sequence[str]) -> list[Plugin]:
    """Make the plugins that each name stands for: a Python file, or an installed entry point."""
    plugins = []
    for name in names:
        for kind in _defined_in(name) if name.endswith(".py") else [_installed_as(name)]:
            with _loading(kind.__name__):
                plugins.append(kind())
            if all(getattr(kind, event) is getattr(Plugin, event) for event in _EVENTS):
                raise PluginError(
                    f"The plugin `{kind.__name__}` would hear nothing: it has none of the methods "
                    f"{', '.join(_EVENTS)}."
                )
    return plugins


@contextmanager
def _loading(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise plugin_failure(plugin, "to load", error) from error


def _defined_in(path: str) -> list[type[Plugin]]:
    with _loading(path):
        members = runpy.run_path(path, run_name=_MODULE_NAME)
    kinds = [
        member
        for name, member in members.items()
        if isinstance(member, type) and issubclass(member, Plugin)
        if member.__module__ == _MODULE_NAME and not name.startswith("_")
    ]
    if not kinds:
        raise PluginError(f"The plugin file {path} defines no subclass of clscope.plugins.Plugin.")
    return kinds


def _installed_as(name: str) -> type[Plugin]:
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        raise PluginError(
            f"The plugin `{name}` is neither a .py file nor an entry point in the group {ENTRY_POINTS} "
            f"(installed: {', '.join(sorted(installed.names)) or 'none'})."
        )
    with _loading(name):
        kind = installed[name].load()
    if not (isinstance(kind, type) and issubclass(kind, Plugin)):
        raise PluginError(f"The entry point `{name}` is not a subclass of clscope.plugins.Plugin.")
    return kind
