"""Optimises a large kernel in a child process, while its launches go on in unoptimised code.

A thread would not do. llvmlite has one lock, which every other compilation would wait for, and nothing can
interrupt LLVM. A child can be ended at any moment. If it fails in any way, the kernel stays as it is.
"""

from __future__ import annotations

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from clscope._engines.compiled.versions import CodeVersion, Order, make_version
from clscope._ir.module import Kernel

_MOST_AT_ONCE = 2
_WATCHING_INTERVAL = 0.05  # seconds
# The child finds its modules where this process does, whatever started it.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve()"

_running: set[BackgroundOptimiser] = set()


class BackgroundOptimiser:
    """One optimisation, which may take `budget` seconds of CPU time. `result` is None until it succeeds."""

    def __init__(self, fetch_kernel: Callable[[], Kernel], order: Order, budget: float) -> None:
        self.result: CodeVersion | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._starting, self._is_cancelled = threading.Lock(), False
        self._thread = threading.Thread(
            target=self._run, args=(fetch_kernel, order, budget), name="clscope optimiser", daemon=True
        )
        _running.add(self)
        self._thread.start()

    def cancel(self) -> None:
        """End the child, if it is still at work."""
        with self._starting:
            self._is_cancelled = True
        if self._child:
            self._child.kill()
            self._child.wait()

    def _run(self, fetch_kernel: Callable[[], Kernel], order: Order, budget: float) -> None:
        try:
            with suppress(OSError, MemoryError, RecursionError):
                self.result = self._ask_child(pickle.dumps((fetch_kernel(), order)), budget)
        finally:
            _running.discard(self)

    def _ask_child(self, request: bytes, budget: float) -> CodeVersion | None:
        command = [sys.executable, "-c", _PROGRAM, str(os.getpid()), str(budget), *map(str, sys.path)]
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        with self._starting:
            if self._is_cancelled:
                return None
            # In a session of its own, it is not ended by a Ctrl-C that only stops one launch.
            self._child = child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=nowhere, start_new_session=True
            )
        answer, _ = child.communicate(request)
        return pickle.loads(answer) if answer and child.returncode == 0 else None


def has_room() -> bool:
    """Say whether one more optimisation may start."""
    return len(_running) < _MOST_AT_ONCE


@atexit.register
def _cancel_all() -> None:
    for optimiser in list(_running):
        optimiser.cancel()


os.register_at_fork(after_in_child=_running.clear)  # they belong to the process that started them


def serve() -> None:
    """Be the child: read a kernel and its order, and write the code."""
    parent, budget = int(sys.argv[1]), float(sys.argv[2])

    def watch() -> None:
        while os.getppid() == parent and time.process_time() < budget:
            time.sleep(_WATCHING_INTERVAL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    pickle.dump(make_version(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)
