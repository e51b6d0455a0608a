// The group that finishes last adds up all the partial sums, with all of its work-items.
kernel void finish(global const int *in, global int *partial, global uint *done, global int *result)
{
  local int last;
  uint me = get_local_id(0);
  partial[get_global_id(0)] = in[get_global_id(0)] * 3;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (me == 0)
    last = atomic_inc(done) == get_num_groups(0) - 1;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (last) {
    int sum = 0;
    for (uint i = me; i < get_global_size(0); i += get_local_size(0))
      sum += partial[i];
    result[me] = sum;
    if (me == 0)
      *done = 0;
  }
}
