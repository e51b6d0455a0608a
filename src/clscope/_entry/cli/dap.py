"""`clscope dap`: a debug adapter, which runs `clscope run` or `clscope kernel` for an editor."""

from __future__ import annotations

import signal
import sys
from collections.abc import Sequence

from clscope._base.errors import UserError
from clscope._debugger.dap.adapter import Adapter
from clscope._debugger.dap.configuration import Configuration
from clscope._debugger.dap.streams import StandardStreams
from clscope._entry.cli import kernel, run
from clscope._entry.cli.options import CommandParser
from clscope._session.session import INTERRUPTED

_DESCRIPTION = """\
Serve the Debug Adapter Protocol on standard input and output. An editor starts this command, and says in its
`launch` request which program or launch file to debug."""


def main(argv: Sequence[str]) -> int:
    CommandParser("dap", "", _DESCRIPTION).parse_args(argv)
    streams = StandardStreams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until there is a program to pass it to
    adapter = Adapter(streams.connection)
    try:
        configuration = adapter.wait_for_configuration()
        status = _debug(configuration, adapter) if configuration else None
    finally:
        streams.finish()
    adapter.finish(status)
    if adapter.problem:
        raise UserError(f"the input is not the Debug Adapter Protocol. {adapter.problem}")
    return 0


def _debug(chosen: Configuration, adapter: Adapter) -> int:
    """Run the program, and return its exit status. To end it early, the adapter sends SIGTERM."""
    options = ["--debug", *chosen.options]
    try:
        if chosen.is_launch_file:
            return kernel.main([*options, chosen.program], adapter.open_debugger)
        return run.main([*options, "--", chosen.program, *chosen.arguments], adapter.open_debugger)
    except UserError as error:
        print(f"clscope: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit:  # as after `--help`
        return 0
    finally:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
