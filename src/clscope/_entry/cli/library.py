"""`clscope path` and `clscope env`: for using the driver without `clscope run`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence

from clscope._base.settings import Settings, to_environment
from clscope._entry.cli.options import CommandParser, device_parser, parse
from clscope._host.shim.library import library_path, loader_variables

_PATH = """\
Print the path of the driver library. Preload it (LD_PRELOAD), link to it (-lclscope), or name it to an ICD
loader (OCL_ICD_VENDORS for ocl-icd, OCL_ICD_FILENAMES for Khronos's). On its own it checks nothing until
CLSCOPE_CHECK is set."""

_ENV = """\
Print shell exports that make every OpenCL program use the device, with these options:

  eval "$(clscope env --check all,api)"

Each program then has a device process and a summary of its own, and keeps its own exit status."""


def path(argv: Sequence[str]) -> int:
    CommandParser("path", "", _PATH).parse_args(argv)
    print(library_path())
    return 0


def env(argv: Sequence[str]) -> int:
    parser = device_parser("env", "[options]", _ENV)
    parser.add_argument(
        "--oclgrind", action="store_true", help="instead, put Oclgrind's commands on the PATH"
    )
    settings, options = parse(parser, argv)
    settings = settings._replace(
        reports=tuple(map(os.path.abspath, settings.reports)),
        suppressions=tuple(map(os.path.abspath, settings.suppressions)),
        plugins=tuple(os.path.abspath(name) if name.endswith(".py") else name for name in settings.plugins),
        write_suppressions=settings.write_suppressions and os.path.abspath(settings.write_suppressions),
        log=settings.log and os.path.abspath(settings.log),
    )
    variables: Mapping[str, str | None]
    if options.oclgrind:  # the launchers have Oclgrind's defaults, and set up the loader themselves
        from clscope._entry.cli.oclgrind import launchers_folder

        print(f'export PATH={shlex.quote(launchers_folder())}:"$PATH"')
        variables = to_environment(settings, Settings())
    else:
        variables = {**loader_variables(lasting=True), "CLSCOPE_CHECK": "none", **to_environment(settings)}
    for name, value in variables.items():
        print(f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}")
    return 0
