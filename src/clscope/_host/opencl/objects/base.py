"""What every object of the API has, and the context, to which every object belongs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from clscope._base.constants import Status
from clscope._host.opencl.call_sites import CallSite
from clscope._host.opencl.caller import ContextCallback
from clscope._host.opencl.errors import ApiError


class ApiObject:
    """An object that the host knows by a handle. `HandleTable` keeps its counts.

    `noun` names this kind of object in messages, and `invalid` is the error for a wrong handle.
    """

    noun: ClassVar[str]
    invalid: ClassVar[Status]

    context: Context
    handle = 0
    references = 0  # the host's, from clCreate... and clRetain...
    holders = 0  # the other objects and the unfinished commands that need this one
    is_promised = False  # whether the shim may hold a lasting promise that names it
    made_at: CallSite | None = None
    property_list: Sequence[int] = ()  # as the host gave it to a clCreate...WithProperties call

    def parents(self) -> tuple[ApiObject, ...]:
        """Return the objects that this one keeps alive."""
        return (self.context,)


class Context(ApiObject):
    """A `cl_context`. It is `concurrent` if two of its commands could run side by side."""

    noun, invalid = "context", Status.INVALID_CONTEXT

    def __init__(self, properties: list[int], callback: ContextCallback | None) -> None:
        self.context = self
        self.properties, self.callback = properties, callback
        self.concurrent = False
        self.destructors: list[tuple[int, int]] = []  # each callback, with its `user_data`

    def parents(self) -> tuple[ApiObject, ...]:
        return ()

    def check_owns(self, other: ApiObject, name: str) -> None:
        if other.context is not self:
            raise ApiError(Status.INVALID_CONTEXT, f"`{name}` belongs to another context")
