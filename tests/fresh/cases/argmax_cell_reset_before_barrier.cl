// The index of each group's largest value, by packing value and index for one atomic.
kernel void argmax(global const ushort *value, global uint *winner)
{
  local uint best;
  uint me = get_local_id(0);
  if (me == 0)
    best = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max(&best, (uint)value[get_global_id(0)] << 16 | me);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0)
    winner[get_group_id(0)] = best & 0xffff;
}
