"""Reports a host pointer that cannot be read or written."""

from __future__ import annotations

from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.base import Context
from clscope._host.shim.protocol import BadPointer


def report_bad_pointer(caller: Caller, context: Context | None, origin: CallSite, error: BadPointer) -> None:
    if caller.settings.checks & {"mem", "api"}:
        check = "mem" if "mem" in caller.settings.checks else "api"
        message = f"{origin.function} is given host memory that cannot be {error.access}"
        places = origin.locations("the pointer is wrong, or the memory is too short or has been freed")
        notes = (f"the memory begins at {error.address:#x}", *origin.notes())
        finding = FindingRecord(check, "host-pointer", message, locations=places, notes=notes)
        caller.report(context.callback if context else None, finding)
