"""One compilation of a kernel's variant, and its place in the disk cache."""

from __future__ import annotations

import pickle
from typing import NamedTuple

from clscope._base import disk_cache
from clscope._engines.compiled.layout import KernelLayout
from clscope._engines.compiled.linking import ObjectCode
from clscope._engines.compiled.ranges import NOTHING_KNOWN, Ranges
from clscope._engines.compiled.variant import Variant
from clscope._ir.module import Kernel


class Order(NamedTuple):
    """What to compile a kernel for, and the `key` under which the disk cache keeps the result."""

    key: str
    variant: Variant
    ranges: Ranges | None  # what the code may take for granted; None once a launch has fallen outside that
    optimise: bool


class CodeVersion(NamedTuple):
    """The object code of one variant, optimised or not."""

    is_optimised: bool
    ranges: Ranges | None
    lines: int  # of its LLVM text
    layout: KernelLayout
    code: ObjectCode


def stored_version(key: str) -> CodeVersion | None:
    stored = disk_cache.load("code", key)
    return pickle.loads(stored) if stored else None


def make_version(kernel: Kernel, order: Order) -> CodeVersion:
    """Compile a kernel, and put the result in the disk cache."""
    from clscope._engines.compiled import jit  # a launch whose code is cached needs neither
    from clscope._engines.compiled.emit import emit

    text, layout = emit(kernel, order.variant._replace(ranges=order.ranges or NOTHING_KNOWN))
    code = jit.compile_text(text, optimise=order.optimise)
    version = CodeVersion(order.optimise, order.ranges, text.count("\n"), layout, code)
    disk_cache.store("code", order.key, pickle.dumps(version))
    return version
