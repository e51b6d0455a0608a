"""The host thread that is being served.

A driver in another process can touch the host's memory, or run one of its callbacks, only through a host
thread that is waiting in a call. So whatever may need to do either takes a `Caller`. This is not always the
thread that enqueued a command: one that waits for a user event is run by the thread that sets the event.
"""

from __future__ import annotations

from typing import NamedTuple

from clscope._findings.record import FindingRecord
from clscope._host.opencl.call_sites import CallSite
from clscope._host.shim.protocol import HostThread
from clscope._session.device import Device


class ContextCallback(NamedTuple):
    """The `pfn_notify` and `user_data` with which a context was made."""

    function: int
    user_data: int


class Caller:
    """A host thread that is waiting in the API call `name`.

    `messages` are for contexts' callbacks, which get them when the call ends and no lock is held.
    """

    __slots__ = ("device", "host", "messages", "name", "settings")

    def __init__(self, device: Device, host: HostThread, name: str) -> None:
        self.device, self.settings = device, device.settings
        self.host, self.name = host, name
        self.messages: list[tuple[ContextCallback, str]] = []

    @property
    def checks_memory(self) -> bool:
        return "mem" in self.settings.checks

    @property
    def checks_races(self) -> bool:
        return "races" in self.settings.checks

    @property
    def checks_hazards(self) -> bool:
        return "hazards" in self.settings.checks

    def origin(self, *, as_a_rule: bool = False) -> CallSite:
        """Return where the host made this call. It costs a round trip, unless it is asked `as_a_rule`."""
        return CallSite(self.name, *self.host.caller(as_a_rule=as_a_rule))

    def report(self, callback: ContextCallback | None, finding: FindingRecord) -> None:
        """Report a finding and, if it is new, pass it to a context's callback, which hears of no hazard."""
        if self.device.report(finding):
            self.tell(callback, finding)

    def tell(self, callback: ContextCallback | None, finding: FindingRecord) -> None:
        """Pass a finding to a context's callback, if there is one, and if no launcher shows findings."""
        if callback and not self.settings.is_launcher:
            from clscope._findings.reports.as_text import render_finding

            self.messages.append((callback, render_finding(finding)))
