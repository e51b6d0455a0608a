"""Instructions on bit fields, and integer dot products, as the builtins that they stand for."""

from __future__ import annotations

from clscope._compiler.readers.common.lanes import Lanes
from clscope._compiler.readers.spirv.operands import BodyStatement, SpirvOperands, handlers
from clscope._ir.details import Shape
from clscope._ir.types import I32

_BIT_FIELDS = {
    "BitFieldInsert": "bitfield_insert",
    "BitFieldSExtract": "bitfield_extract_signed",
    "BitFieldUExtract": "bitfield_extract_unsigned",
}
# Whether each of the two vectors is signed or unsigned.
_DOT_SIGNS = {"SDot": "ss", "UDot": "uu", "SUDot": "su"}


def _bit_field(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    *values, offset, count = step.words
    field = tuple(reader.body.resize(reader.scalar(id), I32) for id in (offset, count))
    shapes = [*[step.type.shape()] * len(values), Shape("uint"), Shape("uint")]
    args = sum(map(reader.lanes, values), ()) + field
    return reader.body.builtin(_BIT_FIELDS[step.op], shapes, step.type, args)


def _reverse(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    return reader.body.builtin("bit_reverse", [step.type.shape()], step.type, reader.lanes(step.words[0]))


def _dot(reader: SpirvOperands, step: BodyStatement) -> Lanes:
    signs, accumulates = _DOT_SIGNS[step.op.removesuffix("AccSat")], step.op.endswith("AccSat")
    layouts, values = zip(*map(reader.typed, step.words[: 2 + accumulates]), strict=True)
    name = "dot_acc_sat" if accumulates else "dot"
    if layouts[0].kind != "vector":
        name += f"_4x8packed_{signs}_{'uint' if signs == 'uu' else 'int'}"
    # The accumulator is signed if the first vector is.
    shapes = [each.shape(signed=sign == "s") for each, sign in zip(layouts, signs + signs[0], strict=False)]
    return reader.body.builtin(name, shapes, step.type, sum(values, ()))


HANDLERS = handlers({
    " ".join(_BIT_FIELDS): _bit_field,
    "BitReverse": _reverse,
    " ".join(f"{op} {op}AccSat" for op in _DOT_SIGNS): _dot,
})  # fmt: skip
