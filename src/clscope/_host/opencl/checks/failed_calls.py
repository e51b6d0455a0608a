"""Reports calls that fail: as findings under the `api` check, and otherwise as hazards.

An ignored error, or a library's silent fallback, leaves a run that looks clean and has checked the wrong
thing. But libraries also make calls that they expect to fail, to learn what a device has, and one failure
often brings on the next. Neither of those is a hazard.
"""

from __future__ import annotations

from clscope._base.constants import Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.errors import ApiError, ReportedMisuse, UnknownQuery, VendorQuery

# The codes that answer a question, and blame nobody.
_ANSWERS = {
    Status.DEVICE_NOT_FOUND,
    Status.KERNEL_ARG_INFO_NOT_AVAILABLE,
    Status.PROFILING_INFO_NOT_AVAILABLE,
}
_PROBING_CALLS = {"clCreateSubDevices", "clCreateSubDevicesEXT"}
_BUILDS = {"clBuildProgram", "clCompileProgram", "clLinkProgram"}
# For a code, the calls whose failure explains it.
_CAUSES = {
    Status.INVALID_PROGRAM_EXECUTABLE: _BUILDS,
    Status.INVALID_KERNEL_ARGS: {"clSetKernelArg"},
    Status.INVALID_KERNEL: {"clCreateKernel"},
    Status.INVALID_MEM_OBJECT: {"clCreateBuffer", "clCreateSubBuffer", "clCreateImage"},
}


class FailedCalls:
    """The calls of one host process that have failed.

    `last_probe` is the latest failure that was taken to be on purpose, while none has been reported. If the
    program launches nothing, it may be the reason.
    """

    def __init__(self) -> None:
        self.last_probe: FindingRecord | None = None
        self._failed: set[str] = set()

    def note(self, caller: Caller, error: ApiError) -> None:
        if "api" in caller.settings.checks and not isinstance(error, VendorQuery):
            caller.device.report(_record("api", caller.origin(), error))
        elif not caller.checks_hazards or isinstance(error, ReportedMisuse):
            return
        elif isinstance(error, UnknownQuery) or error.status in _ANSWERS or caller.name in _PROBING_CALLS:
            # Hosts carry on after a vendor's query, which most devices refuse.
            if not (self._failed or isinstance(error, VendorQuery)):
                self.last_probe = _record("hazards", CallSite(caller.name), error)
            return
        elif self._failed.isdisjoint(_CAUSES.get(error.status, ())):
            caller.device.report(_record("hazards", caller.origin(), error))
        self._failed.add(caller.name)
        self.last_probe = None


def describe_failure(function: str, error: ApiError) -> str:
    return f"{function} fails with CL_{error.status.name}: {error}"


def _record(check: str, origin: CallSite, error: ApiError) -> FindingRecord:
    is_build = check == "hazards" and origin.function in _BUILDS
    notes = (*error.notes, *origin.notes())
    return FindingRecord(
        check,
        "failed-build" if is_build else "failed-call",
        describe_failure(origin.function, error),
        locations=origin.locations(f"CL_{error.status.name}"),
        notes=notes,
    )
