"""Making programs, and asking about them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from clscope._base.constants import BinaryType, BuildInfo, ProgramInfo, Status
from clscope._base.errors import BuildError
from clscope._base.words import counted
from clscope._compiler.frontend import binary, build, limits
from clscope._device import building
from clscope._device.profiles import profile_of, support_of
from clscope._host.opencl.answers import string, uint, words
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.entry_points.registry import entry_point
from clscope._host.opencl.errors import ApiError, InvalidOperation, InvalidValue
from clscope._host.opencl.objects.base import Context
from clscope._host.opencl.objects.programs import ProgramObject

_BINARY_TYPES = {
    "object": BinaryType.PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    "library": BinaryType.PROGRAM_BINARY_TYPE_LIBRARY,
    "executable": BinaryType.PROGRAM_BINARY_TYPE_EXECUTABLE,
}


def _read(call: ApiCall, address: int, size: int) -> bytes:
    if size > limits.BINARY_BYTES:
        raise InvalidValue(f"a length of {size:,} bytes is past the limit of {limits.BINARY_BYTES >> 20} MiB")
    return call.host.read(address, size)


@entry_point
def clCreateProgramWithSource(
    call: ApiCall, context: Context, count: int, strings: int, lengths: int
) -> ProgramObject:
    if not (count and strings):
        raise InvalidValue("`strings` is NULL or empty")
    addresses = call.host.words(strings, count)
    if not all(addresses):
        raise InvalidValue(f"`strings[{addresses.index(0)}]` is NULL")
    parts = zip(addresses, call.host.words(lengths, count) if lengths else [0] * count, strict=True)
    program = ProgramObject(context)
    # Hosts often count a string's closing zero in its length.
    program.source = b"".join(
        _read(call, at, n).rstrip(b"\0") if n else call.host.string(at) for at, n in parts
    )
    return call.add(program)


@entry_point
def clCreateProgramWithBinary(
    call: ApiCall, context: Context, count: int, devices: int, lengths: int, binaries: int, statuses: int
) -> ProgramObject:
    if not (count and devices):
        raise InvalidValue("no device is given")
    call.check_devices(count, devices)
    if not (lengths and binaries):
        raise InvalidValue("`lengths` or `binaries` is NULL")
    program = ProgramObject(context)
    try:
        (address,), (size,) = call.host.words(binaries, 1), call.host.words(lengths, 1)
        if not (address and size):
            raise InvalidValue("the binary is NULL or empty")
        program.given = program.built = _read_binary(_read(call, address, size), Status.INVALID_BINARY)
    except ApiError as error:
        call.put(statuses, uint(error.status) * count)
        raise
    call.put(statuses, uint(Status.SUCCESS) * count)
    if program.given.kind == "executable":  # other drivers let a host leave out the build
        with suppress(BuildError):  # which the build, or the first kernel, then reports
            program.executable = building.load(program.given, call.settings, call.device.notice)
    return call.add(program)


@entry_point
def clCreateProgramWithIL(call: ApiCall, context: Context, address: int, size: int) -> ProgramObject:
    if not (address and size):
        raise InvalidValue("`il` is NULL or empty")
    if not (versions := support_of(profile := profile_of(call.settings)).spirv_versions):
        raise InvalidOperation(f"{profile.name} takes no SPIR-V")
    program = ProgramObject(context)
    program.il = _read(call, address, size)
    if not binary.is_binary(program.il):
        raise InvalidValue("`il` is neither SPIR-V nor LLVM bitcode")
    try:
        program.given = _read_binary(program.il, Status.INVALID_VALUE)
        if profile.spirv_versions is not None and binary.is_spirv(program.il):
            _check_version(program.il, versions)
    except ApiError as error:
        call.device.notice(f"{call.name}: {error}")  # there is no program to hold a log
        raise
    return call.add(program)


def _check_version(module: bytes, offered: Sequence[str]) -> None:
    from clscope._compiler.readers.spirv.words import version_of

    if (version := "{}.{}".format(*version_of(module))) > max(offered):
        raise InvalidValue(f"the module is SPIR-V {version}, and the device takes up to {max(offered)}")


@entry_point
def clSetProgramSpecializationConstant(
    call: ApiCall, program: ProgramObject, spec_id: int, size: int, address: int
) -> None:
    from clscope._compiler.readers.spirv.specialisation import constant_sizes

    if not support_of(profile := profile_of(call.settings)).spirv_versions:
        raise InvalidOperation(f"{profile.name} takes no SPIR-V")
    if not binary.is_spirv(program.il):
        raise ApiError(Status.INVALID_PROGRAM, "`program` was not made from SPIR-V by clCreateProgramWithIL")
    sizes = constant_sizes(program.il)
    if spec_id not in sizes:
        known = ", ".join(map(str, sorted(sizes))) or "none"
        raise ApiError(Status.INVALID_SPEC_ID, f"`spec_id` is {spec_id}, and the module has {known}")
    if not address:
        raise InvalidValue("`spec_value` is NULL")
    if size != sizes[spec_id]:
        raise InvalidValue(
            f"`spec_size` is {size:,}, and constant {spec_id} has {counted(sizes[spec_id], 'byte')}"
        )
    program.specialisations[spec_id] = call.host.read(address, size)


def _read_binary(data: bytes, status: Status) -> build.BuiltProgram:
    try:
        return build.read_binary(data)
    except BuildError as error:
        raise ApiError(status, str(error).removeprefix("error: ").rstrip()) from None


@entry_point
def clCreateProgramWithBuiltInKernels(
    call: ApiCall, context: Context, count: int, devices: int, _: int
) -> None:
    call.check_devices(count, devices)
    raise InvalidValue("the device has no built-in kernels")


@entry_point
def clGetProgramInfo(
    call: ApiCall, program: ProgramObject, name: int, size: int, value: int, size_ret: int
) -> None:
    answers: dict[int, bytes] = {
        ProgramInfo.PROGRAM_REFERENCE_COUNT: uint(program.references),
        ProgramInfo.PROGRAM_CONTEXT: words(program.context.handle),
        ProgramInfo.PROGRAM_NUM_DEVICES: uint(1),
        ProgramInfo.PROGRAM_DEVICES: words(call.process.device_handle),
        ProgramInfo.PROGRAM_SOURCE: (program.source or b"") + b"\0",
        ProgramInfo.PROGRAM_IL: program.il,
    }
    if name in (ProgramInfo.PROGRAM_NUM_KERNELS, ProgramInfo.PROGRAM_KERNEL_NAMES):
        kernels = program.need_executable().module.kernels
        answers[ProgramInfo.PROGRAM_NUM_KERNELS] = words(len(kernels))
        answers[ProgramInfo.PROGRAM_KERNEL_NAMES] = string(";".join(kernels))
    if name in (
        ProgramInfo.PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT,
        ProgramInfo.PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
    ):
        program.need_executable()
        answers[name] = uint(False)
    if name in (ProgramInfo.PROGRAM_BINARY_SIZES, ProgramInfo.PROGRAM_BINARIES):
        content = build.to_binary(program.built) if program.built else b""
        answers[ProgramInfo.PROGRAM_BINARY_SIZES] = answers[ProgramInfo.PROGRAM_BINARIES] = words(
            len(content)
        )
        if (
            name == ProgramInfo.PROGRAM_BINARIES and value and size >= 8
        ):  # the host says where the binary goes
            call.put(call.host.words(value, 1)[0], content)
            value = 0
    call.answer(answers, name, size, value, size_ret)


@entry_point
def clGetProgramBuildInfo(call: ApiCall, program: ProgramObject, device: int, *query: int) -> None:
    call.check_device(device)
    kind = _BINARY_TYPES[program.built.kind] if program.built else BinaryType.PROGRAM_BINARY_TYPE_NONE
    variables = program.executable.module.variables if program.executable else ()
    answers: dict[int, bytes] = {
        BuildInfo.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: words(sum(each.size for each in variables)),
        BuildInfo.PROGRAM_BUILD_STATUS: uint(program.status),
        BuildInfo.PROGRAM_BUILD_OPTIONS: string(program.options),
        BuildInfo.PROGRAM_BUILD_LOG: string(program.log),
        BuildInfo.PROGRAM_BINARY_TYPE: uint(kind),
    }
    call.answer(answers, *query)
