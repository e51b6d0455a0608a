// Correct kernels that must run wholly as gangs. Each has one element of `out` and of `in` for each work-item.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define ID get_global_id(0)
#define ME get_local_id(0)
#define SIZE get_local_size(0)
#define KERNEL(name) kernel void name(global uint4* out, global const uint4* in)

KERNEL(early_returns) {
  uint4 v = in[ID];
  if (v.x % 3 == 0) return;
  for (uint k = 0; k < v.y % 9; k++) {
    if (v.z >> k & 1) continue;
    for (int j = 0; j < 3; j++) v.w = v.w * 31 + j;
    if (v.w % 7 == 0) { out[ID] = k; return; }
    if (v.w % 5 == 0) break;
  }
  out[ID] = v;
}

KERNEL(a_cycle_with_two_ways_in) {
  uint4 v = in[ID];
  uint turns = 0;
  if (v.x & 1) goto second;
first:
  v.y = v.y * 3 + turns++;
second:
  v.z += v.y;
  if (++turns < 9 && v.z % 4) goto first;
  out[ID] = v + turns;
}

KERNEL(switches_that_fall_through) {
  uint4 v = in[ID];
  for (int k = 0; k < 3; k++) {
    switch (k) { case 0: v.w++; case 2: v.w *= 3; }
    switch ((v.x >> 3 * k) % 6) { case 0: v.y++; case 1: case 4: v.z ^= v.y; break; case 2: continue; default: v.w--; }
    v.y += k;
  }
  out[ID] = v;
}

KERNEL(a_variable_that_only_some_set) {
  uint4 v = in[ID];
  uint kept, copy;
  if (v.x & 1) kept = v.y;
  copy = kept + 1;
  out[ID] = v.x & 1 ? copy : 7;
}

KERNEL(one_counter_for_two_loops) {
  uint4 v = in[ID];
  int k;
  for (k = ME; k < 9; k++) v.x += k;
  for (k = 0; k < 3; k++) v.y += in[k].x;
  out[ID] = v + k;
}

KERNEL(private_lanes_of_every_size) {
  struct { uchar tag[3]; ushort part[2]; ulong whole[2]; } record = {{0}};
  uint4 v = in[ID];
  record.tag[v.x % 3] = v.y, record.part[v.y & 1] = v.z, record.whole[v.z & 1] = (ulong)v.w << 20;
  out[ID] = (uint4)(record.tag[v.w % 3], record.part[1], record.whole[v.x & 1] >> 24, record.tag[2]);
}

KERNEL(pointers_that_swap) {
  local uint one[64], other[64];
  uint mine[2] = {1, 2}, spare[3] = {3, 4, 5}, *own = mine;
  local uint *from = one, *to = other;
  from[ME] = in[ID].x;
  for (uint gap = 1; gap < SIZE; gap *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    to[ME] = from[ME] + (ME >= gap ? from[ME - gap] : own[gap & 1]++);
    local uint* swapped = from;
    from = to, to = swapped, own = own == mine ? spare : mine;
  }
  out[ID] = (uint4)(from[ME], mine[0], spare[0], spare[1]);
}

KERNEL(rows_of_every_width) {
  local uchar bytes[64];
  local ushort2 pairs[64];
  local uint3 triples[64];
  local ulong2 longs[64];
  local uint8 eights[64];
  uint4 v = in[ID];
  bytes[ME] = v.x, pairs[ME] = as_ushort2(v.y), triples[ME] = v.xyz, longs[ME] = as_ulong2(v), eights[ME] = (uint8)(v, v);
  if (v.w & 1) bytes[ME]++, pairs[ME] += (ushort2)(1, 2), longs[ME] ^= 9;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint next = (ME + 1) % SIZE;
  out[ID] = as_uint4(longs[next]) + eights[next].hi + (uint4)(triples[next], bytes[next] + pairs[next].y);
}

KERNEL(an_exchange_through_global_memory) {
  global uint* mine = (global uint*)(out + get_group_id(0) * SIZE);
  for (int k = 0; k < 4; k++) mine[k * SIZE + ME] = in[ID].x + k;
  barrier(CLK_GLOBAL_MEM_FENCE);
  uint sum = mine[0] + mine[(ME + 1) % SIZE] + mine[(ME + 2) % SIZE];
  barrier(CLK_GLOBAL_MEM_FENCE);
  mine[ME] += sum;
  mine[ME] *= 3;
}

KERNEL(atomics_whose_results_are_unused) {
  local int least, counts[8];
  uint4 v = in[ID];
  if (ME < 8) counts[ME] = 0;
  if (ME == 0) least = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&counts[v.x & 7]);
  atomic_min(&least, (int)v.y);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max((global int*)out + v.z % 8, counts[v.w & 7] - least / 4);
}

KERNEL(conversions_that_saturate) {
  uint4 v = in[ID];
  float x = ME % 5 ? as_float(v.x) : (int)v.x * 1.5f;
  double y = as_double(v.yz);
  out[ID] = (uint4)(convert_int_sat(x) ^ convert_uchar_sat(x), convert_uint_sat(x) ^ convert_short_sat(y),
                    convert_long_sat(x) >> 32, convert_ulong_sat(y) >> 32 ^ convert_long_sat(y));
}

KERNEL(maths) {
  float4 v = convert_float4(as_int4(in[ID])) * 0x1p-27f;
  int quotient;
  float helpers = sinpi(v.x) + remquo(v.y, 3.0f, &quotient) + rootn(fabs(v.z), 3) + quotient;
  out[ID] = as_uint4((float4)(sin(v.x) + cos(v.y) * exp(v.z), log(fabs(v.w)) + pow(v.x, 3) + atan2(v.y, v.z), helpers,
                              (half)v.x * (half)v.y + fma(v.x, v.y, floor(v.z)) + rint(v.w)));
}

KERNEL(a_printf_that_is_never_reached) {
  if (in[ID].x == 1) printf("one\n");
  out[ID] = in[ID] / (in[ID].y | 1);
}

KERNEL(sub_groups) {
  uint4 v = in[ID];
  uint below = sub_group_shuffle_up(v.z, 1);
  out[ID] = (uint4)(sub_group_reduce_add(v.x) + sub_group_scan_exclusive_max((int)v.y),
                    as_uint(sub_group_scan_inclusive_add((float)v.y)), get_sub_group_local_id() ? below : 0,
                    sub_group_broadcast(v.w, 2) + sub_group_ballot(v.x & 1).x + get_sub_group_id());
}

KERNEL(stores_of_one_value) {
  local uint tile[8], wide[80];
  tile[min((int)ME, 7)] = in[min((int)ME, 7)].x;
  wide[ME] = ME, wide[ME + 1] = ME + 1;
  if (in[ID].x & 1) out[0].x = 5;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ID].y = tile[ME % 8] + wide[SIZE];
}
