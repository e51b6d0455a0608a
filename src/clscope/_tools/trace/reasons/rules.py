"""The table of rules, by the status that each can explain."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from clscope._base.constants import (
    Status,
)
from clscope._host.shim.protocol import BadPointer
from clscope._tools.trace.calls import TracedCall
from clscope._tools.trace.driver import DriverError
from clscope._tools.trace.objects import TracedObjects

_Rule = Callable[[TracedCall, TracedObjects], Iterator[str]]
_RULES: defaultdict[int, list[_Rule]] = defaultdict(list)


def reason_for(call: TracedCall, objects: TracedObjects) -> str | None:
    for rule in _RULES[call.status]:
        with contextlib.suppress(DriverError, BadPointer):
            if reason := next(rule(call, objects), None):
                return reason
    return None


def wait_list(call: TracedCall) -> tuple[str, int]:
    """Return the name of a call's list of events, and the length that it is said to have."""
    name = "event_list" if "event_list" in call else "event_wait_list"
    return name, call.get("num_events") or call.get("num_events_in_wait_list")


def explains(*statuses: Status) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for status in statuses:
            _RULES[status].append(rule)
        return rule

    return register
