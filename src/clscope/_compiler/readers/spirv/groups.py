"""Async copies, and waits for them."""

from __future__ import annotations

from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.spirv.atomics import GROUP_SCOPE
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers
from clscope._ir.code import Wait
from clscope._ir.details import Shape
from clscope._ir.types import I32


def _require_group_scope(reader: SpirvOperands, step: BodyStatement) -> None:
    if reader.declared.number(step.words[0]) != GROUP_SCOPE:
        raise Unreadable(f"`Op{step.op}` is only supported for a whole work-group")


def _async_copy(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _require_group_scope(reader, step)
    to, source, count, stride, event = map(reader.typed, step.words[1:])
    shapes = [to[0].shape(), source[0].shape(), count[0].shape(signed=False), stride[0].shape(signed=False)]
    args = to[1] + source[1] + count[1] + stride[1] + event[1]
    return reader.body.builtin("async_work_group_strided_copy", [*shapes, Shape("event_t")], step.type, args)


def _wait(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _require_group_scope(reader, step)
    count, events = map(reader.scalar, step.words[1:])
    return reader.body.emit(Wait, (), (reader.body.resize(count, I32), events), None)


HANDLERS = handlers({
    "GroupAsyncCopy": _async_copy,
    "GroupWaitEvents": _wait,
})  # fmt: skip
