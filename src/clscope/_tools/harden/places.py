"""The forms that an expression takes while it is rewritten, besides plain text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.helpers import Step
from clscope._tools.harden.syntax import Node


class Pointer(NamedTuple):
    setup: list[str]
    text: str
    bounds: str
    at_start: bool = False


class Place(NamedTuple):
    """`steps` lead from `root`. That is a pointer to `type` if `follows`, and else an object of `type`."""

    root: Pointer
    type: CType
    steps: tuple[Step, ...]
    follows: bool
    thing: Node | None = None  # the object, unless the root is a pointer

    @property
    def is_safe(self) -> bool:
        return not self.follows and all(step.safe for step in self.steps)

    def text(self) -> str:
        path = "".join(s.text if s.kind in ("member", "swizzle") else f"[{s.text}]" for s in self.steps)
        return (grouped(self.root.text) if self.follows else self.root.text) + path


def sequence(setup: Sequence[str], text: str) -> str:
    return f"({', '.join([*setup, text])})" if setup else text


def is_simple(text: str) -> bool:
    return re.fullmatch(r"\w+", text) is not None


def grouped(text: str) -> str:
    return text if is_simple(text) else f"({text})"
