"""LLVM's intrinsics: those that clang emits for OpenCL C, and those that an optimiser adds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import reduce

from clscope._compiler.readers.common import layouts
from clscope._compiler.readers.common.body import FunctionBuilder, space_of
from clscope._compiler.readers.common.lanes import Lanes, TypedLanes, as_op
from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable
from clscope._ir.code import Fill, Unreachable
from clscope._ir.details import Access
from clscope._ir.types import I1, I64
from clscope._ir.values import Constant

_OVERLOAD = re.compile(r"(?:\.(?:v\d+)?[ifp]\d+\w*)+$")
_ALIGN = re.compile(r" align (\d+)")
_IGNORED = (
    "assume",
    "donothing",
    "sideeffect",
    "prefetch",
    "experimental.noalias.scope.decl",
    "var.annotation",
)
_FIRST_ARGUMENT = (
    "expect",
    "expect.with.probability",
    "ssa.copy",
    "ptr.annotation",
    "arithmetic.fence",
    "canonicalize",
)
_SAME_NAME = (
    "acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "cosh", "exp", "exp10", "exp2", "fabs",
    "floor", "fma", "ldexp", "log", "log10", "log2", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan",
    "tanh", "trunc", "abs",
)  # fmt: skip
# The builtin that does the same, and whether its integers are signed.
_BUILTINS = {
    **{name: (name, True) for name in _SAME_NAME},
    "minnum": ("fmin", True), "maxnum": ("fmax", True), "powi": ("pown", True),
    "nearbyint": ("rint", True), "roundeven": ("rint", True),
    "ctlz": ("clz", False), "cttz": ("ctz", False), "ctpop": ("popcount", False),
    "smin": ("min", True), "smax": ("max", True), "umin": ("min", False), "umax": ("max", False),
    "sadd.sat": ("add_sat", True), "ssub.sat": ("sub_sat", True),
    "uadd.sat": ("add_sat", False), "usub.sat": ("sub_sat", False),
}  # fmt: skip


def call_intrinsic(
    body: FunctionBuilder,
    symbol: str,
    result: TypeLayout,
    arguments: Sequence[TypedLanes],
    texts: Sequence[str],
) -> Lanes:
    """`texts` are the arguments as written, with their attributes."""
    name = _OVERLOAD.sub("", symbol[5:])
    values = [lanes for _, lanes in arguments]
    if name.startswith(("memcpy", "memmove", "memset")):
        _move_bytes(body, name, arguments, texts)
    elif name in ("fptosi.sat", "fptoui.sat"):
        return body.cast("fptosi" if name == "fptosi.sat" else "fptoui", values[0], arguments[0][0], result)
    elif name == "fmuladd":
        return body.arithmetic("fadd", result, body.arithmetic("fmul", result, *values[:2]), values[2])
    elif name in _FIRST_ARGUMENT:
        return values[0]
    elif name in ("trap", "debugtrap"):
        with body.when(Constant(I1, 1)):
            body.emit(Unreachable, (), (), ())
            body.current = body.new_block()
    elif name not in _IGNORED:
        return _compute(body, name, result, [typed for typed in arguments if typed[0].scalar is not I1])
    return ()


def _move_bytes(
    body: FunctionBuilder, name: str, arguments: Sequence[TypedLanes], texts: Sequence[str]
) -> None:
    (to,), (source,), (size,), (volatile,) = (lanes for _, lanes in arguments)

    def access(n: int) -> Access:
        align = int(found[1]) if (found := _ALIGN.search(texts[n])) else 1
        return Access(space_of(arguments[n][0]), align, (0,), volatile == Constant(I1, 1))

    if name.startswith("memset"):
        body.emit(Fill, (), (to, source, body.resize(size, I64)), access(0))
    else:
        body.copy(to, access(0), source, access(1), size)


def _compute(body: FunctionBuilder, name: str, result: TypeLayout, arguments: Sequence[TypedLanes]) -> Lanes:
    values = [lanes for _, lanes in arguments]
    if arguments and arguments[0][0].bits == arguments[0][0].scalar.bits:
        layout = arguments[0][0]
        if name in _BUILTINS:
            builtin, signed = _BUILTINS[name]
            shapes = [type.shape(signed=signed) for type, _ in arguments]
            return body.builtin(builtin, shapes, result, sum(values, ()))
        if name in _EXPANSIONS:
            return _EXPANSIONS[name](body, name, layout, values)
        if name in ("scmp", "ucmp"):
            above, below = (body.compare_integers(name[0] + p, layout, *values) for p in ("gt", "lt"))
            wide = (body.cast("zext", side, layouts.integer(1), result) for side in (above, below))
            return body.arithmetic("sub", result, *wide)
    raise Unreadable(f"the LLVM intrinsic `llvm.{name}` is not supported")


def _funnel_shift(body: FunctionBuilder, name: str, layout: TypeLayout, values: Sequence[Lanes]) -> Lanes:
    """Shifting by one and then by the rest keeps each count below the width."""
    lanes = []
    for high, low, count in zip(*values, strict=True):
        rest = body.apply("xor", count, -1)
        if name == "fshl":
            parts = body.apply("shl", high, count), body.apply("lshr", body.apply("lshr", low, 1), rest)
        else:
            parts = body.apply("shl", body.apply("shl", high, 1), rest), body.apply("lshr", low, count)
        lanes.append(body.apply("or", *parts))
    return tuple(lanes)


def _reverse(body: FunctionBuilder, name: str, layout: TypeLayout, values: Sequence[Lanes]) -> Lanes:
    whole, piece = layouts.integer(layout.bits), layouts.integer(8 if name == "bswap" else 1)
    pieces = layouts.vector(piece, whole.bits // piece.bits)
    return tuple(
        body.reinterpret(body.reinterpret((v,), whole, pieces)[::-1], pieces, whole)[0] for v in values[0]
    )


def _with_overflow(body: FunctionBuilder, name: str, layout: TypeLayout, values: Sequence[Lanes]) -> Lanes:
    op, signed = name[1:4], name[0] == "s"
    result = body.arithmetic(as_op(op), layout, *values)
    if op != "mul":
        exact = body.builtin(f"{op}_sat", [layout.shape(signed=signed)] * 2, layout, sum(values, ()))
        return result + body.compare_integers("ne", layout, result, exact)
    high = body.arithmetic("smulh" if signed else "umulh", layout, *values)
    fitting = tuple(body.apply("ashr", r, layout.bits - 1) if signed else Constant(r.type, 0) for r in result)
    return result + body.compare_integers("ne", layout, high, fitting)


def _reduce(body: FunctionBuilder, name: str, layout: TypeLayout, values: Sequence[Lanes]) -> Lanes:
    op = as_op(name.rpartition(".")[2])
    return (reduce(lambda total, lane: body.apply(op, total, lane), sum(values, ())),)


def _in_class(body: FunctionBuilder, name: str, layout: TypeLayout, values: Sequence[Lanes]) -> Lanes:
    """The mask's bits are: two of NaN, then from -infinity through normal, denormal and zero to +infinity."""
    (mask,), whole = values[1], layouts.integer(layout.bits)
    assert isinstance(mask, Constant)
    smallest = 1 << {16: 10, 32: 23, 64: 52}[layout.bits]
    sign = 1 << (layout.bits - 1)
    infinity, quiet = sign - smallest, sign - smallest // 2
    rising = ((0, 1), (1, smallest), (smallest, infinity), (infinity, infinity + 1))
    ranges = [(bit, base + low, base + high) for base in (0, sign)
              for bit, (low, high) in enumerate(((infinity + 1, quiet), (quiet, sign)))]  # fmt: skip
    ranges += [(6 + n, low, high) for n, (low, high) in enumerate(rising)]
    ranges += [(5 - n, sign + low, sign + high) for n, (low, high) in enumerate(rising)]
    lanes = []
    for lane in values[0]:
        bits = body.convert("bitcast", lane, whole.scalar)
        tests = [
            body.compare("ult", body.apply("sub", bits, low), high - low)
            for n, low, high in ranges
            if mask.bits >> n & 1
        ]
        lanes.append(reduce(lambda a, b: body.apply("or", a, b), tests) if tests else Constant(I1, 0))
    return tuple(lanes)


_EXPANSIONS: dict[str, Callable[[FunctionBuilder, str, TypeLayout, Sequence[Lanes]], Lanes]] = {
    **dict.fromkeys(("fshl", "fshr"), _funnel_shift),
    **dict.fromkeys(("bswap", "bitreverse"), _reverse),
    **{f"{sign}{op}.with.overflow": _with_overflow for sign in "su" for op in ("add", "sub", "mul")},
    **{f"vector.reduce.{op}": _reduce for op in ("add", "mul", "and", "or", "xor", "fadd", "fmul")},
    "is.fpclass": _in_class,
}
