"""The threads that take shares of a launch. They wait and run in `runtime/helpers.c`."""

from __future__ import annotations

import ctypes
import threading
import weakref

from clscope._engines.compiled.execution import Execution
from clscope._engines.compiled.residents import ResidentGroups
from clscope._engines.compiled.runtime import library
from clscope._engines.compiled.runtime.structs import Progress

_STOPPED, _SLICE_OVER = int(Progress.STOPPED), int(Progress.SLICE_OVER)
_WITHDRAWN = int(Progress.OFFER_WITHDRAWN)


class HelperThread:
    """A thread that runs its `share` whenever it is offered. It ends when this object is dropped."""

    def __init__(self, execution: Execution) -> None:
        self.share = ResidentGroups(execution)
        self._errors: list[Exception] = []
        state = (ctypes.c_uint64 * (library.HELPER_BYTES // 8))()
        self._address = ctypes.addressof(state)
        library.set_up_helper(self._address)
        threading.Thread(
            target=_serve, args=(state, self.share, self._errors), name="clscope groups", daemon=True
        ).start()
        weakref.finalize(self, _dismiss, state).atexit = False

    def offer(self) -> None:
        library.offer_share(self._address, self.share.address)

    def wait(self) -> bool:
        """Return when the share has ended, and say whether the launch was stopped instead."""
        while (progress := library.await_share(self._address)) == _SLICE_OVER:
            pass
        if self._errors:
            raise self._errors.pop()
        if progress == _WITHDRAWN:
            return self.share.run()
        return bool(progress == _STOPPED)


def _serve(state: ctypes.Array[ctypes.c_uint64], share: ResidentGroups, errors: list[Exception]) -> None:
    while library.serve_shares(ctypes.addressof(state)) == Progress.NEEDS_WORKER:
        try:
            share.grow()
        except Exception as error:
            errors[:] = [error]
            share.abandon()


def _dismiss(state: ctypes.Array[ctypes.c_uint64]) -> None:
    library.dismiss_helper(ctypes.addressof(state))
