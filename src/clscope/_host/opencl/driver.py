"""The driver: one device, served to every process of a program."""

from __future__ import annotations

from collections import Counter

from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.checks.pending_transfers import PendingRead
from clscope._host.opencl.dispatch import Dispatcher
from clscope._host.opencl.launcher import Launcher
from clscope._host.opencl.process import HostProcess
from clscope._host.shim.wire import Greeting
from clscope._session.device import Device


class Driver:
    """Makes a dispatcher for each process that connects, and counts what they leave unreleased."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._launcher = Launcher(device)
        self._leaks = Counter[tuple[str, CallSite]]()
        self._unawaited: list[FindingRecord] = []
        self._last_probe: FindingRecord | None = None

    def connect(self, greeting: Greeting) -> Dispatcher:
        return Dispatcher(HostProcess(self.device, self._launcher, greeting), self._process_ended)

    def _process_ended(self, process: HostProcess) -> None:
        claims = process.host_memory.pending.undelivered()
        self._unawaited += [claim.never_waited() for claim in claims if isinstance(claim, PendingRead)]
        self._last_probe = process.failed_calls.last_probe or self._last_probe
        self._leaks.update((each.noun, each.made_at) for each in process.objects.unreleased() if each.made_at)

    def report_last_probe(self) -> None:
        """Report the last failed call that was left out, for a program that has launched nothing."""
        if self._last_probe:
            self.device.report(self._last_probe)

    def explain_crash(self) -> None:
        """Say so if poison may be why the program has crashed."""
        if self._unawaited:
            where = "".join(f" at {at.file}:{at.line}" for at in self._unawaited[-1].locations)
            self.device.notice(
                f"the program crashed before it had waited for a non-blocking read{where};"
                " until then the read's target holds poison"
            )

    def report_leaks(self) -> None:
        """Report what the ended processes never waited for or released. After a crash that is no news."""
        for finding in self._unawaited:
            self.device.report(finding)
        for (noun, origin), count in self._leaks.items():
            message = f"the {noun} that {origin.function} made is never released"
            places = origin.locations("made here")
            self.device.report(FindingRecord("api", "leak", message, None, count, places, origin.notes()))
