"""The forms that an expression takes while it is rewritten, besides plain text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.helpers import AccessStep
from clscope._tools.harden.nodes import AstNode


class BoundedPointer(NamedTuple):
    """A rewritten pointer expression, `text`, with an expression for its `bounds`.

    The expressions in `setup` must be evaluated first. `at_start` says that it points at the start of its
    bounds.
    """

    setup: list[str]
    text: str
    bounds: str
    at_start: bool = False


class AccessPath(NamedTuple):
    """A place in memory, as the members and indices that lead to it from a root.

    `root` is a pointer to `type` if `follows` is set, and otherwise an object of `type`.
    """

    root: BoundedPointer
    type: CType
    steps: tuple[AccessStep, ...]
    follows: bool
    object_node: AstNode | None = None  # the object, unless the root is a pointer

    @property
    def is_safe(self) -> bool:
        """Whether it is sure to be inside its object, and so needs no check."""
        return not self.follows and all(step.safe for step in self.steps)

    def text(self) -> str:
        path = "".join(s.text if s.kind in ("member", "swizzle") else f"[{s.text}]" for s in self.steps)
        return (grouped(self.root.text) if self.follows else self.root.text) + path


def sequence(setup: Sequence[str], text: str) -> str:
    """Return `text` after its setup, joined by the comma operator."""
    return f"({', '.join([*setup, text])})" if setup else text


def is_simple(text: str) -> bool:
    return re.fullmatch(r"\w+", text) is not None


def grouped(text: str) -> str:
    return text if is_simple(text) else f"({text})"
