"""`clscope trace`: runs a program under the tracing layer. Its flags are `cliloader`'s."""

from __future__ import annotations

import argparse
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clscope._base.errors import UserError
from clscope._base.exit_status import crashed
from clscope._entry.cli.options import CommandParser
from clscope._host.shim.host_program import HostProgram
from clscope._host.shim.server import ShimServer
from clscope._host.shim.wire import TRACER_ADDRESS_VARIABLE
from clscope._tools.trace.controls import NO_LIMIT, Controls, config_files, describe_controls, read_controls
from clscope._tools.trace.dispatch import MakeFeature, TraceDispatcher
from clscope._tools.trace.features import FEATURES
from clscope._tools.trace.files import print_error
from clscope._tools.trace.loading import layer_variables, loader_lacks_layers
from clscope._tools.trace.process import TracedProcess

if TYPE_CHECKING:
    from clscope._findings.reports.reporter import Reporter

_DESCRIPTION = "Log, time, dump, inject and capture a program's OpenCL calls, on whichever driver it uses."
_EPILOG = """\
Every control is also a variable, as in CLI_BuildLogging=1, and a line of ~/clintercept.conf.
Files go to ~/CLIntercept_Dump/PROGRAM. The exit status is the program's own,
or 1 if that is 0 and --harden has findings."""

_TRACKING = " ".join(
    f"DevicePerformanceTime{what}Tracking" for what in ("KernelInfo", "GWS", "LWS", "Transfer")
)
_CHROME = "ChromePerformanceTiming"

# Each switch with the controls that it sets, and what it does.
_SWITCHES = {
    "logging": {
        "-c --call-logging": ("CallLogging", "log every call"),
        "-e --error-logging": ("ErrorLogging", "log each call that fails, and why"),
        "-b --build-logging": ("BuildLogging", "log each build, with the compiler's messages"),
        "-l --leak-checking": ("LeakChecking", "name each object that is never released"),
        "-ddiag --driver-diagnostics": ("ContextCallbackLogging", "log the driver's own messages"),
        "--tid": ("CallLoggingThreadId", "add the thread's id to logged calls"),
        "--demangle": ("DemangleKernelNames", "show C++ kernel names as they were written"),
        "-q --quiet": ("SuppressLogging", "write no log"),
    },
    "timing": {
        "-h --host-timing": ("HostPerformanceTiming", "report the time spent in each function"),
        "-d --device-timing": ("DevicePerformanceTiming", "report the device's time for each command"),
        "-dv --device-timing-verbose": (f"DevicePerformanceTiming {_TRACKING}", "the same, split by size"),
        "-ct --conditional-timing": ("PerformanceTimingConditional", "time only what the program marks"),
        "-ccl --chrome-call-logging": ("ChromeCallLogging", "put calls in a trace for Perfetto"),
        "-cdt --chrome-device-timeline": (_CHROME, "put commands in it, with a track for each queue"),
        "-ckt --chrome-kernel-timeline": (f"{_CHROME} {_CHROME}PerKernel", "or for each kernel"),
        "-cds --chrome-device-stages": (f"{_CHROME} {_CHROME}InStages", "show them queued and submitted too"),
    },
    "files": {
        "-dsrc --dump-source": ("DumpProgramSource", "save each program's source and options"),
        "-dspv --dump-spirv": ("DumpProgramSPIRV", "save each SPIR-V module"),
        "--dump-output-binaries": ("DumpProgramBinaries", "save each built binary"),
        "-f --output-to-file": ("LogToFile", "write the log and the report to files alone"),
        "--appendpid": ("AppendPid", "add the process id to the folder's name"),
    },
}
_POLLING_SECONDS = 0.2
_INTEL_ONLY = ("--mdapi-", "--metrics", "--dump-kernel-isa-binaries")
_CAPTURING = {"CaptureReplay": "1", "InitializeBuffers": "1"}


def main(argv: Sequence[str]) -> int:
    options, program = _parse(argv)
    if options.controls:
        for name, default, what in describe_controls():
            print(f"{name:40} {default:9} {what}")
        return 0
    if not program:
        raise UserError("name a program, as in `clscope trace -c -- ./app` (see `clscope trace --help`)")
    controls = _controls(_variables(options))
    preload = loader_lacks_layers() if options.preload is None else options.preload
    server = ShimServer()
    variables = {**layer_variables(preload=preload), TRACER_ADDRESS_VARIABLE: server.address}
    if options.debug:
        print_error("\n".join(f"{name}={value}" for name, value in variables.items()))
    reporter, hardening = _hardening(options)
    _serve(server, controls, (*FEATURES, *hardening))
    try:
        host = HostProgram(program, variables)
        signal.signal(signal.SIGINT, lambda *_: host.interrupt())  # the report is still written
        status = host.wait()
        while not (server.wait_for_clients(_POLLING_SECONDS) or host.signalled):
            continue  # a process that the program has left behind is traced to its end
    finally:
        server.close()
    if crashed(status) and not controls.SuppressLogging:
        print_error(f"warning: `{program[0]}` was ended by {signal.Signals(status - 128).name}")
    if not server.processes and not controls.SuppressLogging:
        hint = "" if preload else "; if it does use OpenCL, its ICD loader has no layers: try --preload"
        print_error(f"warning: no OpenCL call of `{program[0]}` reached the tracer{hint}")
    return reporter.close(status) if reporter else status


def _hardening(options: argparse.Namespace) -> tuple[Reporter | None, Sequence[MakeFeature]]:
    if not options.harden:
        if options.report:
            raise UserError("--report needs --harden: nothing else of `clscope trace` makes findings")
        return None, ()
    from clscope._base.settings import from_environment
    from clscope._findings.reports.reporter import Reporter
    from clscope._tools.trace.hardening import Hardening

    reporter = Reporter(from_environment(flags={"check": ["mem"], "report": options.report}))
    return reporter, [lambda process: Hardening(process, reporter)]


def serve_alone(lifeline: int) -> None:
    """Trace a program that has loaded the layer without the launcher."""
    try:
        controls = _controls({})
    except UserError as error:
        raise SystemExit(f"clscope: error: {error}") from None
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = ShimServer()
    _serve(server, controls, FEATURES)
    server.serve_while_held(lifeline)
    server.close()


def _serve(server: ShimServer, controls: Controls, features: Sequence[MakeFeature]) -> None:
    claimed: set[Path] = set()
    server.start(lambda greeting: TraceDispatcher(TracedProcess(greeting.pid, controls, claimed), features))


def _controls(flags: dict[str, str]) -> Controls:
    environment = {**os.environ, **{f"CLI_{name}": value for name, value in flags.items()}}
    controls, warnings = read_controls(environment, config_files())
    for warning in warnings:
        print_error(f"warning: {warning}")
    return controls


def _variables(options: argparse.Namespace) -> dict[str, str]:
    """Return the controls that the flags set."""
    chosen = {name: "1" for names in options.switches for name in names.split()}
    if "LogToFile" in chosen or "CLI_ReportToStderr" not in os.environ:
        chosen["ReportToStderr"] = str(int("LogToFile" not in chosen))
    if options.dump_dir:
        chosen["DumpDir"] = options.dump_dir
    if options.capture_enqueue is not None:
        if not 0 <= options.capture_enqueue < NO_LIMIT:
            raise UserError(f"--capture-enqueue takes an enqueue's number, not {options.capture_enqueue}")
        limits = ("CaptureReplayMinEnqueue", "CaptureReplayMaxEnqueue")
        chosen |= _CAPTURING | dict.fromkeys(limits, str(options.capture_enqueue))
    if options.capture_kernel:
        chosen |= _CAPTURING | {"CaptureReplayKernelName": options.capture_kernel}
        if "CLI_CaptureReplayNumKernelEnqueuesCapture" not in os.environ:
            chosen["CaptureReplayNumKernelEnqueuesCapture"] = "1"
    return chosen


def _parse(argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = CommandParser("trace", "[options] -- PROGRAM [ARGS]", _DESCRIPTION, _EPILOG, add_help=False)
    parser.add_argument("--help", action="help", help="show this (-h is host timing, as for cliloader)")
    parser.add_argument("--controls", action="store_true", help="list every control")
    parser.add_argument(
        "--preload", action="store_true", default=None, help="use LD_PRELOAD, whatever the loader"
    )
    parser.add_argument("--no-LD_PRELOAD", action="store_false", dest="preload", help="never use it")
    parser.add_argument("--no-LD_LIBRARY_PATH", action="store_true", help=argparse.SUPPRESS)  # never set
    parser.add_argument("--debug", action="store_true", help="show the variables that the program is given")
    parser.set_defaults(switches=[])
    for title, switches in _SWITCHES.items():
        group = parser.add_argument_group(title)
        for flags, (names, what) in switches.items():
            group.add_argument(*flags.split(), dest="switches", action="append_const", const=names, help=what)
    group.add_argument("--dump-dir", metavar="FOLDER", help="put all files here")
    group = parser.add_argument_group("capturing a launch for `clscope kernel`")
    group.add_argument("--capture-kernel", metavar="NAME", help="the first launch of this kernel")
    group.add_argument("--capture-enqueue", type=int, metavar="N", help="the launch that is enqueue N")
    group = parser.add_argument_group("checking bounds on the real driver")
    group.add_argument("--harden", action="store_true", help="confine every kernel, and report bad accesses")
    group.add_argument(
        "--report", action="append", default=[], metavar="FILE", help="write them as .json, .sarif or .html"
    )
    words, program = parser.split(argv)
    for word in words:
        if word.startswith(_INTEL_ONLY):
            raise UserError(f"{word} needs Intel's own tools, and is not supported")
    return parser.parse_args(words), program
