"""What lies inside a value when it is opened: members, lanes, elements, and ranges of a long array."""

from __future__ import annotations

import re
from typing import NamedTuple

from clscope._debugger.expressions import types
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, parts
from clscope._debugger.scope import ItemScope

_MOST_LISTED = 64
_POINTED_AT_LISTED = 8


class Branch(NamedTuple):
    """One row of the tree. With `indices`, it stands for those elements of `expression`, and has no value."""

    name: str
    expression: str
    indices: range | None = None

    @property
    def key(self) -> str:
        """What tells it from every other row."""
        return self.expression + self.name if self.indices else self.expression


def branches_of(branch: Branch, scope: ItemScope, row: int) -> list[Branch]:
    """Return the rows under one, as the work-item in this row of the scope sees them.

    An array lists its first elements, and the rest as ranges. So does a pointer, up to the end of its object.
    """
    if indices := branch.indices:
        return _elements(branch.expression, indices, len(indices) if len(indices) <= _MOST_LISTED else 0)
    result = evaluate(branch.expression, scope)
    type = result.type
    is_postfix = re.fullmatch(r"\w+(\.\w+|\[\w+\])*", branch.expression)
    owner = branch.expression if is_postfix else f"({branch.expression})"
    if type.kind == "array":
        return _elements(owner, range(type.count), _MOST_LISTED)
    if type.kind == "pointer":
        pointer = fetch(result, scope)
        left = scope.bytes_from(int(pointer.numbers[row, 0])) if pointer.defined[row, 0] else 0
        return _elements(owner, range(left // types.element_of(type).size), _POINTED_AT_LISTED)
    return [Branch(suffix, owner + suffix) for suffix, _, _ in parts(type)]


def _elements(owner: str, indices: range, listed: int) -> list[Branch]:
    branches = [Branch(f"[{index}]", f"{owner}[{index}]") for index in indices[:listed]]
    rest = indices[listed:]
    step = _MOST_LISTED
    while len(rest) > step * _MOST_LISTED:
        step *= _MOST_LISTED
    for start in range(rest.start // step * step, rest.stop, step) if rest else ():
        part = range(max(start, rest.start), min(start + step, rest.stop))
        branches.append(Branch(f"[{part[0]} … {part[-1]}]", owner, part))
    return branches
