"""Sizes of 0 that later versions of OpenCL accept, and that drivers of earlier versions refuse."""

from __future__ import annotations

from clscope._base.capabilities import Version
from clscope._base.constants import Status
from clscope._device.profiles import profile_of
from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.errors import ApiError


def check_zero_size(caller: Caller, what: str, allowed_from: Version, status: Status) -> None:
    """Refuse a size of 0 if the device is older than `allowed_from`, and otherwise report it as a hazard."""
    if profile_of(caller.settings).opencl_version < allowed_from:
        raise ApiError(status, what)
    if caller.checks_hazards:
        origin = caller.origin()
        message = (
            f"{what}, which fails with CL_{status.name} before OpenCL {allowed_from[0]}.{allowed_from[1]}"
        )
        places = origin.locations("called here")
        caller.report(
            None, FindingRecord("hazards", "zero-size", message, locations=places, notes=origin.notes())
        )
