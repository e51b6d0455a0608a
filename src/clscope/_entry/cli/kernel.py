"""`clscope kernel`: runs kernels with no host program."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._debugger import OpenDebugger
from clscope._entry.cli.options import CommandParser, device_parser, parse
from clscope._session.session import INTERRUPTED, Session
from clscope._tools.launchfile.capture_format import is_capture
from clscope._tools.launchfile.running import run_file

_DESCRIPTION = """\
Run kernels with no host program. A FILE is an Oclgrind launch file (.sim), a capture that `clscope trace`
saved, or a bare program (.cl, .spv, .bc), whose kernels get generated arguments. Dumps go to standard output.

A folder, --jobs, --results or --scheduler makes a batch: each case runs apart and gives one JSON line."""


def main(argv: Sequence[str], front_end: OpenDebugger | None = None) -> int:
    settings, options = parse(_parser(), argv)
    if not options.files:
        raise UserError("name a launch file, as in `clscope kernel reduce.sim` (see `clscope kernel --help`)")
    if options.jobs is not None or options.results or options.scheduler or any(map(_is_batch, options.files)):
        from clscope._tools.batch.command import Batch, run_batch

        batch = Batch(
            options.files, options.jobs, options.results, options.scheduler, options.seed, options.global_mem
        )
        return run_batch(batch, settings)
    return _run_each(settings, options, front_end)


def _parser() -> CommandParser:
    parser = device_parser("kernel", "[options] FILE...", _DESCRIPTION)
    parser.add_argument("files", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-g", "--global-mem", action="store_true", help="dump all global memory at the end")
    batches = parser.add_argument_group("batches")
    batches.add_argument("--jobs", type=int, metavar="N", help="how many cases run at once")
    batches.add_argument(
        "--results", metavar="FILE", help="append the JSON lines here, and skip the cases it has"
    )
    batches.add_argument("--scheduler", metavar="ADDRESS", help="run the cases on this Dask cluster")
    batches.add_argument("--seed", type=int, default=0, metavar="N", help="for the arguments of bare source")
    return parser


def _is_batch(path: str) -> bool:
    return os.path.isdir(path) and not is_capture(path)


def _run_each(settings: Settings, options: argparse.Namespace, front_end: OpenDebugger | None) -> int:
    session = Session(settings, front_end=front_end)
    show_log = None if settings.quiet else sys.stderr.write
    status = 0
    try:
        with session.stopping_on_interrupt():
            for path in options.files:
                try:
                    output, dump_memory = sys.stdout.buffer, options.global_mem
                    run_file(
                        path,
                        session.device,
                        output,
                        seed=options.seed,
                        dump_memory=dump_memory,
                        show_log=show_log,
                    )
                except BrokenPipeError:  # whoever reads the dumps has seen enough, but the checks go on
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                except Exception as error:
                    session.device.fail(error, f"running {path}")
                if session.interrupted:
                    raise KeyboardInterrupt
    except KeyboardInterrupt:
        status = INTERRUPTED
    if not settings.plugins:  # whose open files may be closed only by the collector
        gc.freeze()  # or Python spends a sixth of a short run in collecting as it exits
    return session.close(status)
