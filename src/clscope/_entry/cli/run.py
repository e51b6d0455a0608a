"""`clscope run`: this process is the device, and the program is its child."""

from __future__ import annotations

import gc
import importlib
import signal
from collections.abc import Sequence

from clscope._base.collector import collect_seldom
from clscope._base.errors import UserError
from clscope._debugger import OpenDebugger
from clscope._entry.cli.options import device_parser, parse_with_program
from clscope._host.device_server import DeviceServer
from clscope._host.shim.host_program import HostProgram
from clscope._host.shim.library import device_variables
from clscope._session.session import INTERRUPTED, Session

_DESCRIPTION = """\
Run any OpenCL program, and its child processes, on the checking device. The program needs no change: clscope
is the only platform that its ICD loader shows it. Findings go to standard error."""

_SECONDS_BEFORE_NOTICE = 1.0
# These libraries would otherwise load their programs as binaries, which `--fix` cannot change.
_BUILD_FROM_SOURCE = {"PYOPENCL_NO_CACHE": "1", "OPENCV_OPENCL_CACHE_ENABLE": "0"}


def main(argv: Sequence[str], front_end: OpenDebugger | None = None) -> int:
    parser = device_parser("run", "[options] [--] PROGRAM [ARGS]", _DESCRIPTION)
    settings, _, command = parse_with_program(parser, argv)
    if not command:
        raise UserError("name a program, as in `clscope run -- ./app input.dat` (see `clscope run --help`)")
    collect_seldom()
    served = DeviceServer(settings._replace(is_launcher=True), front_end=front_end)
    try:
        variables = device_variables(served.server.address)
        variables |= _BUILD_FROM_SOURCE if settings.fix else {}
        program = HostProgram(command, variables, interruptible=not settings.interactive)
    except UserError:
        served.server.close()
        raise
    if not settings.interactive:
        signal.signal(signal.SIGINT, lambda *_: _interrupt(served.session, program))
    try:
        served.start()
        if settings.engine == "compiled":  # nothing else is to be done before the first launch
            importlib.import_module("clscope._engines.compiled.engine")
        status = program.wait()
        _wait_for_children(served, program)
    except KeyboardInterrupt:  # under --interactive, with no launch to pause
        program.send(signal.SIGTERM)
        program.wait()
        status = INTERRUPTED
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.freeze()  # or Python takes seconds, as it exits, to go through the IR of hundreds of programs
    # A process that a signal has ended, or that is still running, has had no chance to release its objects.
    all_exited = status <= 128 and served.server.wait_for_clients(0)
    return served.close(status, report_leaks=all_exited)


def _interrupt(session: Session, program: HostProgram) -> None:
    program.interrupt()
    session.device.interrupt()


def _wait_for_children(served: DeviceServer, program: HostProgram) -> None:
    """A process that the program has left behind is checked to its end, unless a signal says to stop."""
    while not (served.server.wait_for_clients(_SECONDS_BEFORE_NOTICE) or program.signalled):
        served.session.device.notice(
            "the program has ended; waiting for a process of its that still uses the device"
        )
