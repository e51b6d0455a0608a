"""Finds the calls that use an SVM allocation past its end or its life, or that free one too early."""

from __future__ import annotations

from clscope._findings.record import FindingRecord
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.errors import InvalidValue, ReportedMisuse
from clscope._host.opencl.objects.svm import SvmStorage


def check_alive(caller: Caller, storage: SvmStorage, name: str) -> None:
    """Refuse a call whose argument `name` points into an allocation that has been freed."""
    if storage.freed_at:
        problem = f"`{name}` points into SVM allocation {storage.number}, which has been freed"
        _report(caller, storage, "freed-svm", f"in {caller.name}, {problem}", "used here")
        raise (ReportedMisuse if caller.checks_memory else InvalidValue)(problem)


def check_inside(caller: Caller, storage: SvmStorage, name: str, pointer: int, size: int) -> None:
    """Refuse a call whose `size` bytes go past the end of an allocation."""
    if (excess := pointer + size - storage.host_address - storage.size) > 0:
        problem = (
            f"the {size:,} bytes at `{name}` go {excess:,} past the end of SVM allocation {storage.number},"
            f" which has {storage.size:,}"
        )
        _report(caller, storage, "out-of-bounds", f"in {caller.name}, {problem}", "the call fails")
        raise (ReportedMisuse if caller.checks_memory else InvalidValue)(problem)


def check_unused(caller: Caller, storage: SvmStorage) -> None:
    """Report `clSVMFree` of an allocation whose latest launch may not have ended."""
    if storage.last_launch and not storage.last_launch[0].host_knows_ended():
        message = (
            f"{caller.name} frees SVM allocation {storage.number} while a launch of"
            f" `{storage.last_launch[1]}` may still be using it"
        )
        advice = "help: it does not wait for commands, so call clFinish first, or use clEnqueueSVMFree"
        _report(caller, storage, "freed-svm", message, "freed here", advice)


def _report(caller: Caller, storage: SvmStorage, kind: str, message: str, label: str, *advice: str) -> None:
    if caller.checks_memory:
        origin = caller.origin()
        notes = (*storage.life(), *advice, *origin.notes())
        finding = FindingRecord("mem", kind, message, locations=origin.locations(label), notes=notes)
        caller.report(storage.context.callback, finding)
