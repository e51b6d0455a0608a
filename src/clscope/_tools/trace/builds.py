"""Builds, compilations and links: their options, their logs and their binaries."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.constants import BuildInfo, BuildStatus, DeviceInfo, ProgramInfo, Status, name_of
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import RealDriver, pack
from clscope._tools.trace.files import encode
from clscope._tools.trace.hashing import name_hash
from clscope._tools.trace.hooks import Feature, Steps, around
from clscope._tools.trace.objects import TracedProgram
from clscope._tools.trace.programs import device_suffix, identity, seek, spellings, without_mark

BUILD_FAILURES = (Status.BUILD_PROGRAM_FAILURE, Status.COMPILE_PROGRAM_FAILURE, Status.LINK_PROGRAM_FAILURE)
_OPTION_FILES = {
    "clBuildProgram": "_options.txt",
    "clCompileProgram": "_compile_options.txt",
    "clLinkProgram": "_link_options.txt",
}


def devices_built_for(call: TracedCall, program: int) -> Sequence[int]:
    return call.words("device_list") or call.driver.words(ProgramInfo.PROGRAM_DEVICES, program)


def binaries_of(driver: RealDriver, program: int) -> dict[int, bytes]:
    """Return a program's binary for each device that it has one for."""
    sizes = driver.words(ProgramInfo.PROGRAM_BINARY_SIZES, program)
    places = [driver.place(bytes(size)) for size in sizes]
    driver.call("clGetProgramInfo", program, ProgramInfo.PROGRAM_BINARIES, 8 * len(sizes), pack(*places), 0)
    found = zip(driver.words(ProgramInfo.PROGRAM_DEVICES, program), places, sizes, strict=False)
    return {device: driver.host.read(place, size) for device, place, size in found if size}


class Builds(Feature):
    """Changes, logs and saves the options and the results of builds."""

    @around(*_OPTION_FILES)
    def build(self, call: TracedCall) -> Steps:
        program, given = self.objects.find(call.get("program"), TracedProgram), call.string("options")
        tail = f"_{program.builds if program else 0:04}_{name_hash(given if call['options'] else None):08X}"
        options = self._changed_options(call, program, given, tail)
        if options != given:
            call.set("options", options + b"\0")
        if program:
            self._dump_options(call, program, tail, given, options)  # first, as compilers crash
            program.options, program.headers = options, {}
            for header, name in zip(
                call.words("input_headers"), call.words("header_include_names"), strict=False
            ):
                if found := self.objects.find(header, TracedProgram):
                    program.headers[call.driver.host.string(name)] = found.code
        yield
        if call.name == "clLinkProgram" and (program := self.objects.find(call.result, TracedProgram)):
            self._dump_options(call, program, tail, given, options)
        if not program or (call.status and call.status not in BUILD_FAILURES):
            return
        program.builds += 1
        label = identity(program, self.controls) + tail
        if self.controls.BuildLogging:
            self._log(call, program, label)
        self._dump_results(call, program, label)

    def _changed_options(
        self, call: TracedCall, program: TracedProgram | None, options: bytes, tail: str
    ) -> bytes:
        if self.controls.InjectProgramSource:
            stems = (
                [f"_{each}{tail}" for each in spellings(program)] + [f"_{program.hash:08X}"]
                if program
                else []
            )
            names = [f"CLI{stem}{_OPTION_FILES[call.name]}" for stem in (*stems, "")]
            found = seek(self.files, names, "Injecting options file", "Injection options file doesn't exist")
            options = options if found is None else b" ".join(without_mark(found).strip().splitlines())
        linking = call.name == "clLinkProgram"
        more = self.controls.AppendLinkOptions if linking else self.controls.AppendBuildOptions
        return b" ".join(filter(None, (options, encode(more))))

    def _dump_options(
        self, call: TracedCall, program: TracedProgram, tail: str, given: bytes, used: bytes
    ) -> None:
        if (
            self.controls.DumpProgramSource
            or self.controls.DumpProgramBinaries
            or self.controls.DumpProgramSPIRV
        ):
            name = f"CLI_{identity(program, self.controls)}{tail}{_OPTION_FILES[call.name]}"
            announcement = "Dumping program options to file (inject)"
            if call.given("options"):
                self.files.save(name, given, announcement)
            if used != given:
                self.files.save(f"Modified/{name}", used, announcement)

    def _log(self, call: TracedCall, program: TracedProgram, label: str) -> None:
        driver, devices = call.driver, devices_built_for(call, program.handle)
        lines = [
            f"Build Info for program {program.handle:#x} ({label}) for {len(devices)} device(s):",
            f"    Build finished in {(call.end - call.start) / 1e6:.2f} ms.",
        ]
        for index, device in enumerate(devices):
            answer = driver.info(BuildInfo.PROGRAM_BUILD_STATUS, program.handle, device)
            status = name_of(int.from_bytes(answer, "little", signed=True), BuildStatus)
            name = self.objects.device_name(driver, device)
            language = driver.text(DeviceInfo.DEVICE_OPENCL_C_VERSION, device)
            lines += [
                f"Build Status for device {index} = {name} ({language}): {status}",
                "-------> Start of Build Log:",
                *driver.text(BuildInfo.PROGRAM_BUILD_LOG, program.handle, device).splitlines(),
                "<------- End of Build Log\n",
            ]
        self.log("\n".join(lines))

    def _dump_results(self, call: TracedCall, program: TracedProgram, label: str) -> None:
        driver = call.driver
        if self.controls.DumpProgramBuildLogs:
            for device in devices_built_for(call, program.handle):
                log = encode(driver.text(BuildInfo.PROGRAM_BUILD_LOG, program.handle, device))
                name = f"CLI_{label}{device_suffix(driver, device)}_build_log.txt"
                self.files.save(name, log, "Dumping build log to file")
        if self.controls.DumpProgramBinaries and not call.status:
            for device, binary in binaries_of(driver, program.handle).items():
                name = f"CLI_{label}{device_suffix(driver, device)}.bin"
                self.files.save(name, binary, "Dumping program binary to file")
