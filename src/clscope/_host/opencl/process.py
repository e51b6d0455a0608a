"""One host process: it hands each call to its entry point, and turns exceptions into error codes."""

from __future__ import annotations

import contextlib
import threading
from typing import TYPE_CHECKING

from clscope._base.constants import Status
from clscope._findings.record import FindingRecord
from clscope._host.opencl.call import ENTRY_POINTS, Call, string, uint
from clscope._host.opencl.courier import Courier
from clscope._host.opencl.entry_points import KINDS
from clscope._host.opencl.errors import ApiError, InvalidOperation, VendorQuery
from clscope._host.opencl.objects import Object, Objects
from clscope._host.opencl.races import History, Uploads
from clscope._host.opencl.scheduler import Scheduler, report_bad_pointer
from clscope._host.shim import server
from clscope._host.shim.protocol import BadPointer, Disconnected, Host
from clscope._host.shim.signatures import SIGNATURES, Signature

if TYPE_CHECKING:
    from clscope._host.opencl.driver import Driver
    from clscope._host.opencl.entry_points.contexts import Context

_SUCCESS = uint(0)


def _unsupported(call: Call, *_: object) -> None:
    raise InvalidOperation("the device is OpenCL 1.2, with no sharing extension, and does not have this call")


# For each slot: the entry point, the arguments that are objects, and whether the last is `errcode_ret`.
_PLANS = [
    (
        ENTRY_POINTS.get(signature.name, _unsupported),
        [
            (index, KINDS[each.type], each.name)
            for index, each in enumerate(signature.parameters)
            if each.direction == "value" and each.type in KINDS
        ],
        signature.position("errcode_ret") >= 0,
    )
    for signature in SIGNATURES
]


class Process:
    def __init__(self, driver: Driver, facts: server.Process) -> None:
        self.driver, self.device, self.settings = driver, driver.device, driver.device.settings
        self.platform_handle, self.device_handle = facts.platform, facts.device
        self.checks_api, self.checks_races = "api" in self.settings.checks, "races" in self.settings.checks
        self.objects = Objects(track_origins=self.checks_api)
        self.scheduler = Scheduler()
        self.courier = Courier()
        self.uploads = Uploads()
        self.host_memory = History()
        self._ended = False
        self._telling: set[int] = set()  # the threads that are inside a context's callback

    def handle(self, host: Host, signature: Signature, args: tuple[int, ...]) -> int:
        function, handles, has_errcode = _PLANS[signature.slot]
        call = Call(self, host, signature.name)
        values: list[object] = list(args[:-1] if has_errcode else args)
        try:
            for index, kind, name in handles:
                values[index] = self.objects.find(args[index], kind, name)
            made = function(call, *values)
        except Disconnected:
            raise
        except Exception as error:
            context = next((each.context for each in values if isinstance(each, Object)), None)
            status, result = self._failed(call, context, error)
            if has_errcode:
                call.put(args[-1], uint(status))
            result = status if signature.result == "status" else result
        else:
            if has_errcode:
                call.put(args[-1], _SUCCESS)
            result = made.handle if isinstance(made, Object) else made or 0
        if call.messages:
            self._tell_contexts(call)
        return result

    def unwritable(self, host: Host, signature: Signature, args: tuple[int, ...], error: BadPointer) -> int:
        status, _ = self._failed(Call(self, host, signature.name), None, error)
        if signature.position("errcode_ret") >= 0 and args[-1]:
            with contextlib.suppress(BadPointer):
                host.write([(args[-1], uint(status))])
        return status if signature.result == "status" else 0

    def attend(self, host: Host) -> None:
        self.courier.deliver(Call(self, host, "an event's callback"))

    def close(self) -> None:
        self._ended = True
        self.scheduler.close()
        self.courier.close()
        self.driver.disconnect(self)

    def check_alive(self) -> None:
        if self._ended:
            raise Disconnected

    def _failed(self, call: Call, context: Context | None, error: Exception) -> tuple[Status, int]:
        """Tell of a failed call, and return its error code and its result."""
        if isinstance(error, BadPointer):
            report_bad_pointer(call, context, call.origin(), error)
            return Status.INVALID_VALUE, 0
        if isinstance(error, MemoryError):
            error = ApiError(Status.OUT_OF_HOST_MEMORY, "the system has no more memory to give")
        if not isinstance(error, ApiError):
            self.device.fail(error, f"serving {call.name}")
            return Status.OUT_OF_RESOURCES, 0
        if isinstance(error, VendorQuery):
            return error.status, 0
        message = f"{call.name} fails with CL_{error.status.name}: {error}"
        if self.checks_api:
            origin = call.origin()
            places = origin.locations(f"CL_{error.status.name}")
            self.device.report(
                FindingRecord("api", "failed-call", message, locations=places, notes=origin.notes())
            )
        if context and context.notify:
            call.messages.append((context, message))
        return error.status, error.result

    def _tell_contexts(self, call: Call) -> None:
        """A call that fails inside the callback is not told of, as that might never end."""
        if (thread := threading.get_ident()) in self._telling:
            return
        self._telling.add(thread)
        try:
            for context, message in call.messages:
                text = string(message)
                if address := call.host.allocate(len(text)):
                    call.host.post(address, text)
                    call.host.invoke(context.notify, address, 0, 0, context.user_data)
                    call.host.free(address, len(text))
        finally:
            self._telling.discard(thread)
