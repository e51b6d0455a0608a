"""Describes a kernel as the host sees it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from clscope._compiler.readers.common.layouts import TypeLayout, Unreadable, named_type
from clscope._ir.module import Parameter, Signature
from clscope._ir.types import SourceType, Space

_QUALIFIERS = frozenset(("const", "restrict", "volatile"))
_ACCESSES = ("read_only", "write_only", "read_write")


class DeclaredParameter(NamedTuple):
    """What a module says about a parameter. `by_value` is the struct that a pointer stands in for."""

    name: str
    layout: TypeLayout
    by_value: TypeLayout | None = None
    type_name: str = ""
    source_type: SourceType | None = None
    access: str = ""
    qualifiers: Sequence[str] = ()


def signature(
    name: str,
    parameters: Sequence[DeclaredParameter],
    required_size: Sequence[int] = (),
    size_hint: Sequence[int] = (),
    type_hint: str = "",
    sub_group_size: Sequence[int] = (),
) -> Signature:
    sizes = {
        "reqd_work_group_size": required_size,
        "work_group_size_hint": size_hint,
        "intel_reqd_sub_group_size": sub_group_size,
    }
    attributes = [f"{key}({','.join(map(str, size))})" for key, size in sizes.items() if size]
    attributes += [f"vec_type_hint({type_hint})"] if type_hint else []
    required = None
    if required_size:
        x, y, z = required_size
        required = x, y, z
    return Signature(
        name, tuple(map(_parameter, parameters)), required, " ".join(attributes), *sub_group_size[:1]
    )


def spelled(layout: TypeLayout, *, signed: bool = True) -> str:
    """Return OpenCL C's name for a scalar or vector type."""
    scalar, lanes, _ = layout.shape(signed=signed)
    return f"{scalar}{lanes}" if lanes > 1 else scalar


def _parameter(declared: DeclaredParameter) -> Parameter:
    name, layout, by_value, type_name, source_type, _, _ = declared
    type_name = type_name or (layout.name if layout.kind == "handle" else "")
    if layout.kind != "pointer" or layout.space is not Space.PRIVATE:
        by_value = None
    if by_value is not None:
        source_type = source_type or by_value.source_type
        return Parameter(
            name, "struct", Space.PRIVATE, type_name or source_type.name, by_value.size, 1, source_type
        )
    if re.fullmatch(r"image[123]d(_array|_buffer)?(_depth)?_t", type_name) or layout.name.startswith("image"):
        access: Any = declared.access if declared.access in _ACCESSES else "read_only"
        return Parameter(name, "image", Space.GLOBAL, layout.name or type_name, access=access)
    if "sampler_t" in (type_name, layout.name):
        return Parameter(name, "sampler", Space.PRIVATE, type_name, source_type=source_type)
    if layout.kind in ("integer", "float", "vector") and layout.bits == layout.scalar.bits > 1:
        source_type = source_type or named_type(type_name) or layout.source_type
        type_name = type_name or source_type.name
        return Parameter(name, "value", Space.PRIVATE, type_name, layout.size, layout.count, source_type)
    if layout.kind != "pointer" or layout.space in (None, Space.PRIVATE, Space.GENERIC):
        raise Unreadable(f"a kernel's parameter `{name}` has a type that the host cannot pass")
    element = source_type.element if source_type else named_type(type_name.removesuffix("*"))
    if element is None and source_type is None and layout.element is not None:
        element = layout.element.source_type
    return Parameter(
        name,
        "local" if layout.space is Space.LOCAL else "buffer",
        layout.space or Space.GLOBAL,
        type_name or f"{element.name if element else 'void'}*",
        source_type=element if element and element.size else None,
        qualifiers=_QUALIFIERS.intersection(declared.qualifiers),
    )
