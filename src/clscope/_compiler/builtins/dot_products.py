"""The functions of cl_khr_integer_dot_product."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial, reduce

from clscope._compiler.builtins import geometric
from clscope._compiler.builtins.call import BuiltinCall, Expansion
from clscope._compiler.builtins.integer import add_sat
from clscope._compiler.builtins.lane import Lane
from clscope._ir.types import I8


def _product(call: BuiltinCall, left: Sequence[Lane], right: Sequence[Lane]) -> Sequence[Lane]:
    """Return two vectors' dot product, added with saturation to the call's third argument if it has one."""
    type, signed = call.result_type, left[0].signed or right[0].signed
    products = (x.to(type, signed) * y.to(type, signed) for x, y in zip(left, right, strict=True))
    total = reduce(operator.add, products)
    return [add_sat(total, call.args[2][0]) if len(call.args) == 3 else total]


def _of_vectors(call: BuiltinCall) -> Sequence[Lane]:
    if call.args[0][0].type.is_float:
        return geometric.BUILTINS["dot"](call)
    return _product(call, *call.args[:2])


def _of_words(signs: str, call: BuiltinCall) -> Sequence[Lane]:
    """Each word packs four bytes. `signs` has `s` or `u` for the bytes of each."""
    left, right = (
        [(word >> shift).to(I8, signed=sign == "s") for shift in range(0, 32, 8)]
        for word, sign in zip(call.scalars(), signs, strict=False)
    )
    return _product(call, left, right)


BUILTINS: dict[str, Expansion] = {}
for _name in ("dot", "dot_acc_sat"):
    BUILTINS[_name] = _of_vectors
    for _signs, _result in (("uu", "uint"), ("ss", "int"), ("us", "int"), ("su", "int")):
        BUILTINS[f"{_name}_4x8packed_{_signs}_{_result}"] = partial(_of_words, _signs)
