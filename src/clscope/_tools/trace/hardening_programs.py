"""Gives each of the traced program's OpenCL programs a hardened twin, from which its kernels are made.

The original is built too, and never run. So its log, its queries and the binary that a host may cache are
the driver's own. A program with no twin gives no kernels.
"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from clscope._base.constants import BuildInfo, BuildStatus, DeviceInfo, ProgramInfo, Status
from clscope._base.errors import BuildError
from clscope._compiler.frontend.options import Option, join_options, parse_options, split_options
from clscope._compiler.frontend.sources import presumed_sources
from clscope._compiler.frontend.units import UNNAMED, hash_of
from clscope._findings.reports.reporter import Reporter
from clscope._host.shim.protocol import Disconnected
from clscope._tools.harden.harden import harden
from clscope._tools.harden.result import Hardened
from clscope._tools.harden.target import default_extensions
from clscope._tools.trace.builds import devices_built_for
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import DriverError, RealDriver, pack
from clscope._tools.trace.files import decode, encode
from clscope._tools.trace.hooks import Feature, Steps, after, around, before
from clscope._tools.trace.objects import TracedProgram
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import makers

_CHANGE_THE_SOURCE = re.compile(r"-cl-(single-precision-constant|fast-relaxed-math|std=.*)")
_NAME_AND_VERSION = struct.Struct("=I64s")  # cl_name_version
_NOT_FOR_THE_TWIN = re.compile(r"-cl-std=.*|-W.*")


class HardenedProgram(NamedTuple):
    """The hardened copy, or twin, of a program.

    `original` is the handle that the traced program has. `sources` holds the text of its files.
    """

    handle: int
    original: int
    hardened: Hardened
    digest: str
    sources: dict[str, str]


class HardenedPrograms(Feature):
    """Builds a hardened twin whenever the traced program builds a program."""

    def __init__(self, process: TracedProcess, reporter: Reporter) -> None:
        super().__init__(process)
        self._reporter = reporter
        self.by_original: dict[int, HardenedProgram] = {}
        self._refusals: dict[int, str] = {}

    @before("clCreateProgramWithBinary", "clCreateProgramWithIL")
    def refuse_compiled(self, call: TracedCall) -> None:
        self._reporter.notice(f"only source can be hardened, so {call.name} is made to fail")
        if call.get("binary_status"):
            statuses = Status.INVALID_BINARY.to_bytes(4, "little", signed=True) * call["num_devices"]
            call.driver.host.write([(call["binary_status"], statuses)])
        call.answer(Status.INVALID_BINARY if "binaries" in call else Status.INVALID_VALUE)

    @around("clBuildProgram", "clLinkProgram")
    def build(self, call: TracedCall) -> Steps:
        notify, data = call["pfn_notify"], call["user_data"]
        if notify:  # it may make kernels, so it has to wait for the twin
            call.set("pfn_notify", 0)
            call.set("user_data", 0)
        yield
        original = call.get("program") or call.result
        if not call.status and b"-create-library" not in call.string("options"):
            self._make_twin(call, original)
        failures = (Status.BUILD_PROGRAM_FAILURE, Status.LINK_PROGRAM_FAILURE)
        if notify and original and call.status in (Status.SUCCESS, *failures):
            call.driver.host.invoke(notify, original, data)

    @after(*makers("program"))
    def new_program(self, call: TracedCall) -> None:
        """Forget the twin of an old program with this handle. It runs before the second half of `build`."""
        self._forget(call.driver, call.result)

    @before("clGetProgramBuildInfo")
    def explain(self, call: TracedCall) -> None:
        if refusal := self._refusals.get(call["program"]):
            if call["param_name"] == BuildInfo.PROGRAM_BUILD_LOG:
                call.answer_query(encode(refusal) + b"\0")
            elif call["param_name"] == BuildInfo.PROGRAM_BUILD_STATUS:
                call.answer_query(BuildStatus.BUILD_ERROR.to_bytes(4, "little", signed=True))

    @before("clReleaseProgram")
    def release(self, call: TracedCall) -> None:
        self.before_release(call.driver, call["program"])

    def before_release(self, driver: RealDriver, original: int) -> None:
        if original in self.by_original and driver.number(ProgramInfo.PROGRAM_REFERENCE_COUNT, original) == 1:
            self._forget(driver, original)

    def _forget(self, driver: RealDriver, original: int) -> None:
        self._refusals.pop(original, None)
        if twin := self.by_original.pop(original, None):
            driver.call("clReleaseProgram", twin.handle)

    def _make_twin(self, call: TracedCall, original: int) -> None:
        self._forget(call.driver, original)
        given = (
            self.objects.find(each, TracedProgram) for each in call.words("input_programs") or [original]
        )
        units = [unit for program in given if program for unit in program.units()]
        try:
            self.by_original[original] = _twin(call, original, units)
        except Disconnected:
            self._reporter.notice("the program ended while its driver was building a hardened source")
            raise
        except Exception as error:
            reason = (
                error if isinstance(error, BuildError) else self._reporter.fail(error, "hardening a program")
            )
            self._refusals[original] = refusal = f"this program cannot be hardened:\n{reason}"
            self._reporter.notice(refusal.rstrip())
            failure = Status.BUILD_PROGRAM_FAILURE if "program" in call else Status.LINK_PROGRAM_FAILURE
            call.answer(failure, call.result)


def _twin(call: TracedCall, original: int, units: Sequence[TracedProgram]) -> HardenedProgram:
    """Units that are linked are hardened as one text, because bounds travel with the calls between them."""
    driver, devices = call.driver, devices_built_for(call, original)
    if not units or any(unit.language != "source" for unit in units):
        raise BuildError("error: it is not made from source")
    if len({unit.options for unit in units}) > 1:
        raise BuildError("error: its parts were compiled with different options")
    source = units[0].code
    if len(units) > 1:
        source = b"\n".join(b'#line 1 "<source %d>"\n%s' % (n, unit.code) for n, unit in enumerate(units, 1))
    headers = {decode(name): text for unit in units for name, text in unit.headers.items()}
    ours, drivers = _sorted_options(decode(units[0].options), driver.host.directory())
    offers = set(default_extensions(parse_options(ours))).intersection(*(_offers(driver, d) for d in devices))
    has_svm = any(any(_answer(driver, DeviceInfo.DEVICE_SVM_CAPABILITIES, device)) for device in devices)
    hardened = harden(source, options=ours, headers=headers, report=True, extensions=offers, offsets=has_svm)
    drivers += f" {hardened.description.get('build_options', '')}"

    text, context = encode(hardened.source), driver.number(ProgramInfo.PROGRAM_CONTEXT, original)
    handle = driver.call("clCreateProgramWithSource", context, 1, pack(driver.place(text + b"\0")), 0)
    try:
        driver.call("clBuildProgram", handle, len(devices), pack(*devices), encode(drivers) + b"\0", 0, 0)
    except DriverError as error:
        log = ""
        with suppress(DriverError):
            log = driver.text(BuildInfo.PROGRAM_BUILD_LOG, handle, devices[0])
        driver.call("clReleaseProgram", handle)
        raise BuildError(f"error: the driver rejects the hardened source: {error}\n{log}") from None
    return HardenedProgram(
        handle, original, hardened, hash_of(text), presumed_sources({UNNAMED: source, **headers})
    )


def _offers(driver: RealDriver, device: int) -> list[str]:
    """Return a device's extensions and, from OpenCL 3.0 on, its features of OpenCL C."""
    listed = _NAME_AND_VERSION.iter_unpack(_answer(driver, DeviceInfo.DEVICE_OPENCL_C_FEATURES, device))
    features = [decode(name.partition(b"\0")[0]) for _, name in listed]
    return [*driver.text(DeviceInfo.DEVICE_EXTENSIONS, device).split(), *features]


def _answer(driver: RealDriver, query: DeviceInfo, device: int) -> bytes:
    """Return the answer to a query, or nothing from a device that is too old for it."""
    try:
        return driver.info(query, device)
    except DriverError:
        return b""


def _sorted_options(options: str, directory: str) -> tuple[str, str]:
    """Return the options for the hardener, and those for the driver. Paths are from the host's directory."""
    ours, drivers = [], [Option("-w")]
    for flag, value in split_options(options):
        if flag == "-I":
            ours.append(Option(flag, os.path.join(directory, value or "")))
        elif flag in ("-D", "-U", "-include"):
            ours.append(Option(flag, value))
        else:
            if _CHANGE_THE_SOURCE.fullmatch(flag):
                ours.append(Option(flag))
            if not _NOT_FOR_THE_TWIN.fullmatch(flag):
                drivers.append(Option(flag, value))
    return join_options([*ours, Option("-I", directory)]), join_options(drivers)
