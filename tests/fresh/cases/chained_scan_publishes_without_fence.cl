// Each group waits for the running total of the group before it, and passes its own on.
kernel void chain(global const int *count, global int *total, volatile global int *ready)
{
  int g = get_group_id(0), before = 0;
  if (get_local_id(0) != 0)
    return;
  if (g > 0) {
    while (atomic_add(&ready[g - 1], 0) == 0)
      ;
    read_mem_fence(CLK_GLOBAL_MEM_FENCE);
    before = total[g - 1]; // expect: races
  }
  total[g] = before + count[g]; // expect: races
  atomic_xchg(&ready[g], 1);
}
