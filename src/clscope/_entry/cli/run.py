"""`clscope run`: this process is the device, and the program is its child."""

from __future__ import annotations

import gc
import importlib
import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clscope._base.errors import UserError
from clscope._entry.cli.options import device_parser, parse_with_program
from clscope._host.shim.host_program import HostProgram
from clscope._host.shim.library import ADDRESS_VARIABLE, loader_variables
from clscope._host.shim.server import Server
from clscope._session.session import INTERRUPTED, Session

if TYPE_CHECKING:
    from clscope._host.opencl.driver import Driver

_DESCRIPTION = """\
Run any OpenCL program, and its child processes, on the checking device. The program needs no change: clscope
is the only platform that its ICD loader shows it. Findings go to standard error."""

_PATIENCE = 1.0  # seconds


def main(argv: Sequence[str]) -> int:
    parser = device_parser("run", "[options] [--] PROGRAM [ARGS]", _DESCRIPTION)
    settings, _, command = parse_with_program(parser, argv)
    if not command:
        raise UserError("name a program, as in `clscope run -- ./app input.dat` (see `clscope run --help`)")
    session, server = Session(settings), Server()
    try:
        variables = {**loader_variables(), ADDRESS_VARIABLE: server.address}
        program = HostProgram(command, variables, interruptible=not settings.interactive)
        if not settings.interactive:
            signal.signal(signal.SIGINT, lambda *_: _interrupt(session, program))
        try:
            driver = _serve(session, server)
            status = program.wait()
            _wait_for_children(session, server, program)
            if status <= 128:
                driver.report_leaks()
        except KeyboardInterrupt:  # under --interactive, with no launch to pause
            program.send(signal.SIGTERM)
            program.wait()
            status = INTERRUPTED
    finally:
        server.close()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.freeze()  # or Python takes seconds, as it exits, to go through the IR of hundreds of programs
    return session.close(status, used=server.processes > 0)


def _interrupt(session: Session, program: HostProgram) -> None:
    program.interrupt()
    session.device.interrupt()


def _serve(session: Session, server: Server) -> Driver:
    from clscope._host.opencl.driver import Driver  # only now, while the program is starting too

    driver = Driver(session.device)
    server.start(driver.connect)
    if session.settings.engine == "compiled":  # nothing else is to be done before the first launch
        importlib.import_module("clscope._engines.compiled.engine")
    return driver


def _wait_for_children(session: Session, server: Server, program: HostProgram) -> None:
    """A process that the program has left behind is checked to its end, unless a signal says to stop."""
    while not (server.wait_for_clients(_PATIENCE) or program.signalled):
        session.device.notice(
            "the program has ended; waiting for a process of its that still uses the device"
        )
