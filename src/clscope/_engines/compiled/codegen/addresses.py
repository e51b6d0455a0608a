"""Turns pointers into addresses as they leave registers, and back. `_device/addresses.py` says why."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.arithmetic import as_integer, from_integer
from clscope._engines.compiled.codegen.context import KernelContext
from clscope._engines.compiled.codegen.pointers import object_field
from clscope._engines.compiled.codegen.text import LlvmValue
from clscope._ir.code import Instruction
from clscope._ir.types import PTR

_ONLY_READS = "nounwind willreturn memory(read)"


def with_addresses(
    context: KernelContext, instruction: Instruction, args: Sequence[LlvmValue]
) -> Sequence[LlvmValue]:
    """Return an instruction's arguments, with an address for each pointer that it stores or converts."""
    if not context.variant.has_addresses or instruction.op not in ("store", "ptrtoint", "printf"):
        return args
    kept = 0 if instruction.op == "ptrtoint" else 1
    return [*args[:kept], *(_to_address(context, arg) if arg.type is PTR else arg for arg in args[kept:])]


def with_pointers(
    context: KernelContext, instruction: Instruction, results: Sequence[LlvmValue]
) -> Sequence[LlvmValue]:
    """Return an instruction's results, with a pointer for each address that it has loaded or converted."""
    if not context.variant.has_addresses or instruction.op not in ("load", "inttoptr"):
        return results
    return [_to_pointer(context, result) if result.type is PTR else result for result in results]


def _to_address(context: KernelContext, pointer: LlvmValue) -> LlvmValue:
    write, start = context.write, object_field(context, pointer, "address")
    offset = as_integer(write, pointer._replace(object="0"))
    has_address = write(f"icmp ne i64 {start}, 0")
    bits = write.select(has_address, "i64", write.add(start, offset), as_integer(write, pointer))
    return _with_bits(context, pointer, bits)


def _to_pointer(context: KernelContext, address: LlvmValue) -> LlvmValue:
    write = context.write
    call = write.calling(
        "i64", "to_pointer", _ONLY_READS, f"ptr {context.worker('plan', 'ptr')}", as_integer(write, address)
    )
    return _with_bits(context, address, write(call))


def _with_bits(context: KernelContext, value: LlvmValue, bits: str) -> LlvmValue:
    return from_integer(context.write, PTR, bits)._replace(shadow=value.shadow, origin=value.origin)
