"""The instructions that compute on registers, as LLVM IR with no undefined behaviour."""

from __future__ import annotations

from collections.abc import Sequence

from clscope._engines.compiled.codegen.text import (
    BITS_TYPE,
    LLVM_TYPE,
    PURE,
    LlvmValue,
    Writer,
    literal,
    signed,
)
from clscope._ir.code import Instruction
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
        return write(f"bitcast {value.typed} to {BITS_TYPE[value.type]}")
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
        write(f"shl i64 {value.object}, {OFFSET_BITS}") if number is None else signed(number << OFFSET_BITS)
    )
    return write.add(high, offset)


def from_integer(write: Writer, type: Type, bits: str) -> LlvmValue:
    """Return the value that has these bits in memory."""
    if type in (F32, F64):
        return LlvmValue(type, write(f"bitcast {BITS_TYPE[type]} {bits} to {type}"))
    if type is not PTR:
        return LlvmValue(type, bits)
    # Sign-extend the offset, and take it away to leave the object's number.
    offset = write(f"ashr i64 {write(f'shl i64 {bits}, {_HIGH_BITS}')}, {_HIGH_BITS}")
    return LlvmValue(PTR, offset, write(f"lshr i64 {write(f'sub i64 {bits}, {offset}')}, {OFFSET_BITS}"))


def as_word(write: Writer, value: LlvmValue, extension: str = "zext") -> str:
    """Return a value's bits in an i64."""
    bits = as_integer(write, value)
    return bits if value.type.bits == 64 else write(f"{extension} {BITS_TYPE[value.type]} {bits} to i64")


def compute(write: Writer, instruction: Instruction, args: Sequence[LlvmValue]) -> LlvmValue:
    """Write an instruction that has one result and touches no memory. Its result has no shadow yet."""
    op, type = instruction.op, instruction.results[0].type
    first = args[0]
    if op == "move":
        return first
    if op in _WRAPPING:
        return LlvmValue(type, write(f"{op} {first.typed}, {args[1].bits}"))
    if instruction.op == "offset":
        steps, scale = literal(args[1].bits), instruction.detail.scale
        if steps is not None:
            distance = signed(steps * scale)
        else:
            distance = args[1].bits if scale == 1 else write(f"mul i64 {args[1].bits}, {scale}")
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
        return write(f"icmp {op.replace('u', 's')} i64 {left.bits}, {right.bits}")
    return write(f"icmp {op} {BITS_TYPE[left.type]} {as_integer(write, left)}, {as_integer(write, right)}")


def on_integers(write: Writer, op: str, type: Type, first: LlvmValue, second: LlvmValue | None = None) -> str:
    name = LLVM_TYPE[type]
    if second is None:
        if op == "clz":
            return write(write.calling(name, f"llvm.ctlz.{name}", "", first.typed, "i1 false"))
        if op == "popcount":
            return write.intrinsic("ctpop", name, first.bits)
        return first.bits if first.type is type else write(f"{op} {first.typed} to {name}")
    known = literal(second.bits)
    if op in ("shl", "lshr", "ashr"):
        count = write(f"and {second.typed}, {type.bits - 1}") if known is None else known % type.bits
        return write(f"{op} {first.typed}, {count}")
    if op in ("smulh", "umulh"):
        wide = f"i{2 * type.bits}"
        left, right = (
            write(f"{'sext' if op == 'smulh' else 'zext'} {v.typed} to {wide}") for v in (first, second)
        )
        high = write(f"lshr {wide} {write(f'mul {wide} {left}, {right}')}, {type.bits}")
        return write(f"trunc {wide} {high} to {name}")
    if known not in (None, 0, -1):
        return write(f"{op} {first.typed}, {second.bits}")
    by_zero, overflows = division_faults(write, op, first, second)
    result = write(
        f"{op} {first.typed}, {write.select(write.any(by_zero, overflows), name, '1', second.bits)}"
    )
    return write.select(by_zero, name, "0", result)


def division_faults(write: Writer, op: str, dividend: LlvmValue, divisor: LlvmValue) -> tuple[str, str]:
    """Return whether the divisor is zero, and whether the quotient overflows."""
    by_zero = write(f"icmp eq {divisor.typed}, 0")
    if op[0] == "u":
        return by_zero, "false"
    is_least = write(f"icmp eq {dividend.typed}, {-(1 << (dividend.type.bits - 1))}")
    return by_zero, write.all(is_least, write(f"icmp eq {divisor.typed}, -1"))


def _on_floats(write: Writer, instruction: Instruction, args: Sequence[LlvmValue]) -> str:
    """Write an operation on floats. A half is computed as a double, which then rounds correctly."""
    op, type = instruction.op, instruction.results[0].type
    if type is F16 and op in ("fneg", "fabs"):  # flip or clear the sign, which is the top of 16 bits
        return write(f"xor {args[0].typed}, -32768" if op == "fneg" else f"and {args[0].typed}, 32767")
    wide = [_widened(write, arg) if arg.type is F16 else arg for arg in args]
    function = instruction.detail if instruction.op == "libm" else ""
    result = _on_native_floats(write, op, F64 if type is F16 else type, wide, function)
    if type is not F16:
        return result
    word = write(write.calling("i64", "double_to_half", PURE, f"double {result}"))
    return write(f"trunc i64 {word} to i16")


def _widened(write: Writer, half: LlvmValue) -> LlvmValue:
    return LlvmValue(F64, write(write.calling("double", "half_to_double", PURE, as_word(write, half))))


def _on_native_floats(write: Writer, op: str, type: Type, args: Sequence[LlvmValue], function: str) -> str:
    first, name = args[0], LLVM_TYPE[type]
    if op in _FLOAT_INSTRUCTIONS:
        return write(f"{op} {first.typed}, {args[1].bits}")
    if op in _FLOAT_COMPARISONS:
        return write(f"fcmp {_FLOAT_COMPARISONS[op]} {first.typed}, {args[1].bits}")
    if op in _FLOAT_INTRINSICS or op == "fabs":
        return write.intrinsic(_FLOAT_INTRINSICS.get(op, op), name, *(arg.bits for arg in args))
    match op:
        case "fneg":
            return write(f"fneg {first.typed}")
        case "libm":
            return write(write.calling(name, function, PURE, *(arg.typed for arg in args)))
        case "fconvert" if first.type is type:
            return first.bits
        case "fconvert":
            return write(f"{'fpext' if type is F64 else 'fptrunc'} {first.typed} to {name}")
        case "fptosi" | "fptoui":
            return write(write.calling(name, f"llvm.{op}.sat.{name}.f{first.type.bits}", "", first.typed))
    return write(f"{op} {first.typed} to {name}")
