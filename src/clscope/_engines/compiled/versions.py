"""One compilation of a kernel's variant, and its place in the disk cache."""

from __future__ import annotations

import pickle
from typing import NamedTuple

from clscope._base import disk_cache
from clscope._engines.compiled.gangs.shape import GangShape, Unsuited, shape_for
from clscope._engines.compiled.layout import KernelLayout
from clscope._engines.compiled.linking import ObjectCode, processor
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges
from clscope._engines.compiled.variant import Variant
from clscope._ir.module import Kernel

# The time to compile is judged from the scalar code, so code for gangs may not be far longer. It usually has
# twice the lines, but it spells out each word of a copy that the scalar code leaves to the runtime.
_FREE_GANG_LINES, _GANG_LINES_PER_SCALAR_LINE = 8000, 8


class GangVersion(NamedTuple):
    """The object code that runs a variant as gangs."""

    shape: GangShape
    frame_size: int
    code: ObjectCode
    unoptimised_pace: float  # of the scalar code, to judge this by


class CodeVersion(NamedTuple):
    """The object code of one variant: scalar code, optimised or not, and perhaps code for gangs."""

    is_optimised: bool
    ranges: Ranges | None
    lines: int  # of its LLVM text
    layout: KernelLayout
    code: ObjectCode
    gangs: GangVersion | None


class GangOrder(NamedTuple):
    """What a launch has shown that code for gangs needs."""

    group_width: int  # the work-items of a group along x
    sub_group_size: int
    unoptimised_pace: float


class Order(NamedTuple):
    """What to compile a kernel for, and the `key` under which the disk cache keeps the result.

    With `gangs`, code for them is added to the `current` version instead, if the kernel suits them.
    """

    key: str
    variant: Variant
    ranges: Ranges | None  # what the code may take for granted; None once a launch has fallen outside that
    optimise: bool
    current: CodeVersion | None = None
    gangs: GangOrder | None = None


def stored_version(key: str) -> CodeVersion | None:
    stored = disk_cache.load("code", key)
    return pickle.loads(stored) if stored else None


def make_version(kernel: Kernel, order: Order) -> CodeVersion:
    """Compile a kernel, and put the result in the disk cache."""
    version = _with_gangs(kernel, order) or _with_scalar_code(kernel, order)
    disk_cache.store("code", order.key, pickle.dumps(version))
    return version


def _with_scalar_code(kernel: Kernel, order: Order) -> CodeVersion:
    from clscope._engines.compiled import jit  # a launch whose code is cached needs neither
    from clscope._engines.compiled.emit import emit

    text, layout = emit(kernel, order.variant._replace(ranges=order.ranges or NOTHING_KNOWN))
    code = jit.compile_text(text, optimise=order.optimise)
    gangs = order.current.gangs if order.current else None
    return CodeVersion(order.optimise, order.ranges, text.count("\n"), layout, code, gangs)


def _with_gangs(kernel: Kernel, order: Order) -> CodeVersion | None:
    if not (order.current and order.gangs):
        return None
    from clscope._engines.compiled import jit
    from clscope._engines.compiled.gangs.emit import emit_for_gangs

    try:
        shape = shape_for(kernel, order.gangs.group_width, order.gangs.sub_group_size, processor()[-1])
        text, frame_size = emit_for_gangs(kernel, order.variant, shape)
    except Unsuited:
        return None
    if text.count("\n") > _FREE_GANG_LINES + _GANG_LINES_PER_SCALAR_LINE * order.current.lines:
        return None
    code = jit.compile_text(text, optimise=True)
    return order.current._replace(gangs=GangVersion(shape, frame_size, code, order.gangs.unoptimised_pace))
