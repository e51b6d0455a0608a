"""`clscope trace --harden`: makes kernels from hardened twins, and hides and supplies what they add."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clscope._base.constants import AddressingMode, FilterMode, KernelInfo, SamplerInfo, Status
from clscope._findings.reports.reporter import Reporter
from clscope._tools.harden.result import is_added
from clscope._tools.trace.calls import LAUNCHES, TracedCall
from clscope._tools.trace.driver import DriverError, pack, unpack
from clscope._tools.trace.hardening_programs import HardenedProgram, HardenedPrograms
from clscope._tools.trace.hardening_reports import BadAccessReports, HardenedLaunch
from clscope._tools.trace.hooks import Feature, Hook, Steps, after, around, before
from clscope._tools.trace.objects import TracedArgument, TracedKernel, TracedMemory, TracedProgram
from clscope._tools.trace.process import TracedProcess
from clscope._tools.trace.tracking import handles_made


class Hardening(Feature):
    """Runs hardened kernels in place of the program's own.

    It comes last of the features, so that the others see the calls as the traced program means them.
    """

    def __init__(self, process: TracedProcess, reporter: Reporter) -> None:
        super().__init__(process)
        self._twins, self._reports = HardenedPrograms(process, reporter), BadAccessReports(process, reporter)
        self._twin_of: dict[int, HardenedProgram] = {}  # by kernel
        self._reporter = reporter

    def hooks(self) -> Iterator[Hook]:
        yield from (*self._twins.hooks(), *self._reports.hooks(), *super().hooks())

    def finish(self) -> None:
        self._reports.finish()

    @around("clCreateKernel", "clCreateKernelsInProgram")
    def make_kernels(self, call: TracedCall) -> Steps:
        twin = self._twins.by_original.get(call["program"])
        if twin is None:
            program = self.objects.find(call["program"], TracedProgram)
            if program and program.language != "built-in":
                call.answer(Status.INVALID_PROGRAM_EXECUTABLE)
            return
        call.set("program", twin.handle)
        yield
        call.set("program", twin.original)
        self._adopt(call, twin)

    @after("clCloneKernel")
    def clone(self, call: TracedCall) -> None:
        if twin := self._twin_of.get(call.args[0]):
            self._adopt(call, twin)

    def _adopt(self, call: TracedCall, twin: HardenedProgram) -> None:
        for kernel in () if call.status else handles_made(call):
            self._twin_of[kernel] = twin
            call.driver.call("clRetainProgram", twin.original)  # as a kernel of its own would

    @before("clReleaseKernel")
    def release(self, call: TracedCall) -> None:
        kernel = self.objects.find(call["kernel"], TracedKernel)
        if kernel and kernel.references == 1 and (twin := self._twin_of.pop(kernel.handle, None)):
            self._twins.before_release(call.driver, twin.original)
            call.driver.call("clReleaseProgram", twin.original)

    @before("clGetKernelInfo")
    def hide_in_query(self, call: TracedCall) -> None:
        if twin := self._twin_of.get(call["kernel"]):
            if call["param_name"] == KernelInfo.KERNEL_PROGRAM:
                call.answer_query(pack(twin.original))
            elif call["param_name"] == KernelInfo.KERNEL_NUM_ARGS:
                call.answer_query(self._own_count(call["kernel"]).to_bytes(4, "little"))

    @before("clSetKernelArg", "clSetKernelArgSVMPointer", "clGetKernelArgInfo")
    def hide_argument(self, call: TracedCall) -> None:
        if call["kernel"] in self._twin_of and call.args[1] >= self._own_count(call["kernel"]):
            call.answer(Status.INVALID_ARG_INDEX)

    @around(*LAUNCHES)
    def launch(self, call: TracedCall) -> Steps:
        twin, kernel = self._twin_of.get(call["kernel"]), self.objects.find(call["kernel"], TracedKernel)
        if not twin or not kernel:
            return
        if obstacle := next(self._unguardable(kernel, twin), None):
            self._reporter.notice(
                f"a launch of {kernel} cannot be hardened, so it is made to fail: {obstacle}"
            )
            call.answer(Status.INVALID_KERNEL_ARGS)
            return
        driver, hosts_event = call.driver, call["event"]
        try:
            report = self._reports.clean_buffer(driver, kernel.context, twin.hardened.report_bytes)
            for index, value in self._added(kernel, report, twin.hardened.report_bytes):
                driver.call("clSetKernelArg", kernel.handle, index, 8, pack(value))
        except DriverError as error:  # or it would run with the sizes of an earlier launch
            call.answer(error.status)
            return
        if not hosts_event:
            call.set("event", pack(0))
        yield
        if call.status:
            driver.call("clReleaseMemObject", report)
        else:
            (event,) = unpack(driver.host.read(call["event"], 8))
            if hosts_event:
                driver.call("clRetainEvent", event)
            self._reports.expect(
                driver, HardenedLaunch(twin, kernel.name, kernel.context, call["queue"], event, report)
            )
        call.set("event", hosts_event)

    @before("clCreateSampler")
    def keep_sampler_inside(self, call: TracedCall) -> None:
        """Without an addressing mode, a read outside the image is undefined."""
        if call["addressing_mode"] == AddressingMode.ADDRESS_NONE:
            call.set("addressing_mode", _safe_mode(call["filter_mode"]))

    @before("clCreateSamplerWithProperties")
    def keep_listed_sampler_inside(self, call: TracedCall) -> None:
        words = call.driver.host.properties(call.args[1]) if call.args[1] else []
        listed = dict(zip(words[::2], words[1::2], strict=False))
        if listed.get(SamplerInfo.SAMPLER_ADDRESSING_MODE) == AddressingMode.ADDRESS_NONE:
            listed[SamplerInfo.SAMPLER_ADDRESSING_MODE] = _safe_mode(
                listed.get(SamplerInfo.SAMPLER_FILTER_MODE)
            )
            call.set("properties", pack(*(word for pair in listed.items() for word in pair), 0))

    def _listed(self, kernel: int) -> list[dict[str, Any]]:
        kernels = self._twin_of[kernel].hardened.description["kernels"]
        found = self.objects.find(kernel, TracedKernel)
        return list(kernels[found.name]["arguments"]) if found else []

    def _own_count(self, kernel: int) -> int:
        return sum(not is_added(entry) for entry in self._listed(kernel))

    def _unguardable(self, kernel: TracedKernel, twin: HardenedProgram) -> Iterator[str]:
        """Yield each reason why the checks would stop an access that a launch may make."""
        listed = self._listed(kernel.handle)
        with_offsets = {entry["offset_of"] for entry in listed if "offset_of" in entry}
        for entry in listed:
            if is_added(entry) or entry.get("address_space") not in ("global", "constant"):
                continue
            name, given = (
                f"argument {entry['index']} (`{entry['name']}`)",
                kernel.arguments.get(entry["index"]),
            )
            if given is None:
                yield f"{name} was not set by clSetKernelArg or clSetKernelArgSVMPointer"
            elif any(given.value or b"") and not isinstance(given.target, TracedMemory):
                yield f"{name} is neither a buffer nor memory from clSVMAlloc, so its size is unknown"
            elif given.offset and entry["index"] not in with_offsets:
                yield f"{name} points into the middle of its memory, in a kernel with very many pointers"
        if twin.hardened.description.get("follows_stored_pointers"):
            if kernel.reaches_system_memory:
                yield "CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM lets it follow stored pointers anywhere"
            if kernel.other_svm():
                yield "CL_KERNEL_EXEC_INFO_SVM_PTRS lets it follow stored pointers out of its arguments"

    def _added(self, kernel: TracedKernel, report: int, report_bytes: int) -> Iterator[tuple[int, int]]:
        """Yield the index and the value of each argument that hardening has added."""
        listed = self._listed(kernel.handle)
        for entry in listed:
            if "report" in entry:
                yield entry["index"], report
            elif "offset_of" in entry:
                yield entry["index"], kernel.arguments[entry["offset_of"]].offset
            elif "size_of" in entry:
                pointer = listed[entry["size_of"]]
                given = kernel.arguments.get(pointer["index"])
                yield entry["index"], report_bytes if "report" in pointer else _size(pointer, given)


def _size(pointer: dict[str, Any], given: TracedArgument | None) -> int:
    if given and pointer["address_space"] == "local":
        return given.size
    if given and isinstance(given.target, TracedMemory) and not given.target.is_image:
        return given.target.size - given.offset
    return 0


def _safe_mode(filter: int | None) -> AddressingMode:
    linear = filter == FilterMode.FILTER_LINEAR
    return AddressingMode.ADDRESS_CLAMP_TO_EDGE if linear else AddressingMode.ADDRESS_CLAMP
