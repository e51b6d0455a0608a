"""Notes on how the device lays out a struct or a vector, for a host that may have laid it out otherwise."""

from __future__ import annotations

from clscope._ir.types import SourceType

_MOST_MEMBERS = 12


def layout_notes(element: SourceType, buffer_size: int) -> list[str]:
    """Return the layout of a buffer's element and what to change, if hosts often get that type wrong."""
    name, lane = element.name, element.element
    if element.kind in ("struct", "union") and element.members and buffer_size % element.size:
        members = [f"`{each.name}` ({each.type.name}) at {each.offset:,}" for each in element.members]
        if len(members) > _MOST_MEMBERS:
            members[_MOST_MEMBERS:] = [f"and {len(members) - _MOST_MEMBERS:,} more"]
        return [
            f"on the device, `{name}` takes {element.size:,} bytes: {', '.join(members)}",
            "help: give the host's struct this size and these offsets; types such as `cl_float4` align alike",
        ]
    if element.kind == "vector" and lane and element.count == 3 and buffer_size % (3 * lane.size) == 0:
        return [
            f"each `{name}` takes {element.size} bytes, as a vector of four does, and not {3 * lane.size}",
            f"help: for packed triples, take a pointer to `{lane.name}` and use `vload3` and `vstore3`",
        ]
    if name == "float16":
        return [
            "`float16` is a vector of 16 floats, which takes 64 bytes; a 16-bit float is `half`",
            "help: for NumPy's `float16`, take a `half` pointer and use `vload_half` and `vstore_half`",
        ]
    if element.size and (spare := buffer_size % element.size):
        return [f"each `{name}` takes {element.size} bytes, and the buffer ends {spare} into one of them"]
    return []
