"""The debugger: a session that replays launches, and its front ends: a page, a terminal and an editor."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from clscope._base.errors import UserError

if TYPE_CHECKING:
    from clscope._base.settings import Settings
    from clscope._debugger.debugger import Debugger
    from clscope._device.launch import EngineOptions

OpenDebugger = Callable[["Settings", "EngineOptions"], "Debugger"]


def open_debugger(settings: Settings, options: EngineOptions) -> Debugger:
    """Raises UserError if the page cannot be served where the settings say."""
    if not settings.interactive:
        from clscope._debugger.web.debugger import WebDebugger

        return WebDebugger(settings, options)
    if settings.debug:
        raise UserError("--interactive debugs in the terminal and --debug in a browser: choose one")
    from clscope._debugger.terminal.debugger import TerminalDebugger

    return TerminalDebugger(settings, options)
