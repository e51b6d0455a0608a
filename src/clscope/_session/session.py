"""A session: one device and its reports, from the first launch to the exit status."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO, cast

from clscope._base.errors import UserError
from clscope._base.exit_status import crashed
from clscope._base.settings import Settings
from clscope._debugger import OpenDebugger, open_debugger
from clscope._device.launch import Engine, EngineOptions
from clscope._device.profiles import profile_of
from clscope._findings.reports.reporter import Reporter
from clscope._session.device import Device, HostEvents, options_for

if TYPE_CHECKING:
    from clscope._engines.interpreter.plugins.hosting import PluginHost

INTERRUPTED = 128 + signal.SIGINT


class Session:
    """One run of clscope: a device, with its reporter and any debugger or plugins.

    Text goes to `stream`, if one is given, in place of standard error. A `front_end` takes the place of the
    debugger's page. Raises UserError if a report, the log, a suppressions file, the device's profile or a
    plugin cannot be used.
    """

    def __init__(
        self, settings: Settings, stream: TextIO | None = None, front_end: OpenDebugger | None = None
    ) -> None:
        if settings.debugging and (settings.plugins or settings.engine == "interpreter"):
            raise UserError("the debugger cannot be used with --plugins or --engine interpreter")
        profile_of(settings)  # so that a bad profile is refused before the program starts
        self.settings = settings
        self.reporter = Reporter(settings, stream)
        self.device = Device(settings, self._open_engine, self.reporter)
        self.interrupted = False
        self._debugger = None
        if settings.debugging:  # opened now, so that a port in use is refused before the program starts
            self._debugger = (front_end or open_debugger)(settings, options_for(settings))
            self.reporter.listeners.append(self._debugger.report)
            self.reporter.hazard_listeners.append(self._debugger.report)
        self._plugins: PluginHost | None = None
        if settings.plugins:
            from clscope._engines.interpreter.plugins import hosting, loading

            self._plugins = hosting.PluginHost(loading.load_plugins(settings.plugins), self.reporter.take)
            self.device.events = cast(HostEvents, self._plugins)
            self.reporter.listeners.append(self._plugins.found)

    def close(self, status: int = 0, *, used: bool = True) -> int:
        """Write the summary and the reports, and return the exit status.

        `status` is the program's own. `used` is False if the program never loaded the driver.
        """
        if self._plugins:
            try:
                self._plugins.close()
            except UserError as error:
                self.reporter.fail(error, "closing a plugin")
        self.device.close()
        result = self.reporter.close(status, used=used)
        if self._debugger:
            self._debugger.close(crashed=crashed(status))
        return result

    @contextmanager
    def stopping_on_interrupt(self) -> Iterator[None]:
        """Make Ctrl-C stop the running launch. With none running, or the second time, it raises as usual.

        Python runs a handler only once the main thread is back from native code, so a thread is woken too.
        """
        if self.settings.debugging:  # Ctrl-C is the debugger's
            yield
            return

        def handle(*_: object) -> None:
            again, self.interrupted = self.interrupted, True
            if not self.device.interrupt() or again:
                raise KeyboardInterrupt

        def listen() -> None:
            while numbers := os.read(read_end, 64):
                if signal.SIGINT in numbers:
                    self.device.interrupt()
            os.close(read_end)

        read_end, write_end = os.pipe()
        os.set_blocking(write_end, False)
        threading.Thread(target=listen, name="clscope interrupt", daemon=True).start()
        old_handler, old_wakeup = signal.signal(signal.SIGINT, handle), signal.set_wakeup_fd(write_end)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, old_handler)
            signal.set_wakeup_fd(old_wakeup)
            os.close(write_end)

    def _open_engine(self, options: EngineOptions, checked: bool) -> Engine:
        if checked and self._debugger:
            return self._debugger
        if self.settings.engine == "interpreter" or (checked and self._plugins):
            from clscope._engines.interpreter.engine import Interpreter

            return Interpreter(options, self._plugins if checked else None)
        from clscope._engines.compiled.engine import CompiledEngine

        return CompiledEngine(options)
