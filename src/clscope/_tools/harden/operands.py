"""What the rewriting of one kind of expression needs in order to rewrite its operands."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from clscope._tools.harden.c_types import CType
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.places import AccessPath, BoundedPointer
from clscope._tools.harden.plan import RewritePlan
from clscope._tools.harden.temporaries import Temporaries


class OperandRewriter(Protocol):
    """The part of `ExpressionRewriter` that `calls.py` and `updates.py` recurse into."""

    plan: RewritePlan
    temporaries: Temporaries

    def value(self, node: AstNode, *, used: bool = True) -> str: ...

    def pointer(self, node: AstNode) -> BoundedPointer: ...

    def place(self, node: AstNode) -> AccessPath: ...

    def through_pointer(self, place: AccessPath) -> AccessPath: ...

    def checked(self, place: AccessPath, node: AstNode, access: str, *stored: str) -> str: ...

    def spliced(self, node: AstNode, parts: Iterable[tuple[AstNode, str]]) -> str: ...

    def may_trap(self, type: CType, divisor: AstNode) -> bool: ...
