"""Vector loads and stores, and their forms for halves."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from clscope._compiler.builtins.call import SCALARS, WIDTHS, BuiltinCall, Expansion, access, padded
from clscope._compiler.builtins.conversions import ROUNDINGS, rounding_in, to_float
from clscope._compiler.builtins.lane import Lane
from clscope._ir.code import Load, Offset, Store
from clscope._ir.details import Access, Stride
from clscope._ir.types import F16, I64, PTR, Type


def _locate(call: BuiltinCall, type: Type, lanes: int, aligned: bool) -> tuple[Lane, Access]:
    """Return the address that the last two arguments name, and the access to it."""
    index, base = call.scalars()[-2:]
    step = padded(lanes) if aligned else lanes
    (pointer,) = call.code.emit(Offset, [PTR], [base, index.to(I64)], Stride(step * type.size))
    return pointer, access(call.space(-1), type, lanes, step if aligned else 1)


def _load(lanes: int, call: BuiltinCall, *, aligned: bool = False) -> Sequence[Lane]:
    type = SCALARS[call.builtin.parameters[-1].scalar]
    pointer, detail = _locate(call, type, lanes, aligned)
    return [lane.to(call.result_type) for lane in call.code.emit(Load, [type] * lanes, [pointer], detail)]


def _store(call: BuiltinCall, *, half: bool = False, aligned: bool = False) -> Sequence[Lane]:
    values = call.args[0]
    if half:
        values = [to_float(value, F16, rounding_in(call.builtin.name)) for value in values]
    pointer, detail = _locate(call, values[0].type, len(values), aligned)
    return call.code.emit(Store, (), [pointer, *values], detail)


BUILTINS: dict[str, Expansion] = {}
for _width, _lanes in WIDTHS.items():
    if _width:
        BUILTINS |= {f"vload{_width}": partial(_load, _lanes), f"vstore{_width}": _store}
    for _form, _aligned in ((f"_half{_width}", False), (f"a_half{_width}", True)):
        BUILTINS[f"vload{_form}"] = partial(_load, _lanes, aligned=_aligned)
        for _rounding in ROUNDINGS:
            BUILTINS[f"vstore{_form}{_rounding}"] = partial(_store, half=True, aligned=_aligned)
