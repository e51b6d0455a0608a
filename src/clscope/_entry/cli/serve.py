"""The device process of a program that has loaded the driver without `clscope run`. The shim starts it."""

from __future__ import annotations

import os
import signal
import sys

from clscope._base.collector import collect_seldom
from clscope._base.errors import UserError
from clscope._base.settings import LIBRARY_DEFAULTS, from_environment
from clscope._host.device_server import DeviceServer

_EXITING_SECONDS = 5  # for the program's last process to say goodbye


def serve_alone(lifeline: int) -> None:
    """Serve the program that holds the other end of the socket `lifeline`, until it has ended."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)  # if one ends the program, there is still a report to write
    collect_seldom()
    try:
        settings = from_environment(os.environ, LIBRARY_DEFAULTS)
        served = DeviceServer(settings._replace(quiet=settings.quiet or not settings.checks))
    except UserError as error:
        sys.exit(f"clscope: error: {error}")
    served.start()
    served.server.serve_while_held(lifeline)
    served.server.wait_for_clients(_EXITING_SECONDS)
    served.close(report_leaks=served.server.said_goodbye)
    sys.stdout.flush()
    os._exit(0)
