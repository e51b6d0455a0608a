"""The one way to start a device that host programs can connect to."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from clscope._base.exit_status import crashed
from clscope._base.settings import Settings
from clscope._debugger import OpenDebugger
from clscope._host.shim.server import ShimServer
from clscope._session.session import Session

if TYPE_CHECKING:
    from clscope._host.opencl.driver import Driver


class DeviceServer:
    """A session, with the socket and the driver through which programs reach its device.

    The socket's address is there at once, and a program that connects waits until `start`. Raises UserError
    as `Session` does.
    """

    def __init__(
        self, settings: Settings, stream: TextIO | None = None, front_end: OpenDebugger | None = None
    ) -> None:
        self.session = Session(settings, stream, front_end)
        self.server = ShimServer()
        self._driver: Driver | None = None

    @property
    def used(self) -> bool:
        """Whether any process has connected."""
        return self.server.processes > 0

    def start(self) -> None:
        """Serve in the background. The driver is slow to import, so start the program first."""
        from clscope._host.opencl.driver import Driver

        self._driver = Driver(self.session.device)
        self.server.start(self._driver.connect)

    def close(self, status: int = 0, *, report_leaks: bool = False) -> int:
        """Stop serving, write the reports, and return the exit status. `status` is the program's own."""
        self.server.close()
        if report_leaks and self._driver:
            self._driver.report_leaks()
        if self._driver and crashed(status):
            self._driver.explain_crash()
        if self._driver and self.session.reporter.summary().why_unchecked:
            self._driver.report_last_probe()
        return self.session.close(status, used=self.used)
