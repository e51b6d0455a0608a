// Correct kernels in OpenCL C 3.0, one for each feature. workloads.py launches and verifies them.

float dot_product(const float* a, const float* b, int count) {
  float sum = 0;
  for (int k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

void scale_into(float* to, const float* from, int count, float factor) {
  for (int k = 0; k < count; k++) to[k] = from[k] * factor;
}

// Each helper is given global, local and private memory.
kernel void generic_helpers(global float* out, global const float* rows, global const float* weights) {
  local float shared[16];
  float own[16];
  if (get_local_id(0) == 0) scale_into(shared, weights, 16, 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float* row = rows + 16 * get_global_id(0);
  scale_into(own, row, 16, 0.5f);
  out[get_global_id(0)] = dot_product(own, shared, 16) + dot_product(row, row, 16);
}

enum { NOTHING, TOTAL, PREFIX };  // what a tile has published

// An inclusive scan in one pass, after Merrill and Garland. Each group takes a tile by ticket, publishes its total,
// and adds up what earlier tiles have published, as far back as one that knows its prefix.
kernel void look_back_scan(global uint4* out, global const uint4* values, global uint* totals, global uint* prefixes,
                           global atomic_uint* states, global atomic_uint* ticket) {
  local uint sums[256], tile, before;
  uint me = get_local_id(0);
  if (me == 0) tile = atomic_fetch_add_explicit(ticket, 1, memory_order_relaxed, memory_scope_device);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  uint4 own = values[tile * 256 + me];
  own.y += own.x, own.z += own.y, own.w += own.z;
  sums[me] = own.w;
  for (uint gap = 1; gap < 256; gap *= 2) {
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    uint earlier = me >= gap ? sums[me - gap] : 0;
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    sums[me] += earlier;
  }
  if (me == 255) {
    totals[tile] = sums[me];
    atomic_store_explicit(&states[tile], TOTAL, memory_order_release, memory_scope_device);
    uint sum = 0, state = TOTAL;
    for (int other = tile - 1; other >= 0 && state != PREFIX; other--) {
      do state = atomic_load_explicit(&states[other], memory_order_acquire, memory_scope_device);
      while (state == NOTHING);
      sum += state == PREFIX ? prefixes[other] : totals[other];
    }
    prefixes[tile] = sum + sums[me];
    atomic_store_explicit(&states[tile], PREFIX, memory_order_release, memory_scope_device);
    before = sum;
  }
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[tile * 256 + me] = own + (before + sums[me] - own.w);
}
