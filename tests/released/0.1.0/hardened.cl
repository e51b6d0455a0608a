/* Hardened by clscope
{
  "format": 1,
  "kernels": {
    "scale": {
      "arguments": [
        {"index": 0, "name": "v", "type": "int *", "address_space": "global"},
        {"index": 1, "name": "tile", "type": "int *", "address_space": "local"},
        {"index": 2, "name": "by", "type": "int"},
        {"index": 3, "name": "_cls_v_bytes", "type": "ulong", "size_of": 0},
        {"index": 4, "name": "_cls_tile_bytes", "type": "ulong", "size_of": 1},
        {"index": 5, "name": "_cls_report", "type": "uint *", "address_space": "global", "report": true},
        {"index": 6, "name": "_cls_report_size", "type": "ulong", "size_of": 5}
      ]
    }
  },
  "report": {
    "bytes": 260,
    "record": ["count", "line", "site", "object", "x", "y", "z", "bytes", "misaligned", "offset_low", "offset_high", "size_low", "size_high"],
    "sites": [
      {"site": 1, "file": "scale.cl", "line": 2, "function": "scale", "access": "read", "text": "v[get_global_id(0) + 1]"},
      {"site": 2, "file": "scale.cl", "line": 2, "function": "scale", "access": "write", "text": "tile[get_local_id(0)]"},
      {"site": 3, "file": "scale.cl", "line": 3, "function": "scale", "access": "read", "text": "tile[get_local_id(0)]"},
      {"site": 4, "file": "scale.cl", "line": 3, "function": "scale", "access": "write", "text": "v[get_global_id(0) + 4]"}
    ],
    "objects": [
      {"object": 1, "name": "v", "address_space": "global", "element": "int", "argument": 0},
      {"object": 2, "name": "tile", "address_space": "local", "element": "int", "argument": 1}
    ]
  }
}
*/
typedef size_t _cls_size;
/* The bytes that a pointer may reach. `needs` has a bit for each short-lived variable among them. */
typedef struct { size_t start, size; ulong needs; uint object; } _cls_bounds;
typedef struct { __global uint *report; ulong report_size; _cls_bounds objects[1]; } _cls_context;
static inline _cls_bounds _cls_object(size_t start, size_t size, uint object, ulong needs) {
  _cls_bounds bounds = {start, size, needs, object};
  return bounds;
}
static inline _cls_bounds _cls_argument(size_t start, ulong size, uint object) {
  return _cls_object(start, size, object, 0);
}
static inline void _cls_record(__global uint *record, uint site, uint line, uint object, ulong offset,
                               ulong size, uint bytes, uint misaligned) {
  if (atomic_inc(record)) return;
  record[1] = line, record[2] = site, record[3] = object;
  record[4] = get_global_id(0), record[5] = get_global_id(1), record[6] = get_global_id(2);
  record[7] = bytes, record[8] = misaligned;
  record[9] = offset, record[10] = offset >> 32, record[11] = size, record[12] = size >> 32;
}
/* Record 0 takes the first bad access of all, and each site's own record the first one there. */
static inline void _cls_stray(_cls_context *context, uint site, uint line, _cls_bounds bounds, size_t address,
                              uint bytes, uint misaligned) {
  ulong records = context->report_size / 52;
  long offset = (ptrdiff_t)(address - bounds.start);
  if (site && records)
    _cls_record(context->report, site, line, bounds.object, offset, bounds.size, bytes, misaligned);
  if (site && site < records)
    _cls_record(context->report + site * 13, site, line, bounds.object, offset, bounds.size,
                bytes, misaligned);
}
static inline size_t _cls_item(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
static inline size_t _cls_items(void) {
  return get_local_size(0) * get_local_size(1) * get_local_size(2);
}
static inline void _cls_clear(const volatile __local void *memory, size_t size) {
  if (((size_t)memory | size) % 4 == 0)
    for (size_t i = _cls_item(); i < size / 4; i += _cls_items()) ((__local uint *)memory)[i] = 0;
  else
    for (size_t i = _cls_item(); i < size; i += _cls_items()) ((__local uchar *)memory)[i] = 0;
}
static inline void _cls_cleared(void) { barrier(CLK_LOCAL_MEM_FENCE); }

static inline int _cls_load_global_int(_cls_bounds bounds, __global int *p, long i, _cls_context *context, uint site, uint line) {
  if ((ulong)i < bounds.size / sizeof p[0])
    return p[i];
  _cls_stray(context, site, line, bounds, (size_t)p + i * sizeof p[0], sizeof p[0], 0);
  int zero = 0;
  return zero;
}
static inline int _cls_store_local_int(_cls_bounds bounds, __local int *p, long i, int value, _cls_context *context, uint site, uint line) {
  if ((ulong)i < bounds.size / sizeof p[0])
    p[i] = value;
  else _cls_stray(context, site, line, bounds, (size_t)p + i * sizeof p[0], sizeof p[0], 0);
  return value;
}
static inline int _cls_load_local_int(_cls_bounds bounds, __local int *p, long i, _cls_context *context, uint site, uint line) {
  if ((ulong)i < bounds.size / sizeof p[0])
    return p[i];
  _cls_stray(context, site, line, bounds, (size_t)p + i * sizeof p[0], sizeof p[0], 0);
  int zero = 0;
  return zero;
}
static inline int _cls_store_global_int(_cls_bounds bounds, __global int *p, long i, int value, _cls_context *context, uint site, uint line) {
  if ((ulong)i < bounds.size / sizeof p[0])
    p[i] = value;
  else _cls_stray(context, site, line, bounds, (size_t)p + i * sizeof p[0], sizeof p[0], 0);
  return value;
}

kernel void scale(global int *v, local int *tile, int by, ulong _cls_v_bytes, ulong _cls_tile_bytes, __global uint *_cls_report, ulong _cls_report_size) {
  _cls_context _cls_state = {_cls_report, _cls_report_size}, *_cls = &_cls_state;
  _cls_bounds _cls_v_bounds_1 = _cls_argument((_cls_size)v, _cls_v_bytes, 1);
  _cls_bounds _cls_tile_bounds_1 = _cls_argument((_cls_size)tile, _cls_tile_bytes, 2);
  _cls_clear(tile, _cls_tile_bytes);
  _cls_cleared();
  _cls_store_local_int(_cls_tile_bounds_1, tile, get_local_id(0), _cls_load_global_int(_cls_v_bounds_1, v, get_global_id(0) + 1, _cls, 1, 2), _cls, 2, 2);
  _cls_store_global_int(_cls_v_bounds_1, v, get_global_id(0) + 4, _cls_load_local_int(_cls_tile_bounds_1, tile, get_local_id(0), _cls, 3, 3) * by, _cls, 4, 3);
}

