"""The operation of an atomic itself. Each is sequentially consistent, which serves every order."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_word
from clscope._engines.compiled.codegen.lanes import DATA_TAG, load_lane, store_lane
from clscope._engines.compiled.codegen.probe import AccessedBytes
from clscope._engines.compiled.codegen.text import ANY_MEMORY, LLVM_TYPE, LlvmValue, Writer
from clscope._engines.compiled.runtime.structs import FLOAT_ATOMICS
from clscope._ir.details import AtomicOperation
from clscope._ir.types import I64, Space, Type

_LLVM_NAMES = {"smin": "min", "smax": "max", "store": "xchg"}


def make_atomic(
    write: Writer, place: AccessedBytes, operation: AtomicOperation, type: Type, operands: Sequence[LlvmValue]
) -> tuple[LlvmValue, str]:
    """Write an atomic, and return the old value and whether it wrote."""
    if operation in FLOAT_ATOMICS:
        update = _update_float
    else:
        update = _update_atomically if place.space is Space.GLOBAL else _update_plainly
    old = LlvmValue(type, update(write, place, operation, type, operands))
    if operation == "cmpxchg":
        return old, write(f"icmp eq {old.typed}, {operands[0].bits}")
    return old, "false" if operation == "load" else "true"


def _update_float(
    write: Writer, place: AccessedBytes, operation: str, type: Type, operands: Sequence[LlvmValue]
) -> str:
    arguments = str(type.size), str(FLOAT_ATOMICS.index(operation)), as_word(write, operands[0])
    old = write(write.calling("i64", "update_float", ANY_MEMORY, f"ptr {place.address}", *arguments))
    return old if type is I64 else write(f"trunc i64 {old} to {LLVM_TYPE[type]}")


def _update_atomically(
    write: Writer, place: AccessedBytes, operation: str, type: Type, operands: Sequence[LlvmValue]
) -> str:
    if operation == "load":
        return write(f"load atomic {LLVM_TYPE[type]}, ptr {place.address} seq_cst, align {type.size}")
    if operation != "cmpxchg":
        name = _LLVM_NAMES.get(operation, operation)
        return write(f"atomicrmw {name} ptr {place.address}, {operands[0].typed} seq_cst")
    pair = write(f"cmpxchg ptr {place.address}, {operands[0].typed}, {operands[1].typed} seq_cst seq_cst")
    return write(f"extractvalue {{{LLVM_TYPE[type]}, i1}} {pair}, 0")


def _update_plainly(
    write: Writer, place: AccessedBytes, operation: str, type: Type, operands: Sequence[LlvmValue]
) -> str:
    """Write an atomic on memory that only one thread can reach, where a load and a store will do."""
    tag, name = DATA_TAG[place.space], LLVM_TYPE[type]
    old = load_lane(write, type, place.address, tag, operation == "load")
    if operation == "load":
        return old.bits
    operand = operands[-1]
    if operation in ("xchg", "store"):
        new = operand.bits
    elif operation == "cmpxchg":
        new = write.select(write(f"icmp eq {old.typed}, {operands[0].bits}"), name, operand.bits, old.bits)
    elif operation[1:] in ("min", "max"):
        new = write.intrinsic(operation, name, old.bits, operand.bits)
    else:
        new = write(f"{operation} {old.typed}, {operand.bits}")
    store_lane(write, LlvmValue(type, new), place.address, tag)
    return old.bits
