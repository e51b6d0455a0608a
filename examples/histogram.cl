// Each group counts its share of the pixels in local memory, and then adds its counts to the total.
kernel void histogram(global const uchar *pixels, uint count, global uint *total) {
  local uint bins[256];
  uint me = get_local_id(0);

  bins[me] = 0;
  // The bug: a barrier(CLK_LOCAL_MEM_FENCE) belongs here, or a bin can be cleared after it was counted in.

  for (uint i = get_global_id(0); i < count; i += get_global_size(0))
    atomic_inc(&bins[pixels[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);

  atomic_add(&total[me], bins[me]);
}
