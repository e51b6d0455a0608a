"""Tells the shim which calls are certain to succeed, so that they need no round trip.

The shim returns from such a call at once, and sends it with the next one that needs an answer. The driver
then carries it out as usual, in its place in the order. So a call may be promised only if it can give the
host nothing, report nothing, and be lost with the process unnoticed. `shim/promises.c` keeps the promises,
and drops them all whenever another thread makes a call.
"""

from __future__ import annotations

from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.watches import Watches
from clscope._host.opencl.objects.base import ApiObject
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.programs import KernelObject
from clscope._host.opencl.objects.queues import COMPLETE, OUT_OF_ORDER, CommandQueue, Event
from clscope._host.shim.signatures import BY_NAME
from clscope._host.shim.wire import PROMISE, PromisedArray, PromiseTerm

_SET_ARGUMENT, _FLUSH, _FINISH, _WAIT, _RELEASE_EVENT = (
    BY_NAME[name].slot
    for name in ("clSetKernelArg", "clFlush", "clFinish", "clWaitForEvents", "clReleaseEvent")
)
_NO_ARRAY, _ONE_WORD, _ANY_BYTES = PromisedArray
_LASTING, _BRIEF, _FINAL = PromiseTerm


class Promises:
    """The promises to one host process. With `lists_leaks`, a release that was lost would be noticed."""

    def __init__(self, watches: Watches, *, lists_leaks: bool) -> None:
        self._watches, self._lists_leaks = watches, lists_leaks
        self._has_ended = False

    def argument_set(
        self, caller: Caller, kernel: KernelObject, index: int, size: int, address: int, handle: int | None
    ) -> None:
        """Promise that an argument can be set again: to the same `handle`, or else to any value."""
        value = kernel.values[index]
        if self._has_ended or self._watches.are_active() or (handle and not isinstance(value, MemoryObject)):
            return
        kernel.is_promised = True
        if isinstance(value, MemoryObject):
            value.is_promised = True
        array = _NO_ARRAY if not address else _ANY_BYTES if handle is None else _ONE_WORD
        caller.host.promise(
            PROMISE.pack(_SET_ARGUMENT, array, _LASTING, kernel.handle, index, size, handle or 0)
        )

    def command_ended(self, caller: Caller, queue: CommandQueue, event: Event) -> None:
        """Promise what usually follows an enqueue. The scheduler must be at rest."""
        if event.status != COMPLETE or event.needs_flush or queue.properties & OUT_OF_ORDER:
            return
        if not queue.promises:
            queue.promises = b"".join(
                PROMISE.pack(slot, _NO_ARRAY, _BRIEF, queue.handle, 0, 0, 0) for slot in (_FLUSH, _FINISH)
            )
        wait = release = b""
        if event.handle and queue.references:
            if not self._watches.are_active():
                wait = PROMISE.pack(_WAIT, _ONE_WORD, _BRIEF, 1, event.handle, 0, 0)
            if not self._lists_leaks:
                release = PROMISE.pack(_RELEASE_EVENT, _NO_ARRAY, _FINAL, event.handle, 0, 0, 0)
        caller.host.promise(wait + release + queue.promises)

    def destroyed(self, caller: Caller, dying: ApiObject) -> None:
        if dying.is_promised:
            caller.host.revoke_promises(dying.handle)

    def end(self, caller: Caller) -> None:
        """Make no more lasting promises, as objects may now be destroyed while no thread is in a call."""
        self._has_ended = True
        caller.host.revoke_promises()
