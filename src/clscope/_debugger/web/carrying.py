"""What an open page carries from one run of the program to the next: breakpoints, expressions and options."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from clscope._debugger.breakpoints import Breakpoint
from clscope._debugger.session import Options
from clscope._debugger.web.state import PageState

_FORMAT = 1
_FIELDS = {"file": str, "line": int, "condition": str, "text": int, "function": str}


def packed(state: PageState) -> dict[str, Any]:
    """Return what is to be carried. Each breakpoint's `text` is a place in `texts`, as many share one."""
    lines = state.session.breakpoints.lines
    texts = list(dict.fromkeys(each.text for each in lines))
    breakpoints = [each._asdict() | {"text": texts.index(each.text)} for each in lines]
    return {
        "format": _FORMAT,
        "texts": texts,
        "breakpoints": [{field: each[field] for field in _FIELDS} for each in breakpoints],
        "expressions": list(state.expressions),
        "options": asdict(state.session.options),
    }


class Carried:
    """What `packed` gave in an earlier run. Raises ValueError, TypeError or LookupError for anything else."""

    def __init__(self, given: dict[str, Any]) -> None:
        if given["format"] != _FORMAT:
            raise ValueError("it is from another release")
        if any(
            {name: type(value) for name, value in each.items()} != _FIELDS for each in given["breakpoints"]
        ):
            raise ValueError("a breakpoint is damaged")
        self._breakpoints = [
            Breakpoint(0, **each | {"text": str(given["texts"][each["text"]])}, is_restored=True)
            for each in given["breakpoints"]
        ]
        self._expressions = list(map(str, given["expressions"]))
        self._options = Options(**{name: bool(is_on) for name, is_on in given["options"].items()})

    def restore(self, state: PageState) -> None:
        for each in self._breakpoints:
            state.session.breakpoints.add(each)
        state.expressions = list(dict.fromkeys([*self._expressions, *state.expressions]))
        state.session.options = self._options
