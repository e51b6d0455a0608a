"""The pieces of a hardened program that has generic pointers, or that keeps pointers in memory.

They join those of `runtime.py`, and replace the ones of the same name.

A pointer in memory has no bounds beside it, and its address does not say which object it belongs to: it may
have left that object for a moment, and lie in another. So its bounds refer to the table of objects, and each
access must lie inside one of those. The object nearest to the address is only tried first, and named in
reports.

On a GPU, a pointer's address may change as it becomes generic, so its bounds are converted along with it.
"""

from __future__ import annotations

# The address spaces as bits, so that a set of them is a mask.
SPACE_BITS = {"global": 1, "local": 2, "private": 4, "constant": 8}
IN_GENERIC = ("global", "local", "private")
SPACE_BITS["generic"] = sum(SPACE_BITS[space] for space in IN_GENERIC)


def converted(bounds: str, old: str, new: str) -> str:
    """Return a pointer's bounds as they are after a cast from one address space to another."""
    if old == new or "constant" in (old, new):  # only a null pointer can enter or leave the constant space
        return bounds
    generic = bounds if old == "generic" else f"_cls_as_generic({bounds}, {SPACE_BITS[old]})"
    return generic if new == "generic" else f"_cls_as_named({generic}, {SPACE_BITS[new]})"


def _converted_starts(casts: str) -> str:
    return "".join(
        f"\n  if (space == {SPACE_BITS[space]}) bounds.start = (size_t){casts.format(space)}bounds.start;"
        for space in IN_GENERIC
    )


_WIDE_BOUNDS = """\
/* The bytes that a pointer may reach, in `space`. `needs` has a bit for each short-lived variable among them.
   It may also reach those of the `others` that are in one of `spaces`, and are `living`. */
typedef struct _cls_any_bounds {
  size_t start, size; ulong needs; uint object, space, is_generic, spaces;
  ulong living; const struct _cls_any_bounds *others;
} _cls_bounds;"""

GENERIC_PIECES = {
    "_cls_bounds": _WIDE_BOUNDS,
    "_cls_as_generic": f"""\
static inline _cls_bounds _cls_as_generic(_cls_bounds bounds, uint space) {{\
{_converted_starts("(void *)(__{} void *)")}
  bounds.space = space, bounds.is_generic = 1;
  return bounds;
}}""",
    "_cls_as_named": f"""\
static inline _cls_bounds _cls_as_named(_cls_bounds bounds, uint space) {{
  bounds.spaces &= space, bounds.is_generic = 0;
  if (bounds.space != space) {{
    bounds.size = bounds.object = 0;
    return bounds;
  }}{_converted_starts("(__{} void *)(void *)")}
  return bounds;
}}""",
}

_OTHER = """\
static inline _cls_bounds _cls_other(_cls_bounds bounds, uint slot) {
  _cls_bounds other = bounds.others[slot];
  if (!(other.space & bounds.spaces) || other.needs & ~bounds.living) other.size = 0;
  return %s;
}"""
OTHER_IF_GENERIC = {
    "_cls_other": _OTHER % "bounds.is_generic ? _cls_as_generic(other, other.space) : other",
}

LOOKUP_PIECES = {
    "_cls_bounds": _WIDE_BOUNDS,
    "_cls_other": _OTHER % "other",
    "_cls_alive": """\
static inline _cls_bounds _cls_alive(_cls_bounds bounds, ulong living) {
  if (bounds.needs & ~living) bounds.size = 0;
  bounds.living &= living;
  return bounds;
}""",
    "_cls_holds": """\
static inline int _cls_holds(_cls_bounds bounds, size_t address, size_t size) {
  return (size <= bounds.size) & (address - bounds.start <= bounds.size - size);
}""",
    "_cls_inside": """\
static inline int _cls_inside(_cls_bounds bounds, size_t address, size_t size) {
  int inside = _cls_holds(bounds, address, size);
  for (uint slot = 0; bounds.spaces && !inside && slot < @OBJECTS@; slot++)
    inside = _cls_holds(_cls_other(bounds, slot), address, size);
  return inside;
}""",
    "_cls_reach": """\
static inline size_t _cls_reach(_cls_bounds bounds) {
  size_t size = bounds.size;
  for (uint slot = 0; bounds.spaces && slot < @OBJECTS@; slot++) size += _cls_other(bounds, slot).size;
  return size;
}""",
    "_cls_publish": """\
static inline void _cls_publish(_cls_context *context, uint slot, uint space, _cls_bounds bounds) {
  bounds.space = space;
  context->objects[slot] = bounds;
}""",
    "_cls_find": f"""\
/* The bounds of a pointer that has been through memory or an integer. */
static inline _cls_bounds _cls_find(_cls_context *context, uint spaces, size_t address, ulong living) {{
  _cls_bounds found = {{0, 0, 0, 0, 0, spaces == {SPACE_BITS["generic"]}, spaces, living, context->objects}};
  size_t nearest = 1 << 16;
  for (uint slot = 0; slot < @OBJECTS@; slot++) {{
    _cls_bounds other = _cls_other(found, slot);
    size_t offset = address - other.start;
    size_t distance = (ptrdiff_t)offset < 0 ? -offset : offset < other.size ? 0 : offset - other.size + 1;
    if (!other.size || distance >= nearest) continue;
    nearest = distance;
    found.start = other.start, found.size = other.size, found.needs = other.needs;
    found.object = other.object, found.space = other.space;
  }}
  return found;
}}""",
}
