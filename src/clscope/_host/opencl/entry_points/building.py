"""Building, compiling and linking programs. Each is done, and its callback made, before the call returns."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence

from clscope._base.constants import BuildStatus, Status
from clscope._base.errors import BuildError, OptionsError, UserError
from clscope._base.words import counted
from clscope._compiler.frontend import build
from clscope._compiler.frontend.options import parse_link_options
from clscope._device import building
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.contexts import check_callback
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.programs import ProgramObject

# The codes for wrong options, and for any other failure.
_BUILD = Status.INVALID_BUILD_OPTIONS, Status.BUILD_PROGRAM_FAILURE
_COMPILE = Status.INVALID_COMPILER_OPTIONS, Status.COMPILE_PROGRAM_FAILURE
_LINK = Status.INVALID_LINKER_OPTIONS, Status.LINK_PROGRAM_FAILURE

_working_directory = threading.Lock()


@contextlib.contextmanager
def _in_directory(path: str) -> Iterator[None]:
    """Work in the host's directory for a while, since relative paths to headers start from there."""
    with _working_directory, contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # either folder may have been removed
            if path != os.getcwd():
                stack.enter_context(contextlib.chdir(path))
        yield


def _make(
    call: ApiCall,
    program: ProgramObject,
    options: str,
    make: Callable[[], build.BuiltProgram],
    codes: tuple[Status, Status],
    callback: Sequence[int],
) -> None:
    device, (function, user_data) = call.process.device, callback
    program.status, program.options, program.log = BuildStatus.BUILD_IN_PROGRESS, options, ""
    program.built, program.executable, failure = program.given, None, None
    wrong_options, other_failure = codes
    directory = call.host.directory()
    try:
        with _in_directory(directory):
            built = make()
        if built.kind == "executable":
            program.executable = building.load(built, device.settings, device.notice)
        program.built, program.log, program.status = built, built.log, BuildStatus.BUILD_SUCCESS
    except Exception as error:
        log = str(error) if isinstance(error, BuildError) else device.fail(error, "building a program")
        program.log, program.status = log.rstrip() + "\n", BuildStatus.BUILD_ERROR
        reason, *others = [line for line in log.splitlines() if "error:" in line] or [log.strip()]
        status = wrong_options if isinstance(error, OptionsError) else other_failure
        notes = (f"the build log has {counted(len(others), 'more error')}",) if others else ()
        failure = ApiError(status, reason, notes=notes)
    if function:
        call.host.invoke(function, program.handle, user_data)
    if failure:
        raise failure


def _check_can_build(
    call: ApiCall, program: ProgramObject, count: int, devices: int, callback: Sequence[int]
) -> None:
    call.check_devices(count, devices)
    check_callback(*callback)
    if program.status == BuildStatus.BUILD_IN_PROGRESS:
        raise InvalidOperation("the program is being built by another thread")
    if program.holders:
        raise InvalidOperation("the program has kernels that have not been released")


def _all_options(call: ApiCall, options: str) -> str:
    return f"{options} {call.settings.build_options}".strip()


@entry_point
def clBuildProgram(
    call: ApiCall, program: ProgramObject, count: int, devices: int, address: int, *callback: int
) -> None:
    _check_can_build(call, program, count, devices, callback)
    source, given, options = program.source, program.given, call.text(address)
    if source is None and not given:
        raise InvalidOperation("the program was made by linking, and has neither source nor a binary")

    def make() -> build.BuiltProgram:
        if given:
            return build.link(
                [
                    build.with_options(
                        program.specialised(), options, building.compiler(call.settings)["dialect"]
                    )
                ]
            )
        compiler = building.compiler(call.settings)
        return build.build_source(source or b"", _all_options(call, options), **compiler)

    _make(call, program, options, make, _BUILD, callback)


@entry_point
def clCompileProgram(
    call: ApiCall, program: ProgramObject, count: int, devices: int, address: int, *args: int
) -> None:
    header_count, header_programs, header_names, *callback = args
    _check_can_build(call, program, count, devices, callback)
    names = call.array(header_count, header_names, "header_include_names")
    handles = call.array(header_count, header_programs, "input_headers")
    headers: dict[str, bytes] = {}
    for index, (name, handle) in enumerate(zip(names, handles, strict=True)):
        header = call.process.objects.find(handle, ProgramObject, f"input_headers[{index}]")
        if header.source is None or not name:
            raise InvalidOperation(f"header {index} has no source, or no name")
        headers.setdefault(call.text(name), header.source)
    source, given, options = program.source, program.given, call.text(address)
    if source is None and not (given and (program.il or "spir" in options)):
        raise InvalidOperation("the program has no source")

    def make() -> build.BuiltProgram:
        if given:
            return build.with_options(
                program.specialised(), options, building.compiler(call.settings)["dialect"]
            )
        compiler = building.compiler(call.settings)
        return build.compile_source(source or b"", _all_options(call, options), headers=headers, **compiler)

    _make(call, program, options, make, _COMPILE, callback)


@entry_point
def clLinkProgram(
    call: ApiCall, context: Context, count: int, devices: int, address: int, *args: int
) -> ProgramObject:
    input_count, input_programs, *callback = args
    call.check_devices(count, devices)
    check_callback(*callback)
    if not (input_count and input_programs):
        raise InvalidValue("`input_programs` is NULL or empty")
    inputs, options = [], call.text(address)
    for index, handle in enumerate(call.host.words(input_programs, input_count)):
        built = call.process.objects.find(handle, ProgramObject, f"input_programs[{index}]").built
        if not built or built.kind == "executable":
            raise InvalidOperation(f"`input_programs[{index}]` is neither a compiled object nor a library")
        inputs.append(built)
    try:
        parse_link_options(options)
    except UserError as error:
        raise ApiError(_LINK[0], str(error)) from None
    program = call.add(ProgramObject(context))
    try:
        _make(call, program, options, lambda: build.link(inputs, options), _LINK, callback)
    except ApiError as error:
        error.result = program.handle  # for its log
        raise
    return program
