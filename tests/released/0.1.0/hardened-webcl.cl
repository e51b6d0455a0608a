/* WebCL Validator JSON header
{
    "version" : "1.0",
    "kernels" :
        {
            "scale" :
                {
                    "v" :
                        {
                            "index" : 0,
                            "type" : "int *",
                            "address-space" : "global",
                            "size-parameter" : "_wcl_v_size"
                        },
                    "_wcl_v_size" :
                        {
                            "index" : 1,
                            "type" : "ulong"
                        },
                    "tile" :
                        {
                            "index" : 2,
                            "type" : "int *",
                            "address-space" : "local",
                            "size-parameter" : "_wcl_tile_size"
                        },
                    "_wcl_tile_size" :
                        {
                            "index" : 3,
                            "type" : "ulong"
                        },
                    "by" :
                        {
                            "index" : 4,
                            "type" : "int"
                        }
                }
        }
}
*/
typedef size_t _cls_size;
/* The bytes that a pointer may reach. `needs` has a bit for each short-lived variable among them. */
typedef struct { size_t start, size; ulong needs; uint object; } _cls_bounds;
static inline _cls_bounds _cls_object(size_t start, size_t size, uint object, ulong needs) {
  _cls_bounds bounds = {start, size, needs, object};
  return bounds;
}
static inline _cls_bounds _cls_argument(size_t start, ulong size, uint object) {
  return _cls_object(start, size, object, 0);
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

static inline int _cls_load_global_int(_cls_bounds bounds, __global int *p, long i) {
  if ((ulong)i < bounds.size / sizeof p[0])
    return p[i];
  int zero = 0;
  return zero;
}
static inline int _cls_store_local_int(_cls_bounds bounds, __local int *p, long i, int value) {
  if ((ulong)i < bounds.size / sizeof p[0])
    p[i] = value;
  return value;
}
static inline int _cls_load_local_int(_cls_bounds bounds, __local int *p, long i) {
  if ((ulong)i < bounds.size / sizeof p[0])
    return p[i];
  int zero = 0;
  return zero;
}
static inline int _cls_store_global_int(_cls_bounds bounds, __global int *p, long i, int value) {
  if ((ulong)i < bounds.size / sizeof p[0])
    p[i] = value;
  return value;
}

kernel void scale(global int *v, ulong _wcl_v_size, local int *tile, ulong _wcl_tile_size, int by) {
  _cls_bounds _cls_v_bounds_1 = _cls_argument((_cls_size)v, _wcl_v_size * sizeof *v, 1);
  _cls_bounds _cls_tile_bounds_1 = _cls_argument((_cls_size)tile, _wcl_tile_size * sizeof *tile, 2);
  _cls_clear(tile, _wcl_tile_size * sizeof *tile);
  _cls_cleared();
  _cls_store_local_int(_cls_tile_bounds_1, tile, get_local_id(0), _cls_load_global_int(_cls_v_bounds_1, v, get_global_id(0) + 1));
  _cls_store_global_int(_cls_v_bounds_1, v, get_global_id(0) + 4, _cls_load_local_int(_cls_tile_bounds_1, tile, get_local_id(0)) * by);
}

