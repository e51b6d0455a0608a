"""Finds a kernel object whose arguments two threads overwrite.

Threads may share a kernel, under a lock or by handing it over, and the driver sees neither. What it can see
is the harm: one thread replaces an argument that another has set and not yet launched, the other launches
with the wrong value, and the first launches too, so the value was not set on the other's behalf.
"""

from __future__ import annotations

from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.objects.programs import ArgumentValue, KernelObject
from clscope._host.shim.protocol import HostThread


class _Overwrite:
    """An argument that the `intruder` has replaced before the thread that had set it could launch."""

    intruder_has_launched = False
    wrong_launch: CallSite | None = None

    def __init__(self, intruder: HostThread, made_at: CallSite) -> None:
        self.intruder, self.made_at = intruder, made_at


class SharedKernels:
    """Which threads have set the arguments of a host process's kernels."""

    def __init__(self) -> None:
        # By the kernel's handle. The first has the arguments that were set since the last launch.
        self._unlaunched: dict[int, dict[int, tuple[HostThread, ArgumentValue]]] = {}
        self._overwrites: dict[int, dict[tuple[HostThread, int], _Overwrite]] = {}

    def argument_set(self, caller: Caller, kernel: KernelObject, index: int) -> None:
        setter, replaced = self._unlaunched.get(kernel.handle, {}).get(index, (caller.host, None))
        self.note_setter(caller.host, kernel, index)
        if setter is not caller.host and replaced != kernel.values[index] and caller.checks_races:
            overwrite = _Overwrite(caller.host, caller.origin())
            self._overwrites.setdefault(kernel.handle, {})[setter, index] = overwrite

    def note_setter(self, thread: HostThread, kernel: KernelObject, index: int) -> None:
        """Do all that `argument_set` does where no other thread has set the argument in between."""
        self._unlaunched.setdefault(kernel.handle, {})[index] = thread, kernel.values[index]
        if self._overwrites and (overwrites := self._overwrites.get(kernel.handle)):
            own = overwrites.get((thread, index))
            if own and not own.wrong_launch:  # it has put its value back in time
                overwrites.pop((thread, index), None)

    def launching(self, caller: Caller, kernel: KernelObject) -> None:
        self._unlaunched.pop(kernel.handle, None)
        if not (overwrites := self._overwrites.get(kernel.handle)):
            return
        for (setter, index), overwrite in list(overwrites.items()):
            if caller.host is overwrite.intruder:
                overwrite.intruder_has_launched = True
            elif caller.host is setter and not overwrite.wrong_launch:
                overwrite.wrong_launch = caller.origin()
            if overwrite.intruder_has_launched and overwrite.wrong_launch:
                finding = _finding(kernel, index, overwrite.made_at, overwrite.wrong_launch)
                caller.report(kernel.context.callback, finding)
                overwrites.clear()  # its other arguments were overwritten for the same reason
                return

    def forget(self, kernel: KernelObject) -> None:
        self._unlaunched.pop(kernel.handle, None)
        self._overwrites.pop(kernel.handle, None)


def _finding(kernel: KernelObject, index: int, overwrite: CallSite, launch: CallSite) -> FindingRecord:
    message = f"two threads share one kernel object, and one overwrites the other's {kernel.describe(index)}"
    places = (
        *launch.locations("this launch runs with the other thread's value"),
        *overwrite.locations("which that thread sets here, after this one has set its own"),
    )
    notes = (
        "help: give each thread its own kernel, from clCreateKernel or clCloneKernel,"
        " or hold one lock from the first clSetKernelArg to the enqueue",
        *launch.notes(),
    )
    return FindingRecord("races", "shared-kernel", message, kernel.signature.name, 1, places, notes)
