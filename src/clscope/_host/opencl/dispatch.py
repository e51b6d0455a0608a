"""Hands each call to its entry point, and turns exceptions into error codes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

from clscope._base.constants import Status
from clscope._host.opencl.answers import string, uint
from clscope._host.opencl.call import ApiCall
from clscope._host.opencl.checks.bad_pointers import report_bad_pointer
from clscope._host.opencl.checks.failed_calls import describe_failure
from clscope._host.opencl.entry_points import ENTRY_POINTS
from clscope._host.opencl.entry_points.kernels import set_argument_as_promised
from clscope._host.opencl.errors import ApiError, InvalidOperation, VendorQuery
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.programs import KernelObject, ProgramObject
from clscope._host.opencl.objects.queues import CommandQueue, Event
from clscope._host.opencl.objects.samplers import SamplerObject
from clscope._host.opencl.process import HostProcess
from clscope._host.opencl.versions import LATER_CALLS
from clscope._host.shim.protocol import BadPointer, Disconnected, HostThread
from clscope._host.shim.signatures import BY_NAME, SIGNATURES, ApiSignature

_SUCCESS = uint(Status.SUCCESS)
_SET_ARGUMENT, _WAIT = BY_NAME["clSetKernelArg"], BY_NAME["clWaitForEvents"]

# The class of each type of handle in the table of signatures.
_HANDLE_CLASSES: dict[str, type[ApiObject]] = {
    "context": Context,
    "queue": CommandQueue,
    "mem": MemoryObject,
    "sampler": SamplerObject,
    "program": ProgramObject,
    "kernel": KernelObject,
    "event": Event,
}


def _unsupported(call: ApiCall, *_: object) -> None:
    raise InvalidOperation(
        "the device does not have this call, which belongs to an extension or to OpenCL 1.0"
    )


# For each slot: the entry point, the arguments that are objects, whether the last is `errcode_ret`, and the
# version that brought it, if that is after 1.2.
_PLANS = [
    (
        ENTRY_POINTS.get(signature.name, _unsupported),
        [
            (index, _HANDLE_CLASSES[each.type], each.name)
            for index, each in enumerate(signature.parameters)
            if each.direction == "value" and each.type in _HANDLE_CLASSES
        ],
        signature.position("errcode_ret") >= 0,
        LATER_CALLS.get(signature.name),
    )
    for signature in SIGNATURES
]


class Dispatcher:
    """The `ShimClient` that serves one host process. It calls `on_close` once the process has ended."""

    def __init__(self, process: HostProcess, on_close: Callable[[HostProcess], None]) -> None:
        self._process, self._on_close = process, on_close
        self._telling: set[int] = set()  # the threads that are inside a context's callback

    def handle(self, host: HostThread, signature: ApiSignature, args: tuple[int, ...]) -> int:
        function, handles, has_errcode, since = _PLANS[signature.slot]
        call, objects = ApiCall(self._process, host, signature.name), self._process.objects
        values: list[object] = list(args[:-1] if has_errcode else args)
        try:
            for index, kind, name in handles:
                values[index] = objects.find(args[index], kind, name)
            if since and (reason := since.why_absent(call.settings)):
                raise InvalidOperation(reason)
            made = function(call, *values)
        except Disconnected:
            raise
        except Exception as error:
            context = next((each.context for each in values if isinstance(each, ApiObject)), None)
            status, result = self._failed(call, context, error)
            if has_errcode:
                call.put(args[-1], uint(status))
            result = status if signature.result == "status" else result
        else:
            if has_errcode:
                call.put(args[-1], _SUCCESS)
            result = made.handle if isinstance(made, ApiObject) else made or 0
        if call.messages:
            self._tell_contexts(call)
        return result

    def handle_held(
        self, host: HostThread, signature: ApiSignature, args: tuple[int, ...], array: bytes
    ) -> None:
        if signature is _SET_ARGUMENT:
            set_argument_as_promised(self._process, host, args, array)
        elif signature is _WAIT:
            event = self._process.objects.find(int.from_bytes(array, "little"), Event, "event_list[0]")
            self._process.scheduler.wait(ApiCall(self._process, host, signature.name), (event,))
        else:
            self.handle(host, signature, args)

    def unwritable(
        self, host: HostThread, signature: ApiSignature, args: tuple[int, ...], error: BadPointer
    ) -> int:
        status, _ = self._failed(ApiCall(self._process, host, signature.name), None, error)
        if signature.position("errcode_ret") >= 0 and args[-1]:
            with contextlib.suppress(BadPointer):
                host.write([(args[-1], uint(status))])
        return status if signature.result == "status" else 0

    def trapped(self, host: HostThread, address: int) -> None:
        call = ApiCall(self._process, host, "")
        self._process.host_memory.mapped_pages.trapped(call, address)

    def attend(self, host: HostThread) -> None:
        self._process.service_threads.attend(ApiCall(self._process, host, "a callback"))

    def close(self) -> None:
        self._process.close()
        self._on_close(self._process)

    def _failed(self, call: ApiCall, context: Context | None, error: Exception) -> tuple[Status, int]:
        """Report a failed call, and return its error code and its result."""
        if isinstance(error, BadPointer):
            report_bad_pointer(call, context, call.origin(), error)
            return Status.INVALID_VALUE, 0
        if isinstance(error, MemoryError):
            error = ApiError(Status.OUT_OF_HOST_MEMORY, "the system has no more memory to give")
        if not isinstance(error, ApiError):
            call.device.fail(error, f"serving {call.name}")
            return Status.OUT_OF_RESOURCES, 0
        self._process.failed_calls.note(call, error)
        is_shown = call.settings.is_launcher and not call.settings.checks.isdisjoint(("api", "hazards"))
        if context and context.callback and not (is_shown or isinstance(error, VendorQuery)):
            call.messages.append((context.callback, describe_failure(call.name, error)))
        return error.status, error.result

    def _tell_contexts(self, call: ApiCall) -> None:
        """Run the contexts' callbacks, but not for a call made inside one, as that might never end."""
        if (thread := threading.get_ident()) in self._telling:
            return
        self._telling.add(thread)
        try:
            for callback, message in call.messages:
                text = string(message)
                if address := call.host.allocate(len(text)):
                    call.host.post(address, text)
                    call.host.invoke(callback.function, address, 0, 0, callback.user_data)
                    call.host.free(address, len(text))
        finally:
            self._telling.discard(thread)
