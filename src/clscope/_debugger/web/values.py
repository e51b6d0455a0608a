"""The Values pane: one work-item's variables and expressions, and how each varies over its neighbours."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from clscope._base.errors import UserError
from clscope._debugger.expressions import types
from clscope._debugger.expressions.evaluate import evaluate
from clscope._debugger.expressions.show import fetch, show, spread
from clscope._debugger.expressions.values import Lvalue
from clscope._debugger.paths import ExecutionPath
from clscope._debugger.replay import Replay
from clscope._debugger.value_tree import Branch, branches_of

_DEEPEST = 12
_BARS = 32
Row = dict[str, Any]


class ValuesPane:
    """Builds the pane's rows.

    The neighbours are the other work-items on the chosen one's path. If it is alone there, they are all the
    work-items that have its variables in scope.
    """

    def __init__(self, replay: Replay, path: ExecutionPath, opened: Container[str]) -> None:
        stepper = replay.stepper
        item = replay.stop.item
        self._objects = stepper.kernel.objects
        self._opened = opened
        self._variables = replay.scope().variables
        items = path.items
        self.on_path = len(path.items) > 1
        if not self.on_path:
            # A point's `live` has bit N set while object N is in scope, so one mask tests all the variables.
            wanted = sum(1 << number for number in self._variables.values()) & stepper.point_of(item).live
            has_them = np.array([point.live & wanted == wanted for point in stepper.points])
            items = np.flatnonzero(has_them[stepper.tracks["point"]])
        self._scope = replay.scope(items)
        self._row = int(np.searchsorted(items, item))

    def view(self, expressions: Sequence[str]) -> dict[str, Any]:
        variables = []
        for name, number in self._variables.items():
            first, *rest = self._rows(Branch(name, name), 0)
            variables += [first | {"declared": self._objects[number - 1].declared.line}, *rest]
        return {
            "across": len(self._scope),
            "onPath": self.on_path,
            "variables": variables,
            "expressions": [row for text in expressions for row in self._rows(Branch(text, text), 0)],
        }

    def _rows(self, branch: Branch, depth: int) -> Iterator[Row]:
        row: Row = {"expression": branch.key, "name": branch.name, "depth": depth}
        try:
            row |= {"type": "", "text": "", "inMemory": False} if branch.indices else self._value(branch)
            inner = branches_of(branch, self._scope, self._row)
        except UserError as error:
            yield row | {"error": str(error)}
            return
        is_open = branch.key in self._opened and depth < _DEEPEST
        yield row | ({"open": is_open} if inner else {})
        for each in inner if is_open else ():
            yield from self._rows(each, depth + 1)

    def _value(self, branch: Branch) -> Row:
        scope = self._scope
        result = evaluate(branch.expression, scope)
        value = fetch(result, scope)
        type = result.type
        row: Row = {
            "type": type.name,
            "text": show(value, self._row, scope),
            "inMemory": isinstance(result, Lvalue),
        }
        if len(scope) > 1:
            row["class"], row["detail"] = spread(value, scope)
            if row["class"] != "uniform" and types.is_number(type):
                picked = np.linspace(0, len(scope) - 1, min(_BARS, len(scope))).round().astype(int)
                with np.errstate(all="ignore"):
                    numbers = value.numbers[picked, 0].astype(float)
                good = value.defined[picked, 0] & value.readable[picked] & np.isfinite(numbers)
                row["bars"] = [
                    number if is_good else None
                    for number, is_good in zip(numbers.tolist(), good, strict=True)
                ]
        return row
