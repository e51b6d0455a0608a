"""The later builtins that need a check: C11 atomics, and the functions that name another work-item."""

from __future__ import annotations

import re

from clscope._tools.harden.helpers import AccessGuard, HelperFunctions
from clscope._tools.harden.overloads import BuiltinOverload

C11_ATOMICS = (
    r"atomic_(init|store|load|exchange|compare_exchange_(strong|weak)|fetch_(add|sub|or|xor|and|min|max)"
    r"|flag_test_and_set|flag_clear)(_explicit)?"
)
# These take a pointer only to say where it points, and the first three return it.
SPACE_CASTS = ("to_global", "to_local", "to_private")
SPACE_QUERIES = (*SPACE_CASTS, "get_fence")

# A driver may use a work-item's index to address memory or registers. For each builtin that takes one last,
# this is the call that keeps it within one sub-group, or two.
_INDEX_LIMITS = {
    r"sub_group_(non_uniform_)?broadcast|sub_group_ballot_bit_extract": "_cls_lane({}, 1)",
    r"sub_group_shuffle(_xor|_up|_down)?|intel_sub_group_shuffle(_xor)?": "_cls_lane({}, 1)",
    r"intel_sub_group_shuffle_(up|down)": "_cls_lane({}, 2)",
}


def with_indices_limited(name: str, arguments: list[str]) -> list[str]:
    """Return the arguments of a call to a builtin, with any index of a work-item kept in range."""
    if name == "work_group_broadcast":
        return [arguments[0], *(f"_cls_local_id({id}, {axis})" for axis, id in enumerate(arguments[1:]))]
    for names, limit in _INDEX_LIMITS.items():
        if re.fullmatch(names, name):
            return [*arguments[:-1], limit.format(arguments[-1])]
    return arguments


def c11_atomic(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    """Define an atomic. A stray compare-and-exchange succeeds, so that a loop around it ends."""
    names = ["p", "a", "b", "c", "d", "e"][: len(call.types)]
    pointers = [name for name, type in zip(names, call.types, strict=True) if type.kind == "pointer"]
    body = []
    for name in pointers:
        size = f"sizeof *{name}"
        inside = f"_cls_inside({name}_bounds, (size_t){name}, {size})"
        guard = AccessGuard([inside], f"(size_t){name}", size, f"{name}_bounds", size, name)
        result = "" if call.result.name == "void" else " 1" if pointers[1:] else " 0"
        body += [f"if (!({guard.test()})) {{", *(f"  {line}" for line in helpers.report_lines(guard))]
        body += [f"  return{result};", "}"]
    access = f"{call.name}({', '.join(call.constants.get(n, name) for n, name in enumerate(names))});"
    body.append(access if call.result.name == "void" else f"return {access}")
    parameters = call.parameters(names, [f"{name}_bounds" for name in pointers])
    return helpers.define(call.hint(), call.result, helpers.with_site(parameters), body)
