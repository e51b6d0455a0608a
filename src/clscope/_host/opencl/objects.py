"""The API's objects: their handles, and how long they live.

A handle is never used again, so a released one is always told from a live one. An object lives while the host
has a reference to it, or another object or a pending command holds it.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar, TypeVar

from clscope._base.constants import Status
from clscope._host.opencl.errors import ApiError

if TYPE_CHECKING:
    from clscope._host.opencl.call import Call
    from clscope._host.opencl.entry_points.contexts import Context
    from clscope._host.opencl.origins import Origin

_BLOCK = 4096  # handles that the host makes at a time


class Object:
    """`noun` names this kind of object in messages, and `invalid` is the error for a wrong handle."""

    noun: ClassVar[str]
    invalid: ClassVar[Status]

    context: Context
    handle = 0
    references = 0
    holders = 0
    made_by: Origin | None = None

    def parents(self) -> tuple[Object, ...]:
        """Return the objects that this one keeps alive."""
        return (self.context,)

    def destroy(self, call: Call) -> None:
        """Let go of whatever the object has in the host."""


_Kind = TypeVar("_Kind", bound=Object)


class Objects:
    """The live objects of one host process."""

    def __init__(self, *, track_origins: bool) -> None:
        self._track_origins = track_origins
        self._lock = threading.Lock()
        self._live: dict[int, Object] = {}
        self._blocks: list[range] = []
        self._unused: Iterator[int] = iter(())

    def add(self, call: Call, new: _Kind) -> _Kind:
        """Give a new object its handle, and the host its first reference."""
        while not (handle := next(self._unused, 0)):
            block = call.host.make_handles(_BLOCK)
            self._blocks.append(block)
            self._unused = iter(block)
        new.handle, new.references = handle, 1
        if self._track_origins:
            new.made_by = call.origin()
        self.hold(new.parents())
        self._live[handle] = new
        return new

    def find(self, handle: int, kind: type[_Kind], name: str, status: Status | None = None) -> _Kind:
        """Return the object that the argument `name` stands for."""
        found = self._live.get(handle)
        if isinstance(found, kind):
            return found
        if found:
            reason = f"`{name}` is the handle of {_a(found.noun)}, not of {_a(kind.noun)}"
        elif any(handle in block for block in self._blocks):
            reason = f"`{name}` has been released"
        else:
            reason = (
                f"`{name}` is not {_a(kind.noun)} that this process made" if handle else f"`{name}` is NULL"
            )
        raise ApiError(status or kind.invalid, reason)

    def is_live(self, each: Object) -> bool:
        return each.handle in self._live

    def retain(self, each: Object) -> None:
        with self._lock:
            each.references += 1

    def release(self, call: Call, each: Object) -> None:
        with self._lock:
            if not each.references:
                raise ApiError(each.invalid, f"the {each.noun} is released more often than it was retained")
            each.references -= 1
            each.holders += 1
        self.drop(call, (each,))

    def hold(self, objects: Iterable[Object]) -> None:
        with self._lock:
            for each in objects:
                each.holders += 1

    def drop(self, call: Call, objects: Iterable[Object]) -> None:
        """Undo `hold`, and destroy what is then unused."""
        for each in objects:
            with self._lock:
                each.holders -= 1
                if each.holders or each.references or self._live.pop(each.handle, None) is None:
                    continue
            each.destroy(call)
            self.drop(call, each.parents())

    def unreleased(self) -> list[Object]:
        return [each for each in list(self._live.values()) if each.references]


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
