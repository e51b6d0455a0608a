"""Builds a program and launches its kernels, inside the caller's process."""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Literal

import numpy as np

from clscope._base.errors import UserError
from clscope._base.settings import Settings, from_environment
from clscope._compiler.frontend.binary import is_binary
from clscope._compiler.frontend.build import UNNAMED, BuiltProgram, link, read_binary
from clscope._device import building, program
from clscope._device.launch import Range
from clscope._device.launch_builder import LaunchBuilder
from clscope._device.limits import limits_of
from clscope._device.profiles import dialect_of, profile_of
from clscope._device.profiles.choosing import with_profile_inside
from clscope._entry.python_api.arguments import BoundArguments
from clscope._entry.python_api.results import Result, make_result
from clscope._session.session import Session

Size = int | Sequence[int]


class Program:
    """A built program, as `build` returns it."""

    def __init__(
        self, make: Callable[[Settings], BuiltProgram], settings: Settings, device: str | None
    ) -> None:
        self._make, self._settings = make, settings
        self._device = device
        built = make(settings)
        self._program, self._log = program.LinkedProgram(built.module, built.digest, built.recipes), built.log
        self._builds = {dialect_of(profile_of(settings)): self._program}

    def __repr__(self) -> str:
        return f"<clscope.Program with kernels {self.kernels}>"

    @property
    def kernels(self) -> tuple[str, ...]:
        """The names of its kernels."""
        return tuple(self._program.module.kernels)

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self._log

    def launch(
        self,
        kernel: str,
        global_size: Size,
        local_size: Size | None,
        *arguments: object,
        check: str | Sequence[str] | None = None,
        strict: bool | None = None,
        threads: int | None = None,
        timeout: float | None = None,
        engine: Literal["compiled", "interpreter"] | None = None,
        device: str | os.PathLike[str] | None = None,
        sub_group_size: int | None = None,
        lockstep: bool | None = None,
        schedules: int | None = None,
        schedule: int | None = None,
        debug: bool = False,
        svm: Sequence[object] = (),
    ) -> Result:
        """Run a kernel, and leave its results in the arrays among `arguments`.

        The keywords mean what the command line's options do, and default to the CLSCOPE_ variables. With
        `debug`, the call prints the debugger's address, and returns once the launch has been run there.
        `svm` has the arrays whose addresses the kernel may find in memory, or leave there.
        """
        flags = {
            "check": check if check is None or isinstance(check, str) else ",".join(check),
            "strict": strict,
            "threads": threads,
            "timeout": timeout,
            "engine": engine,
            "device": self._device if device is None else os.fspath(device),
            "sub-group-size": sub_group_size,
            "lockstep": lockstep,
            "schedules": schedules,
            "schedule": schedule,
            "debug": debug or None,
        }
        texts = {name: [str(value)] for name, value in flags.items() if value is not None}
        try:
            settings = with_profile_inside(from_environment(flags=texts))._replace(
                reports=(), write_suppressions=""
            )
            builder = LaunchBuilder(self._built_for(settings), kernel, limits_of(settings))
            range = choose_range(builder, global_size, local_size)
            session = Session(settings, io.StringIO())
        except UserError as error:
            raise ValueError(str(error)) from None
        try:
            binding = BoundArguments(builder.signature, arguments, session.device, svm)
            launch = builder.build(range, binding.arguments, binding.other_svm)
            on_main_thread = threading.current_thread() is threading.main_thread()
            with session.stopping_on_interrupt() if on_main_thread else nullcontext():
                outcome = session.device.run(launch)
            binding.download()
        except UserError as error:
            raise ValueError(str(error)) from None
        finally:
            session.close()
        summary = session.reporter.summary()
        result = make_result(summary, outcome.output, finished=outcome.failure is None)
        if session.interrupted:
            raise KeyboardInterrupt(str(result))
        if summary.errors:
            raise RuntimeError("\n".join(summary.errors))
        return result

    def _built_for(self, settings: Settings) -> program.LinkedProgram:
        """Return the program as a device builds it. Another device may define other macros."""
        dialect = dialect_of(profile_of(settings))
        if dialect not in self._builds:
            built = self._make(self._settings._replace(device=settings.device))
            self._builds[dialect] = program.LinkedProgram(built.module, built.digest, built.recipes)
        return self._builds[dialect]


def build(
    source: str | bytes | os.PathLike[str],
    options: str = "",
    *,
    name: str = UNNAMED,
    device: str | os.PathLike[str] | None = None,
) -> Program:
    """Build OpenCL C or SPIR-V, or the file at a `Path` that holds either. Raises `BuildError` with the log.

    `options` are those of clBuildProgram. `name` is what findings call source that is given as text.
    `device` is as for `--device`, and defaults to CLSCOPE_DEVICE. It is the default of each launch too.
    """
    variables = {"CLSCOPE_DEVICE": os.environ.get("CLSCOPE_DEVICE", "")}  # no other one changes a build here
    flags = {} if device is None else {"device": [os.fspath(device)]}
    try:
        settings = with_profile_inside(from_environment(variables, Settings(build_options=options), flags))
    except UserError as error:
        raise ValueError(str(error)) from None
    if isinstance(source, str) and "\n" not in source and os.path.isfile(source):
        raise TypeError(f"a str is source; to build the file, pass Path({source!r})")

    def make(settings: Settings) -> BuiltProgram:
        if isinstance(source, bytes) and is_binary(source):
            return link([read_binary(source)])
        if isinstance(source, os.PathLike):
            return building.build_file(os.fspath(source), settings)
        return building.build_source(source, settings, name)

    return Program(make, settings, None if device is None else settings.device)


def choose_range(builder: LaunchBuilder, global_size: Size, local_size: Size | None) -> Range:
    """Return the range for sizes as the Python API takes them."""
    return builder.choose_range(_extents(global_size), () if local_size is None else _extents(local_size))


def _extents(size: Size) -> list[int]:
    extents: list[int] = np.ravel(size).tolist()
    if not all(isinstance(each, int) for each in extents):
        raise TypeError(f"a size is a whole number or a tuple of them, not {size!r}")
    return extents
