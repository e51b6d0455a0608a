"""The fixed part of a hardened program. Only the pieces that a program names are put into it.

A piece comes after those that it names. Pieces are OpenCL C 1.2, but for the one that sub-groups need.
"""

from __future__ import annotations

import re

from clscope._tools.harden.runtime_bounds import GENERIC_PIECES, LOOKUP_PIECES, OTHER_IF_GENERIC

# The words of one record of a report, each a `uint`.
RECORD = (
    "count", "line", "site", "object", "x", "y", "z", "bytes", "misaligned",
    "offset_low", "offset_high", "size_low", "size_high",
)  # fmt: skip
RECORD_BYTES = 4 * len(RECORD)

_PIECES = {
    "_cls_size": "typedef size_t _cls_size;",
    "_cls_bounds": """\
/* The bytes that a pointer may reach. `needs` has a bit for each short-lived variable among them. */
typedef struct { size_t start, size; ulong needs; uint object; } _cls_bounds;""",
    "_cls_context": """\
typedef struct { __global uint *report; ulong report_size; _cls_bounds objects[@OBJECTS@]; } _cls_context;""",
    "_cls_object": """\
static inline _cls_bounds _cls_object(size_t start, size_t size, uint object, ulong needs) {
  _cls_bounds bounds = {start, size, needs, object};
  return bounds;
}""",
    "_CLS_OF": "#define _CLS_OF(v, object, needs) _cls_object((_cls_size)&v, sizeof v, object, needs)",
    "_CLS_NOTHING": "#define _CLS_NOTHING _cls_object(0, 0, 0, 0)",
    "_cls_argument": """\
static inline _cls_bounds _cls_argument(size_t start, ulong size, uint object) {
  return _cls_object(start, size, object, 0);
}""",
    "_cls_give": "static inline void _cls_give(_cls_bounds *to, _cls_bounds bounds) { *to = bounds; }",
    "_cls_alive": """\
static inline _cls_bounds _cls_alive(_cls_bounds bounds, ulong living) {
  if (bounds.needs & ~living) bounds.size = 0;
  return bounds;
}""",
    "_cls_inside": """\
static inline int _cls_inside(_cls_bounds bounds, size_t address, size_t size) {
  return (size <= bounds.size) & (address - bounds.start <= bounds.size - size);
}""",
    "_cls_near": """\
/* An index so large that its offset wraps around must not pass for a small one. */
static inline int _cls_near(long index) { return (ulong)index + (1UL << 40) < (1UL << 41); }""",
    "_cls_reach": "static inline size_t _cls_reach(_cls_bounds bounds) { return bounds.size; }",
    "_cls_lane": """\
static inline uint _cls_lane(uint index, uint sub_groups) {
  return index < sub_groups * get_max_sub_group_size() ? index : 0;
}""",
    "_cls_local_id": """\
static inline size_t _cls_local_id(size_t id, uint axis) { return id < get_local_size(axis) ? id : 0; }""",
    "_cls_record": """\
static inline void _cls_record(__global uint *record, uint site, uint line, uint object, ulong offset,
                               ulong size, uint bytes, uint misaligned) {
  if (atomic_inc(record)) return;
  record[1] = line, record[2] = site, record[3] = object;
  record[4] = get_global_id(0), record[5] = get_global_id(1), record[6] = get_global_id(2);
  record[7] = bytes, record[8] = misaligned;
  record[9] = offset, record[10] = offset >> 32, record[11] = size, record[12] = size >> 32;
}""",
    "_cls_stray": f"""\
/* Record 0 takes the first bad access of all, and each site's own record the first one there. */
static inline void _cls_stray(_cls_context *context, uint site, uint line, _cls_bounds bounds, size_t address,
                              uint bytes, uint misaligned) {{
  ulong records = context->report_size / {RECORD_BYTES};
  long offset = (ptrdiff_t)(address - bounds.start);
  if (site && records)
    _cls_record(context->report, site, line, bounds.object, offset, bounds.size, bytes, misaligned);
  if (site && site < records)
    _cls_record(context->report + site * {len(RECORD)}, site, line, bounds.object, offset, bounds.size,
                bytes, misaligned);
}}""",
    "_cls_wipe": """\
static inline __private void *_cls_wipe(const volatile void *variable, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)variable)[i] = 0;
  return 0;
}""",
    "_cls_item": """\
static inline size_t _cls_item(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}""",
    "_cls_items": """\
static inline size_t _cls_items(void) {
  return get_local_size(0) * get_local_size(1) * get_local_size(2);
}""",
    "_cls_clear": """\
static inline void _cls_clear(const volatile __local void *memory, size_t size) {
  if (((size_t)memory | size) % 4 == 0)
    for (size_t i = _cls_item(); i < size / 4; i += _cls_items()) ((__local uint *)memory)[i] = 0;
  else
    for (size_t i = _cls_item(); i < size; i += _cls_items()) ((__local uchar *)memory)[i] = 0;
}""",
    "_cls_cleared": "static inline void _cls_cleared(void) { barrier(CLK_LOCAL_MEM_FENCE); }",
    "_cls_publish_shared": "static inline void _cls_publish_shared(_cls_context *_cls);",
}
_NAME = re.compile(r"\b_(?:cls|CLS)_\w+")


def pieces_for(program: str, objects: int, *, looks_up: bool, generic: bool) -> str:
    """Return the pieces that a program needs. Its table has room for `objects`, if it `looks_up` pointers."""
    pieces = dict(_PIECES)
    if looks_up:
        pieces |= LOOKUP_PIECES
    if generic:
        pieces |= GENERIC_PIECES | OTHER_IF_GENERIC
    named = {name: [each for each in _NAME.findall(piece) if each != name] for name, piece in pieces.items()}
    chosen: dict[str, str] = {}

    def choose(name: str) -> None:
        if name in pieces and name not in chosen:
            for needed in named[name]:
                choose(needed)
            chosen[name] = f"{pieces[name]}\n"

    used = set(_NAME.findall(program))
    for name in filter(used.__contains__, pieces):
        choose(name)
    return "".join(chosen.values()).replace("@OBJECTS@", str(max(objects, 1)))
