// Counts the odd keys of each group in a local counter.
kernel void count_odd(global const uint *key, global uint *odd)
{
  local uint counter;
  if (key[get_global_id(0)] & 1)
    atomic_inc(&counter);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0)
    odd[get_group_id(0)] = counter; // expect: uninit
}
