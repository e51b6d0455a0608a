"""The `OpenCL.std` instructions, as the builtins that they stand for."""

from __future__ import annotations

import re

from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.common.layouts import Unreadable
from clscope._compiler.readers.common.mangling import call_printf
from clscope._compiler.readers.spirv.grammar import ROUNDINGS, numbered
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands
from clscope._ir.details import Shape

_APPROXIMATE = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"
INSTRUCTIONS = numbered({
    0: """acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
        cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp
        lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder
        remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc""",
    67: " ".join(f"{kind}_{name}" for kind in ("half", "native") for name in _APPROXIMATE.split()),
    95: """clamp degrees max min mix radians step smoothstep sign cross distance length normalize
        fast_distance fast_length fast_normalize""",
    141: """s_abs s_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp u_clamp clz ctz
        s_mad_hi u_mad_sat s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat u_sub_sat u_upsample
        s_upsample popcount s_mad24 u_mad24 s_mul24 u_mul24 vloadn vstoren vload_half vload_halfn vstore_half
        vstore_half_r vstore_halfn vstore_halfn_r vloada_halfn vstorea_halfn vstorea_halfn_r shuffle shuffle2
        printf prefetch bitselect select""",
    201: "u_abs u_abs_diff u_mul_hi u_mad_hi",
})  # fmt: skip


def call_library(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    _, number, *words = step.words
    if number not in INSTRUCTIONS:
        raise Unreadable(f"`OpenCL.std` has no instruction {number}")
    name = INSTRUCTIONS[number]
    if name.startswith(("vload", "vstore")):
        return _move_vector(reader, step, name, words)
    arguments = list(map(reader.typed, words))
    if name == "printf":
        return call_printf(reader.body, arguments)
    signed = not name.startswith(("u_", "nan"))
    shapes = [layout.shape(signed=signed) for layout, _ in arguments]
    if name == "s_upsample":
        shapes[1] = arguments[1][0].shape(signed=False)
    args = tuple(lane for _, lanes in arguments for lane in lanes)
    return reader.body.builtin(re.sub("^[su]_", "", name), shapes, step.type, args)


def _move_vector(reader: SpirvOperands, step: BodyStatement, name: str, words: list[int]) -> Lanes:
    """The data says what the pointer points to. Compilers without typed pointers only guess that."""
    stores = name.startswith("vstore")
    *leading, (pointer, address) = map(reader.typed, words[: 2 + stores])
    data = leading[0][0] if stores else step.type
    rounding = ROUNDINGS[words[3]] if name.endswith("_r") else ""
    name = f"{name.removesuffix('_r').removesuffix('n')}{data.count if data.count > 1 else ''}{rounding}"
    target = Shape("half" if "half" in name else data.shape().scalar, 1, pointer.shape().space)
    shapes = [*(layout.shape(signed=False) for layout, _ in leading), target]
    return reader.body.builtin(name, shapes, step.type, sum((lanes for _, lanes in leading), ()) + address)
