"""Moves lanes between registers and memory. A lane is one scalar of a load or a store."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_integer, from_integer
from clscope._engines.compiled.codegen.text import LLVM_TYPE, TAG, LlvmValue, Writer
from clscope._ir.types import I1, PTR, Space, Type

# Global and constant memory share a tag, because one buffer can be passed as both.
DATA_TAG = {space: TAG.get(space, TAG["buffers"]) for space in Space}


def runs_of(lanes: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the lanes, with neighbours joined."""
    runs: list[tuple[int, int]] = []
    for distance, size in lanes:
        if runs and sum(runs[-1]) == distance:
            runs[-1] = runs[-1][0], runs[-1][1] + size
        else:
            runs.append((distance, size))
    return runs


def load_lane(write: Writer, type: Type, address: str, tag: str, volatile: bool = False) -> LlvmValue:
    stored = "i8" if type is I1 else LLVM_TYPE[type]
    bits = write(f"load {'volatile ' * volatile}{stored}, ptr {address}, align 1, {tag}")
    if type is I1:
        return LlvmValue(I1, write(f"trunc i8 {bits} to i1"))
    return from_integer(write, PTR, bits) if type is PTR else LlvmValue(type, bits)


def store_lane(write: Writer, lane: LlvmValue, address: str, tag: str, volatile: bool = False) -> None:
    typed = f"i64 {as_integer(write, lane)}" if lane.type is PTR else lane.typed
    if lane.type is I1:
        typed = f"i8 {write(f'zext {typed} to i8')}"
    write.do(f"store {'volatile ' * volatile}{typed}, ptr {address}, align 1, {tag}")
