// Adds up rows in step, skipping those that are masked out for this work-item.
kernel void masked_sum(global const int *in, global const uchar *mask, global int *out)
{
  int me = get_local_id(0), sum = 0;
  for (int row = 0; row < 2; row++) {
    if (!mask[row * 4 + me])
      continue;
    sum += in[row * 4 + me];
    barrier(CLK_LOCAL_MEM_FENCE); // expect: divergence
  }
  out[me] = sum;
}
