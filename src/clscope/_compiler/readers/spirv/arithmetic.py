"""Arithmetic, comparisons and conversions."""

from __future__ import annotations

from functools import reduce

from clscope._compiler.readers.common.lanes import Lanes, zeros
from clscope._compiler.readers.common.signatures import spelled
from clscope._compiler.readers.spirv.grammar import ROUNDINGS, Decoration
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers, pointee
from clscope._ir.code import ComputeOp, ConvertOp
from clscope._ir.types import I1, I64
from clscope._ir.values import constant

_BINARY: dict[str, ComputeOp] = {
    "IAdd": "add", "ISub": "sub", "IMul": "mul", "UDiv": "udiv", "SDiv": "sdiv", "UMod": "urem",
    "SRem": "srem", "FAdd": "fadd", "FSub": "fsub", "FMul": "fmul", "FDiv": "fdiv",
    "BitwiseOr": "or", "BitwiseXor": "xor", "BitwiseAnd": "and",
    "LogicalOr": "or", "LogicalAnd": "and", "LogicalNotEqual": "xor",
}  # fmt: skip
_SHIFTS: dict[str, ComputeOp] = {
    "ShiftRightLogical": "lshr",
    "ShiftRightArithmetic": "ashr",
    "ShiftLeftLogical": "shl",
}
_ORDERS = {"GreaterThan": "gt", "GreaterThanEqual": "ge", "LessThan": "lt", "LessThanEqual": "le"}
_INTEGER_PREDICATES = {
    "IEqual": "eq", "INotEqual": "ne", "LogicalEqual": "eq", "PtrEqual": "eq", "PtrNotEqual": "ne",
    **{sign + name: sign.lower() + order for sign in "SU" for name, order in _ORDERS.items()},
}  # fmt: skip
_FLOAT_PREDICATES = {
    "LessOrGreater": "one", "Ordered": "ord", "Unordered": "uno",
    **{
        f"F{kind}{name}": kind[0].lower() + order
        for kind in ("Ord", "Unord")
        for name, order in {"Equal": "eq", "NotEqual": "ne", **_ORDERS}.items()
    },
}  # fmt: skip
_BUILTINS = {
    "FRem": "fmod", "Dot": "dot", "IsNan": "isnan", "IsInf": "isinf", "IsFinite": "isfinite",
    "IsNormal": "isnormal", "SignBitSet": "signbit",
}  # fmt: skip
# The plain conversion, and whether the operand and the result are signed.
_CONVERSIONS: dict[str, tuple[ConvertOp, bool, bool]] = {
    "ConvertFToU": ("fptoui", True, False), "ConvertFToS": ("fptosi", True, True),
    "ConvertSToF": ("sitofp", True, True), "ConvertUToF": ("uitofp", False, True),
    "UConvert": ("zext", False, False), "SConvert": ("sext", True, True),
    "FConvert": ("fconvert", True, True),
    "SatConvertSToU": ("sext", True, False), "SatConvertUToS": ("zext", False, True),
    "ConvertPtrToU": ("ptrtoint", False, False), "ConvertUToPtr": ("inttoptr", False, False),
}  # fmt: skip


def _must_not_wrap(reader: SpirvOperands, step: BodyStatement) -> bool:
    return reader.declared.decoration(step.id, Decoration.NO_SIGNED_WRAP) is not None


def _binary(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    left, right = map(reader.lanes, step.words)
    return reader.body.arithmetic(
        _BINARY[step.op], step.type, left, right, signed=_must_not_wrap(reader, step)
    )


def _shift(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    value, counts = map(reader.lanes, step.words)
    counts = tuple(reader.body.resize(count, step.type.scalar) for count in counts)
    return reader.body.arithmetic(_SHIFTS[step.op], step.type, value, counts)


def _unary(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    body, type, ((layout, value),) = reader.body, step.type, map(reader.typed, step.words)
    match step.op:
        case "SNegate":
            return body.arithmetic("sub", type, zeros(type), value, signed=_must_not_wrap(reader, step))
        case "FNegate":
            return body.unary("fneg", value)
        case "BitCount":
            return body.cast("zext", body.unary("popcount", value), layout, type)
        case "Any" | "All":
            return (
                reduce(lambda a, b: body.compute("or" if step.op == "Any" else "and", I1, (a, b)), value),
            )
    ones = (constant(type.scalar, (1 << type.bits) - 1),) * type.count
    return body.arithmetic("xor", type, value, ones)


def _scale(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    vector, factor = map(reader.lanes, step.words)
    return reader.body.arithmetic("fmul", step.type, vector, factor * len(vector))


def _modulo(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    """The remainder with the sign of the divisor."""
    body, type, (left, right) = reader.body, step.type, map(reader.lanes, step.words)
    if step.op == "SMod":
        rest = body.arithmetic("srem", type, left, right)
        signs = [body.compare_integers("slt", type, value, zeros(type)) for value in (rest, right)]
        nonzero = body.compare_integers("ne", type, rest, zeros(type))
    else:
        rest = body.builtin("fmod", [type.shape()] * 2, type, left + right)
        signs = [body.compare_floats("olt", type, value, zeros(type)) for value in (rest, right)]
        nonzero = body.compare_floats("one", type, rest, zeros(type))
    wrong = tuple(
        body.apply("and", body.apply("xor", a, b), c) for a, b, c in zip(*signs, nonzero, strict=True)
    )
    value = body.choose(
        wrong, body.arithmetic("add" if step.op == "SMod" else "fadd", type, rest, right), rest
    )
    return value if step.op == "SMod" else body.builtin("copysign", [type.shape()] * 2, type, value + right)


def _extended(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    """The result, followed by its carry or its high half."""
    body, ((type, left), (_, right)) = reader.body, map(reader.typed, step.words)
    if step.op.endswith("MulExtended"):
        high = body.arithmetic("smulh" if step.op[0] == "S" else "umulh", type, left, right)
        return body.arithmetic("mul", type, left, right) + high
    result = body.arithmetic("add" if step.op == "IAddCarry" else "sub", type, left, right)
    carries = body.compare_integers(
        "ult", type, *((result, left) if step.op == "IAddCarry" else (left, right))
    )
    return result + tuple(body.resize(carry, type.scalar) for carry in carries)


def _select(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    condition, then, otherwise = map(reader.lanes, step.words)
    return reader.body.choose(condition, then, otherwise)


def _compare(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    (layout, left), (_, right) = map(reader.typed, step.words)
    if step.op in _FLOAT_PREDICATES:
        return reader.body.compare_floats(_FLOAT_PREDICATES[step.op], layout, left, right)
    return reader.body.compare_integers(_INTEGER_PREDICATES[step.op], layout, left, right)


def _builtin(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    layouts, values = zip(*map(reader.typed, step.words), strict=True)
    return reader.body.builtin(
        _BUILTINS[step.op], [each.shape() for each in layouts], step.type, sum(values, ())
    )


def _convert(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    ((source, value),), (op, from_signed, to_signed) = map(reader.typed, step.words), _CONVERSIONS[step.op]
    saturated = (
        step.op.startswith("Sat") or reader.declared.decoration(step.id, Decoration.SATURATED) is not None
    )
    rounding = reader.declared.decoration(step.id, Decoration.ROUNDING)
    if not saturated and not rounding:
        return reader.body.cast(op, value, source, step.type)
    name = f"convert_{spelled(step.type, signed=to_signed)}{'_sat' * saturated}"
    name += ROUNDINGS[rounding[0]] if rounding else ""
    return reader.body.builtin(name, [source.shape(signed=from_signed)], step.type, value)


def _bitcast(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    source, value = reader.typed(step.words[0])
    return reader.body.reinterpret(value, source, step.type)


def _pointer_difference(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    body, size = reader.body, pointee(reader.typed(step.words[0])[0]).size
    left, right = (body.convert("ptrtoint", reader.scalar(id), I64) for id in step.words)
    return (body.resize(body.apply("sdiv", body.apply("sub", left, right), size), step.type.scalar),)


HANDLERS = handlers({
    " ".join(_BINARY): _binary,
    " ".join(_SHIFTS): _shift,
    " ".join(_INTEGER_PREDICATES | _FLOAT_PREDICATES): _compare,
    " ".join(_BUILTINS): _builtin,
    " ".join(_CONVERSIONS): _convert,
    "SNegate FNegate Not LogicalNot BitCount Any All": _unary,
    "VectorTimesScalar": _scale,
    "SMod FMod": _modulo,
    "IAddCarry ISubBorrow UMulExtended SMulExtended": _extended,
    "Select": _select,
    "Bitcast PtrCastToGeneric GenericCastToPtr": _bitcast,
    "PtrDiff": _pointer_difference,
})  # fmt: skip
