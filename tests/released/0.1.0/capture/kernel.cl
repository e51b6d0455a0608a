kernel void blend(global int *out, global const int *in, local int *tile, read_only image2d_t picture,
                  sampler_t sampler, int by, global int *unwritten) {
  int me = get_local_id(0);
  tile[me] = in[me] * by + read_imagei(picture, sampler, (int2)(me, 1)).y + BIAS;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[me] = tile[3 - me];
  if (unwritten[me] == 12345) out[me] = 0;
}
