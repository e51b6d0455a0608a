"""The state of one host process."""

from __future__ import annotations

import threading

from clscope._host.opencl.callback_thread import CallbackThread
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.checks.failed_calls import FailedCalls
from clscope._host.opencl.checks.launch_memory import LaunchMemory
from clscope._host.opencl.checks.shared_kernels import SharedKernels
from clscope._host.opencl.host_memory import HostMemory
from clscope._host.opencl.launcher import Launcher
from clscope._host.opencl.objects.base import ApiObject, Context
from clscope._host.opencl.objects.memory import MemoryObject
from clscope._host.opencl.objects.programs import KernelObject
from clscope._host.opencl.objects.queues import COMPLETE, CommandQueue
from clscope._host.opencl.objects.svm import SvmHeap
from clscope._host.opencl.objects.table import HandleTable
from clscope._host.opencl.promises import Promises
from clscope._host.opencl.scheduler import Scheduler
from clscope._host.opencl.service_threads import ServiceThreads
from clscope._host.shim.wire import Greeting
from clscope._session.device import Device


class HostProcess:
    """All that the driver keeps for one process of the program. Only the device is shared with the others."""

    def __init__(self, device: Device, launcher: Launcher, greeting: Greeting) -> None:
        self.device, self.launcher = device, launcher
        self.platform_handle, self.device_handle = greeting.platform, greeting.device
        self.objects = HandleTable(self._destroy, track_origins="api" in device.settings.checks)
        self.queues: list[CommandQueue] = []  # those that may still run a command
        self.host_memory = HostMemory()
        self.svm = SvmHeap()
        self.launch_memory = LaunchMemory(self.host_memory.lent)
        self.failed_calls = FailedCalls()
        self.shared_kernels = SharedKernels()
        self.promises = Promises(self.host_memory.watches, lists_leaks="api" in device.settings.checks)
        self.service_threads = ServiceThreads()
        self.callbacks = CallbackThread(self.service_threads)
        self.scheduler = Scheduler(
            self.objects, self.service_threads, self.callbacks, self.host_memory.pending
        )
        self.lasting_texts: dict[str, int] = {}  # the addresses of strings to which answers point
        self.ended = threading.Event()

    def close(self) -> None:
        """Note that the process has ended, and stop whatever is being done for it."""
        self.ended.set()
        self.scheduler.close()
        self.callbacks.close()
        self.host_memory.watches.close()
        self.launcher.stop(self.ended)

    def _destroy(self, caller: Caller, dying: ApiObject) -> None:
        """Run an object's destructor callbacks, and free what it has in the host."""
        self.promises.destroyed(caller, dying)
        if isinstance(dying, KernelObject):
            self.shared_kernels.forget(dying)
        for function, user_data in reversed(dying.destructors) if isinstance(dying, Context) else ():
            caller.host.invoke(function, dying.handle, user_data)
        if not isinstance(dying, MemoryObject):
            return
        storage = dying.storage
        if dying.destructors:  # which tell the host that every command that used the object has ended
            # A sub-buffer's history is its buffer's, so it says too much, unless a read's data depends on it.
            is_news = not dying.parent or self.host_memory.pending.undelivered()
            ended = [each for each in storage.history.events() if is_news and each.status <= COMPLETE]
            self.scheduler.make_known(caller, ended)
        if not (dying.parent or storage.is_svm):
            self.host_memory.released(caller, dying)
            self.launch_memory.released(dying.size)
        for function, user_data in reversed(dying.destructors):
            caller.host.invoke(function, dying.handle, user_data)
        del dying.storage  # a kernel may name this object as its argument for a long time yet
