"""Calls that fail, and wait lists that are wrong."""

from __future__ import annotations

from collections.abc import Iterator

from clscope._base.constants import EventInfo
from clscope._host.shim.signatures import SIGNATURES
from clscope._host.shim.wire import LayerOrder
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import DriverError, status_name
from clscope._tools.trace.hooks import Feature, Steps, around, before
from clscope._tools.trace.reasons import reason_for, wait_list

_WAITERS = tuple(
    s.name for s in SIGNATURES if s.position("event_wait_list") >= 0 or s.position("event_list") >= 0
)


class Errors(Feature):
    """Logs each failed call with its reason, and checks wait lists."""

    @around(when="ErrorLogging ErrorAssert", passive=True)
    def failure(self, call: TracedCall) -> Steps:
        yield
        if call.status and self.controls.ErrorLogging:
            self.log(f"ERROR! {call.name} returned {status_name(call.status)} ({call.status})")
            if reason := reason_for(call, self.objects):
                self.log(f"    because {reason}")
        if call.status and self.controls.ErrorAssert:
            call.orders |= LayerOrder.TRAP

    @before(*_WAITERS, when="EventChecking")
    def check_events(self, call: TracedCall) -> None:
        for complaint in self._complaints(call):
            self.log(f"Check Events for {call.name}: {complaint}!")

    def _complaints(self, call: TracedCall) -> Iterator[str]:
        name, count = wait_list(call)
        if count and not call[name]:
            yield f"Num Events is {count}, but Event List is NULL"
        for index, event in enumerate(call.words(name)):
            if call.get("event") == call[name] + 8 * index:
                yield f"outgoing event {event:#x} is also in the event wait list"
            known = self.objects.by_handle.get(event)
            if known and (known.kind != "event" or known.references < 1):  # not safe to ask the driver about
                fault = "has been released" if known.kind == "event" else "is no event"
                yield f"wait event {event:#x} {fault}"
                continue
            try:
                answer = call.driver.info(EventInfo.EVENT_COMMAND_EXECUTION_STATUS, event)
            except DriverError as error:
                outcome = f"{status_name(error.status)} ({error.status})"
                yield f"clGetEventInfo for wait event {event:#x} returned {outcome}"
                continue
            if (state := int.from_bytes(answer, "little", signed=True)) < 0:
                yield f"wait event {event:#x} is in an error state ({state})"
