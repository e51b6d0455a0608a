// Reverses each group's values. The launch gives the scratch size in elements where bytes are meant.
kernel void reverse(global int *data, local int *scratch)
{
  size_t me = get_local_id(0);
  scratch[me] = data[get_global_id(0)]; // expect: mem
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = scratch[get_local_size(0) - 1 - me]; // expect: mem
}
