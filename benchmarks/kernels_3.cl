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

// A block sum as GPU libraries write it: a few values in registers, then each sub-group, then their results.
kernel void sub_group_reduce(global uint* sums, global const uint* values) {
  local uint parts[256];
  global const uint* block = values + get_group_id(0) * 8 * 256;
  uint sum = 0;
  for (int k = 0; k < 8; k++) sum += block[k * 256 + get_local_id(0)];
  sum = sub_group_reduce_add(sum);
  if (get_sub_group_local_id() == 0) parts[get_sub_group_id()] = sum;
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  if (get_sub_group_id() == 0) {
    sum = 0;
    for (uint k = get_sub_group_local_id(); k < get_num_sub_groups(); k += get_sub_group_size()) sum += parts[k];
    sum = sub_group_reduce_add(sum);
    if (get_sub_group_local_id() == 0) sums[get_group_id(0)] = sum;
  }
}

enum { NOTHING, TOTAL, PREFIX };  // what a tile has published

// An inclusive scan in one pass, after Merrill and Garland. Each group takes a tile by ticket, publishes its total,
// and adds up what earlier tiles have published, as far back as one that knows its prefix. As in GPU libraries, a
// work-item scans 16 values in registers, and a few work-items each scan a row of the work-items' sums.
kernel void look_back_scan(global uint4* out, global const uint4* values, global uint* totals, global uint* prefixes,
                           global atomic_uint* states, global atomic_uint* ticket) {
  local uint sums[16][16], rows[16], tile, before;
  uint me = get_local_id(0), row = me / 16, column = me % 16, carried = 0;
  if (me == 0) tile = atomic_fetch_add_explicit(ticket, 1, memory_order_relaxed, memory_scope_device);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  uint first = (tile * 256 + me) * 4;
  uint4 own[4];
  for (int k = 0; k < 4; k++) {
    uint4 four = values[first + k];
    four.x += carried, four.y += four.x, four.z += four.y, four.w += four.z;
    own[k] = four, carried = four.w;
  }
  sums[row][column] = carried;
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  if (me < 16) {
    for (int k = 1; k < 16; k++) sums[me][k] += sums[me][k - 1];
  }
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0) {
    uint total = 0;
    for (int k = 0; k < 16; k++) rows[k] = total, total += sums[k][15];
    totals[tile] = total;
    atomic_store_explicit(&states[tile], TOTAL, memory_order_release, memory_scope_device);
    uint sum = 0, state = TOTAL;
    for (int other = tile - 1; other >= 0 && state != PREFIX; other--) {
      do state = atomic_load_explicit(&states[other], memory_order_acquire, memory_scope_device);
      while (state == NOTHING);
      sum += state == PREFIX ? prefixes[other] : totals[other];
    }
    prefixes[tile] = sum + total;
    atomic_store_explicit(&states[tile], PREFIX, memory_order_release, memory_scope_device);
    before = sum;
  }
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  uint base = before + rows[row] + sums[row][column] - carried;
  for (int k = 0; k < 4; k++) out[first + k] = own[k] + base;
}
