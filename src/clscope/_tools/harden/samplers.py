"""Spells a sampler constant so that it never lets a read leave the image."""

from __future__ import annotations

from clscope._ir.details import SAMPLER_ADDRESSING, SAMPLER_FILTERS, SAMPLER_NORMALIZED
from clscope._tools.harden.nodes import AstNode
from clscope._tools.harden.preprocess import is_drivers_number, kept_macros
from clscope._tools.harden.syntax import SyntaxTree

# In clang's `CLK_` constants, bit 0 is normalised coordinates, bits 1-3 the addressing, and 4-5 the filter.
ADDRESSING_BITS = 0xE
_ALL_BITS = 0x3F
# What a plain number means to the WebCL Validator: the low three bits pick one of these.
_WEBCL_MODES = ("none", "mirrored_repeat", "repeat", "clamp_to_edge", "clamp")
_WEBCL_MODE_BITS = 0x7
_WEBCL_NORMALIZED = 0x8
_WEBCL_LINEAR = 0x10


def sampler_value(syntax: SyntaxTree, node: AstNode, *, webcl: bool) -> int:
    node = node.as_written()
    declared = syntax.declaration(node) if node.kind == "DeclRefExpr" else None
    if declared and declared.initialiser:
        return sampler_value(syntax, declared.initialiser, webcl=webcl)
    if node.kind == "DeclRefExpr" and is_drivers_number(node.name):
        return int(kept_macros()[node.name], 0)
    if node.kind == "BinaryOperator" and node.op in ("|", "+"):
        left, right = (sampler_value(syntax, child, webcl=webcl) for child in node.children)
        return left | right if node.op == "|" else left + right
    value = syntax.constant(node)
    if value is None:
        raise syntax.refusal(node, "a sampler must be made of `CLK_` constants joined by `|`")
    if not webcl:
        return value
    if value & _WEBCL_MODE_BITS >= len(_WEBCL_MODES) or value >= 2 * _WEBCL_LINEAR:
        raise syntax.refusal(node, f"{value:#x} is not a valid constant value for a sampler")
    normalized = SAMPLER_NORMALIZED if value & _WEBCL_NORMALIZED else 0
    linear = SAMPLER_FILTERS["linear"] if value & _WEBCL_LINEAR else 0
    return SAMPLER_ADDRESSING[_WEBCL_MODES[value & _WEBCL_MODE_BITS]] | normalized | linear


def sampler_text(syntax: SyntaxTree, node: AstNode, *, webcl: bool) -> str:
    """Without an addressing mode a read outside the image is undefined, so such a sampler gets one."""
    value = sampler_value(syntax, node, webcl=webcl)
    mode = next((name for name, bits in SAMPLER_ADDRESSING.items() if bits == value & ADDRESSING_BITS), None)
    if mode is None or value & ~_ALL_BITS:
        raise syntax.refusal(node, f"{value:#x} is not a valid constant value for a sampler")
    linear = value & SAMPLER_FILTERS["linear"]
    normalized = value & SAMPLER_NORMALIZED
    if mode == "none" or ("repeat" in mode and not normalized):
        mode = "clamp_to_edge" if linear else "clamp"
    return (
        f"(CLK_NORMALIZED_COORDS_{'TRUE' if normalized else 'FALSE'} | CLK_ADDRESS_{mode.upper()}"
        f" | CLK_FILTER_{'LINEAR' if linear else 'NEAREST'})"
    )
