"""How an entry point fails."""

from __future__ import annotations

from clscope._base.constants import Status


class ApiError(Exception):
    """An error code with its reason.

    `result` is the handle that the call returns all the same, and `notes` are for a report of the failure.
    """

    def __init__(self, status: Status, reason: str, result: int = 0, *, notes: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.status, self.result, self.notes = status, result, notes


class InvalidValue(ApiError):
    def __init__(self, reason: str) -> None:
        super().__init__(Status.INVALID_VALUE, reason)


class ReportedMisuse(InvalidValue):
    """A call that fails for a reason which a finding has already given."""


class UnknownQuery(InvalidValue):
    """A query that the device does not answer. Hosts try those of later versions and of extensions."""


class VendorQuery(UnknownQuery):
    """A query that only some vendor's devices answer. Hosts try these on purpose, so it is no finding."""


class InvalidOperation(ApiError):
    def __init__(self, reason: str) -> None:
        super().__init__(Status.INVALID_OPERATION, reason)
