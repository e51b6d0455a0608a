"""The values that a function's instructions name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from clscope._compiler.readers.common.body import FunctionBuilder, access_to
from clscope._compiler.readers.common.files import SourceFiles
from clscope._compiler.readers.common.lanes import Lanes, TypedLanes, zeros
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._compiler.readers.spirv.declarations import Declarations, Words
from clscope._compiler.readers.spirv.grammar import OPCODES
from clscope._ir.code import Query
from clscope._ir.details import WorkItemQuery
from clscope._ir.types import I32, I64
from clscope._ir.values import Constant, Operand, undefined

# By BuiltIn number.
_QUERIES: dict[int, WorkItemQuery] = {
    24: "num_groups", 25: "local_size", 26: "group_id", 27: "local_id", 28: "global_id", 30: "work_dim",
    31: "global_size", 32: "enqueued_local_size", 33: "global_offset",
}  # fmt: skip
_BUILTINS = {
    29: "get_local_linear_id", 34: "get_global_linear_id", 36: "get_sub_group_size",
    37: "get_max_sub_group_size", 38: "get_num_sub_groups", 39: "get_enqueued_num_sub_groups",
    40: "get_sub_group_id", 41: "get_sub_group_local_id", 4416: "get_sub_group_eq_mask",
    4417: "get_sub_group_ge_mask", 4418: "get_sub_group_gt_mask", 4419: "get_sub_group_le_mask",
    4420: "get_sub_group_lt_mask",
}  # fmt: skip


class BodyStatement(NamedTuple):
    """An instruction in a body. One without a result has the type `void`."""

    op: str
    type: TypeLayout
    id: int
    words: Words


class SpirvOperands:
    """Turns ids into lanes."""

    def __init__(self, declared: Declarations, files: SourceFiles) -> None:
        self.declared, self._files = declared, files
        self.body = FunctionBuilder(0)
        self.values: dict[int, TypedLanes] = {}
        self.queried: dict[Lanes, WorkItemQuery] = {}  # what each loaded vector of ids or sizes holds

    def evaluate(self, step: BodyStatement) -> TypedLanes:
        """Append an instruction, and return its result."""
        raise NotImplementedError

    def typed(self, id: int) -> TypedLanes:
        if found := self.values.get(id) or self.declared.values.get(id):
            return found
        if id in self.declared.inputs:
            return self._copy_of_input(id)
        op, (type, _, *words), _ = self.declared.composites[id]
        layout = self.declared.types[type]
        if op == "SpecConstantOp":
            return self.evaluate(BodyStatement(OPCODES[words[0]], layout, id, tuple(words[1:])))
        if op == "Undef" and layout.kind == "integer":  # one id serves all lines, so it is not remembered
            if not self._files.divides_by_zero(self.body.at):
                return layout, (undefined(layout.scalar),)
            self.body.apply("sdiv", Constant(I32, 1), 0)
            return layout, zeros(layout)
        if not op.endswith("Composite"):
            lanes = tuple(map(undefined, layout.types)) if op == "Undef" else zeros(layout)
        else:
            lanes = self.joined(layout, tuple(words))
        if all(isinstance(lane, Constant) for lane in lanes):
            self.declared.values[id] = layout, lanes
        return layout, lanes

    def lanes(self, id: int) -> Lanes:
        return self.typed(id)[1]

    def scalar(self, id: int) -> Operand:
        (lane,) = self.typed(id)[1]
        return lane

    def joined(self, layout: TypeLayout, parts: Words) -> Lanes:
        """Return the value of a type that is made of these parts."""
        lanes: Lanes = ()
        for part in parts:
            lanes += self.lanes(part)
            if len(lanes) > len(layout.types):
                break
        if tuple(lane.type for lane in lanes) != layout.types:
            raise ValueError
        return lanes

    def read_input(self, id: int, layout: TypeLayout) -> Lanes:
        """Return what one of the variables that hold a work-item's ids and sizes holds."""
        number = self.declared.inputs[id][1]
        if number in _BUILTINS:
            return self.body.builtin(_BUILTINS[number], (), layout, ())
        if number not in _QUERIES:
            raise Unreadable(f"the SPIR-V built-in variable number {number} is not supported")
        lanes = tuple(self.query(_QUERIES[number], Constant(I32, n), layout) for n in range(layout.count))
        self.queried[lanes] = _QUERIES[number]
        return lanes

    def query(self, query: WorkItemQuery, dimension: Operand, layout: TypeLayout) -> Operand:
        answer = self.body.one(Query, I64, (self.body.resize(dimension, I32),), query)
        self.body.may_go_unread()
        return self.body.resize(answer, layout.scalar)

    def _copy_of_input(self, id: int) -> TypedLanes:
        """Code that does more with such a variable than load it gets a private copy."""
        pointer = self.declared.inputs[id][0]
        layout = pointee(pointer)
        copy = self.body.variable(layout, 0)
        self.body.store(layout, copy, self.read_input(id, layout), access_to(layout, pointer))
        return pointer, (copy,)


Handler = Callable[[SpirvOperands, BodyStatement], Lanes]


def pointee(pointer: TypeLayout) -> TypeLayout:
    if pointer.kind != "pointer" or pointer.element is None:
        raise ValueError
    return pointer.element


def handlers(table: Mapping[str, Handler]) -> dict[str, Handler]:
    """Give each handler to every instruction that its key names."""
    return {op: handler for names, handler in table.items() for op in names.split()}
