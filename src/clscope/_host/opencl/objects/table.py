"""The table of objects: their handles, and how long they live.

A handle is never used again, so a released one is always told from a live one. An object lives while the host
has a reference to it, or another object or a pending command holds it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from clscope._base.constants import Status
from clscope._host.opencl.caller import Caller
from clscope._host.opencl.errors import ApiError
from clscope._host.opencl.objects.base import ApiObject

_HANDLES_AT_ONCE = 4096  # making handles costs a round trip to the host
_Kind = TypeVar("_Kind", bound=ApiObject)


class HandleTable:
    """The live objects of one host process. `destroy` is called on each as its life ends."""

    def __init__(self, destroy: Callable[[Caller, ApiObject], None], *, track_origins: bool) -> None:
        self._destroy = destroy
        self._track_origins = track_origins
        self._lock = threading.Lock()
        self.live: dict[int, ApiObject] = {}
        self._blocks: list[range] = []
        self._unused: Iterator[int] = iter(())

    def add(self, caller: Caller, new: _Kind) -> _Kind:
        """Give a new object its handle, and the host its first reference."""
        while not (handle := next(self._unused, 0)):
            block = caller.host.make_handles(_HANDLES_AT_ONCE)
            self._blocks.append(block)
            self._unused = iter(block)
        new.handle, new.references = handle, 1
        if self._track_origins:
            new.made_at = caller.origin()
        self.hold(new.parents())
        self.live[handle] = new
        return new

    def find(self, handle: int, kind: type[_Kind], name: str, status: Status | None = None) -> _Kind:
        """Return the object that the argument `name` stands for."""
        found = self.live.get(handle)
        if isinstance(found, kind):
            return found
        if found:
            reason = (
                f"`{name}` is the handle of {_with_article(found.noun)}, not of {_with_article(kind.noun)}"
            )
        elif any(handle in block for block in self._blocks):
            reason = f"`{name}` has been released"
        else:
            reason = (
                f"`{name}` is not {_with_article(kind.noun)} that this process made"
                if handle
                else f"`{name}` is NULL"
            )
        raise ApiError(status or kind.invalid, reason)

    def is_live(self, each: ApiObject) -> bool:
        return each.handle in self.live

    def retain(self, each: ApiObject) -> None:
        with self._lock:
            each.references += 1

    def release(self, caller: Caller, each: ApiObject) -> None:
        with self._lock:
            if not each.references:
                raise ApiError(each.invalid, f"the {each.noun} is released more often than it was retained")
            each.references -= 1
            each.holders += 1  # which `drop` undoes, destroying the object if nothing else needs it
        self.drop(caller, (each,))

    def hold(self, objects: Iterable[ApiObject]) -> None:
        """Keep objects alive, whatever the host releases, until `drop`."""
        with self._lock:
            for each in objects:
                each.holders += 1

    def drop(self, caller: Caller, objects: Iterable[ApiObject]) -> None:
        """Undo `hold`, and destroy what is then unused."""
        for each in objects:
            with self._lock:
                each.holders -= 1
                if each.holders or each.references or self.live.pop(each.handle, None) is None:
                    continue
            self._destroy(caller, each)
            self.drop(caller, each.parents())

    def unreleased(self) -> list[ApiObject]:
        return [each for each in list(self.live.values()) if each.references]


def _with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
