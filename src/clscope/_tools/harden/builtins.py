"""The builtins that touch memory, and the helper that stands in for each."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from clscope._tools.harden.builtins_2 import C11_ATOMICS, c11_atomic
from clscope._tools.harden.helpers import AccessGuard, HelperFunctions
from clscope._tools.harden.overloads import BuiltinOverload

_VECTOR_ACCESS = re.compile(r"v(load|store)(a?)(?:_half)?(2|3|4|8|16)?(?:_rt[ezpn])?")
_IMAGE_LIMITS = {
    "image1d_t": ("width",),
    "image1d_buffer_t": ("width",),
    "image1d_array_t": ("width", "array_size"),
    "image2d_t": ("width", "height"),
    "image2d_array_t": ("width", "height", "array_size"),
    "image2d_depth_t": ("width", "height"),
    "image2d_array_depth_t": ("width", "height", "array_size"),
    "image3d_t": ("width", "height", "depth"),
}


class BuiltinWrapper(NamedTuple):
    """How a family of builtins is checked.

    `define` writes the helper. `access` is what a report calls the access, and is empty if none is reported.
    """

    define: Callable[[HelperFunctions, BuiltinOverload], str]
    access: str = ""


def _vector_access(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    match = _VECTOR_ACCESS.fullmatch(call.name)
    assert match
    lanes = int(match[3] or 1)
    stride = 4 if lanes == 3 and match[2] else lanes
    element = "2" if "_half" in call.name else "sizeof *p"
    address = f"(size_t)p + i * {stride} * {element}"
    size = f"{lanes} * {element}"
    conditions = [f"_cls_inside(bounds, {address}, {size})", "_cls_near(i)"]
    guard = AccessGuard(conditions, address, size, alignment=f"{stride} * {element}" if match[2] else element)
    names = ["value", "i", "p"][-len(call.types) :]
    access = f"{call.name}({', '.join(names)})"
    return helpers.guarded(call.hint(), call.result, call.parameters(names), guard, access)


def _one_element() -> AccessGuard:
    return AccessGuard(
        ["_cls_inside(bounds, (size_t)p, sizeof *p)"], "(size_t)p", "sizeof *p", alignment="sizeof *p"
    )


def _atomic(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    names = ["p", "a", "b"][: len(call.types)]
    name = call.name.replace("atomic_", "atom_") if call.result.name.endswith("long") else call.name
    access = f"{name}({', '.join(names)})"
    return helpers.guarded(call.hint(), call.result, call.parameters(names), _one_element(), access)


def _second_result(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    names = ["x", "y"][: len(call.types) - 1]
    opening = f"{call.name}({', '.join(names)}"
    instead = f"{call.types[-1].target.value().spelled('unwanted')};\n  return {opening}, &unwanted);"
    parameters = call.parameters([*names, "p"])
    return helpers.guarded(call.hint(), call.result, parameters, _one_element(), f"{opening}, p)", instead)


def _async_copy(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    """Define an async copy as a loop over elements, so no driver sees a wild range or a forged event."""
    strided = len(call.types) == 5
    element = call.types[0].target.value().spelled()
    body = [
        "size_t most = (_cls_reach(to_bounds) + _cls_reach(from_bounds)) / sizeof *to + 1;",
        "for (size_t n = _cls_item(); n < count && n < most; n += _cls_items()) {",
        f"  {element} value = 0;",
    ]
    for name, type, statement in (
        ("from", call.types[1], "value = from[{}];"),
        ("to", call.types[0], "to[{}] = value;"),
    ):
        index = "n * stride" if strided and type.target.space == "global" else "n"
        guard = AccessGuard([], f"(size_t){name} + {index} * sizeof value", "sizeof value", f"{name}_bounds")
        inside = f"_cls_inside({guard.bounds}, {guard.address}, {guard.size})"
        body.append(f"  if ({inside} & ((size_t){name} % sizeof value == 0)) {statement.format(index)}")
        body += [f"  else {line}" for line in helpers.report_lines(guard)]
    names = ["to", "from", "count", *(["stride"] if strided else []), "event"]
    parameters = helpers.with_site(call.parameters(names, ("to_bounds", "from_bounds")))
    return helpers.define(call.hint(), call.result, parameters, [*body, "}", "return event;"])


def _wait(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    body = ["barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"]
    parameters = ["_cls_bounds bounds", "int count", "const event_t *events"]
    return helpers.define(call.name, call.result, parameters, body)


def _prefetch(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    return helpers.define(call.hint(), call.result, call.parameters(["p", "count"]), [])


def _pixel_access(helpers: HelperFunctions, call: BuiltinOverload) -> str:
    limits = _IMAGE_LIMITS[call.types[0].name]
    lanes = ["at"] if len(limits) == 1 else ["at.x", "at.y", "at.z"]
    conditions = [f"(uint){c} < get_image_{limit}(image)" for c, limit in zip(lanes, limits, strict=False)]
    names = ["image", "at", "colour"][: len(call.types)]
    guard = AccessGuard(conditions, "0", "0", "_CLS_NOTHING")
    access = f"{call.name}({', '.join(names)})"
    hint = f"{call.name} {call.types[0].name}"
    return helpers.guarded(hint, call.result, call.parameters(names, ()), guard, access)


_WRAPPERS = {
    r"vloada?(_half)?\d*": BuiltinWrapper(_vector_access, "read"),
    r"vstorea?(_half)?\d*(_rt[ezpn])?": BuiltinWrapper(_vector_access, "write"),
    r"atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)": BuiltinWrapper(_atomic, "atomic"),
    C11_ATOMICS: BuiltinWrapper(c11_atomic, "atomic"),
    r"fract|frexp|modf|lgamma_r|remquo|sincos": BuiltinWrapper(_second_result, "write"),
    r"async_work_group(_strided)?_copy": BuiltinWrapper(_async_copy, "copy"),
    r"wait_group_events": BuiltinWrapper(_wait),
    r"prefetch": BuiltinWrapper(_prefetch),
    r"write_image(f|i|ui|h)": BuiltinWrapper(_pixel_access, "pixel write"),
    r"read_image(f|i|ui|h)": BuiltinWrapper(_pixel_access, "pixel read"),
}
_CALLED_BY_HELPERS = re.compile(
    r"barrier|get_(local|global)_(id|size)|get_image_\w+|get_max_sub_group_size|printf"
)


def wrapper_for(name: str) -> BuiltinWrapper | None:
    return next((wrapper for names, wrapper in _WRAPPERS.items() if re.fullmatch(names, name)), None)


def is_relied_on(name: str) -> bool:
    """Say whether the checks would be undone by a function of the program's that had this name."""
    wrapper = wrapper_for(name)
    return bool(wrapper and wrapper.access not in ("", "copy")) or bool(_CALLED_BY_HELPERS.fullmatch(name))
