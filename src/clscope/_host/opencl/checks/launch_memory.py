"""What the checks on the host do with the memory of each launch, before and after it runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from clscope._device.launch import Launch
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.command_races import check_access
from clscope._host.opencl.checks.lent_memory import LentMemory
from clscope._host.opencl.objects.history import (
    MOST_UNRECORDED,
    CommandAccess,
    UnrecordedLaunch,
    name_of_argument,
)
from clscope._host.opencl.objects.memory import KernelUse, MemoryObject
from clscope._host.opencl.objects.queues import Event
from clscope._host.opencl.regions import ByteRegion
from clscope._session.device import Outcome

_MOST_RELEASED_BYTES = 128 << 20

Arguments = Sequence[tuple[int, MemoryObject]]  # a launch's memory objects, each with its index


class LaunchMemory:
    """The checks on the launches of one host process.

    Recording the bytes that a launch touches slows it, so that is done only where two commands could race.
    Other launches are kept until the host knows of their end, in case a second queue comes to need them.
    """

    def __init__(self, lent: LentMemory) -> None:
        self._lent = lent
        self._kept = deque[UnrecordedLaunch]()
        self._released_bytes = 0

    def before(self, caller: Caller, event: Event, arguments: Arguments) -> bool:
        """Check the host memory behind the arguments, and return whether the launch needs footprints."""
        needs_footprints = event.context.concurrent and caller.checks_races
        for _, memory in arguments if self._lent.loans else ():
            inside = ByteRegion(memory.offset, memory.size)
            self._lent.check_unchanged(caller, event, memory, inside, launch=True)
            needs_footprints |= self._lent.is_shared(memory.storage)
        return needs_footprints

    def after(
        self, caller: Caller, event: Event, arguments: Arguments, launch: Launch, outcome: Outcome
    ) -> None:
        parameters = launch.program.module.kernels[launch.kernel].parameters
        is_kept = not launch.footprints and caller.checks_races
        unrecorded = UnrecordedLaunch(event, launch, parameters) if is_kept else None
        for index, memory in arguments:
            storage = memory.storage
            if storage.allocation.known is not None and index < len(parameters):
                storage.last_use = KernelUse(launch.kernel, parameters[index])
                storage.had_faults |= bool(outcome.findings or outcome.failure)
            if unrecorded:
                storage.history.unrecorded.append((unrecorded, index))
        if unrecorded:
            self._forget(MOST_UNRECORDED - 1)
            self._kept.append(unrecorded)
        if not launch.footprints:
            return
        touched = [(index, memory, outcome.footprints.get(index)) for index, memory in arguments]
        # Reads come first, since a launch reads what was there before its own writes.
        for index, memory, footprint in sorted(touched, key=lambda each: bool(each[2] and each[2].written)):
            if footprint and any(footprint):
                self._lent.check_unshared(caller, event, memory.storage, writes=bool(footprint.written))
                if caller.checks_races:
                    access = CommandAccess(
                        event, *footprint, launch.kernel, name_of_argument(parameters, index)
                    )
                    check_access(caller, memory.storage.history, access)

    def released(self, size: int) -> None:
        """Note that a memory object has gone, whose bytes the launches that are kept may be holding."""
        self._released_bytes += size
        self._forget(0 if self._released_bytes > _MOST_RELEASED_BYTES else MOST_UNRECORDED)

    def _forget(self, keep: int) -> None:
        """Let go of the launches that the host knows have ended, and of all but the last `keep`."""
        kept = self._kept
        try:
            while kept and (len(kept) > keep or kept[0].event.clock.host_knows_ended()):
                kept.popleft().launch = None
        except IndexError:  # another thread has taken the last
            pass
        if not kept:
            self._released_bytes = 0
