"""Numbers and hashes new programs, saves their code, and replaces it from the Inject folder."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._base.constants import ContextInfo, DeviceInfo, DeviceType, Status
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.controls import Controls
from clscope._tools.trace.driver import DriverError, RealDriver, pack
from clscope._tools.trace.files import TraceFiles
from clscope._tools.trace.hashing import name_hash
from clscope._tools.trace.hooks import Feature, Steps, after, around
from clscope._tools.trace.objects import TracedProgram

_DUMPING = "Dumping program to file (inject)"
_LONGEST_CODE = 1 << 30  # a greater length is a mistake, for the driver to refuse
_DEVICE_SUFFIXES = {
    DeviceType.DEVICE_TYPE_CPU: "_CPU",
    DeviceType.DEVICE_TYPE_GPU: "_GPU",
    DeviceType.DEVICE_TYPE_ACCELERATOR: "_ACC",
    DeviceType.DEVICE_TYPE_CUSTOM: "_CUSTOM",
}


def spellings(program: TracedProgram) -> tuple[str, str]:
    """Return how a file's name identifies a program, with and without its number."""
    return f"{program.number:04}_{program.hash:08X}", f"{program.hash:08X}"


def identity(program: TracedProgram, controls: Controls) -> str:
    return spellings(program)[controls.OmitProgramNumber]


def device_suffix(driver: RealDriver, device: int) -> str:
    kind = driver.number(DeviceInfo.DEVICE_TYPE, device)
    return "".join(suffix for bit, suffix in _DEVICE_SUFFIXES.items() if kind & bit)


def seek(files: TraceFiles, names: Sequence[str], found: str, missing: str) -> bytes | None:
    """Return the first of these files that the Inject folder has, and log the search."""
    for name in names:
        content = files.load(name)
        files.log(f"{missing if content is None else found}: {files.inject / name}")
        if content is not None:
            return content
    return None


def without_mark(text: bytes) -> bytes:
    """Drop the byte order mark that an editor may have added."""
    return text.removeprefix(b"\xef\xbb\xbf")


class Programs(Feature):
    """Notes each new program, and saves or replaces its code."""

    @around("clCreateProgramWithSource")
    def from_source(self, call: TracedCall) -> Steps:
        strings, lengths, host = call.words("strings"), call.words("lengths"), call.driver.host
        if not strings or not all(strings) or sum(lengths) > _LONGEST_CODE:
            return
        pieces = zip(strings, lengths or [0] * len(strings), strict=True)
        source = b"".join(host.read(start, size) if size else host.string(start) for start, size in pieces)
        program = self._new(call, "source", source.partition(b"\0")[0])
        if self.controls.DumpProgramSource:
            self.files.save(f"CLI_{identity(program, self.controls)}_source.cl", program.code, _DUMPING)
        self._inject_source(call, program)
        if self.controls.InjectProgramBinaries:
            self._inject_binaries(call, program)
        yield
        self._keep(call, program)

    @around("clCreateProgramWithBinary")
    def from_binary(self, call: TracedCall) -> Steps:
        if self.controls.RejectProgramBinaries:
            if call["binary_status"]:
                statuses = Status.INVALID_BINARY.to_bytes(4, "little", signed=True) * call["num_devices"]
                call.driver.host.write([(call["binary_status"], statuses)])
            call.answer(Status.INVALID_BINARY)
        yield
        if not call.status:
            binary = call.driver.host.read(call.words("binaries")[0], call.words("lengths")[0])
            self._keep(call, self._new(call, "binary", binary))

    @around("clCreateProgramWithIL")
    def from_spirv(self, call: TracedCall) -> Steps:
        if not call["il"] or not 0 < call["length"] <= _LONGEST_CODE:
            return
        program = self._new(call, "spirv", call.driver.host.read(call["il"], call["length"]))
        if self.controls.DumpProgramSPIRV:
            self.files.save(f"CLI_{identity(program, self.controls)}_0000.spv", program.code, _DUMPING)
        yield
        self._keep(call, program)

    @after("clCreateProgramWithBuiltInKernels")
    def from_built_in_kernels(self, call: TracedCall) -> None:
        self._keep(call, self._new(call, "built-in", b""))

    @around("clLinkProgram")
    def from_others(self, call: TracedCall) -> Steps:
        inputs = [self.objects.find(handle, TracedProgram) for handle in call.words("input_programs")]
        yield
        if call.result:  # a link that fails may still give a program, for its log
            program = self._new(call, "linked", b"")
            program.inputs = tuple(each for each in inputs if each)
            self._keep(call, program)

    def _new(self, call: TracedCall, language: str, code: bytes) -> TracedProgram:
        number, code_hash = next(self.objects.program_numbers), name_hash(code or None)
        return TracedProgram("program", 0, call.name, call["context"], 1, number, code_hash, language, code)

    def _keep(self, call: TracedCall, program: TracedProgram) -> None:
        if call.result:
            program.handle = call.result
            self.objects.add(program)

    def _inject_source(self, call: TracedCall, program: TracedProgram) -> None:
        stems, source = [f"CLI_{each}" for each in spellings(program)], program.code
        if self.controls.InjectProgramSource:
            names = [f"{stem}_source.cl" for stem in stems]
            found = seek(self.files, names, "Injecting source file", "Injection source file doesn't exist")
            source = source if found is None else without_mark(found)
        if self.controls.PrependProgramSource:
            names = [f"{stem}_prepend.cl" for stem in (*stems, "CLI")]
            if found := seek(
                self.files, names, "Prepending source file", "Prepend source file doesn't exist"
            ):
                source = without_mark(found).removesuffix(b"\n") + b"\n" + source
        if source is not program.code:
            program.code = source
            call.set("count", 1)
            call.set("strings", pack(call.driver.place(source + b"\0")))
            call.set("lengths", 0)
            if self.controls.DumpProgramSource:
                self.files.save(
                    f"Modified/CLI_{identity(program, self.controls)}_source.cl", source, _DUMPING
                )

    def _inject_binaries(self, call: TracedCall, program: TracedProgram) -> None:
        driver, binaries = call.driver, list[bytes]()
        devices = driver.words(ContextInfo.CONTEXT_DEVICES, call["context"])
        for device in devices:
            suffix = device_suffix(driver, device)
            names = [f"CLI_{each}_0000{suffix}.bin" for each in spellings(program)]
            for each in spellings(program):  # as they were dumped, with the hash of the options
                names += sorted(
                    path.name for path in self.files.inject.glob(f"CLI_{each}_0000_*{suffix}.bin")
                )
            found = seek(
                self.files, names, "Injection binary file exists", "Injection binary file doesn't exist"
            )
            if found is None:
                return
            binaries.append(found)
        arrays = pack(*devices), pack(*map(len, binaries)), pack(*map(driver.place, binaries))
        try:
            handle = driver.call("clCreateProgramWithBinary", call["context"], len(devices), *arrays, 0)
        except DriverError as error:
            self.log(f"Injecting binaries failed: {error}")
            return
        self.log(f"Injection successful: clCreateProgramWithBinary() returned {handle:#x}")
        program.language, program.code = "binary", binaries[0]
        call.answer(result=handle)
