"""Threads that the driver starts in the host, for work that no call may wait for."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from clscope._host.opencl.caller import Caller

Job = Callable[[Caller], None]


class ServiceThreads:
    """The jobs of one host process whose threads have been asked for, and have not yet connected."""

    def __init__(self) -> None:
        self._waiting = deque[Job]()
        self.have_been_used = False

    def start(self, caller: Caller, job: Job) -> None:
        """Have the host start a thread, which is the job's caller and ends with it."""
        self.have_been_used = True
        self._waiting.append(job)
        caller.host.start_service_thread()

    def attend(self, thread: Caller) -> None:
        """Run the next job on a thread that has just connected."""
        self._waiting.popleft()(thread)
        thread.host.finish(0)
