"""The instructions that compute on registers, as LLVM IR with no undefined behaviour."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.text import (
    BITS_TYPE,
    LLVM_TYPE,
    LlvmValue,
    Writer,
    literal,
    signed,
)
from clscope._ir.code import Instruction
from clscope._ir.details import ROUNDED_FROM_DOUBLE
from clscope._ir.types import F16, F32, F64, I1, PTR, Type
from clscope._ir.values import OFFSET_BITS, OFFSET_LIMIT, Constant

_WRAPPING = frozenset({"add", "sub", "mul", "and", "or", "xor"})
_FLOAT_INSTRUCTIONS = frozenset({"fadd", "fsub", "fmul", "fdiv"})
_FLOAT_INTRINSICS = {
    "fma": "fma", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "ftrunc": "trunc", "rint": "roundeven",
}  # fmt: skip
_FLOAT_COMPARISONS = {"feq": "oeq", "fne": "une", "flt": "olt", "fle": "ole"}
_INTEGER_COMPARISONS = frozenset({"eq", "ne", "slt", "sle", "ult", "ule"})
_HIGH_BITS = 64 - OFFSET_BITS
_HALF_SIGN = -(1 << 15)


def constant_value(constant: Constant) -> LlvmValue:
    type = constant.type
    if type is PTR:
        # In memory a pointer is its object's number, shifted up, plus a signed offset.
        offset = (constant.bits + OFFSET_LIMIT) % (2 * OFFSET_LIMIT) - OFFSET_LIMIT
        return LlvmValue(PTR, str(offset), str((constant.bits - offset) % (1 << 64) >> OFFSET_BITS))
    if type in (F32, F64):
        return LlvmValue(type, f"bitcast ({BITS_TYPE[type]} {constant.signed} to {type})")
    return LlvmValue(type, str(constant.bits if type is I1 else constant.signed))


def as_integer(write: Writer, value: LlvmValue) -> str:
    """Return a value's bits as they lie in memory."""
    if value.type in (F32, F64):
        return write.cast("bitcast", LLVM_TYPE[value.type], value.bits, BITS_TYPE[value.type])
    if value.type is not PTR:
        return value.bits
    # The offset is clamped, so that a pointer far out of bounds cannot turn into one to another object.
    if (known := literal(value.bits)) is not None:
        offset = str(min(max(known, -OFFSET_LIMIT), OFFSET_LIMIT - 1))
    else:
        offset = write.intrinsic("smin", "i64", value.bits, str(OFFSET_LIMIT - 1))
        offset = write.intrinsic("smax", "i64", offset, str(-OFFSET_LIMIT))
    number = literal(value.object)
    high = (
        write.binary("shl", "i64", value.object, OFFSET_BITS)
        if number is None
        else signed(number << OFFSET_BITS)
    )
    return write.add(high, offset)


def from_integer(write: Writer, type: Type, bits: str) -> LlvmValue:
    """Return the value that has these bits in memory."""
    if type in (F32, F64):
        return LlvmValue(type, write.cast("bitcast", BITS_TYPE[type], bits, LLVM_TYPE[type]))
    if type is not PTR:
        return LlvmValue(type, bits)
    # Sign-extend the offset, and take it away to leave the object's number.
    offset = write.binary("ashr", "i64", write.binary("shl", "i64", bits, _HIGH_BITS), _HIGH_BITS)
    high = write.binary("sub", "i64", bits, offset)
    return LlvmValue(PTR, offset, write.binary("lshr", "i64", high, OFFSET_BITS))


def as_word(write: Writer, value: LlvmValue, extension: str = "zext") -> str:
    """Return a value's bits in an i64."""
    bits = as_integer(write, value)
    return bits if value.type.bits == 64 else write.cast(extension, BITS_TYPE[value.type], bits, "i64")


def compute(write: Writer, instruction: Instruction, args: Sequence[LlvmValue]) -> LlvmValue:
    """Write an instruction that has one result and touches no memory. Its result has no shadow yet."""
    op, type = instruction.op, instruction.results[0].type
    first = args[0]
    if op == "move":
        return first
    if op in _WRAPPING:
        return LlvmValue(type, write.binary(op, LLVM_TYPE[type], first.bits, args[1].bits))
    if instruction.op == "offset":
        steps, scale = literal(args[1].bits), instruction.detail.scale
        if steps is not None:
            distance = signed(steps * scale)
        else:
            distance = args[1].bits if scale == 1 else write.binary("mul", "i64", args[1].bits, scale)
        return LlvmValue(PTR, write.add(first.bits, distance), first.object, variable=first.variable)
    if op == "select":
        _, then, otherwise = args
        bits = write.select(first.bits, LLVM_TYPE[type], then.bits, otherwise.bits)
        return LlvmValue(type, bits, write.select(first.bits, "i64", then.object, otherwise.object))
    if op == "inttoptr":
        return from_integer(write, PTR, first.bits)
    if op in ("bitcast", "ptrtoint"):
        return from_integer(write, type, as_integer(write, first))
    if op in _INTEGER_COMPARISONS:
        return LlvmValue(I1, _compare(write, op, first, args[1]))
    if first.type.is_float or type.is_float:
        return LlvmValue(type, _on_floats(write, instruction, args))
    return LlvmValue(type, on_integers(write, op, type, *args))


def _compare(write: Writer, op: str, left: LlvmValue, right: LlvmValue) -> str:
    if left.type is PTR and left.object == right.object != "0" and literal(left.object):
        return write.binary(f"icmp {op.replace('u', 's')}", "i64", left.bits, right.bits)
    return write.binary(f"icmp {op}", BITS_TYPE[left.type], as_integer(write, left), as_integer(write, right))


def on_integers(write: Writer, op: str, type: Type, first: LlvmValue, second: LlvmValue | None = None) -> str:
    name = LLVM_TYPE[type]
    if second is None:
        if op == "clz":
            return write.intrinsic("ctlz", name, first.bits, flag="false")
        if op == "popcount":
            return write.intrinsic("ctpop", name, first.bits)
        return first.bits if first.type is type else write.cast(op, LLVM_TYPE[first.type], first.bits, name)
    known = literal(second.bits)
    if op in ("shl", "lshr", "ashr"):
        count = write.binary("and", name, second.bits, type.bits - 1) if known is None else known % type.bits
        return write.binary(op, name, first.bits, count)
    if op in ("smulh", "umulh"):
        wide, extension = f"i{2 * type.bits}", "sext" if op == "smulh" else "zext"
        left, right = (write.cast(extension, name, each.bits, wide) for each in (first, second))
        high = write.binary("lshr", wide, write.binary("mul", wide, left, right), type.bits)
        return write.cast("trunc", wide, high, name)
    if known not in (None, 0, -1):
        return write.binary(op, name, first.bits, second.bits)
    by_zero, overflows = division_faults(write, op, first, second)
    divisor = write.select(write.any(by_zero, overflows), name, "1", second.bits)
    return write.select(by_zero, name, "0", write.binary(op, name, first.bits, divisor))


def division_faults(write: Writer, op: str, dividend: LlvmValue, divisor: LlvmValue) -> tuple[str, str]:
    """Return whether the divisor is zero, and whether the quotient overflows."""
    name = LLVM_TYPE[divisor.type]
    by_zero = write.binary("icmp eq", name, divisor.bits, 0)
    if op[0] == "u":
        return by_zero, "false"
    is_least = write.binary("icmp eq", name, dividend.bits, -(1 << (dividend.type.bits - 1)))
    return by_zero, write.all(is_least, write.binary("icmp eq", name, divisor.bits, -1))


def _on_floats(write: Writer, instruction: Instruction, args: Sequence[LlvmValue]) -> str:
    """Write an operation on floats. A half is computed as a double, which then rounds correctly."""
    op, type = instruction.op, instruction.results[0].type
    if type is F16 and op == "fneg":
        return write.binary("xor", "i16", args[0].bits, _HALF_SIGN)
    if type is F16 and op == "fabs":
        return write.binary("and", "i16", args[0].bits, ~_HALF_SIGN)
    wide = [_widened(write, arg) if arg.type is F16 else arg for arg in args]
    function = instruction.detail if instruction.op == "libm" else ""
    result = _on_native_floats(write, op, F64 if type is F16 else type, wide, function)
    if type is not F16:
        return result
    return write.cast("trunc", "i64", write.pure_call("i64", "double_to_half", "double", result), "i16")


def _widened(write: Writer, half: LlvmValue) -> LlvmValue:
    return LlvmValue(F64, write.pure_call("double", "half_to_double", "i64", as_word(write, half)))


def _on_native_floats(write: Writer, op: str, type: Type, args: Sequence[LlvmValue], function: str) -> str:
    first, name, source = args[0], LLVM_TYPE[type], LLVM_TYPE[args[0].type]
    if op in _FLOAT_INSTRUCTIONS:
        return write.binary(op, name, first.bits, args[1].bits)
    if op in _FLOAT_COMPARISONS:
        return write.binary(f"fcmp {_FLOAT_COMPARISONS[op]}", source, first.bits, args[1].bits)
    if op in _FLOAT_INTRINSICS or op == "fabs":
        return write.intrinsic(_FLOAT_INTRINSICS.get(op, op), name, *(arg.bits for arg in args))
    match op:
        case "fneg":
            return write.negated(name, first.bits)
        case "libm":
            symbol = f"rounded_{function}" if function in ROUNDED_FROM_DOUBLE else function
            return write.pure_call(name, symbol, name, *(arg.bits for arg in args))
        case "fconvert" if first.type is type:
            return first.bits
        case "fconvert":
            return write.cast("fpext" if type is F64 else "fptrunc", source, first.bits, name)
        case "fptosi" | "fptoui":
            return write.saturated(op, source, first.bits, name)
    return write.cast(op, source, first.bits, name)
