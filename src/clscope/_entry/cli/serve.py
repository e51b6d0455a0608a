"""The device process of a program that has loaded the driver without `clscope run`. The shim starts it."""

from __future__ import annotations

import os
import signal
import sys

from clscope._base.errors import UserError
from clscope._base.settings import LIBRARY_DEFAULTS, from_environment
from clscope._host.opencl.driver import Driver
from clscope._host.shim.server import Server
from clscope._session.session import Session


def serve_alone(lifeline: int) -> None:
    """Serve the program that holds the other end of the socket `lifeline`, until it has ended."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)  # if one ends the program, there is still a report to write
    try:
        settings = from_environment(os.environ, LIBRARY_DEFAULTS)
        session = Session(settings._replace(quiet=settings.quiet or not settings.checks))
    except UserError as error:
        sys.exit(f"clscope: error: {error}")
    server, driver = Server(), Driver(session.device)
    server.start(driver.connect)
    server.serve_while_held(lifeline)
    server.close(patience=5)
    if server.said_goodbye:
        driver.report_leaks()
    session.close()
    sys.stdout.flush()
    os._exit(0)
